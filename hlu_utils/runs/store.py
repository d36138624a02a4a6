"""The output folder: files that appear whole or not at all, shared safely between processes."""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from hlu_utils import shipped
from hlu_utils.runs.files import writing
from hlu_utils.runs.keys import key_of


def notice(message: str) -> None:
    tqdm.write(f"Notice: {message}", file=sys.stderr)


def kept_name(name: str, *args: Any, **kwargs: Any) -> str:
    return f"{name}-{key_of(*args, kwargs)}"


class Store:
    def __init__(self, folder: Path, reuse_published: bool = False) -> None:
        self.folder = folder
        self.results = folder / "results"
        self.cache = folder / "cache"
        self.published_results = shipped.PUBLISHED / "results" if reuse_published else None
        self.arrays_used: set[str] = set()

    def lock(self, name: str, wait: bool = True) -> BaseFileLock:
        """Released by the system if its process dies."""
        (self.cache / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.cache / "locks" / name, timeout=-1 if wait else 0)

    def array_path(self, name: str) -> Path:
        """Where the array is or will be."""
        return self._published_array(name) or self.cache / "arrays" / f"{name}.npy"

    def _published_array(self, name: str) -> Path | None:
        path = self.published_results and self.published_results / "arrays" / f"{name}.npy"
        return path if path and path.exists() else None

    def keep(self, name: str, function: Callable, *args: Any, **kwargs: Any) -> np.ndarray:
        """The function's result, under the name and the content of all its arguments."""
        return self.array(kept_name(name, *args, **kwargs), lambda: function(*args, **kwargs))

    def stored(self, name: str) -> np.ndarray | None:
        """The array, if it is in the cache and whole. A damaged one is removed."""
        if _is_whole(path := self.array_path(name)):
            return np.load(path)
        path.unlink(missing_ok=True)
        return None

    def array(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """A read-only, memory-mapped array, computed by the first process that needs it."""
        self.arrays_used.add(name)
        if not (path := self._published_array(name)):
            path = self.array_path(name)
            with self.lock(name):
                if not _is_whole(path):
                    # One thread, so that sums come out the same whichever process gets here first.
                    with threadpool_limits(1):
                        _save(path, compute())
        return np.asarray(np.load(path, mmap_mode="r"))


def _checksum(path: Path, length: int) -> bytes:
    return zlib.crc32(np.memmap(path, mode="r")[:length].data).to_bytes(4)


def _save(path: Path, array: np.ndarray) -> None:
    """A checksum follows the array, where NumPy does not look."""
    with writing(path) as file:
        np.save(file, array)
        file.flush()
        file.write(_checksum(Path(file.name), file.tell()))


def _is_whole(path: Path) -> bool:
    if not path.exists():
        return False
    length = path.stat().st_size - 4
    if length > 0 and np.fromfile(path, np.uint8, offset=length).tobytes() == _checksum(
        path, length
    ):
        return True
    notice(f"the cache file {path.name} is damaged, so it is computed again.")
    return False
