"""Plots of votes, pools and selectors."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hlu_utils.labels.schemes import title_of
from hlu_utils.report.figures.colours import NEUTRAL, colour_of
from hlu_utils.report.figures.images import short
from hlu_utils.report.tables import selector_title

MOST_CLASSES = 15


def shown_classes(interest: np.ndarray) -> np.ndarray:
    """All the classes or, where they are too many to read, those of the greatest interest."""
    return np.sort(np.argsort(-np.nan_to_num(interest), kind="stable")[:MOST_CLASSES])


def selection_note(shown: np.ndarray, n_classes: int) -> str:
    return f" The {len(shown)} foremost of {n_classes} classes are shown." * (
        len(shown) < n_classes
    )


def share_per_class(is_counted: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    return pd.Series(is_counted).groupby(labels).mean().reindex(range(n_classes)).to_numpy(float)


def grouped_bars(ax: Axes, groups: Sequence[str], shares: Mapping[str, np.ndarray]) -> Axes:
    """Per group, one bar for each scheme."""
    width = 0.8 / len(shares)
    for k, (scheme, values) in enumerate(shares.items()):
        places = np.arange(len(groups)) - 0.4 + (k + 0.5) * width
        ax.bar(places, values, width, color=colour_of(scheme), label=title_of(scheme))
    names = [short(group) for group in groups]
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 30 else {}
    ax.set_xticks(range(len(groups)), names, **slant)  # type: ignore[arg-type]
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y")
    return ax


def confusion(ax: Axes, counts: np.ndarray, names: Sequence[str], shown: np.ndarray) -> Axes:
    """Each clean class's labels in percent, with the right ones blanked out."""
    percent = (100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1))[np.ix_(shown, shown)]
    ticks = [short(names[k], 12) for k in shown]
    is_large = bool(ax.get_position().width > 0.5)
    sns.heatmap(
        percent, mask=np.eye(len(shown), dtype=bool), vmin=0, cmap="Oranges", square=True,
        annot=is_large, fmt=".1f", annot_kws={"fontsize": 8}, xticklabels=ticks, yticklabels=ticks,
        cbar_kws={"label": "% of the class" * is_large, "shrink": 0.8 if is_large else 0.45}, ax=ax,
    )  # fmt: skip
    ax.tick_params(length=0, labelsize=9.5 if is_large else 7.5)
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="Label given", ylabel="Clean label")
    return ax


def _selector_colour(selector: str) -> str:
    return colour_of(f"{selector.partition('_')[0]}_dilution")


def decile_rates(
    ax: Axes, rates: Mapping[str, pd.DataFrame], base_rate: float, what: str = "a wrong vote"
) -> Axes:
    """`rates` maps a selector to its `premise.rate_by_decile`."""
    for selector, rate in rates.items():
        ax.errorbar(
            rate.index, rate["mean"], 1.96 * rate["sem"], label=selector_title(selector),
            color=_selector_colour(selector), marker="o", elinewidth=0.8,
            linestyle="--" if selector.endswith("_network") else "-",
        )  # fmt: skip
    ax.axhline(base_rate, color=NEUTRAL, linestyle=":", label="All images")
    ax.set(xlabel="Tenth of the score (10 enters the pool first)", xticks=range(1, 11))
    ax.set(ylabel=f"Images with {what}", ylim=(0, None))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def selector_aurocs(ax: Axes, audit: pd.DataFrame, selectors: Sequence[str]) -> Axes:
    for row in audit.itertuples():
        place, colour = selectors.index(row.selector), _selector_colour(row.selector)
        ax.plot([row.low, row.high], [place, place], color=colour)
        ax.plot(row.auroc, place, "o", color=colour, mfc="white" if row.diagnostic else colour)
    ax.axvline(0.5, color=NEUTRAL, linestyle=":")
    ax.set_yticks(range(len(selectors)), [selector_title(name) for name in selectors])
    ax.set(xlabel="AUROC (0.5 is chance)", ylim=(len(selectors) - 0.5, -0.5))
    ax.grid(axis="y")
    return ax


def audit_panels(audit: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """`selector_aurocs` for each reference."""
    selectors, references = list(audit.selector.unique()), audit.reference.unique()
    size = (7.4, 1 + 0.28 * len(selectors))
    figure, axes = plt.subplots(
        1, len(references), figsize=size, sharex=True, sharey=True, squeeze=False
    )
    for ax, reference in zip(axes.flat, references, strict=True):
        selector_aurocs(ax, audit[audit.reference == reference], selectors)
        ax.set_title(titles[reference])
    return figure
