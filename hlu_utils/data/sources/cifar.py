"""The file formats that CIFAR-10 and CIFAR-100 share, with their human labels."""

import codecs
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.errors import InputError

N_ANNOTATED = 50_000
_PIXEL_BYTES = 3 * 32 * 32


def read_records(
    archive: downloads.Download, target: Path, checksums: Mapping[str, str], label_bytes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The images of the binary files in turn, and the last label byte of each."""
    for name, checksum in checksums.items():
        if not downloads.is_intact(target / name, checksum):
            downloads.unpack(archive, target, needed_for=name)
    records = np.concatenate([np.fromfile(target / name, np.uint8) for name in checksums])
    records = records.reshape(-1, label_bytes + _PIXEL_BYTES)
    return _as_images(records[:, label_bytes:]), records[:, label_bytes - 1].astype(np.int64)


def read_torchvision_copy(
    copy: Path, checksums: Mapping[str, str], labels_key: str
) -> tuple[np.ndarray, np.ndarray]:
    """The images and labels of the pickled files in turn. Only the official ones are unpickled."""
    if not all(downloads.is_intact(copy / name, checksum) for name, checksum in checksums.items()):
        raise InputError(
            f"{copy} is incomplete or damaged. Move it away, and the images are downloaded afresh."
        )
    parts = [pickle.loads((copy / name).read_bytes(), encoding="latin1") for name in checksums]
    labels = np.concatenate([part[labels_key] for part in parts]).astype(np.int64)
    return _as_images(np.concatenate([part["data"] for part in parts])), labels


def _as_images(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {"ndarray": np.ndarray, "dtype": np.dtype, "encode": codecs.encode}
        return (allowed | {"_reconstruct": np.empty(0).__reduce__()[0]})[name]


def read_human_labels(
    download: downloads.Download, folder: Path, labels: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of CIFAR-10N or CIFAR-100N, refused unless in the order of `labels`."""
    # torch.save wrote the file, but it holds only NumPy's arrays, and torch takes seconds to load.
    with zipfile.ZipFile(path := downloads.fetch(download, folder)) as archive:
        [name] = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        columns = _ArraysOnly(archive.open(name)).load()
    mismatches = int((columns["clean_label"] != labels).sum())
    if mismatches:
        raise InputError(
            f"{path.name} is in another order than the images: its clean labels differ at "
            f"{mismatches:,} of {len(labels):,} positions. Use {download.url}"
        )
    return columns
