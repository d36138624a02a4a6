"""What a trained network is tested on: clean, rotated and corrupted images."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.corruptions import corrupt
from hlu_utils.evaluation.rotation import rotate
from hlu_utils.runs.store import Store


class Condition(NamedTuple):
    test_set: str
    name: str
    level: int

    @property
    def is_averaged(self) -> bool:
        """As in the authors' code, a mean over the rotations leaves out angle 0."""
        return self != ("rotation", "rotation", 0)


CLEAN, VALIDATION = Condition("clean", "clean", 0), Condition("validation", "validation", 0)


@dataclass(frozen=True)
class Evaluation:
    """Part of a run's key."""

    test_fingerprint: str
    test_images: int
    shift_images: int
    angles: tuple[int, ...]
    corruptions: tuple[str, ...]
    severities: tuple[int, ...]
    corruption_source: str
    checkpoints: tuple[str, ...]

    @property
    def conditions(self) -> list[Condition]:
        rotations = [Condition("rotation", "rotation", angle) for angle in self.angles]
        corruptions = product(["corruption"], self.corruptions, self.severities)
        return [CLEAN, *rotations, *map(Condition._make, corruptions)]


def fetch_shift_files(evaluation: Evaluation, dataset: Dataset) -> None:
    """Download what the corruptions need, so that a missing file stops a study before training."""
    if evaluation.corruption_source == "official" and dataset.source.official_corruption:
        for name in evaluation.corruptions:
            dataset.source.official_corruption(name, 1)
    elif "frost" in evaluation.corruptions:
        for photograph in downloads.FROST:
            downloads.fetch(photograph, downloads.data_dir())


def images_to_predict(
    evaluation: Evaluation, dataset: Dataset, store: Store
) -> Iterator[tuple[Condition, np.ndarray]]:
    """The validation images, then the first test images under each condition, made once."""
    yield VALIDATION, dataset.validation.images
    yield CLEAN, dataset.test.images[: evaluation.test_images]
    images = dataset.test.images[: evaluation.shift_images]
    official = evaluation.corruption_source == "official" and dataset.source.official_corruption
    for condition in evaluation.conditions[1:]:
        test_set, name, level = condition
        if test_set == "rotation":
            yield condition, store.keep("rotation", rotate, images, level)
        elif official:
            yield condition, official(name, level)[: len(images)]
        else:
            yield condition, store.keep(name, corrupt, images, name, level)
