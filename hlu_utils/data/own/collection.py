"""A user's images and labels: each table is read on its own, and then all are joined."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hlu_utils.data.images import Pictures
from hlu_utils.data.own import headers, joining, reading
from hlu_utils.data.own.classes import find_classes
from hlu_utils.data.own.folders import list_images
from hlu_utils.data.own.formats import Source
from hlu_utils.data.own.hints import Hints
from hlu_utils.data.own.joining import Collection
from hlu_utils.data.own.spellings import merge_spellings
from hlu_utils.data.own.table import LeftOut, Table
from hlu_utils.data.own.votes import latest_votes
from hlu_utils.data.votes import is_tied
from hlu_utils.errors import InputError, first_few
from hlu_utils.named import suggestion

Given = str | os.PathLike | pd.DataFrame | pd.Series


def read_collection(
    images: str | os.PathLike,
    annotations: Given | Sequence[Given] | None,
    true_label_column: str | None = None,
    *,
    checked: Given | Sequence[Given] | None = (),
    most_cells: int | None = None,
    **hints: Any,
) -> Collection:
    """Without `annotations`, each folder inside `images` is a class.

    `checked` are tables of `image, label` that a person has decided. `most_cells` limits the
    distinct votes times the classes. `hints` are the fields of `Hints`.
    """
    hints["true_label_column"] = true_label_column
    said = Hints(**{key: _as_flag(value) for key, value in hints.items()})
    images, sources, checked = Path(images).expanduser(), _listed(annotations), _listed(checked)
    paths = [source for source in (*sources, *checked) if isinstance(source, Path)]
    folder = list_images(images.absolute(), {path.name for path in paths})
    if sources:
        tables = reading.read_tables(sources, folder, said)
    else:
        tables = [reading.read_folders(folder, images, said)]
    decisions = reading.read_decisions(checked, folder, said)

    notices: list[str] = []
    found, left_out = _join(tables, decisions, folder.root, said, most_cells, notices)
    left_out = {
        **folder.skipped,
        **{
            f"{what} in {table.name}" if len(tables) > 1 else what: things
            for table in tables
            for what, things in table.left_out.items()
        },
        **left_out,
        "images without a label": sorted({*folder.files}.difference(found.names.tolist())),
    }
    left_out = {what: things for what, things in left_out.items() if len(things)}
    notices += [f"Left out {what}: {first_few(things)}." for what, things in left_out.items()]
    notices += _remarks(found, has_table=bool(sources))
    understood = (*(table.described for table in tables), *_summary(found, left_out))
    return replace(found, notices=tuple(notices), understood=understood)


def _as_flag(value: object) -> Any:
    """A DataFrame's headers and labels may be numbers, and a list is the flag's commas."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value if value is None or isinstance(value, bool) else str(value)


def _listed(given: Any) -> list[Source]:
    each = given if isinstance(given, list | tuple) else [] if given is None else [given]
    each = [
        one.to_frame(one.name or "label") if isinstance(one, pd.Series) else one for one in each
    ]
    return [one if isinstance(one, pd.DataFrame) else Path(one).expanduser() for one in each]


def _join(
    tables: list[Table],
    decisions: list[Table],
    root: Path,
    hints: Hints,
    most_cells: int | None,
    notices: list[str],
) -> tuple[Collection, LeftOut]:
    # A lone column of labels says nothing of who gave them. Among several tables, it is one voice.
    votes = _stacked(
        table.votes.assign(annotator=table.name)
        if len(tables) > 1 and _is_lone(table)
        else table.votes
        for table in tables
    )
    votes, left_out = latest_votes(votes.assign(moment=votes.table.astype(str)), hints)
    truths = _stacked(table.truths for table in tables)
    class_of = find_classes(votes, truths, hints, notices)
    person_of = merge_spellings(votes.annotator, "annotator", notices)
    votes = votes.assign(label=votes.label.map(class_of), annotator=votes.annotator.map(person_of))

    names = pd.Index(sorted(votes.image.unique()))
    classes, people = (pd.Index([*dict.fromkeys(of.values())]) for of in (class_of, person_of))
    is_pooled = "" in people
    votes = votes.assign(
        image=names.get_indexer(votes.image),
        annotator=people.get_indexer(votes.annotator),
        label=classes.get_indexer(votes.label),
    )
    n_distinct = len(votes.drop_duplicates(["image", "label"]) if is_pooled else votes)
    if most_cells and n_distinct * len(classes) > most_cells:
        raise InputError(
            f"{n_distinct:,} votes times {len(classes):,} classes is above the limit of "
            f"{most_cells:,}. Split the table into parts."
        )

    def numbered(labels: pd.Series) -> np.ndarray:
        return classes.get_indexer(labels.reindex(names)).astype(np.int64)

    true = joining.per_image(truths.assign(label=truths.label.map(class_of)), "true label")
    checks = _stacked(_in_classes(table, classes, hints) for table in decisions)
    decided = joining.per_image(checks, "decision").combine_first(true)
    annotations = joining.as_annotations(votes, () if is_pooled else tuple(people))
    files = np.array(names.tolist())
    found = Collection(
        names=files,
        class_names=tuple(classes),
        annotations=annotations,
        truths=numbered(true) if hints.true_label_column else None,
        decided=numbered(decided),
        split=joining.find_split(_stacked(table.splits for table in tables), files),
        has_annotator_names=not is_pooled and (len(tables) > 1 or not _is_lone(tables[0])),
        file_of={name: file for table in tables for name, file in table.file_of.items()},
        pictures=Pictures.checked(root, names.tolist(), notices),
        votes=annotations.votes(len(names), len(classes)),
    )
    return found, {
        **left_out,
        "decisions on images without a vote": decided.index.difference(names),
    }


