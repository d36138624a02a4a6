"""LabelMe's photographs of scenes, of which 1,000 have one to three labels from crowd workers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hlu_utils.data import downloads
from hlu_utils.data.dataset import Annotations, Dataset, ImageSet, Source
from hlu_utils.data.images import Pictures
from hlu_utils.data.sources.own import read_files
from hlu_utils.data.splits import hold_out
from hlu_utils.data.votes import worst_case_labels
from hlu_utils.errors import InputError

CLASS_NAMES = (
    "highway", "inside city", "tall building", "street",
    "forest", "coast", "mountain", "open country",
)  # fmt: skip
# No checksum is published, so these stand in for one.
COUNTS = {"images": 1000, "labels": 2547, "workers": 59, "test images": 1188}


def load_labelme(
    folder: Path, image_size: int, validation_fraction: float, keep: Callable[..., np.ndarray]
) -> Dataset:
    """Its own validation images have no votes, so ours are drawn from those that do."""
    root = folder / "LabelMe"
    try:
        names, labels = _read_listing(root, "train")
        test_names, test_labels = _read_listing(root, "test")
        answers = np.loadtxt(_present(root, "answers.txt"), np.int64, ndmin=2)
        annotations = _annotations_of(answers)
        found = (len(answers), len(annotations.label), len(annotations.annotator_names))
        for (what, expected), count in zip(COUNTS.items(), (*found, len(test_names)), strict=True):
            if count != expected:
                raise ValueError(f"it has {count:,} {what} in place of {expected:,}")
        if len(names) != len(answers) or answers.max() >= len(CLASS_NAMES):
            raise ValueError("answers.txt does not fit its images and classes")
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{root} is not the published LabelMe: {error}. Move it and any "
            f"{downloads.LABELME.name} away, and it is taken from {downloads.LABELME.url} afresh."
        ) from error

    files, pixels = read_files(Pictures(root), names + test_names, image_size, keep)
    votes = annotations.votes(n := len(names), len(CLASS_NAMES))
    one_vote = np.eye(len(CLASS_NAMES), dtype=np.int64)
    return Dataset(
        source=LABELME,
        class_names=CLASS_NAMES,
        annotated=ImageSet(pixels[:n], labels, votes, np.array(names)),
        annotations=annotations,
        worst_labels=worst_case_labels(votes, labels),
        is_validation=hold_out(labels, validation_fraction),
        test=ImageSet(pixels[n:], test_labels, one_vote[test_labels], np.array(test_names)),
        pictures=Pictures(root),
        files=files,
    )


def _present(root: Path, name: str) -> Path:
    if not (root / name).is_file():
        downloads.unpack(downloads.LABELME, root, needed_for=name)
    return root / name


def _read_listing(root: Path, part: str) -> tuple[list[str], np.ndarray]:
    """The pictures' paths and clean labels. A file's name begins with its class, as a check."""
    files = _present(root, f"filenames_{part}.txt").read_text(encoding="utf-8").split()
    labels = np.loadtxt(_present(root, f"labels_{part}.txt"), np.int64, ndmin=1)
    folders = [CLASS_NAMES[label].replace(" ", "") for label in labels]
    if folders != [file.partition("_")[0] for file in files]:
        raise ValueError(f"labels_{part}.txt is not in the order of filenames_{part}.txt")
    names = [f"{part}/{folder}/{file}" for folder, file in zip(folders, files, strict=True)]
    for name in names:
        _present(root, name)
    return names, labels


def _annotations_of(answers: np.ndarray) -> Annotations:
    """From a column per worker, with -1 for no answer. Some columns hold nothing else."""
    image, column = np.nonzero(answers >= 0)
    workers, annotator = np.unique(column, return_inverse=True)
    names = tuple(f"worker {worker + 1}" for worker in workers)
    return Annotations(image, annotator, answers[image, column], names)


LABELME = Source(
    "labelme",
    lambda image_size, validation_fraction, keep: load_labelme(
        downloads.data_dir(), image_size, validation_fraction, keep
    ),
    title="LabelMe",
    heading="**LabelMe**'s scenes, with the labels of crowd workers",
    credit=(
        "The photographs and their clean labels are the scenes of [Oliva and Torralba "
        "(2001)](../book/references.md#oliva2001), from LabelMe. For [Rodrigues and Pereira "
        "(2018)](../book/references.md#rodrigues2018), 59 workers on Mechanical Turk gave 1,000 "
        "of them one to three labels each. No licence is stated."
    ),
    caveat="The paper's claims concern CIFAR-10. Here they are questions put to LabelMe.",
    limits=(
        "LabelMe's images have unequal numbers of votes, and one with more votes has more chances "
        "of a wrong one. Its test images have only their clean labels, so no prediction can be "
        "compared with people's votes."
    ),
    why_no_pictures="LabelMe states no licence for its photographs, so none of them is shown.",
)
