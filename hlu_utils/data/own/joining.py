"""The votes of all tables joined to their images, as arrays."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Annotations
from hlu_utils.data.images import Pictures
from hlu_utils.data.own.folders import split_folders
from hlu_utils.data.votes import majority_labels
from hlu_utils.errors import InputError, first_few


@dataclass(frozen=True)
class Collection:
    pictures: Pictures
    names: np.ndarray  # str (n,): the labelled images, as sorted POSIX paths inside root
    class_names: tuple[str, ...]  # sorted without regard to case, 2 before 10
    annotations: Annotations
    votes: np.ndarray  # int64 (n, n_classes), at least one per image
    truths: np.ndarray | None  # int64 (n,): from the column of true labels, with -1 for a blank
    decided: np.ndarray  # int64 (n,): from the checked files or else that column; -1 if undecided
    split: np.ndarray | None  # str (n,): "train", "validation" or "test"
    has_annotator_names: bool  # otherwise the annotations' names only number an image's votes
    file_of: Mapping[str, str]  # from the tables' own spelling of a name
    notices: tuple[str, ...] = ()
    understood: tuple[str, ...] = ()  # lines to show before any long work

    @property
    def root(self) -> Path:
        return self.pictures.root

    @property
    def has_true_labels(self) -> bool:
        return self.truths is not None and bool((self.truths >= 0).all())

    @cached_property
    def labels(self) -> np.ndarray:
        """The clean labels: the true ones, which may then not have gaps, or else the majority."""
        if self.truths is None:
            return majority_labels(self.votes)
        _refuse_gaps(self.names[self.truths < 0], "true label")
        return self.truths


def as_annotations(votes: pd.DataFrame, people: tuple[str, ...]) -> Annotations:
    """From votes in numbers. Without people, a seeded order makes each first vote a fair draw."""
    if people:
        votes = votes.sort_values(["image", "annotator"])
        image, annotator, label = votes[["image", "annotator", "label"]].to_numpy(np.int64).T.copy()
        return Annotations(image, annotator, label, people)
    votes = votes.sort_values(["image", "label"])
    image, label = np.repeat(votes[["image", "label"]].to_numpy(np.int64).T, votes.times, axis=1)
    label = label[np.lexsort((np.random.default_rng(0).random(len(label)), image))]
    place = np.arange(len(image)) - np.searchsorted(image, image)
    return Annotations(image, place, label, tuple(f"vote {k + 1}" for k in range(place.max() + 1)))


def per_image(entries: pd.DataFrame, kind: str) -> pd.Series:
    """Each image's one value, from the last table that has one. It need stand in only one row."""
    distinct = entries.drop_duplicates(["table", "image", "label"])
    if len(twice := distinct[distinct.duplicated(["table", "image"], keep=False)]):
        rows = twice.sort_values(["image", "row"]).itertuples()
        listed = first_few((f"{e.image} ({e.label} in row {e.row})" for e in rows), 6)
        raise InputError(f"These images have two {kind}s: {listed}. Keep one of each pair.")
    return distinct.drop_duplicates("image", keep="last").set_index("image").label


def find_split(entries: pd.DataFrame, names: np.ndarray) -> np.ndarray | None:
    """From the tables' column, or else from the top folders."""
    if len(entries):
        split = per_image(entries, "split").reindex(names, fill_value="").to_numpy(str)
        _refuse_gaps(names[split == ""], "split")
    else:
        split = np.array(split_folders(names.tolist()))
        if "" in split and "train" in split and len({*split}) > 2:
            raise InputError(
                f"The top folders give a split, but these images are outside it: "
                f"{first_few(names[split == ''])}. Move them into train/, validation/ or test/, "
                "or give the table a split column."
            )
    return split if "" not in split and (split != split[0]).any() else None


def _refuse_gaps(names: np.ndarray, kind: str) -> None:
    if len(names):
        raise InputError(
            f"These images have no {kind}: {first_few(names)}. "
            f"Give one for every image, or do without the {kind} column."
        )


def copies_across_classes(root: Path, names: np.ndarray, labels: np.ndarray) -> list[str]:
    """Only files of equal size and ending are read."""

    def across_classes(rows: Iterable[int], key: Callable[[Path], object]) -> list[list[int]]:
        groups = defaultdict(list)
        for row in rows:
            groups[key(root / names[row])].append(row)
        return [group for group in groups.values() if len(set(labels[group])) > 1]

    return [
        " = ".join(names[group[:3]])
        for alike in across_classes(range(len(names)), lambda f: (f.suffix, f.stat().st_size))
        for group in across_classes(alike, lambda f: hashlib.sha256(f.read_bytes()).digest())
    ]
