"""The labels that a scheme starts from, before any dilution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlu_utils.data.dataset import Dataset
from hlu_utils.data.votes import majority_labels
from hlu_utils.labels.dilution import one_hot, shares
from hlu_utils.labels.noise import shuffled_within_groups, synthetic_labels
from hlu_utils.named import Named


@dataclass(frozen=True)
class Start:
    # The annotations that it uses, which are part of its runs' keys.
    reads: Callable[[Dataset], np.ndarray]
    # From those and a seed, one label per annotated image. A run validates on them too.
    labels: Callable[[Dataset, int], np.ndarray] = lambda data, _: data.annotated.labels
    # For a start that trains on all of an image's votes: its weights, from the votes and a seed.
    weigh: Callable[[np.ndarray, int], np.ndarray] | None = None


def worst_case_rate(dataset: Dataset) -> float:
    return float((dataset.worst_labels != dataset.annotated.labels).mean())


def _worst(data: Dataset) -> np.ndarray:
    return data.worst_labels


def _first(data: Dataset) -> np.ndarray:
    return data.annotations.first_labels()


def _synthetic(form: Any) -> Start:
    def labels(data: Dataset, seed: int) -> np.ndarray:
        images, rate = data.annotated, worst_case_rate(data)
        return synthetic_labels(images.images, images.labels, data.n_classes, rate, seed, form)

    return Start(lambda data: np.array([worst_case_rate(data)]), labels)


def _shuffled(data: Dataset, seed: int) -> np.ndarray:
    """Within each true class, and with training and validation images apart."""
    groups = 2 * data.annotated.labels + data.is_validation
    return shuffled_within_groups(data.worst_labels, groups, seed)


def _of_votes(weigh: Callable[[np.ndarray, int], np.ndarray]) -> Start:
    return Start(lambda data: data.train.votes, weigh=weigh)


STARTS = Named(
    "start",
    {
        "clean": Start(lambda data: data.annotated.labels),
        "worst_case": Start(_worst, lambda data, _: _worst(data)),
        "worst_case_shuffled": Start(_worst, _shuffled),
        "one_annotator": Start(_first, lambda data, _: _first(data)),
        "synthetic": _synthetic("release"),
        "synthetic_exact": _synthetic("exact"),
        "synthetic_original": _synthetic("original"),
        "distinct_votes": _of_votes(lambda votes, _: (votes > 0).astype(float)),
        "vote_shares": _of_votes(lambda votes, _: shares(votes)),
        "majority": _of_votes(
            lambda votes, seed: one_hot(majority_labels(votes, seed), votes.shape[1])
        ),
    },
)