def _is_lone(table: Table) -> bool:
    is_named = (
        table.annotator or len(table.labels) > 1 or table.hints.form in ("wide", "long", "counts")
    )
    return not (is_named or any(column.has(headers.PERSON_WORDS) for column in table.labels))


def _stacked(frames: Iterable[pd.DataFrame | None]) -> pd.DataFrame:
    """One frame, with the position of each row's table."""
    given = [frame.assign(table=at) for at, frame in enumerate(frames) if frame is not None]
    empty = pd.DataFrame(columns=["row", "image", "label", "table"])
    return pd.concat(given or [empty], ignore_index=True)


def _in_classes(table: Table, classes: pd.Index, hints: Hints) -> pd.DataFrame:
    """A decision may differ from a class as other labels may, but it adds no class."""
    known = {hints.class_key(name): name for name in classes}
    labels = table.votes.label.map(hints.class_key).map(known)
    for odd in table.votes[labels.isna()].itertuples():
        raise InputError(
            f"Row {odd.row} of {table.name} has the label {odd.label!r}, which is no class of "
            f"these votes. {suggestion(odd.label, classes)}"
        )
    return table.votes.assign(label=labels)


def _remarks(found: Collection, has_table: bool) -> Iterable[str]:
    clean = found.labels if found.truths is None or found.has_true_labels else None
    if not found.has_true_labels and (ties := int(is_tied(found.votes).sum())):
        yield (
            f"The vote is tied on {ties:,} of {len(found.names):,} images. A seeded draw among the "
            "leading classes settles it."
        )
    if clean is not None and len(unused := np.delete(found.class_names, np.unique(clean))):
        never = (
            "are no image's true label" if found.has_true_labels else "never win an image's vote"
        )
        yield f"Classes that {never}: {first_few(repr(name[:40]) for name in unused.tolist())}."
    if not has_table and (
        copies := joining.copies_across_classes(found.root, found.names, found.annotations.label)
    ):
        yield (
            f"One picture lies in several classes, and counts as an image of each: "
            f"{first_few(copies)}. Keep one file of each."
        )


def _summary(found: Collection, left_out: LeftOut) -> Iterable[str]:
    def tally(title: str, names: tuple[str, ...], counts: np.ndarray) -> str:
        each = (f"{name[:40]} ({count:,})" for name, count in zip(names, counts, strict=True))
        return f"{title}: {len(names):,}. Their votes: {first_few(each, 20)}."

    totals, given = found.votes.sum(axis=1), found.annotations
    n_votes, spread = totals.sum(), f"{totals.min():,}"
    if totals.max() > totals.min():
        spread += f" to {totals.max():,}, {totals.mean():,.1f} on average"
    yield f"Labelled: {len(totals):,} images with {n_votes:,} votes. Votes per image: {spread}."
    yield tally("Classes", found.class_names, found.votes.sum(axis=0))
    if found.has_annotator_names:
        yield tally("Annotators", given.annotator_names, np.bincount(given.annotator))
    else:
        yield "Annotators: not named."
    counted = ", ".join(f"{what} ({len(things):,})" for what, things in left_out.items())
    yield f"Left out: {counted or 'nothing'}."
