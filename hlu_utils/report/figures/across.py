"""Plots of several studies or data sets at once."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.report.figures.colours import NEUTRAL
from hlu_utils.report.figures.results import name_rows

SIGNS = {"supported": "\N{CHECK MARK}", "contradicted": "\N{BALLOT X}", "inconclusive": "?"}
# By whether any comparison supports the claim, and whether any contradicts it.
_SHADES = {(1, 0): "#CDE8D0", (0, 1): "#F6CFC7", (1, 1): "#FFF3C9", (0, 0): "#E8E8E8"}


def verdict_map(ax: Axes, counts: pd.Series, titles: Mapping[str, str]) -> Axes:
    """Claims down and studies across, from the counts by claim, study and verdict."""
    claims = counts.index.unique("claim")
    for y, claim in enumerate(claims):
        ax.text(-0.5, y + 0.4, claim, va="bottom")
        for x, study in enumerate(titles):
            found = {word: n for word in SIGNS if (n := counts.get((claim, study, word)))}
            shade = _SHADES["supported" in found, "contradicted" in found] if found else "white"
            ax.fill_between([x - 0.5, x + 0.5], y + 0.45, y + 0.92, fc=shade, ec="#BBBBBB")
            text = " ".join(f"{n}{SIGNS[word]}" for word, n in found.items()) or "not run"
            ax.text(x, y + 0.7, text, ha="center", va="center", color="k" if found else NEUTRAL)
    names = [(title[0].upper() + title[1:]).replace("-", "-\n") for title in titles.values()]
    ax.set_xticks(range(len(titles)), names)
    ax.set(xlim=(-0.51, len(titles) - 0.49), ylim=(len(claims), 0), yticks=[])
    ax.tick_params(length=0, labeltop=True)
    ax.spines[:].set_visible(False)
    return ax


def effects_by_study(ax: Axes, rows: pd.DataFrame, titles: Mapping[str, str]) -> Axes:
    """One comparison in each study and at each of its checkpoints."""
    metric = METRICS[rows.metric.iloc[0]]
    names = rows.study.map(lambda name: titles.get(name, name))
    names = names.where(~rows.study.duplicated(keep=False), names + ", " + rows.checkpoint)
    for place, row in enumerate(rows.itertuples()):
        ends = [metric.scale * row.low, metric.scale * row.high]
        ax.plot(ends, [place, place], "k--" if row.interval_over == "seeds" else "k-")
        ax.plot(metric.scale * row.effect, place, "ko")
    ax.axvline(0, color=NEUTRAL, linestyle=":")
    name_rows(ax, [name[0].upper() + name[1:] for name in names])
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"Change in {metric.noun} ({metric.unit.strip()})")
    return ax
