"""CIFAR-10 with its human annotations (CIFAR-10N and CIFAR-10H) and corruptions (CIFAR-10-C)."""

from pathlib import Path

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.data.dataset import Annotations, Dataset, ImageSet, Source
from hlu_utils.data.sources.cifar import (
    N_ANNOTATED,
    read_human_labels,
    read_records,
    read_torchvision_copy,
)
from hlu_utils.data.splits import hold_out
from hlu_utils.errors import InputError

CLASS_NAMES = (
    "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
)  # fmt: skip
PICKLE_CHECKSUMS = {
    "data_batch_1": "md5:c99cafc152244af753f735de768cd75f",
    "data_batch_2": "md5:d4bba439e000b95fd0a9bffe97cbabec",
    "data_batch_3": "md5:54ebc095f3ab1f0389bbae665268c751",
    "data_batch_4": "md5:634d18415352ddfa80567beed471001a",
    "data_batch_5": "md5:482c414d41f54cd18b22e5b47cb7c3cb",
    "test_batch": "md5:40351d587109b95175f43aff81a1287e",
}
BATCH_CHECKSUMS = {
    "data_batch_1.bin": "md5:5dd7e06a14cb22eb9f671a540d1b7c25",
    "data_batch_2.bin": "md5:5ea93a67294ea407fff1d09f752e9692",
    "data_batch_3.bin": "md5:942cd6a4bcdd0dd3c604fbe906cb4421",
    "data_batch_4.bin": "md5:ae636b3ba5c66a11e91e8cb52e771fcb",
    "data_batch_5.bin": "md5:53f37980c15c3d472c316c40844f3f0d",
    "test_batch.bin": "md5:803d5f7f4d78ea53de84dbe85f74fb6d",
}
N_TEST = 10_000


def load_cifar10(
    folder: Path, n_images: int | None = None, validation_fraction: float = 0.1
) -> Dataset:
    """The first `n_images` annotated images (by default all) and the test set."""
    images, labels = _read_images(folder)
    human = read_human_labels(downloads.CIFAR10N, folder, labels[:N_ANNOTATED])
    test_votes = np.load(downloads.fetch(downloads.CIFAR10H, folder)).astype(np.int64)

    n = n_images or N_ANNOTATED
    annotations = Annotations.from_columns(
        np.column_stack([human[f"random_label{k}"][:n] for k in (1, 2, 3)]),
        ("annotation 1", "annotation 2", "annotation 3"),
    )
    votes = annotations.votes(n, len(CLASS_NAMES))
    test_names = np.arange(N_TEST).astype(str)
    return Dataset(
        source=CIFAR10,
        class_names=CLASS_NAMES,
        annotated=ImageSet(images[:n], labels[:n], votes, np.arange(n).astype(str)),
        annotations=annotations,
        worst_labels=human["worse_label"][:n],
        is_validation=hold_out(labels[:n], validation_fraction),
        test=ImageSet(images[N_ANNOTATED:], labels[N_ANNOTATED:], test_votes, test_names),
    )


def _read_images(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """All 60,000 images and labels, the test set last."""
    batches, copy = folder / "cifar-10-batches-bin", folder / "cifar-10-batches-py"
    if copy.exists() and not batches.exists():
        return read_torchvision_copy(copy, PICKLE_CHECKSUMS, "labels")
    return read_records(downloads.CIFAR10, batches, BATCH_CHECKSUMS, label_bytes=1)


def has_official_corruptions(folder: Path) -> bool:
    return (folder / "CIFAR-10-C").is_dir() or (folder / downloads.CIFAR10C.name).is_file()


def official_corruption(folder: Path, name: str, severity: int) -> np.ndarray:
    """The test images under one condition of the official CIFAR-10-C, memory-mapped."""
    if severity not in range(1, 6):
        raise InputError(f"severity is 1 to 5, not {severity}")
    path = folder / "CIFAR-10-C" / f"{name}.npy"
    if not path.exists():
        downloads.unpack(downloads.CIFAR10C, path.parent, needed_for=path.name)
    try:
        stacked = np.load(path, mmap_mode="r")
        return stacked.reshape(5, -1, 32, 32, 3)[severity - 1]
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path} is cut short or damaged. Delete it, and it is taken from "
            f"{downloads.CIFAR10C.url} again."
        ) from error


CIFAR10 = Source(
    "cifar10",
    lambda n_images, validation_fraction: load_cifar10(
        downloads.data_dir(), n_images, validation_fraction
    ),
    title="CIFAR-10",
    heading="**CIFAR-10**, with people's votes from CIFAR-10N",
    credit=(
        "The images and their clean labels are CIFAR-10, by [Krizhevsky "
        "(2009)](../book/references.md#krizhevsky2009), who states no licence and asks for a "
        "citation. In CIFAR-10N, by [Wei et al. (2022)](../book/references.md#wei2022) under CC "
        "BY-NC 4.0, workers on Mechanical Turk labelled each training image three times. Many "
        'workers shared the task, so an "annotator" here is the first, second or third label of '
        "every image, not one person. In CIFAR-10H, by [Peterson et al. "
        "(2019)](../book/references.md#peterson2019) under CC BY-NC-SA 4.0, about fifty "
        "participants labelled each test image."
    ),
    official_corruption=lambda *condition: official_corruption(downloads.data_dir(), *condition),
    has_official_corruptions=lambda: has_official_corruptions(downloads.data_dir()),
)
