"""What is computed of each picture, kept under the picture's content as the work goes on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hlu_utils.data.dataset import File
from hlu_utils.data.images import read_each, read_image
from hlu_utils.runs.keys import key_of
from hlu_utils.runs.store import Store

SAVED_TOGETHER = 256


class PictureCache:
    def __init__(self, root: Path, names: np.ndarray, store: Store) -> None:
        self.root, self.names, self.store = root, names, store

    @cached_property
    def digests(self) -> np.ndarray:
        files = read_each(self.root, self.names.tolist(), File.at, "Recognising images")
        return np.array([file.digest for file in files], dtype="S16")

    def measure(
        self,
        kind: str,
        of_picture: Callable[[np.ndarray], np.ndarray],
        of_batch: Callable[[np.ndarray], np.ndarray] = np.asarray,
        rows: Sequence[int] | np.ndarray | None = None,
        title: str = "",
    ) -> np.ndarray:
        """A row per image. `kind` names all that the result depends on besides the picture."""
        digests = self.digests if rows is None else self.digests[rows]
        known: dict[bytes, np.ndarray] = {}
        for path in (self.store.cache / "arrays").glob(f"{kind}-*.npy"):
            if (saved := self.store.stored(path.stem)) is not None:
                known.update(zip(saved["digest"].tolist(), saved["value"], strict=True))
        name_of = dict(zip(self.digests.tolist(), self.names.tolist(), strict=True))
        missing = sorted(set(digests.tolist()) - known.keys())

        def read(path: Path) -> tuple[bytes, np.ndarray]:
            return File.at(path).digest.encode(), of_picture(read_image(path))

        pictures = read_each(self.root, [name_of[digest] for digest in missing], read, None)
        shown = iter(tqdm(pictures, title, len(missing), unit="image", disable=None, delay=1))
        while batch := list(islice(shown, SAVED_TOGETHER)):
            keys, values = [key for key, _ in batch], of_batch(np.array([v for _, v in batch]))
            fields = [("digest", "S16"), ("value", values.dtype, values.shape[1:])]
            saved = np.array(list(zip(keys, values, strict=True)), dtype=fields)
            self.store.array(f"{kind}-{key_of(saved['digest'])}", saved.copy)
            known.update(zip(keys, values, strict=True))
        return np.array([known[digest] for digest in digests.tolist()])
