"""The one path from labels to training weights, for studies and `hlu dilute` alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hlu_utils.data.dataset import Dataset
from hlu_utils.labels.assigners import ASSIGNERS
from hlu_utils.labels.dilution import one_hot, select_pool, shares, smooth
from hlu_utils.labels.material import Material, Need
from hlu_utils.labels.noise import shuffled_within_groups
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.labels.starts import STARTS, worst_case_rate


@dataclass(frozen=True)
class Labelling:
    """How label weights are made. Part of a run's key, so what a scheme ignores stays unset."""

    start: str  # the labels before any dilution
    selector: str | None = None  # without one, an assigner has every image
    assigner: str | None = None
    pool_fraction: float | None = None
    top_fraction: float | None = None
    clusters: int | None = None
    channel_order: str | None = None
    originals: str | None = None  # the fingerprint of a user's files, which BRISQUE reads
    copies: bool = False
    equal_weight: bool = False
    shuffled: bool = False  # the finished rows, among the images that start with the same label
    smoothing: float | None = None  # the share of the label that the other classes get
    source: str | None = None  # of class probabilities: network or encoder
    source_recipe: Any = None  # how that network is trained
    grading: tuple[float, float] | None = None  # sharpness and trust
    content: str | None = None  # the fingerprint of a reader's own weights
    validation: str | None = None  # and of her validation labels

    @property
    def needs(self) -> set[Need]:
        of_selector = SELECTORS[self.selector].needs if self.selector else ()
        return {*of_selector, *(ASSIGNERS[self.assigner].needs if self.assigner else ())}


class Labelled(NamedTuple):
    weights: np.ndarray  # (n_images, n_classes)
    scores: np.ndarray  # the selector's
    pool: np.ndarray  # each image's tier


def label(labelling: Labelling, material: Material) -> Labelled:
    labels, n_classes = material.labels, material.n_classes
    scores, pool = np.zeros(len(labels)), np.ones(len(labels), dtype=int)
    if labelling.selector:
        scores = SELECTORS[labelling.selector].score(material)
        pool = select_pool(scores, labelling.pool_fraction or 0, labelling.top_fraction)
    if labelling.assigner:
        weights = ASSIGNERS[labelling.assigner].assign(material, pool)
    elif labelling.smoothing is not None:
        weights = smooth(labels, n_classes, labelling.smoothing)
    else:
        weights = one_hot(labels, n_classes)
    if labelling.shuffled:
        rows = shuffled_within_groups(np.arange(len(labels)), labels, material.seed)
        weights, scores, pool = weights[rows], scores[rows], pool[rows]
    return Labelled(shares(weights) if labelling.equal_weight else weights, scores, pool)


def why_impossible(labelling: Labelling, dataset: Dataset) -> str | None:
    """Why the data cannot give these labels, or gives only the clean labels again."""
    # One label per image is just what the model-labelled schemes are meant for.
    if labelling.start == "clean" or "probabilities" in labelling.needs:
        return None
    compares_votes = STARTS[labelling.start].weigh is not None
    if not dataset.has_several_votes and (compares_votes or not dataset.has_true_labels):
        return "it needs several annotators per training image"
    if labelling.start == "majority" and not dataset.has_true_labels:
        return "the majority vote already stands for the clean labels"
    if worst_case_rate(dataset) == 0:
        return "no annotation differs from the clean label"
    return None
