"""Rotated copies of images, as in CIFAR-10-R."""

import math
from numbers import Real

import numpy as np
from scipy import ndimage

from hlu_utils.data.arrays import checked_images
from hlu_utils.errors import InputError


def rotate(images: np.ndarray, degrees: float) -> np.ndarray:
    """Turn uint8 `(n, h, w, 3)` or `(n, h, w)` images anticlockwise about their centres.

    A cubic spline, at the same size, with the edges repeated.
    """
    images = checked_images(images)
    if not isinstance(degrees, Real) or not math.isfinite(degrees):
        raise InputError(f"degrees must be a finite number, not {degrees!r}")
    return ndimage.rotate(images, float(degrees), axes=(2, 1), reshape=False, mode="nearest")
