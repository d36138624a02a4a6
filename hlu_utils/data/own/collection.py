"""A user's images joined to their labels. Only the images' headers are read."""

import unicodedata
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hlu_utils.data.dataset import Annotations
from hlu_utils.data.images import has_several_frames, read_each
from hlu_utils.data.own.folders import list_images, match_names
from hlu_utils.data.own.spellings import merge_spellings, split_name
from hlu_utils.data.own.tables import Entry, Table, read_table
from hlu_utils.data.votes import is_tied, majority_labels
from hlu_utils.errors import InputError, first_few

MAX_CLASSES = 1_000
FEW_CLASSES = 20  # Beyond this, classes used less than twice on average are taken for free text.
LOOKS_LIKE_NO_LABEL = {"na", "n/a", "#n/a", "nan", "none", "null", "-", "--", "?"}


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


def read_collection(
    images: Path, annotations: Path | None, true_label_column: str | None = None
) -> Collection:
    """Without `annotations`, each folder inside `images` is a class."""
    root = images.absolute()
    notices: list[str] = []
    files = list_images(root, annotations, notices)
    if annotations is not None:
        table = read_table(annotations, true_label_column, notices)
    elif true_label_column:
        raise InputError(f"The true label column {true_label_column!r} needs an annotation table.")
    else:
        table = _class_folders(files, notices)

    class_names, classes = merge_spellings(
        (entry.value for entry in table.votes + table.truths), "class", notices
    )
    _check_classes(class_names, len(table.votes))
    if annotations is None:
        file_of = {vote.image: vote.image for vote in table.votes}
    else:
        file_of = match_names(_first_rows(table), files, root)
    names = sorted({file_of[vote.image] for vote in table.votes})
    if unlabelled := sorted(set(files) - set(names)):
        notices.append(f"Left out unlabelled images: {first_few(unlabelled)}.")

    given = _annotations(table.votes, names, file_of, classes, notices)
    votes = given.votes(len(names), len(class_names))
    notices += _doubtful_classes(class_names, votes.sum(axis=0))
    if table.truths:
        truths = _per_image(table.truths, names, file_of, "true label", classes.__getitem__)
        labels = np.array([classes[truth] for truth in truths], dtype=np.int64)
    else:
        labels = majority_labels(votes)
        if ties := int(is_tied(votes).sum()):
            notices.append(
                f"The vote is tied on {ties:,} of {len(names):,} images. A seeded draw among the "
                "leading classes gives their clean label."
            )
    if table.splits:
        split = _per_image(table.splits, names, file_of, "split", str)
    else:
        split = _split_folders(names)

    is_stack = list(read_each(root, names, has_several_frames, "Checking images"))
    if stacks := [name for name, stack in zip(names, is_stack, strict=True) if stack]:
        notices.append(f"Only the first frame or page is used of {first_few(stacks)}.")
    return Collection(
        root=root,
        names=np.array(names),
        class_names=class_names,
        annotations=given,
        votes=votes,
        labels=labels,
        has_true_labels=bool(table.truths),
        split=np.array(split) if len(set(split)) > 1 else None,
        notices=tuple(notices),
    )


def _first_rows(table: Table) -> dict[str, int]:
    rows: dict[str, int] = {}
    for entry in sorted(table.votes + table.truths):
        if entry.image:
            rows.setdefault(entry.image, entry.row)
    return rows


def _class_folders(files: list[str], notices: list[str]) -> Table:
    depth = 1 if _split_folders(files) else 0
    folders = {file: unicodedata.normalize("NFC", file).split("/")[depth:-1] for file in files}
    votes = [Entry(0, file, inside[0], "folder") for file, inside in folders.items() if inside]
    if not votes:
        raise InputError(
            "The images have no labels. Name an annotation table, or sort them into a folder "
            "per class, such as cat/ and dog/, or train/cat/ and test/cat/."
        )
    if nested := sorted({"/".join(inside[:2]) for inside in folders.values() if len(inside) > 1}):
        notices.append(f"The outer folder, not the inner, is the class in {first_few(nested)}.")
    return Table(votes)


