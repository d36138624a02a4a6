"""What a selector or an assigner may look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

# An entry names what it uses beyond the images, their labels and the seed. Only the settings
# behind those needs enter the keys of its runs.
Need = Literal["quality", "features", "probabilities", "grading", "clusters"]


def compute(_name: str, function: Callable[..., np.ndarray], *args: Any, **kw: Any) -> np.ndarray:
    return function(*args, **kw)


@dataclass(frozen=True)
class Material:
    """Images with one label each. What is costly to measure is a function, called when needed."""

    images: np.ndarray
    labels: np.ndarray
    n_classes: int
    seed: int
    quality: Callable[[], np.ndarray]  # BRISQUE, of the originals
    features: Callable[[], np.ndarray]  # the pretrained encoder's
    log_probabilities: Callable[[], np.ndarray]  # out of fold
    grading: tuple[float, float]
    clusters: int = 100
    # `keep(name, function, *arguments)` calls the function, or recalls what it once returned.
    keep: Callable[..., np.ndarray] = compute
