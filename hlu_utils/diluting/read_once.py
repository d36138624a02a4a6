"""All that dilution needs of a stream of images, taken as they pass."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

import numpy as np
from joblib import cpu_count

from hlu_utils.data.arrays import as_pixels
from hlu_utils.data.images import resize
from hlu_utils.errors import InputError
from hlu_utils.labels.brisque import brisque_scores
from hlu_utils.runs.workers import local_workers

MOST_WORKERS = 4
# In bytes. A smaller image is done before it is sent, and larger ones would fill the memory.
SHARED_OUT = range(500_000, 50_000_000)
FIRST_SHARED = 20  # A few images are not worth the workers' start.


def read_once(
    images: Iterable[np.ndarray], side: int, score: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Small copies of the images and, if asked, the BRISQUE scores of the originals."""
    found, pending, count = [], deque[Future](), min(cpu_count(), MOST_WORKERS)
    with local_workers(count) as workers:
        for position, image in enumerate(as_pixels(images)):
            is_shared = score and position >= FIRST_SHARED and image.size in SHARED_OUT
            while len(pending) > (2 * count if is_shared else 0):
                found.append(pending.popleft().result())
            if is_shared:  # a copy, since a generator may fill the same array again
                pending.append(workers.submit(_measure, position, image.copy(), side, score))
            else:
                found.append(_measure(position, image, side, score))
        found += [each.result() for each in pending]
    return np.array([small for small, _ in found]), np.array([value for _, value in found])


def _measure(position: int, image: np.ndarray, side: int, score: bool) -> tuple[np.ndarray, float]:
    # The rows of a single picture would pass for narrow grey ones.
    is_grey = image.ndim == 2 and image.shape[1] not in (1, 3, 4)
    if image.dtype != np.uint8 or not (is_grey or image.shape[2:] == (3,)):
        raise InputError(
            f"Image {position} is {image.dtype} of shape {image.shape}; "
            "give uint8 of shape (height, width, 3) or (height, width)."
        )
    small = resize(image if image.ndim == 3 else np.dstack([image] * 3), side)
    return small, brisque_scores(image[None])[0] if score else np.nan
