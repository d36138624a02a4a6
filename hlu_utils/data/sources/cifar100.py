"""CIFAR-100, with the one human label that CIFAR-100N gives each training image."""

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

CLASS_NAMES = tuple(
    """
    apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle bowl boy bridge bus butterfly
    camel can castle caterpillar cattle chair chimpanzee clock cloud cockroach couch crab crocodile
    cup dinosaur dolphin elephant flatfish forest fox girl hamster house kangaroo keyboard lamp
    lawn_mower leopard lion lizard lobster man maple_tree motorcycle mountain mouse mushroom
    oak_tree orange orchid otter palm_tree pear pickup_truck pine_tree plain plate poppy porcupine
    possum rabbit raccoon ray road rocket rose sea seal shark shrew skunk skyscraper snail snake
    spider squirrel streetcar sunflower sweet_pepper table tank telephone television tiger tractor
    train trout tulip turtle wardrobe whale willow_tree wolf woman worm
    """.split()  # noqa: SIM905
)
PICKLE_CHECKSUMS = {
    "train": "md5:16019d7e3df5f24257cddd939b257f8d",
    "test": "md5:f0ef6b0ae62326f3e7ffdfab6717acfc",
}
CHECKSUMS = {
    "train.bin": "sha1:e207cd2e05b73b1393c74c7f5e7bea451d63e08e",
    "test.bin": "sha1:8fb6623e830365ff53cf14adec797474f5478006",
}


def load_cifar100(
    folder: Path, n_images: int | None = None, validation_fraction: float = 0.1
) -> Dataset:
    """The first `n_images` annotated images (by default all) and the test set."""
    records, copy = folder / "cifar-100-binary", folder / "cifar-100-python"
    if copy.exists() and not records.exists():
        images, labels = read_torchvision_copy(copy, PICKLE_CHECKSUMS, "fine_labels")
    else:
        images, labels = read_records(downloads.CIFAR100, records, CHECKSUMS, label_bytes=2)
    human = read_human_labels(downloads.CIFAR100N, folder, labels[:N_ANNOTATED])

    n = n_images or N_ANNOTATED
    given, test_labels = human["noisy_label"][:n], labels[N_ANNOTATED:]
    one_vote = np.eye(len(CLASS_NAMES), dtype=np.int64)
    test_names = np.arange(len(test_labels)).astype(str)
    return Dataset(
        source=CIFAR100,
        class_names=CLASS_NAMES,
        annotated=ImageSet(images[:n], labels[:n], one_vote[given], np.arange(n).astype(str)),
        annotations=Annotations.from_columns(given[:, None], ("annotation 1",)),
        worst_labels=given,
        is_validation=hold_out(labels[:n], validation_fraction),
        test=ImageSet(images[N_ANNOTATED:], test_labels, one_vote[test_labels], test_names),
    )


CIFAR100 = Source(
    "cifar100",
    lambda n_images, validation_fraction: load_cifar100(
        downloads.data_dir(), n_images, validation_fraction
    ),
    title="CIFAR-100",
    heading="**CIFAR-100**, with the annotations of CIFAR-100N",
    credit=(
        "The images and their clean labels are CIFAR-100, by [Krizhevsky "
        "(2009)](../book/references.md#krizhevsky2009), who states no licence and asks for a "
        "citation. In CIFAR-100N, by [Wei et al. (2022)](../book/references.md#wei2022) under CC "
        "BY-NC 4.0, workers on Mechanical Turk labelled each training image once. Many workers "
        'shared the task, so the "annotator" here is not one person.'
    ),
    caveat="The paper's claims concern CIFAR-10. Here they are questions put to CIFAR-100.",
    limits=(
        "With one human label per training image, CIFAR-100N shows where an annotator erred, but "
        "not where annotators disagree. Its test images have only their clean labels, so no "
        "prediction can be compared with people's votes."
    ),
)
