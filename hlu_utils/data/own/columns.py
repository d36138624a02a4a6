"""A table's rows as columns, each under its own header."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, zip_longest

from hlu_utils.data.images import has_image_suffix
from hlu_utils.data.own.headers import header_key, header_words
from hlu_utils.data.own.rows import Row
from hlu_utils.data.own.spellings import spelling_key
from hlu_utils.errors import InputError, first_few


@dataclass(eq=False)
class Column:
    header: str
    cells: tuple[str, ...]
    rows: list[int]  # each cell's row number

    @cached_property
    def key(self) -> str:
        return header_key(self.header)

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each value occurs, however it is spelt."""
        counts: Counter[str] = Counter()
        for cell, count in Counter(filter(None, self.cells)).items():
            counts[spelling_key(cell)] += count
        return counts

    def is_mostly(self, fits: Callable[[str], object]) -> bool:
        fitting = sum(count for value, count in self.counts.items() if fits(value))
        return 2 * fitting >= self.counts.total() > 0

    def has_word(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(header_words(self.header))


def as_columns(rows: list[Row]) -> list[Column]:
    """A short row ends in blanks, but a value under no header suggests that cells have shifted."""
    columns: list[Column] = []
    numbers = [row.number for row in rows[1:]]
    for name, *cells in zip_longest(*(row.cells for row in rows), fillvalue=""):
        column = Column(re.sub(r"(?i)^(unnamed: \d+|#|no\.)$", "", name), (*cells,), numbers)
        if column.header or column.is_mostly(has_image_suffix):
            columns.append(column)
        elif column.counts and (columns or not all(map(str.isdigit, column.counts))):
            stray = compress(numbers, cells)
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
