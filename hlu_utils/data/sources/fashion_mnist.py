"""Fashion-MNIST's 10,000 test images, with the votes that Fashion-MNIST-H counts for each."""

import gzip
from pathlib import Path

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.data.dataset import Annotations, Dataset, ImageSet, Source
from hlu_utils.data.splits import hold_out
from hlu_utils.data.votes import worst_case_labels

CLASS_NAMES = (
    "T-shirt/top", "trouser", "pullover", "dress", "coat",
    "sandal", "shirt", "sneaker", "bag", "ankle boot",
)  # fmt: skip
# Of the unpacked files, which torchvision leaves in the same place.
IMAGES_CHECKSUM = "md5:8181f5470baa50b63fa0f6fddb340f0a"
LABELS_CHECKSUM = "md5:15d484375f8d13e6eb1aabb0c3f46965"
_SIDE = 28


def load_fashion_mnist(
    folder: Path,
    n_images: int | None = None,
    test_fraction: float = 0.2,
    validation_fraction: float = 0.1,
) -> Dataset:
    """Only these images have votes, so they are split for training as well as testing."""
    grey = _read_idx(downloads.FASHION_IMAGES, IMAGES_CHECKSUM, folder, header=16)
    labels = _read_idx(downloads.FASHION_LABELS, LABELS_CHECKSUM, folder, header=8).astype(np.int64)
    # The table repeats no clean label to check its order by, so the checksums vouch for that.
    votes = np.loadtxt(downloads.fetch(downloads.FASHION_VOTES, folder), np.int64, delimiter=",")
    images = grey.reshape(-1, _SIDE, _SIDE, 1).repeat(3, axis=3)
    everything = ImageSet(images, labels, votes, np.arange(len(labels)).astype(str))

    is_test = hold_out(labels, test_fraction)
    annotated = everything.take(np.flatnonzero(~is_test)[:n_images])
    return Dataset(
        source=FASHION_MNIST,
        class_names=CLASS_NAMES,
        annotated=annotated,
        annotations=_in_drawn_order(annotated.votes),
        worst_labels=worst_case_labels(annotated.votes, annotated.labels),
        is_validation=hold_out(annotated.labels, validation_fraction),
        test=everything.take(is_test),
        has_annotator_names=False,
    )


def _read_idx(packed: downloads.Download, checksum: str, folder: Path, header: int) -> np.ndarray:
    if downloads.is_intact(unpacked := (folder / packed.name).with_suffix(""), checksum):
        return np.fromfile(unpacked, np.uint8, offset=header)
    content = gzip.decompress(downloads.fetch(packed, folder).read_bytes())
    return np.frombuffer(content, np.uint8, offset=header)


def _in_drawn_order(votes: np.ndarray) -> Annotations:
    """Counts have no order. Shuffled, an image's first vote is a fair draw from all of them."""
    image, label = np.indices(votes.shape).reshape(2, -1).repeat(votes.ravel(), axis=1)
    order = np.lexsort([np.random.RandomState(0).random_sample(len(image)), image])
    place = np.arange(len(image)) - np.searchsorted(image, image)
    names = tuple(f"vote {number + 1}" for number in range(place.max() + 1))
    return Annotations(image, place, label[order], names)


FASHION_MNIST = Source(
    "fashion_mnist",
    lambda n_images, test_fraction, validation_fraction: load_fashion_mnist(
        downloads.data_dir(), n_images, test_fraction, validation_fraction
    ),
    title="Fashion-MNIST",
    heading="**Fashion-MNIST**, with the votes of Fashion-MNIST-H",
    credit=(
        "The images and their clean labels are the test set of Fashion-MNIST, by [Xiao et al. "
        "(2017)](../book/references.md#xiao2017) under the MIT licence. In Fashion-MNIST-H, by "
        "[Ishida et al. (2023)](../book/references.md#ishida2023), about 67 annotators labelled "
        "each of them; its repository is under GPL-3.0. No other image of Fashion-MNIST has "
        "votes, so we split these for training, validation and testing."
    ),
    caveat="The paper's claims concern CIFAR-10. Here they are questions put to Fashion-MNIST.",
    limits=(
        "Fashion-MNIST-H counts the votes for each class without saying who gave them, so "
        'annotators cannot be compared, and "one annotator" is a seeded draw from each image\'s '
        "votes. With so many votes, the schemes that take any wrong vote (human noise and human "
        "dilution) are far harsher than with the paper's three."
    ),
)
