"""The time and memory of `hlu audit` once the encoder's features are in its cache."""

import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.resources import measure_command
from hlu_utils.auditing.picture_cache import PictureCache
from hlu_utils.models.encoder import N_FEATURES
from hlu_utils.runs.store import Store

N_CLASSES, N_ANNOTATORS, VOTES_PER_IMAGE = 10, 750, 3
N_DISTINCT = 1000  # a suffix makes every file unique all the same


def _write_images(folder: Path, tiles: np.ndarray, names: np.ndarray) -> None:
    """Each image's first pixel holds its class, for the simulated encoder to read."""
    contents = []
    for number, tile in enumerate(tiles[:N_DISTINCT].copy()):
        tile[0, 0] = number % N_CLASSES
        Image.fromarray(tile).save(file := BytesIO(), "PNG")
        contents.append(file.getvalue())
    folder.mkdir()
    for number, name in enumerate(names):
        (folder / name).write_bytes(contents[number % N_DISTINCT] + name.encode())


def _simulated_votes(names: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    image, turn = np.divmod(np.arange(len(names) * VOTES_PER_IMAGE), VOTES_PER_IMAGE)
    who = (rng.integers(N_ANNOTATORS, size=len(names))[image] + turn) % N_ANNOTATORS
    is_right = rng.random(len(who)) < np.linspace(0.6, 0.95, N_ANNOTATORS)[who]
    label = np.where(is_right, image % N_CLASSES, rng.integers(N_CLASSES, size=len(who)))
    return pd.DataFrame({"image": names[image], "annotator": who, "label": label})


def measure(tiles: np.ndarray, n_images: int) -> tuple[float, int, int]:
    """Wall seconds and peak resident bytes of the command, and the bytes of its page."""
    rng, names = np.random.default_rng(0), np.array([f"{n}.png" for n in range(n_images)])
    centres = 0.15 * rng.normal(size=(N_CLASSES, N_FEATURES))

    def encode(classes: np.ndarray) -> np.ndarray:
        return (centres[classes] + rng.normal(size=(len(classes), N_FEATURES))).astype(np.float16)

    with tempfile.TemporaryDirectory() as work:
        images, votes, out = (Path(work, name) for name in ("images", "votes.csv", "out"))
        _write_images(images, tiles, names)
        _simulated_votes(names, rng).to_csv(votes, index=False)
        PictureCache(images, names, Store(out)).measure("dinov2_98", lambda x: x[0, 0, 0], encode)
        cost = measure_command("audit", images, votes, "--out", out)
        return *cost, (out / "report.html").stat().st_size
