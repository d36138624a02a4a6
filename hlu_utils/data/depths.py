"""16-bit files, in which microscopes and scanners often fill only 10, 12 or 14 bits."""

import re
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION

FULL_WHITE = 2**16 - 1
_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, FULL_WHITE)
_DEEP_COLOUR = re.compile("RGB[AX]?;16[BLN]")
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def white_of(brightest_values: Iterable[int]) -> int:
    """The smallest usual scale that holds them all. It stops reading once that is the full one."""
    white = 0
    for brightest in brightest_values:
        white = max(white, next(each for each in _WHITES if each >= brightest))
        if white == FULL_WHITE:
            break
    return white or FULL_WHITE


def is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith("I;16") and _stated_bits(image) == 16


def is_deep_colour(image: Any) -> bool:
    """Of a file that is opened and not yet loaded."""
    return image.format in ("PNG", "TIFF") and any(
        _DEEP_COLOUR.fullmatch(_raw_mode(tile)) for tile in image.tile[:1]
    )


def low_bytes(image: Any) -> np.ndarray:
    """Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it keeps the low."""
    mode = _raw_mode(image.tile[0])
    swapped = mode[:-1] + _OTHER_BYTE_ORDER[mode[-1]]
    image.tile = [
        tile._replace(args=swapped if image.format == "PNG" else (swapped, *tile.args[1:]))
        for tile in image.tile
    ]
    return np.asarray(image)


def grey_to_8_bits(image: Image.Image, white: int) -> np.ndarray:
    """Pillow's own conversion clips at 255, and overlooks 12-bit and white-is-zero TIFFs."""
    brightest = white if is_deep_grey(image) else 2 ** _stated_bits(image) - 1
    grey = to_8_bits(np.asarray(image), brightest)
    return 255 - grey if getattr(image, "tag_v2", {}).get(PHOTOMETRIC_INTERPRETATION) == 0 else grey


def to_8_bits(values: np.ndarray, white: int) -> np.ndarray:
    return np.rint(np.minimum(values, white) * np.float32(255 / white)).astype(np.uint8)


def _stated_bits(image: Image.Image) -> int:
    return getattr(image, "tag_v2", {}).get(BITSPERSAMPLE, (16,))[0]


def _raw_mode(tile: Any) -> str:
    return tile.args if isinstance(tile.args, str) else tile.args[0]
