"""The votes that a table's columns hold, still in the table's own words."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hlu_utils.data.own.columns import Column
from hlu_utils.data.own.roles import Roles
from hlu_utils.data.own.spellings import split_name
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


def list_votes(roles: Roles, notices: list[str]) -> Table:
    def entries(column: Column | None, annotators: Column | None = None) -> list[Entry]:
        if column is None:
            return []
        names = annotators.cells if annotators else [column.header] * len(column.rows)
        cells = map(Entry, column.rows, roles.image.cells, column.cells, names)
        return [entry for entry in cells if entry.value]

    votes = [vote for column in roles.labels for vote in entries(column, roles.annotator)]
    for part in ("image", "annotator"):
        if blank := sorted({vote.row for vote in votes if not getattr(vote, part)}):
            raise InputError(
                f"These rows have a label but no {part}: {first_few(blank)}. "
                f"Give the {part} in every row, without merged cells, or delete the rows."
            )
    if unlabelled := sorted(set(roles.image.rows) - {vote.row for vote in votes}):
        notices.append(f"Skipped rows without an annotator's label: {first_few(unlabelled)}.")
    splits = entries(roles.split)
    if unknown := [f"{e.value} (row {e.row})" for e in splits if not split_name(e.value)]:
        raise InputError(
            f"The split column holds {first_few(unknown)}. Write train, validation or test, "
            "or delete the column to get a seeded split."
        )
    return Table(votes, entries(roles.truth), splits)
