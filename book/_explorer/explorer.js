// The explorer's controls. Every number comes from EXPLORER, which report/explorer.py writes.
(() => {
  const byId = (id) => document.getElementById(id);
  const slider = byId("pool-size");
  const chart = byId("view-chart");
  const table = byId("view-table");
  const picks = ["study", "metric", "method", "shift"].map((name) => byId(`pick-${name}`));

  function showPool() {
    const step = EXPLORER.pool.steps[slider.value];
    byId("pool-percent").textContent = `${slider.value}%`;
    byId("pool-reading").textContent = step.text;
    [...byId("pool-cards").children].forEach((card, i) => (card.dataset.tier = step.tiers[i]));
  }

  // The choices live in the address, so that Back and a shared link bring them back.
  const wanted = new URLSearchParams(location.search);

  // Offers only what was measured, and keeps the reader's choice where it can.
  function choose(select, options) {
    const names = Object.keys(options);
    const isWanted = (name) => name === wanted.get(select.name);
    select.replaceChildren(...names.map((name) => new Option(name, name, false, isWanted(name))));
    return options[select.value];
  }

  function pick({ target }) {
    wanted.set(target.name, target.value);
    history.replaceState(null, "", `?${wanted}${location.hash}`);
    showSchemes();
  }

  function element(tag, content, properties = {}) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...content);
    return made;
  }

  function tableRow({ title, term, mean, low, high }) {
    const entry = TERMS[term];
    const link = entry && { href: `glossary.html#${entry.anchor}`, title: entry.text };
    return element("tr", [
      element("th", [link ? element("a", [title], link) : title], { scope: "row" }),
      element("td", [mean]),
      element("td", [low ? `${low} to ${high}` : "none: one seed"]),
    ]);
  }

  // Plotly reads tags in its labels, and a scheme's name may be anything.
  const literal = (text) => text.replace(/[&<>$]/g, (mark) => `&#${mark.charCodeAt(0)};`);

  function draw(rows, metric) {
    const short = (title) => (title.length > 34 ? `${title.slice(0, 33)}…` : title);
    const label = ({ title }) => literal(short(title));
    const isNarrow = chart.clientWidth < 500;
    const traces = rows.flatMap((row, place) => [
      {
        x: row.seeds,
        y: row.seeds.map(() => place),
        marker: { symbol: "line-ns-open", size: 13, color: "#777" },
        hoverinfo: "skip",
      },
      {
        x: [Number(row.mean)],
        y: [place],
        marker: { size: 9, color: row.colour },
        error_x: {
          array: [row.high && row.high - row.mean],
          arrayminus: [row.low && row.mean - row.low],
          color: row.colour,
          width: 0,
          thickness: 2,
        },
        text: `${label(row)}: ${row.mean}`,
        hoverinfo: "text",
      },
    ]);
    const layout = {
      height: 60 + rows.length * (isNarrow ? 32 : 25),
      margin: { l: 10, r: 15, t: 45, b: 10 },
      font: { size: isNarrow ? 12 : 14, color: "#222", family: getComputedStyle(chart).fontFamily },
      showlegend: false,
      xaxis: { title: { text: metric }, side: "top", automargin: true, fixedrange: true, zeroline: false },
      yaxis: {
        tickvals: rows.map((_, place) => place),
        ticktext: rows.map((row) => (isNarrow ? label(row).replace(", ", ",<br>") : label(row))),
        range: [rows.length - 0.5, -0.5],
        automargin: true,
        fixedrange: true,
        zeroline: false,
      },
    };
    const marks = traces.map((trace) => ({ ...trace, type: "scatter", mode: "markers" }));
    Plotly.react(chart, marks, layout, { displayModeBar: false, responsive: true });
  }

  function showSchemes() {
    const studies = Object.fromEntries(EXPLORER.studies.map((study) => [study.title, study]));
    const study = choose(picks[0], studies);
    const view = picks.slice(1).reduce((options, select) => choose(select, options), study.views);
    const [, metric, method, shift] = picks.map((select) => select.value);
    const rows = view.map(([scheme, mean, low, high, seeds]) => {
      return { ...study.schemes[scheme], mean, low, high, seeds };
    });
    const terms = [metric.replace(/ \(.*\)$/, ""), method, shift].filter((term) => TERMS[term]);
    byId("view-meaning").replaceChildren(
      ...terms.flatMap((term) => [element("b", [`${term}. `]), TERMS[term].text, element("br", [])]),
    );
    byId("view-lacking").textContent = picks
      .filter(({ name, value }) => wanted.has(name) && wanted.get(name) !== value)
      .map(({ name, value }) => `${wanted.get(name)} was not measured here, so this shows ${value}.`)
      .join(" ");
    table.caption.textContent = `${metric}; ${method}; ${shift}. ${study.scale}`;
    table.tBodies[0].replaceChildren(...rows.map(tableRow));
    chart.hidden = false;
    chart.setAttribute("aria-label", `Dot plot of each scheme's ${metric}, as in the table below.`);
    draw(rows, metric);
  }

  slider.addEventListener("input", showPool);
  picks.forEach((select) => select.addEventListener("change", pick));
  [slider, ...picks].forEach((control) => (control.disabled = false));
  showSchemes();
})();
