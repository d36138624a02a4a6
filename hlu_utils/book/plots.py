"""The few plots that several chapters share, and the showing and saving of any figure."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from zlib import crc32

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, display
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from PIL import Image as Picture

from hlu_utils.book.notes import SHORT_STUDY, note, source_line
from hlu_utils.book.tables import STUDIES, TEST_SETS, title
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.files import writing
from hlu_utils.labels.schemes import is_built_in, scheme_named
from hlu_utils.study.study import Study

WIDTH = 5.2  # inches, at which 10 points are still readable on a phone
GREY = "#777777"
_PIXELS_PER_INCH = 112  # on a wide screen, where this makes a figure's text as large as the prose
# Okabe and Ito's palette for the paper's schemes, and Tol's darker tones for the others.
_COLOURS = {
    "clean": "#000000",
    "human_noise": "#D55E00",
    "synthetic_noise": "#E69F00",
    "human_dilution": "#009E73",
    "random_dilution": "#56B4E9",
    "density_dilution": "#CC79A7",
    "nss_dilution": "#0072B2",
    "nss_release": "#332288",
    "nss_release_soft": "#332288",
    "nss_dilution_clusters10": "#332288",
    "nss_dilution_clusters100": "#332288",
    "nss_shuffled": "#44AA99",
    "graded_dilution": "#117733",
}
_FOR_READERS = ("#882255", "#999933", "#AA4499", "#663333")
MARKERS: dict[str, dict[str, Any]] = {
    "clean": {"marker": "D"},
    "rotation": {"marker": "o", "markerfacecolor": "white"},
    "corruption": {"marker": "o"},
}
PHOTOGRAPH = "Photograph: Grace Hopper, by the US Navy, in the public domain"
Strips = Sequence[tuple[str, Sequence[np.ndarray] | np.ndarray, Sequence[str]]]


def use_style() -> None:
    """The book's look for figures and tables, whatever a matplotlibrc says."""
    plt.style.use(["default", Path(__file__).with_name("book.mplstyle")])
    pd.set_option("display.html.use_mathjax", False)  # a class may be called $x$
    pd.set_option("display.max_colwidth", None, "display.max_rows", 200)


def colour_of(scheme: str) -> str:
    """The same in every figure."""
    if not is_built_in(scheme):
        return _FOR_READERS[crc32(scheme.encode()) % len(_FOR_READERS)]
    return _COLOURS.get(scheme) or _COLOURS.get(str(scheme_named(scheme).parent), GREY)


def add_source(figure: Figure, text: str) -> None:
    """Say below the figure what it rests on, so that it stands alone."""
    figure.text(
        0.01, -0.01, textwrap.fill(f"{text}.", 84), size=8, color="#555555", va="top", gid="source"
    )


def files_of(figure: Figure) -> dict[str, bytes]:
    """As PNG and PDF, without a date or a version, so that the same figure gives the same file."""
    lines = sum(text.get_text().count("\n") + 1 for text in figure.texts if text.get_gid())
    box, files = Bbox.from_extents(0, -0.06 - 0.14 * lines, *figure.get_size_inches()), {}
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    for each in figure.legends:  # or it would move down over the foot
        each.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    with plt.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)  # it is laid out once, and not for each file
        for kind, undated in {"png": {"Software": None}, "pdf": {"CreationDate": None}}.items():
            figure.savefig(file := BytesIO(), format=kind, metadata=undated, bbox_inches=box)
            files[kind] = file.getvalue()
    plt.close(figure)
    return files


def show(figure: Figure, name: str, study: Study, source: str = "") -> None:
    """Display the figure, and save it as NAME.pdf in the folder of the study's parameters.

    Its foot names the `source`: by default the study's data, unless the figure has one already.
    """
    if not any(text.get_gid() for text in figure.texts):
        add_source(figure, source or source_line(study, trained=False))
    files = files_of(figure)
    with (
        study.inputs.store.lock("figures"),
        writing(study.folder / "figures" / f"{name}.pdf") as file,
    ):
        file.write(files["pdf"])
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    display(Image(files["png"], width=width), metadata={"vector": f"{name}.pdf"})


