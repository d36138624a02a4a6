"""Plots of BRISQUE's statistics and scores."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from hlu_utils.labels.dilution import select_pool
from hlu_utils.labels.scene_statistics import aggd_density, fit_aggd
from hlu_utils.report.figures.colours import colour_of

_BLUE, _GREY = colour_of("nss_dilution"), "#BBBBBB"


def fitted_histogram(ax: Axes, values: np.ndarray) -> Axes:
    shape, left, right = (fitted[0] for fitted in fit_aggd(values.reshape(1, -1)))
    reach = max(float(np.quantile(np.abs(values), 0.99)), 1e-3)
    heights, _, _ = ax.hist(values.ravel(), 31, range=(-reach, reach), density=True, color=_GREY)
    x = np.linspace(-reach, reach, 301)
    ax.plot(x, aggd_density(x, shape, left, right), color=_BLUE)
    ax.set(title=f"Shape {shape:.2f}", ylim=(0, 1.3 * np.max(heights)))
    return ax


def score_histogram(ax: Axes, scores: np.ndarray, pool_fraction: float) -> Axes:
    in_pool, is_scored = select_pool(scores, pool_fraction) > 0, ~np.isnan(scores)
    parts = [scores[is_scored & ~in_pool], scores[is_scored & in_pool]]
    names = ["Other images", f"The worst {pool_fraction:.0%}"]
    ax.hist(parts, bins=60, stacked=True, color=[_GREY, _BLUE], label=names)
    ax.set(xlabel="BRISQUE score (higher is worse)", ylabel="Images")
    ax.legend()
    return ax


def scores_by_severity(ax: Axes, scores: Sequence[np.ndarray]) -> Axes:
    low, median, high = np.nanpercentile(scores, [25, 50, 75], axis=1)
    ax.plot(median, marker="o", color=_BLUE)
    ax.fill_between(range(len(scores)), low, high, color=_BLUE, alpha=0.15, linewidth=0)
    ax.set_xlabel("Severity (0 is undamaged)")
    ax.grid()
    return ax
