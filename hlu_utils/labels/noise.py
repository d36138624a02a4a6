"""Synthetic label noise: instance-dependent (Xia et al., 2020), or people's errors shuffled."""

from typing import Literal

import numpy as np
import scipy

from hlu_utils.labels.pixels import pixel_rows

_BLOCK = 5000


def synthetic_labels(
    images: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    rate: float,
    seed: int,
    form: Literal["release", "exact", "original"] = "release",
) -> np.ndarray:
    """Flip about `rate` of the labels, to a class drawn from a random projection of the image.

    The paper's release projects raw pixels with one matrix, which the seed draws; in the exact
    form it is the very matrix of all the release's runs. The original form projects standardised
    pixels with one matrix per true class.
    """
    rng = np.random.default_rng([seed, 12])
    n = len(labels)
    # Near a rate of 0 or 1 the usual spread of 0.1 would be cut off, which shifts the mean.
    spread = np.clip(min(rate, 1 - rate) / 3, 1e-9, 0.1)
    odds = scipy.stats.truncnorm.rvs(
        -rate / spread, (1 - rate) / spread, rate, spread, n, random_state=rng
    )
    flips = rng.random(n) < odds

    sample = pixel_rows(images[:: max(1, n // _BLOCK)])
    mean, deviation = (sample.mean(), sample.std() + 1e-6) if form == "original" else (0, 1)
    shape = (sample.shape[1], n_classes)
    shared = _released_projection(shape) if form == "exact" else rng.standard_normal(shape)
    logits = np.empty((n, n_classes))
    for label in np.unique(labels):
        projection = rng.standard_normal(shape) if form == "original" else shared
        members = np.flatnonzero(labels == label)
        for rows in np.array_split(members, 1 + len(members) // _BLOCK):
            logits[rows] = (pixel_rows(images[rows]) - mean) / deviation @ projection
    logits[np.arange(n), labels] = -np.inf
    drawn_from_softmax = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return np.where(flips, drawn_from_softmax, labels)


def _released_projection(shape: tuple[int, int]) -> np.ndarray:
    """The release seeds NumPy with 0, and draws a million flip rates before its matrix."""
    return (
        np.random.RandomState(0)
        .standard_normal(10**6 + shape[0] * shape[1])[10**6 :]
        .reshape(shape)
    )


def shuffled_within_groups(labels: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each group keeps its labels, but not their tie to the image."""
    draws = np.random.default_rng([seed, 13]).random(len(labels))
    shuffled = np.empty_like(labels)
    shuffled[np.argsort(groups, kind="stable")] = labels[np.lexsort((draws, groups))]
    return shuffled
