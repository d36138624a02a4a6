"""A long or wide annotation table as a list of votes, still in the table's own words."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from hlu_utils.data.images import has_image_suffix
from hlu_utils.data.own.columns import Column, find_layout
from hlu_utils.data.own.headers import Row
from hlu_utils.data.own.sheets import read_rows
from hlu_utils.data.own.spellings import spelling_key, split_name
from hlu_utils.errors import InputError, first_few


class Entry(NamedTuple):
    """What one cell says about an image."""

    row: int
    image: str
    value: str
    annotator: str = ""


@dataclass(frozen=True)
class Table:
    votes: list[Entry]
    truths: list[Entry] = field(default_factory=list)
    splits: list[Entry] = field(default_factory=list)


def read_table(path: Path, true_label_column: str | None, notices: list[str]) -> Table:
    header, *rows = read_rows(path, notices)
    rows = _without_repeats_of(header, rows)
    if not rows:
        raise InputError(f"{path.name} has no rows below its header. Add a row for each image.")
    layout = find_layout(_columns(header, rows), true_label_column, notices)

    def entries(column: Column | None, annotators: Column | None = None) -> list[Entry]:
        if column is None:
            return []
        names = annotators.cells if annotators else [column.header] * len(rows)
        cells = zip(rows, layout.image.cells, column.cells, names, strict=True)
        return [Entry(row.number, image, value, name) for row, image, value, name in cells if value]

    votes = [vote for column in layout.labels for vote in entries(column, layout.annotator)]
    for part in ("image", "annotator"):
        if blank := sorted({vote.row for vote in votes if not getattr(vote, part)}):
            raise InputError(
                f"These rows have a label but no {part}: {first_few(blank)}. "
                f"Give the {part} in every row, without merged cells, or delete the rows."
            )
    if unlabelled := sorted({row.number for row in rows} - {vote.row for vote in votes}):
        notices.append(f"Skipped rows without an annotator's label: {first_few(unlabelled)}.")
    return Table(votes, entries(layout.truth), _named_splits(entries(layout.split)))


def _without_repeats_of(header: Row, rows: list[Row]) -> list[Row]:
    """Tables pasted one below the other repeat their header."""
    repeat = "\0".join(header.cells).casefold()
    return [row for row in rows if "\0".join(row.cells).casefold() != repeat]


def _columns(header: Row, rows: list[Row]) -> list[Column]:
    """A short row ends in blanks, but a value under no header suggests that cells have shifted."""
    columns: list[Column] = []
    for name, *cells in zip_longest(header.cells, *(row.cells for row in rows), fillvalue=""):
        column = Column("" if re.fullmatch(r"(?i)unnamed: \d+|#|no\.", name) else name, (*cells,))
        if column.header or column.is_mostly(has_image_suffix):
            columns.append(column)
        elif column.counts and (columns or not all(map(str.isdigit, column.counts))):
            stray = [row.number for row, cell in zip(rows, cells, strict=True) if cell]
            raise InputError(
                f"These rows have a value under no header: {first_few(stray)}. Put quotes around "
                "a label that contains the separator, or give the column a header, such as 'notes'."
            )
        # What remains is empty, or a saved index in front of the table.
    filled = Counter(spelling_key(column.header) for column in columns if column.counts)
    if repeated := [name for name, count in filled.items() if count > 1]:
        raise InputError(
            f"The table's columns cannot be told apart: several are headed {first_few(repeated)}. "
            "Give each its own header, such as annotator_1 and annotator_2."
        )
    return columns


def _named_splits(entries: list[Entry]) -> list[Entry]:
    if unknown := [f"{e.value} (row {e.row})" for e in entries if not split_name(e.value)]:
        raise InputError(
            f"The split column holds {first_few(unknown)}. Write train, validation or test, "
            "or delete the column to get a seeded split."
        )
    return [entry._replace(value=split_name(entry.value)) for entry in entries]
