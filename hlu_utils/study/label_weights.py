"""From a labelling to the (n_images, n_classes) weights that a run trains on."""

from pathlib import Path

import numpy as np

from hlu_utils.data.dataset import Dataset
from hlu_utils.data.votes import majority_labels
from hlu_utils.labels.dilution import dilute, one_hot, select_pool, shares, smooth
from hlu_utils.labels.noise import synthetic_labels
from hlu_utils.labels.semantic import graded_weights
from hlu_utils.study.inputs import Inputs
from hlu_utils.study.probabilities import probabilities_name
from hlu_utils.study.schemes import Labelling


def worst_case_rate(dataset: Dataset) -> float:
    return float((dataset.worst_labels != dataset.annotated.labels).mean())


def why_impossible(labelling: Labelling, dataset: Dataset) -> str | None:
    """Why the data cannot give these labels, or gives only the clean labels again."""
    # One label per image is just what the model-labelled schemes are meant for.
    if labelling.start == "clean" or labelling.source:
        return None
    compares_votes = labelling.start in ("distinct_votes", "majority", "vote_shares")
    if not dataset.has_several_votes and (compares_votes or not dataset.has_true_labels):
        return "it needs several annotators per training image"
    if labelling.start == "majority" and not dataset.has_true_labels:
        return "the majority vote already stands for the clean labels"
    if worst_case_rate(dataset) == 0:
        return "no annotation differs from the clean label"
    return None


def starting_labels(start: str, dataset: Dataset, seed: int) -> np.ndarray:
    """One label per annotated image, also to validate on; clean if a scheme uses all votes."""
    annotated = dataset.annotated
    if start == "worst_case":
        return dataset.worst_labels
    if start == "synthetic":
        rate = worst_case_rate(dataset)
        return synthetic_labels(annotated.images, annotated.labels, dataset.n_classes, rate, seed)
    if start == "one_annotator":
        return dataset.annotations.first_labels()
    return annotated.labels


def probabilities_file(source: str, start: str, inputs: Inputs) -> Path:
    """Where the probabilities that are fitted to these starting labels are, or will be, stored."""
    dataset, params = inputs.dataset, inputs.params
    labels = starting_labels(start, dataset, 0)[~dataset.is_validation]
    return inputs.store.array_path(probabilities_name(source, labels, dataset, params))


def label_weights(labelling: Labelling, inputs: Inputs, seed: int) -> np.ndarray:
    dataset = inputs.dataset
    votes = dataset.train.votes
    if labelling.start == "distinct_votes":
        return (votes > 0).astype(float)
    if labelling.start == "vote_shares":
        return shares(votes)
    if labelling.start == "majority":
        return one_hot(majority_labels(votes, seed), dataset.n_classes)

    labels = starting_labels(labelling.start, dataset, seed)[~dataset.is_validation]
    if labelling.smoothing is not None:
        return smooth(labels, dataset.n_classes, labelling.smoothing)
    source = labelling.source or ""
    if labelling.grading:
        graded = graded_weights(
            inputs.log_probabilities(source, labels), labels, *labelling.grading
        )
        is_graded = labelling.assigner == "graded"
        return graded if is_graded else one_hot(graded.argmax(axis=1), dataset.n_classes)
    if labelling.selector is None or labelling.assigner is None:
        return one_hot(labels, dataset.n_classes)
    scores = inputs.scores(labelling.selector, labels, seed, source)
    pool = select_pool(scores, labelling.pool_fraction or 0, labelling.top_fraction)
    weights = dilute(labels, pool, inputs.ranking(labelling.assigner, labels, seed, source))
    return shares(weights) if labelling.equal_weight else weights