def _split_folders(files: list[str]) -> list[str]:
    """Each file's split, by its top folder; empty if the top folders are not a split."""
    splits = [split_name(file.partition("/")[0]) for file in files]
    if all(splits):
        return splits
    if "train" in splits and len(set(splits) - {""}) > 1:  # Alone, train/ may hold locomotives.
        outside = [file for file, split in zip(files, splits, strict=True) if not split]
        raise InputError(
            f"The top folders give a split, but these images are outside it: {first_few(outside)}. "
            "Move them into train/, validation/ or test/, or give the table a split column."
        )
    return []


def _check_classes(class_names: tuple[str, ...], n_votes: int) -> None:
    examples = first_few((repr(name[:40]) for name in class_names), 3)
    if len(class_names) == 1:
        raise InputError(
            f"The labels hold a single class, {examples}, and at least two are needed. "
            "Check that the label column, or the folder above the class folders, is the right one."
        )
    if len(class_names) > min(MAX_CLASSES, max(FEW_CLASSES, n_votes / 2)):
        raise InputError(
            f"{n_votes:,} labels hold {len(class_names):,} different classes: {examples}. Is a "
            "column of free text or ids being read as labels? Delete it, or merge rare classes: "
            f"the limit is {MAX_CLASSES:,} classes, with two labels each on average."
        )


def _doubtful_classes(class_names: tuple[str, ...], counts: np.ndarray) -> Iterator[str]:
    """Notices of classes that may be typing errors, or a program's word for a blank."""
    if blanks := [repr(name) for name in class_names if name.lower() in LOOKS_LIKE_NO_LABEL]:
        yield f"Read as a class: {first_few(blanks)}. Only a blank cell means no label."
    is_rare = (counts <= 2) & (5 * counts <= counts.max())
    if rare := [repr(class_names[label][:40]) for label in np.flatnonzero(is_rare)]:
        yield f"Classes with at most two votes, which may be typing errors: {first_few(rare)}."


def _annotations(
    votes: list[Entry],
    names: list[str],
    file_of: dict[str, str],
    classes: dict[str, int],
    notices: list[str],
) -> Annotations:
    annotator_names, annotators = merge_spellings(
        (vote.annotator for vote in votes), "annotator", notices
    )
    positions = {name: position for position, name in enumerate(names)}
    first: dict[tuple[int, int], Entry] = {}
    conflicts = []
    for vote in votes:
        file = file_of[vote.image]
        earlier = first.setdefault((positions[file], annotators[vote.annotator]), vote)
        if classes[earlier.value] != classes[vote.value]:
            conflicts.append(f"{file} ({vote.annotator}: {_both(earlier, vote)})")
    if conflicts:
        raise InputError(
            f"One annotator gave two different labels to one image: {first_few(conflicts)}. Keep "
            "one of each pair. If different people gave them, say who in a column headed annotator."
        )
    if len(first) < len(votes):
        notices.append(
            f"Labels that repeat an earlier row count once: {len(votes) - len(first):,}."
        )
    triples = sorted((*pair, classes[vote.value]) for pair, vote in first.items())
    image, annotator, label = np.array(triples, dtype=np.int64).T.copy()
    return Annotations(image, annotator, label, annotator_names)


def _per_image(
    entries: list[Entry],
    names: list[str],
    file_of: dict[str, str],
    kind: str,
    meaning: Callable[[str], Hashable],
) -> list[str]:
    """Each image's one value of a column. A long table need give it in only one of its rows."""
    first: dict[str, Entry] = {}
    conflicts = []
    for entry in entries:
        if file := file_of.get(entry.image):
            earlier = first.setdefault(file, entry)
            if meaning(earlier.value) != meaning(entry.value):
                conflicts.append(f"{file} ({_both(earlier, entry)})")
    if conflicts:
        raise InputError(f"These images have two {kind}s: {first_few(conflicts)}. Keep one each.")
    if missing := [name for name in names if name not in first]:
        raise InputError(
            f"These images have no {kind}: {first_few(missing)}. "
            f"Give one for every image, or do without the {kind} column."
        )
    return [first[name].value for name in names]


def _both(one: Entry, other: Entry) -> str:
    return f"{one.value} in row {one.row}, {other.value} in row {other.row}"
