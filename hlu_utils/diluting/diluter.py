"""Diluted labels for a user's own training code, with no study around them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from hlu_utils.diluting.read_once import read_once
from hlu_utils.errors import InputError
from hlu_utils.labels.assigners import ASSIGNERS, Grader
from hlu_utils.labels.confusions import Ballots
from hlu_utils.labels.consensus import as_scores, find_consensus
from hlu_utils.labels.dilution import POOL_FRACTION, one_hot, select_pool, shares
from hlu_utils.labels.labelling import Labelling, label
from hlu_utils.labels.material import Material
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.models.settings import Recipe
from hlu_utils.shipped import PROFILES
from hlu_utils.study.parameter_sources import load_parameters

SMALLEST_WEIGHT = 0.001
_FEWEST_STEPS = 400


def dilute_labels(
    images: Iterable[np.ndarray],
    labels: Sequence[Any] | np.ndarray,
    *,
    selector: str = "nss",
    assigner: str = "kmeans",
    pool_fraction: float | None = None,
    top_fraction: float | None = None,
    probability_source: str = "network",
    seed: int = 0,
) -> pd.DataFrame:
    """Rows of `image` (its position), `label`, `weight`, `score` and `tier`.

    `images` are uint8, grey or RGB, of any sizes, and are read once, so a generator will do.
    `labels` has one number or text per image. The pool is 0.4 by default; for the graded
    assigner it is every image.
    """
    teacher, is_graded = TEACHERS[probability_source], isinstance(ASSIGNERS[assigner], Grader)
    if pool_fraction is None:
        pool_fraction = 1.0 if is_graded else POOL_FRACTION
    labelling = Labelling("clean", selector, assigner, pool_fraction, top_fraction)
    needs = {*SELECTORS[selector].needs, *ASSIGNERS[assigner].needs}
    select_pool(np.empty(0), pool_fraction, top_fraction)  # refuses bad fractions before the work
    class_names, classes = _class_numbers(labels)
    if teacher.is_pretrained and not needs & {"probabilities", "features"}:
        raise InputError("The encoder serves only the semantic, hybrid and graded choices.")
    side = 32
    if teacher.is_pretrained or "features" in needs:
        from hlu_utils.models.encoder import SMALLEST_SIDE

        side = SMALLEST_SIDE

    pixels, quality = read_once(images, side, "quality" in needs)
    if len(pixels) != len(classes):
        raise InputError(f"There are {len(pixels):,} images but {len(classes):,} labels.")
    features = cache(lambda: _features(pixels))
    log_p = cache(lambda: _out_of_fold(features() if teacher.is_pretrained else pixels, classes))
    material = Material(
        pixels, classes, len(class_names), seed, lambda: quality, features, log_p, teacher.grading
    )
    if is_graded:
        _, scores, pool = label(replace(labelling, assigner=None), material)
        earned = earned_log_probabilities(log_p(), classes, "grading" in ASSIGNERS[assigner].needs)
        material = replace(material, log_probabilities=lambda: earned, grading=(1, 1))
        weights = ASSIGNERS[assigner].assign(material, pool)
    else:
        weights, scores, pool = label(labelling, material)

    weights = np.where(weights >= SMALLEST_WEIGHT, weights, 0)
    weights = shares(weights) if is_graded else weights
    image, given = np.nonzero(weights)
    order = np.lexsort((given != classes[image], image))  # an image's own label first
    image, given = image[order], given[order]
    columns = {"image": image, "label": class_names[given], "weight": weights[image, given]}
    return pd.DataFrame(columns | {"score": scores[image], "tier": pool[image]})


def earned_log_probabilities(log_p: np.ndarray, classes: np.ndarray, weigh: bool) -> np.ndarray:
    """The audit's weighing of label and model. Without `weigh`, the model's own where they agree.

    The studies' fixed constants suit one model on one data set, and let a weaker one do harm.
    """
    votes = one_hot(classes, log_p.shape[1]).astype(int)
    belief = find_consensus(Ballots.of(None, votes), as_scores(log_p)).weights(votes)
    is_own = (log_p.argmax(axis=1) == belief.argmax(axis=1)) & (not weigh)
    return np.where(is_own[:, None], log_p, np.log(belief.clip(min=1e-30)))


def _class_numbers(labels: Sequence[Any] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if np.ndim(labels) != 1 or pd.isna(np.asarray(labels, dtype=object)).any():
        raise InputError("labels must hold one label for each image, with none missing.")
    class_names, classes = np.unique(np.asarray(labels), return_inverse=True)
    if len(class_names) < 2:
        raise InputError("The labels hold a single class, and at least two are needed.")
    return class_names, classes


def _features(pixels: np.ndarray) -> np.ndarray:
    from hlu_utils.models import devices, encoder

    return encoder.encoder_features(pixels, devices.choose_device("auto"))


def _out_of_fold(inputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From a probe on features, or from the network on images."""
    from hlu_utils.models.out_of_fold import PROBE_FOLDS, out_of_fold, probe_fit

    if len(classes) < 10:
        raise InputError("Out-of-fold probabilities need at least 10 images.")
    n_classes = int(classes.max()) + 1
    if inputs.ndim == 2:
        return out_of_fold(probe_fit(n_classes), inputs, classes, PROBE_FOLDS)[0]
    return network_log_probabilities(inputs, classes, n_classes, lambda _, work, *x: work(*x))


def network_log_probabilities(
    images: np.ndarray, classes: np.ndarray, n_classes: int, keep: Callable[..., np.ndarray]
) -> np.ndarray:
    """Out of fold. Each fold's work goes through `keep`, which may store it."""
    from hlu_utils.models.devices import choose_device
    from hlu_utils.models.out_of_fold import NETWORK_FOLDS, network_fit, out_of_fold

    recipe = _recipe_for(len(classes) * (NETWORK_FOLDS - 1) // NETWORK_FOLDS)
    progress = tqdm(None, "Training", NETWORK_FOLDS * recipe.epochs, unit="epoch", disable=None)

    def predict(recipe: Recipe, n: int, x: np.ndarray, y: np.ndarray, held: np.ndarray) -> Any:
        return network_fit(recipe, n, choose_device("auto"), progress.update)(x, y)(held)

    def fit(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return partial(keep, "fold", predict, recipe, n_classes, x, y)

    with progress:
        return out_of_fold(fit, images, classes, NETWORK_FOLDS)[0]


def _recipe_for(n_images: int) -> Recipe:
    """The published one, for longer on a small set, and without the mirroring that harms some."""
    recipe = load_parameters(PROFILES / "cpu.yaml", {"flip": "never"}).recipe()
    steps_per_epoch = max(1, n_images // recipe.batch_size)
    return replace(recipe, epochs=max(recipe.epochs, min(60, _FEWEST_STEPS // steps_per_epoch)))
