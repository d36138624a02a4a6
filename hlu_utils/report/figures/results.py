"""Plots of what the trained networks did."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hlu_utils.evaluation.claims import MARGINS, SHIFTS
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report.figures.colours import NEUTRAL, colour_of
from hlu_utils.report.figures.images import short
from hlu_utils.report.tables import comparison_title
from hlu_utils.report.wording import TEST_SETS
from hlu_utils.study.results import Results

VERDICT_STYLES = {
    "supported": {"color": "#117733", "marker": "o"},
    "contradicted": {"color": "#CC3311", "marker": "X"},
    "inconclusive": {"color": NEUTRAL, "marker": "s"},
}


def _name(scheme: str) -> str:
    return short(title_of(scheme), 32)


def scheme_legend(figure: Figure, schemes: Sequence[str]) -> None:
    handles = [Line2D([], [], color=colour_of(scheme), linewidth=3) for scheme in schemes]
    figure.legend(handles, map(_name, schemes), loc="outside lower center", ncols=4)


def scheme_rows(ax: Axes, schemes: Sequence[str]) -> None:
    ax.set_yticks(range(len(schemes)), map(_name, schemes))
    ax.set_ylim(len(schemes) - 0.5, -0.5)
    ax.grid(axis="y")


def curves(ax: Axes, table: pd.DataFrame, x: str, y: str, scale: float = 1) -> Axes:
    """A line per scheme: the mean over seeds, in a band from the lowest seed to the highest."""
    for scheme, rows in table.groupby("scheme", sort=False):
        seeds = scale * rows.groupby([x, "seed"])[y].mean().unstack()
        colour = colour_of(str(scheme))
        ax.plot(seeds.mean(axis=1), color=colour, marker="o" if len(seeds) < 8 else None)
        ax.fill_between(
            seeds.index, seeds.min(axis=1), seeds.max(axis=1), color=colour, alpha=0.15, lw=0
        )
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 3, 5, 10], min_n_ticks=1))
    ax.grid()
    return ax


def dots(ax: Axes, per_seed: pd.DataFrame, metric: str) -> Axes:
    """A row per scheme and a marker per method, on a line from the lowest seed to the highest."""
    schemes, methods = list(per_seed.scheme.unique()), list(per_seed.method.unique())
    for (scheme, method), rows in per_seed.groupby(["scheme", "method"]):
        place = schemes.index(scheme) + 0.24 * (methods.index(method) - (len(methods) - 1) / 2)
        values, colour = METRICS[metric].scale * rows[metric], colour_of(scheme)
        ax.plot([values.min(), values.max()], [place, place], color=colour, linewidth=1)
        ax.plot(values.mean(), place, METHODS[method].marker, color=colour)
    scheme_rows(ax, schemes)
    ax.set_xlabel(METRICS[metric].title)
    return ax


def dot_panels(per_seed: pd.DataFrame, panels: Sequence[Sequence[tuple[str, str]]]) -> Figure:
    """A grid of `dots`, one for each (test set, metric)."""
    methods = per_seed.method.unique()
    height = 0.9 + per_seed.scheme.nunique() * (0.32 if len(methods) > 1 else 0.24)
    shape, size = (len(panels), len(panels[0])), (7, len(panels) * height)
    figure, axes = plt.subplots(*shape, figsize=size, sharey=True, squeeze=False)
    for ax, (test_set, metric) in zip(axes.flat, [p for row in panels for p in row], strict=True):
        dots(ax, per_seed[per_seed.test_set == test_set], metric)
        ax.set_title(TEST_SETS[test_set].capitalize())
    if len(methods) > 1:
        marks = [Line2D([], [], color=NEUTRAL, marker=METHODS[m].marker, lw=0) for m in methods]
        figure.legend(
            marks, [METHODS[m].title for m in methods], loc="outside lower center", ncols=3
        )
    return figure


def differences(
    ax: Axes,
    results: Results,
    schemes: Sequence[str],
    baseline: str,
    test_set: str,
    metric: str,
) -> Axes:
    """Each scheme minus the baseline, paired by seed, with its 95% interval."""
    for place, scheme in enumerate(schemes):
        found = results.difference(scheme, baseline, metric, test_set).times(METRICS[metric].scale)
        line = "--" if found.over == "seeds" else "-"
        ax.plot([found.low, found.high], [place, place], line, color=colour_of(scheme))
        ax.plot(found.effect, place, "o", color=colour_of(scheme))
    ax.axvline(0, color=NEUTRAL, linestyle=":")
    scheme_rows(ax, schemes)
    ax.set(xlabel=f"Change in {METRICS[metric].title.lower().replace('%', 'points')}")
    ax.set_title(TEST_SETS[test_set].capitalize())
    return ax


def difference_panels(results: Results, schemes: Sequence[str], baseline: str) -> Figure:
    figure, axes = plt.subplots(2, 2, figsize=(7, 1.8 + 0.5 * len(schemes)), sharey=True)
    for row, test_set in zip(axes, SHIFTS, strict=True):
        for ax, metric in zip(row, ("accuracy", "entropy"), strict=True):
            differences(ax, results, schemes, baseline, test_set, metric)
    return figure


def corruption_heat_map(ax: Axes, metrics: pd.DataFrame) -> Axes:
    corrupted = metrics[metrics.test_set == "corruption"]
    accuracy = 100 * corrupted.pivot_table("accuracy", "condition", "scheme", sort=False)
    accuracy = accuracy.rename(index=lambda name: name.replace("_", " "), columns=_name)
    bar = {"label": METRICS["accuracy"].title}
    sns.heatmap(
        accuracy, annot=True, fmt=".0f", cmap="viridis", cbar_kws=bar, yticklabels=True, ax=ax
    )
    ax.set_xticks(ax.get_xticks(), accuracy.columns, rotation=30, ha="right")
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="", ylabel="")
    return ax


def reliability(ax: Axes, bins: pd.DataFrame, fewest_images: int = 20) -> Axes:
    ax.plot([0, 100], [0, 100], color=NEUTRAL, linestyle=":")
    for scheme, rows in bins.groupby("scheme", sort=False):
        sums = rows.groupby("bin")[["images", "confidence", "right"]].sum()
        sums = sums[sums.images >= fewest_images]
        confidence, accuracy = (100 * sums[name] / sums.images for name in ("confidence", "right"))
        ax.plot(confidence, accuracy, marker=".", color=colour_of(str(scheme)))
    ax.set(xlabel="Confidence (%)", xlim=(0, 102), ylim=(0, 102), aspect=1)
    return ax


def claim_effects(ax: Axes, claims: pd.DataFrame) -> Axes:
    """Effects in margins, so that all metrics share one axis."""
    # Before plotting, or the limits are padded linearly and cut the outermost marker.
    ax.set_xscale("symlog", linthresh=1)
    for place, row in enumerate(claims.itertuples()):
        effect, low, high = np.array([row.effect, row.low, row.high]) / MARGINS[row.metric]
        line = "--" if row.interval_over == "seeds" else "-"
        ax.plot([low, high], [place, place], line, color=VERDICT_STYLES[row.verdict]["color"])
        ax.plot(effect, place, markersize=6, **VERDICT_STYLES[row.verdict])  # type: ignore[arg-type]
    ax.axvspan(-1, 1, color="#EEEEEE", zorder=0)
    ax.axvline(0, color=NEUTRAL, linestyle=":")
    names = map(comparison_title, claims.comparison, claims.metric, claims.method)
    ax.set_yticks(range(len(claims)), names, fontsize=8.5)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Effect, in margins", ylim=(len(claims) - 0.5, -0.5))
    ax.grid(axis="y")
    return ax


def verdict_legend(figure: Figure) -> None:
    marks = [Line2D([], [], markersize=6, **style) for style in VERDICT_STYLES.values()]  # type: ignore[arg-type]
    figure.legend(marks, VERDICT_STYLES, loc="outside lower center", ncols=3)
