"""Which column of a table holds what. Where a guess could misread the labels, it stops."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hlu_utils.data.images import has_image_suffix
from hlu_utils.data.own import headers
from hlu_utils.data.own.columns import Column
from hlu_utils.data.own.headers import declares_annotator, header_key
from hlu_utils.data.own.spellings import split_name
from hlu_utils.errors import InputError, first_few

# With fewer labels than this, an annotator may share no class with the others by chance.
ENOUGH_LABELS = 3
ENOUGH_LABELS_IF_DECLARED = 10


@dataclass(frozen=True)
class Roles:
    image: Column
    labels: list[Column]  # one in a long table, else one per annotator
    annotator: Column | None  # only in a long table
    truth: Column | None
    split: Column | None


def find_roles(columns: list[Column], true_label_column: str | None, notices: list[str]) -> Roles:
    rest = [column for column in columns if column.counts]
    if empty := [column for column in columns if column.header and not column.counts]:
        notices.append(f"Ignored empty columns: {_names(empty)}.")

    def take(candidates: list[Column], role: str) -> Column | None:
        candidates = [column for column in candidates if column.key == role] or candidates
        if len(candidates) > 1:
            raise _unclear(f"each of {_names(candidates)} could be the {role} column")
        if candidates:
            rest.remove(candidates[0])
        return next(iter(candidates), None)

    def headed(keys: frozenset[str] | set[str]) -> list[Column]:
        return [column for column in rest if column.key in keys]

    truth = None
    if true_label_column:
        truth = take(headed({header_key(true_label_column)}), "true label")
        if truth is None:
            raise InputError(
                f"The table has no column {true_label_column!r} with true labels. "
                f"Name one of {first_few((column.header for column in rest), 12)}, or none."
            )
    with_files = [column for column in rest if column.is_mostly(has_image_suffix)]
    image = take(
        [column for column in with_files if column.key in headers.IMAGE]
        or headed(headers.IMAGE)
        or with_files
        or headed(headers.IMAGE_AS_LAST_RESORT),
        "image",
    )
    if image is None:
        raise _unclear("none names the images")
    splits = [c for c in headed(headers.SPLIT) if c.key == "split" or c.is_mostly(split_name)]
    split = take(splits, "split")
    annotator = take(headed(headers.ANNOTATOR), "annotator")
    label = take(headed(headers.LABEL), "label")

    verdicts = [column for column in rest if column.has_word(headers.VERDICT_WORDS)]
    unknown = [c for c in rest if c not in verdicts and not c.has_word(headers.METADATA_WORDS)]
    if annotator:
        labels = [_long_labels(image, annotator, label, unknown)]
    elif label or unknown:
        labels = _wide_labels(label, unknown, notices)
    elif truth:
        labels = [truth]
    else:
        raise _unclear(f"none of {_names(columns)} is headed like a column of labels")

    if truth and not any(truth.counts.keys() & column.counts.keys() for column in labels):
        raise InputError(
            f"The true labels in {truth.header} share no class with the annotators' labels. "
            "Spell the classes alike in both, or name another true label column."
        )
    if ignored := [column for column in rest if column not in labels and column not in verdicts]:
        notices.append(f"Ignored columns that hold no annotator's labels: {_names(ignored)}.")
    if verdicts:
        hint = "" if truth else " If one holds true labels, name it as the true label column."
        notices.append(f"Ignored columns that are no one's own vote: {_names(verdicts)}.{hint}")
    return Roles(image, labels, annotator, truth, split)


def _long_labels(
    image: Column, annotator: Column, label: Column | None, unknown: list[Column]
) -> Column:
    # Annotators and classes are both often 0, 1, 2, so the usual headers vouch for numbers.
    may_be_numbered = label is not None and annotator.key in headers.USUAL_ANNOTATOR
    if label is None:
        if len(unknown) != 1 or declares_annotator(unknown[0].header):
            raise _unclear(f"there is a column {annotator.header}, but none headed label")
        label = unknown[0]
    holds_classes = annotator.is_mostly(
        lambda name: name in label.counts and not (may_be_numbered and name.isdigit())
    )
    if holds_classes and max(image.counts.values()) == 1:
        raise _unclear(f"{annotator.header} holds classes where names were expected")
    return label


def _wide_labels(label: Column | None, unknown: list[Column], notices: list[str]) -> list[Column]:
    """The columns whose headers say that they hold labels, or else all, if they look alike."""
    declared = [label] if label else [c for c in unknown if declares_annotator(c.header)]
    if declared:
        classes = {value for column in declared for value in column.counts}
        if alike := [c for c in unknown if c not in declared and c.is_mostly(classes.__contains__)]:
            raise _unclear(
                f"the values in {_names(alike)} are like those in {_names(declared)}, "
                "but the headers are not"
            )
    labels = declared or unknown
    if len(labels) > 1 and (strangers := _strangers(labels, is_declared=bool(declared))):
        raise _unclear(f"the values in {_names(strangers)} are unlike those in the other columns")
    if not labels[0].has_word(headers.PERSON_WORDS) and _are_tallies(labels):
        raise _unclear(f"{_names(labels)} look like counts or shares per class, not like labels")
    if not label:
        notices.append(f"Columns read as one annotator each: {_names(labels)}.")
    return labels


def _strangers(columns: list[Column], is_declared: bool) -> list[Column]:
    """The columns that do not draw on the same classes as the others."""
    # Two yes/no columns vouch for each other, so all must be linked through shared values.
    linked = set(max(columns, key=lambda column: column.counts.total()).counts)
    while new := {v for c in columns if linked & c.counts.keys() for v in c.counts} - linked:
        linked |= new
    apart = [column for column in columns if linked.isdisjoint(column.counts)]
    if is_declared:
        return [column for column in apart if column.counts.total() >= ENOUGH_LABELS_IF_DECLARED]
    users = Counter(value for column in columns for value in column.counts)
    unlike = [c for c in columns if not c.is_mostly(lambda value: users[value] > 1)] or apart
    # Of one or two stray values, only a phrase is sure to be a note.
    return [c for c in unlike if c.counts.total() >= ENOUGH_LABELS or " " in "".join(c.counts)]


def _are_tallies(columns: list[Column]) -> bool:
    """Annotators' numbers rise and fall together; counts per class offset each other."""
    totals, spread = np.zeros(len(columns[0].cells)), 0.0
    for column in columns:
        try:
            numbers = np.array([float(cell.replace(",", ".") or 0) for cell in column.cells])
        except ValueError:
            return False
        totals += numbers
        spread += numbers.var()
    # Blanks offset labels too, so with blanks only equal totals are evidence.
    share = 0.5 if all(all(column.cells) for column in columns) else 1e-9
    return bool(totals.var() < share * spread)


def _names(columns: list[Column]) -> str:
    return first_few((column.header or "(no header)" for column in columns), 12)


def _unclear(reason: str) -> InputError:
    return InputError(
        f"The table's columns cannot be told apart: {reason}. Head them 'image, annotator, label' "
        "for one label per row, or 'image, annotator_1, annotator_2, ...' for a column per "
        "annotator. Delete any other column or add 'note' to its header, unless you name it as "
        "the true label column."
    )
