"""Images as rows of numbers, for k-means, density and synthetic noise."""

import numpy as np
from PIL import Image

LARGEST_SIDE = 32


def pixel_rows(images: np.ndarray) -> np.ndarray:
    """float32 (n, pixels), 0 to 255. Larger images are shrunk first, which bounds the memory."""
    if max(images.shape[1:3]) > LARGEST_SIDE:
        size = (LARGEST_SIDE, LARGEST_SIDE)
        images = np.array([Image.fromarray(i).resize(size, Image.Resampling.BOX) for i in images])
    return images.reshape(len(images), -1).astype(np.float32)
