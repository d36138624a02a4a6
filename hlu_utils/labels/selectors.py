"""Selectors: one score per image, the highest first into the pool."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from hlu_utils.labels.material import Material, Need
from hlu_utils.labels.semantic import doubt_scores, hybrid_scores
from hlu_utils.named import Named


@dataclass(frozen=True)
class Selector:
    title: str
    score: Callable[[Material], np.ndarray]
    needs: tuple[Need, ...] = ()


def random_scores(n_images: int, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 10]).random(n_images)


def sparsity_scores(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from hlu_utils.labels import density  # with scikit-learn, which stored scores do without

    with threadpool_limits(1):  # again, since a limit reaches only the libraries loaded so far
        return density.sparsity_scores(points, labels)


def _doubt(m: Material) -> np.ndarray:
    return doubt_scores(m.log_probabilities(), m.labels)


def _feature_density(m: Material) -> np.ndarray:
    """Kept under the images, so that stored scores spare the encoder."""
    return m.keep(
        "feature_density", lambda *_: sparsity_scores(m.features(), m.labels), m.images, m.labels
    )


SELECTORS = Named(
    "selector",
    {
        "nss": Selector("BRISQUE", lambda m: m.quality(), ("quality",)),
        "density": Selector(
            "Density", lambda m: m.keep("density", sparsity_scores, m.images, m.labels)
        ),
        "random": Selector("Random", lambda m: random_scores(len(m.labels), m.seed)),
        "semantic": Selector("Semantic", _doubt, ("probabilities",)),
        "hybrid": Selector(
            "Hybrid", lambda m: hybrid_scores(_doubt(m), m.quality()), ("probabilities", "quality")
        ),
        "feature_density": Selector("Feature density", _feature_density, ("features",)),
    },
)
