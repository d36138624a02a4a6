"""Votes joined to their images, as arrays. No image is decoded."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils.data.dataset import Annotations
from hlu_utils.data.images import Pictures
from hlu_utils.data.own.folders import split_folders
from hlu_utils.data.own.spellings import merge_spellings, split_name
from hlu_utils.data.own.votes import Entry, Table
from hlu_utils.data.votes import is_tied, majority_labels
from hlu_utils.errors import InputError, first_few


@dataclass(frozen=True)
class Collection:
    pictures: Pictures
    names: np.ndarray  # str (n,): the labelled images, as sorted POSIX paths inside root
    class_names: tuple[str, ...]  # sorted without regard to case, 2 before 10
    annotations: Annotations
    votes: np.ndarray  # int64 (n, n_classes), at least one per image
    labels: np.ndarray  # int64 (n,): the true labels, or else the majority vote
    has_true_labels: bool
    split: np.ndarray | None  # str (n,): "train", "validation" or "test"
    notices: tuple[str, ...]
    has_annotator_names: bool  # otherwise the annotations' names only number an image's votes
    file_of: dict[str, str]  # from the table's own spelling of a name
    understood: tuple[str, ...] = ()  # lines to show before any long work

    @property
    def root(self) -> Path:
        return self.pictures.root


def join(
    table: Table, class_of: dict[str, str], file_of: dict[str, str], root: Path, notices: list[str]
) -> Collection:
    def resolved(entries: list[Entry], meaning: Callable[[str], str]) -> list[Entry]:
        return [
            Entry(row, file_of[image], meaning(value), annotator, times)
            for row, image, value, annotator, times in entries
            if image in file_of
        ]

    cast = resolved(table.votes, class_of.__getitem__)
    names = sorted({vote.image for vote in cast})
    images, classes = _numbered(names), _numbered(class_of.values())
    if table.is_pooled:
        given = _pooled_annotations(cast, images, classes, may_repeat=table.form == "long")
    else:
        given = _annotations(cast, images, classes, notices)
    votes = given.votes(len(names), len(classes))
    if table.truths:
        truths = _per_image(resolved(table.truths, class_of.__getitem__), names, "true label")
        labels = np.array([classes[truth] for truth in truths], dtype=np.int64)
    else:
        labels = majority_labels(votes)
        if ties := int(is_tied(votes).sum()):
            notices.append(
                f"The vote is tied on {ties:,} of {len(names):,} images. A seeded draw among the "
                "leading classes settles it."
            )
    if unused := [repr(name[:40]) for name in np.delete(list(classes), np.unique(labels)).tolist()]:
        never = "are no image's true label" if table.truths else "never win an image's vote"
        notices.append(f"Classes that {never}: {first_few(unused)}.")
    splits = resolved(table.splits, split_name)
    split = _per_image(splits, names, "split") if table.splits else split_folders(names)

    pictures = Pictures.checked(root, names, notices)
    if table.form == "folders" and (doubles := _doubles(root, names, labels)):
        notices.append(
            f"One picture lies in several classes, and counts as an image of each: "
            f"{first_few(doubles)}. Keep one file of each."
        )
    return Collection(
        pictures=pictures,
        names=np.array(names),
        class_names=tuple(classes),
        annotations=given,
        votes=votes,
        labels=labels,
        has_true_labels=bool(table.truths),
        split=np.array(split) if len(set(split)) > 1 else None,
        notices=tuple(notices),
        has_annotator_names=table.has_annotator_names,
        file_of=file_of,
    )


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(dict.fromkeys(names))}


def _first_each(
    entries: list[Entry], key: Callable[[Entry], Any], fault: str, remedy: str
) -> dict[Any, Entry]:
    """Entries with the same key must have the same value."""
    first: dict[Any, Entry] = {}
    conflicts = []
    for entry in entries:
        if (earlier := first.setdefault(key(entry), entry)).value != entry.value:
            both = f"{earlier.value} in row {earlier.row}, {entry.value} in row {entry.row}"
            conflicts.append(f"{entry.image} ({entry.annotator}: {both})")
    if conflicts:
        raise InputError(
            f"{fault}: {first_few(conflicts)}. Keep one of each pair. {remedy}".strip()
        )
    return first


def _per_image(entries: list[Entry], names: list[str], kind: str) -> list[str]:
    """Each image's one value of a column. A long table need give it in only one of its rows."""
    first = _first_each(entries, lambda entry: entry.image, f"These images have two {kind}s", "")
    if missing := [name for name in names if name not in first]:
        raise InputError(
            f"These images have no {kind}: {first_few(missing)}. "
            f"Give one for every image, or do without the {kind} column."
        )
    return [first[name].value for name in names]


def _annotations(
    votes: list[Entry], images: dict[str, int], classes: dict[str, int], notices: list[str]
) -> Annotations:
    person_of = merge_spellings((vote.annotator for vote in votes), "annotator", notices)
    people = _numbered(person_of.values())
    first = _first_each(
        votes,
        lambda vote: (images[vote.image], people[person_of[vote.annotator]]),
        "One annotator gave two different labels to one image",
        "If different people gave them, name the column that says who with --annotator-column.",
    )
    if repeats := len(votes) - len(first):
        hint = " With --form long each row is a vote." if len(people) == 1 else ""
        notices.append(f"Labels that repeat an earlier row count once: {repeats:,}.{hint}")
    triples = sorted((*pair, classes[vote.value]) for pair, vote in first.items())
    image, annotator, label = np.array(triples, dtype=np.int64).T.copy()
    return Annotations(image, annotator, label, tuple(people))


def _pooled_annotations(
    votes: list[Entry], images: dict[str, int], classes: dict[str, int], may_repeat: bool
) -> Annotations:
    """Each image's votes in a seeded order, so that its first vote is a fair draw."""
    counts = np.zeros((len(images), len(classes)), dtype=np.int64)
    for vote in votes:
        cell = images[vote.image], classes[vote.value]
        if counts[cell] and not may_repeat:
            raise InputError(
                f"Votes are counted a second time: {vote.image} ({vote.value}, row {vote.row}). "
                "Delete the repeats, or add the counts up."
            )
        counts[cell] += vote.times
    image, label = np.repeat(np.nonzero(counts), counts[counts > 0], axis=1)
    label = label[np.lexsort((np.random.default_rng(0).random(len(label)), image))]
    place = np.arange(len(image)) - np.searchsorted(image, image)
    return Annotations(image, place, label, tuple(f"vote {k + 1}" for k in range(place.max() + 1)))


def _doubles(root: Path, names: list[str], labels: np.ndarray) -> list[str]:
    """Copies of a file in other classes. Only files of equal size and ending are read."""

    def across_classes(rows: Iterable[int], key: Callable[[Path], object]) -> list[list[int]]:
        groups = defaultdict(list)
        for row in rows:
            groups[key(root / names[row])].append(row)
        return [group for group in groups.values() if len(set(labels[group])) > 1]

    return [
        " = ".join(names[row] for row in group[:3])
        for alike in across_classes(range(len(names)), lambda f: (f.suffix, f.stat().st_size))
        for group in across_classes(alike, lambda f: hashlib.sha256(f.read_bytes()).digest())
    ]
