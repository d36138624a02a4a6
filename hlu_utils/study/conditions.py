"""The test conditions of a study: clean, rotated and corrupted images, made once for all runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.data.dataset import Dataset
from hlu_utils.data.sources.cifar10 import has_official_corruptions, official_corruption
from hlu_utils.evaluation.corruptions import CORRUPTIONS, corrupt
from hlu_utils.evaluation.rotation import rotate
from hlu_utils.study.inputs import Inputs
from hlu_utils.study.keys import key_of
from hlu_utils.study.parameters import Parameters


@dataclass(frozen=True)
class Evaluation:
    """What a trained network is tested on. Part of a run's key."""

    test_fingerprint: str
    test_images: int
    shift_images: int
    angles: tuple[int, ...]
    corruptions: tuple[str, ...]
    severities: tuple[int, ...]
    corruption_source: str
    checkpoints: tuple[str, ...]


@dataclass(frozen=True)
class Condition:
    test_set: str
    name: str
    level: int
    images: np.ndarray  # the first test images, in their order


def evaluation_of(params: Parameters, dataset: Dataset) -> Evaluation:
    source = params.corruption_source
    if source == "auto":
        is_here = dataset.kind == "cifar10" and has_official_corruptions(downloads.data_dir())
        source = "official" if is_here else "generated"
    return Evaluation(
        test_fingerprint=dataset.test_fingerprint,
        test_images=min(params.test_images or len(dataset.test), len(dataset.test)),
        shift_images=min(params.shift_images, len(dataset.test)),
        angles=tuple(sorted(params.angles)),
        corruptions=tuple(name for name in CORRUPTIONS if name in params.corruptions),
        severities=tuple(sorted(params.severities)),
        corruption_source=source,
        checkpoints=tuple(sorted(params.checkpoints)),
    )


def fetch_shift_files(evaluation: Evaluation) -> None:
    """Download what the corruptions need, so that a missing file stops a study before training."""
    if evaluation.corruption_source == "official":
        for name in evaluation.corruptions:
            official_corruption(downloads.data_dir(), name, severity=1)
    elif "frost" in evaluation.corruptions:
        for photograph in downloads.FROST:
            downloads.fetch(photograph, downloads.data_dir())


def conditions(evaluation: Evaluation, inputs: Inputs) -> Iterator[Condition]:
    test_images = inputs.dataset.test.images
    yield Condition("clean", "clean", 0, test_images[: evaluation.test_images])

    images = test_images[: evaluation.shift_images]
    key = key_of(evaluation.test_fingerprint, len(images))
    for angle in evaluation.angles:
        rotated = inputs.store.array(f"rotation{angle}-{key}", partial(rotate, images, angle))
        yield Condition("rotation", "rotation", angle, rotated)
    for name in evaluation.corruptions:
        for severity in evaluation.severities:
            if evaluation.corruption_source == "official":
                corrupted = official_corruption(downloads.data_dir(), name, severity)[: len(images)]
            else:
                generate = partial(corrupt, images, name, severity)
                corrupted = inputs.store.array(f"{name}{severity}-{key}", generate)
            yield Condition("corruption", name, severity, corrupted)