def legend(figure: Figure, styles: Mapping[str, dict[str, Any]], columns: int = 3) -> None:
    """Below the axes, from each name's style of line."""
    plain: dict[str, Any] = {"color": GREY, "lw": 0, "ms": 6}
    marks = [Line2D([], [], **plain | each) for each in styles.values()]
    names = [textwrap.fill(name, 56 // columns) for name in styles]
    spacing = {"columnspacing": 1, "handlelength": 1.2, "handletextpad": 0.5}
    figure.legend(marks, names, loc="outside lower center", ncols=columns, **spacing)


def bands(ax: plt.Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    """For each `scheme`, the mean of `y` at each `x` as a line, in a band over each `seed`."""
    by_seed = rows.groupby(["scheme", x, "seed"], sort=False)[y].mean()
    for scheme, values in by_seed.groupby("scheme", sort=False):
        spread = values.groupby(x).agg(["mean", "min", "max"]).astype(float)
        colour, places = colour_of(str(scheme)), spread.index.to_numpy(float)
        ax.plot(places, spread["mean"], color=colour, marker="o" if len(spread) == 1 else "")
        ax.fill_between(places, spread["min"], spread["max"], color=colour, alpha=0.15, lw=0)
    ax.locator_params(axis="x", integer=True, nbins=5)


def legend_of_schemes(figure: Figure, schemes: Iterable[str]) -> None:
    """For `bands`."""
    lines = {title(name): {"color": colour_of(name), "lw": 1.6} for name in schemes}
    legend(figure, lines | {"Range over seeds": {"lw": 7, "alpha": 0.25}})


def legend_of_intervals(figure: Figure, test_sets: Iterable[str]) -> None:
    styles = {TEST_SETS[name]: MARKERS[name] for name in test_sets}
    styles |= {"95% over seeds and images": {"lw": 1.6}}
    legend(figure, styles | {"95% over seeds alone": {"lw": 5, "alpha": 0.3}}, columns=2)


def name_rows(ax: plt.Axes, names: Iterable[str]) -> None:
    """Label the rows 0, 1, ... from the top down, each on as many lines as it needs."""
    names = ["\n".join(textwrap.fill(line, 24) for line in name.split("\n")) for name in names]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_yticks(np.arange(1, len(names)) - 0.5, minor=True)
    ax.tick_params(axis="y", which="both", length=0)
    ax.grid(axis="y", which="minor")
    ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])


def differences(compared: pd.DataFrame, rows: Any = None, panels: str = "metric") -> Figure:
    """A table of `Study.comparisons` as intervals, with a marker per test set.

    Args:
        compared: With a column `source`, that goes to the figure's foot.
        rows: A name for each of its rows; equal names share a line. By default, the schemes.
        panels: The column with a panel for each value.
    """
    is_one_baseline = compared.baseline.nunique() == 1
    if rows is None:
        is_mixed = "source" in compared and compared.source.nunique() > 1
        rows = [
            _row_name(row, is_one_baseline)
            + " (published)" * (is_mixed and row.source == SHORT_STUDY)
            for row in compared.itertuples()
        ]
    compared = compared.assign(row=rows)
    names, test_sets = list(compared.row.unique()), list(compared.test_set.unique())
    lines = max(sum(len(textwrap.wrap(part, 24)) for part in name.split("\n")) for name in names)
    size = WIDTH, 1.7 + max(0.12 + 0.17 * lines, 0.18 * len(test_sets)) * len(names)
    groups = compared.groupby(panels, sort=False)
    letters = 36 // groups.ngroups
    figure, axes = plt.subplots(1, groups.ngroups, figsize=size, sharey=True, squeeze=False)
    for ax, (panel, shown) in zip(axes.flat, groups, strict=True):
        for row in shown.itertuples():
            y = names.index(row.row) + 0.32 * (
                test_sets.index(row.test_set) - (len(test_sets) - 1) / 2
            )
            metric, colour = METRICS[row.metric], colour_of(row.scheme)
            ends = metric.scale * np.array([[row.low_seeds, row.high_seeds], [row.low, row.high]])
            ax.plot(ends[0], [y, y], color=colour, lw=5, alpha=0.22, solid_capstyle="butt")
            if row.interval_over != "seeds":
                ax.plot(ends[1], [y, y], color=colour)
            ax.plot(metric.scale * row.effect, y, color=colour, ms=5.5, **MARKERS[row.test_set])
        ax.axvline(0, color=GREY, linestyle=":")
        name_rows(ax, names)
        unit = f" ({metric.unit.strip()})" * bool(metric.unit)
        ax.set_xlabel(textwrap.fill(f"Change in {metric.noun}{unit}", letters))
        if panels != "metric":
            ax.set_title(textwrap.fill(str(panel), letters))
    if is_one_baseline:
        figure.suptitle(f"Against {textwrap.shorten(title(compared.baseline.iloc[0]), 44)}")
    legend_of_intervals(figure, test_sets)
    if "source" in compared:
        add_source(figure, ". ".join(compared.source.unique()))
    return figure


def by_study(compared: pd.DataFrame, panels: str = "metric") -> Figure:
    """`differences` for rows of `published("comparisons")`, with a line per study and dilution."""
    details = compared.scheme.map(title).str.extract(r"\((.+)\)", expand=False)
    rows = compared.study.replace(STUDIES) + (", " + details).fillna("")
    source = "NSS dilution in our published studies: vanilla network, best epoch if that was kept"
    return differences(compared.assign(source=source), rows, panels)


def aurocs(tested: pd.DataFrame) -> Figure:
    """Each `row`'s `auroc` from `low` to `high`, in a `panel` each; hollow if `diagnostic`."""
    names, panels = list(tested.row.unique()), tested.groupby("panel", sort=False)
    size = WIDTH, 1.6 + 0.33 * len(names)
    figure, axes = plt.subplots(1, panels.ngroups, figsize=size, sharey=True, squeeze=False)
    for ax, (heading, rows) in zip(axes.flat, panels, strict=True):
        for row in rows.itertuples():
            y = names.index(row.row)
            ax.plot([row.low, row.high], [y, y], color="C0")
            ax.plot(row.auroc, y, "oC0", ms=5.5, mfc="white" if row.diagnostic else "C0")
        ax.axvline(0.5, color=GREY, linestyle=":")
        ax.axvline(0.55, color=GREY, linestyle="--", lw=1)
        name_rows(ax, names)
        ax.set(title=heading, xlabel="AUROC")
    lines = {"Chance, 0.5": {"ls": ":", "lw": 1.6}, "Useful, 0.55": {"ls": "--", "lw": 1}}
    legend(figure, {"95% over images": {"lw": 1.6, "color": "C0"}} | lines)
    return figure


def _row_name(row: Any, is_one_baseline: bool) -> str:
    name = title(row.scheme) + f", {title(row.method)}" * (row.method != row.baseline_method)
    name += f" ({row.differs})" if getattr(row, "differs", "") else ""
    return name if is_one_baseline else f"{name}\nagainst {title(row.baseline)}"


def photograph(side: int = 256) -> np.ndarray:
    """uint8 `(1, side, side, 3)`, from Matplotlib's samples. `PHOTOGRAPH` is its credit."""
    with Picture.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as picture:
        return np.array(picture.resize((side, side), box=(0, 0, 512, 512)))[None]


def gallery(strips: Strips) -> Figure:
    """Each strip is a heading, up to six images, and a text below each image."""
    # In inches and by hand, since automatic layout clips the text under square images.
    cell = WIDTH / max(4, *(len(images) for _, images, _ in strips))
    side, heading_height = cell - 0.1, 0.32
    below = [0.12 + 0.17 * max(text.count("\n") + 1 for text in texts) for *_, texts in strips]
    top = height = (heading_height + side) * len(strips) + sum(below)
    figure = plt.figure(figsize=(WIDTH, height), layout="none")
    for (heading, images, texts), text_height in zip(strips, below, strict=True):
        figure.text(0.05 / WIDTH, (top - heading_height + 0.08) / height, heading, weight="bold")
        top -= heading_height + side
        for column, (image, text) in enumerate(zip(images, texts, strict=True)):
            place = ((column * cell + 0.05) / WIDTH, top / height, side / WIDTH, side / height)
            ax = figure.add_axes(place, frame_on=False)
            ax.imshow(image)
            ax.set(xticks=[], yticks=[], xlabel=text)
        top -= text_height
    return figure


def show_examples(
    study: Study, name: str, groups: Mapping[str, np.ndarray], weights: np.ndarray, unit: str = ""
) -> None:
    """Four training images of each group, with their clean label and then their heaviest others.

    Args:
        groups: For each heading, whether each image belongs to it.
        weights: `(n, n_classes)`. `unit` is their format, such as "d", if they are to be shown.
    """
    data, names, strips = study.data, study.dataset.class_names, []
    order = np.random.default_rng(0).permutation(len(data))

    def labels_of(row: int) -> str:
        heaviest = np.argsort(-weights[row], kind="stable")[: (weights[row] > 0.005).sum()]
        shown = list(dict.fromkeys([data.labels[row], *heaviest]))[:3]
        amounts = {k: f" ({weights[row, k]:{unit}})" if unit else "" for k in shown}
        return "\n".join(names[k][:10] + "…" * (len(names[k]) > 10) + amounts[k] for k in shown)

    for heading, is_member in groups.items():
        if len(drawn := order[is_member[order]][:4]):
            heading = f"{heading} ({is_member.sum():,} in all)"
            strips.append((heading, data.images[drawn], [labels_of(row) for row in drawn]))
    show_images(study, name, strips)


def show_images(study: Study, name: str, strips: Strips) -> None:
    """A `gallery` of the study's images, if their licence allows it."""
    if strips and not study.inputs.source.why_no_pictures:
        show(gallery(strips), name, study)
    else:
        note(study.inputs.source.why_no_pictures or "No image is of any of these kinds.")
