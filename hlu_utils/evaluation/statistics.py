"""Intervals: over seeds for trained networks, and over images for scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 500


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval, from `n` seeds or images. NaN where there is none."""

    estimate: float
    low: float
    high: float
    n: int

    def times(self, factor: float) -> "Interval":
        low, high = (self.low, self.high) if factor > 0 else (self.high, self.low)
        return Interval(factor * self.estimate, factor * low, factor * high, self.n)


def t_interval(values: np.ndarray) -> Interval:
    n = len(values)
    mean = float(np.mean(values)) if n else np.nan
    half = stats.t.ppf(0.975, n - 1) * np.std(values, ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return Interval(mean, float(mean - half), float(mean + half), n)


def paired_difference(
    per_seed: pd.DataFrame,
    metric: str,
    test_set: str,
    first: tuple[str, str],
    second: tuple[str, str],
) -> Interval:
    """First minus second, each a (scheme, method), over the seeds that both have."""
    rows = per_seed[per_seed.test_set == test_set].set_index("seed")
    a, b = (rows[metric][(rows.scheme == s) & (rows.method == m)] for s, m in (first, second))
    return t_interval((a - b).dropna().to_numpy())


def auroc_of_counts(negatives: np.ndarray, positives: np.ndarray) -> float:
    """From how many of each kind have each score, the lowest score first."""
    pairs = negatives.sum() * positives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else np.nan


def auroc_interval(scores: np.ndarray, is_positive: np.ndarray, seed: int = 0) -> Interval:
    """A percentile bootstrap over images. NaN scores rank last, as they do for a pool."""
    n = len(scores)
    if is_positive.all() or not is_positive.any():
        return Interval(np.nan, np.nan, np.nan, n)
    levels, level = np.unique(np.nan_to_num(scores, nan=-np.inf), return_inverse=True)
    cell = 2 * level + is_positive

    def auroc(cells: np.ndarray) -> float:
        # Sorted once above, so a resample only needs counting.
        return auroc_of_counts(*np.bincount(cells, minlength=2 * len(levels)).reshape(-1, 2).T)

    rng = np.random.default_rng(seed)
    resampled = [auroc(cell[rng.integers(n, size=n)]) for _ in range(RESAMPLES)]
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Interval(auroc(cell), float(low), float(high), n)
