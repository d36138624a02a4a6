"""Selecting, assigning and weighting labels by a model's out-of-fold log probabilities."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import softmax

from hlu_utils.labels.dilution import one_hot
from hlu_utils.named import Named


@dataclass(frozen=True)
class Teacher:
    """A model that the probabilities come from."""

    title: str
    grading: tuple[float, float]  # sharpness and trust, chosen by benchmarks/graded_designs.py
    is_pretrained: bool


TEACHERS = Named(
    "probability source",
    {
        "network": Teacher("own network", (1, 16), False),
        "encoder": Teacher("encoder", (2, 4), True),
    },
)


def doubt_scores(log_probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Minus the log probability of the image's own label."""
    return -log_probabilities[np.arange(len(labels)), labels].astype(float)


def hybrid_scores(doubt: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """The mean of the two ranks. An image without a BRISQUE score ranks last in quality."""
    ranks = scipy.stats.rankdata([doubt, np.nan_to_num(quality, nan=-np.inf)], axis=1)
    return ranks.sum(axis=0) / (2 * len(doubt))


def likeliest_classes(log_probabilities: np.ndarray) -> np.ndarray:
    return np.argsort(-log_probabilities, axis=1, kind="stable")


def graded_weights(
    log_probabilities: np.ndarray, labels: np.ndarray, sharpness: float, trust: float
) -> np.ndarray:
    """Rows that sum to 1, in proportion to p ** sharpness, times `trust` for the given label."""
    given = one_hot(labels, log_probabilities.shape[1])
    return softmax(sharpness * log_probabilities.astype(float) + np.log(trust) * given, axis=1)
