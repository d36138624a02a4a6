"""Votes joined to their images, as arrays. No image is decoded."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hlu_utils.data.dataset import Annotations
from hlu_utils.data.images import has_several_frames, read_each
from hlu_utils.data.own.folders import split_folders
from hlu_utils.data.own.spellings import merge_spellings, split_name
from hlu_utils.data.own.votes import Entry, Table
from hlu_utils.data.votes import is_tied, majority_labels
from hlu_utils.errors import InputError, first_few


@dataclass(frozen=True)
class Collection:
    root: Path
    names: np.ndarray  # str (n,): the labelled images, as sorted POSIX paths inside root
    class_names: tuple[str, ...]  # sorted without regard to case, 2 before 10
    annotations: Annotations
    votes: np.ndarray  # int64 (n, n_classes), at least one per image
    labels: np.ndarray  # int64 (n,): the true labels, or else the majority vote
    has_true_labels: bool
    split: np.ndarray | None  # str (n,): "train", "validation" or "test"
    notices: tuple[str, ...]
    has_annotator_names: bool  # otherwise the annotations' names only number an image's votes
    understood: tuple[str, ...] = ()  # lines to show before any long work


def join(
    table: Table, class_of: dict[str, str], file_of: dict[str, str], root: Path, notices: list[str]
) -> Collection:
    names = sorted({file_of[vote.image] for vote in table.votes})
    images, classes = _numbered(names), _numbered(class_of.values())
    image_of = {name: images[file] for name, file in file_of.items() if file in images}
    label_of = {text: classes[name] for text, name in class_of.items()}
    if table.is_pooled:
        given = _pooled_annotations(table, image_of, label_of)
    else:
        given = _annotations(table.votes, image_of, label_of, notices)
    votes = given.votes(len(names), len(classes))
    if table.truths:
        truths = _per_image(table.truths, names, image_of, "true label", class_of.__getitem__)
        labels = np.array([classes[truth] for truth in truths], dtype=np.int64)
    else:
        labels = majority_labels(votes)
        if ties := int(is_tied(votes).sum()):
            notices.append(
                f"The vote is tied on {ties:,} of {len(names):,} images. A seeded draw among the "
                "leading classes gives their clean label."
            )
    if unused := [repr(name[:40]) for name in np.delete(list(classes), np.unique(labels)).tolist()]:
        never = "are no image's true label" if table.truths else "never win an image's vote"
        notices.append(f"Classes that {never}, and so are no clean label: {first_few(unused)}.")
    if table.splits:
        split = _per_image(table.splits, names, image_of, "split", split_name)
    else:
        split = split_folders(names)

    is_stack = list(read_each(root, names, has_several_frames, "Checking images"))
    if stacks := [name for name, stack in zip(names, is_stack, strict=True) if stack]:
        notices.append(f"Only the first frame or page is used of {first_few(stacks)}.")
    if table.form == "folders" and (doubles := _doubles(root, names, labels)):
        notices.append(
            f"One picture lies in several classes, and counts as an image of each: "
            f"{first_few(doubles)}. Keep one file of each."
        )
    return Collection(
        root=root,
        names=np.array(names),
        class_names=tuple(classes),
        annotations=given,
        votes=votes,
        labels=labels,
        has_true_labels=bool(table.truths),
        split=np.array(split) if len(set(split)) > 1 else None,
        notices=tuple(notices),
        has_annotator_names=table.has_annotator_names,
    )


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(dict.fromkeys(names))}


def _annotations(
    votes: list[Entry], image_of: dict[str, int], label_of: dict[str, int], notices: list[str]
) -> Annotations:
    person_of = merge_spellings((vote.annotator for vote in votes), "annotator", notices)
    people = _numbered(person_of.values())
    first: dict[tuple[int, int], Entry] = {}
    conflicts = []
    for vote in votes:
        earlier = first.setdefault((image_of[vote.image], people[person_of[vote.annotator]]), vote)
        if label_of[earlier.value] != label_of[vote.value]:
            conflicts.append(f"{vote.image} ({vote.annotator}: {_both(earlier, vote)})")
    if conflicts:
        raise InputError(
            f"One annotator gave two different labels to one image: {first_few(conflicts)}. Keep "
            "one of each pair. If different people gave them, name the column that says who with "
            "--annotator-column."
        )
    if repeats := len(votes) - len(first):
        hint = " With --form long each row is a vote." if len(people) == 1 else ""
        notices.append(f"Labels that repeat an earlier row count once: {repeats:,}.{hint}")
    triples = sorted((*pair, label_of[vote.value]) for pair, vote in first.items())
    image, annotator, label = np.array(triples, dtype=np.int64).T.copy()
    return Annotations(image, annotator, label, tuple(people))


def _pooled_annotations(
    table: Table, image_of: dict[str, int], label_of: dict[str, int]
) -> Annotations:
    """Each image's votes in a seeded order, so that its first vote is a fair draw."""
    counts = np.zeros((len(image_of), len(label_of)), dtype=np.int64)
    for vote in table.votes:
        cell = image_of[vote.image], label_of[vote.value]
        if table.form == "counts" and counts[cell]:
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


def _per_image(
    entries: list[Entry],
    names: list[str],
    image_of: dict[str, int],
    kind: str,
    meaning: Callable[[str], str],
) -> list[str]:
    """Each image's one value of a column. A long table need give it in only one of its rows."""
    first: dict[str, Entry] = {}
    conflicts = []
    for entry in entries:
        if entry.image in image_of:
            earlier = first.setdefault(file := names[image_of[entry.image]], entry)
            if meaning(earlier.value) != meaning(entry.value):
                conflicts.append(f"{file} ({_both(earlier, entry)})")
    if conflicts:
        raise InputError(f"These images have two {kind}s: {first_few(conflicts)}. Keep one each.")
    if missing := [name for name in names if name not in first]:
        raise InputError(
            f"These images have no {kind}: {first_few(missing)}. "
            f"Give one for every image, or do without the {kind} column."
        )
    return [meaning(first[name].value) for name in names]


def _both(one: Entry, other: Entry) -> str:
    return f"{one.value} in row {one.row}, {other.value} in row {other.row}"
