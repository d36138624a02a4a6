"""A table's rows as columns, each under its own header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, zip_longest

import numpy as np

from hlu_utils.data.own.addresses import names_image
from hlu_utils.data.own.headers import header_key, header_words
from hlu_utils.data.own.rows import Row
from hlu_utils.data.own.spellings import BLANK_WORDS, spelling_key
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
    def values(self) -> list[str]:
        """The cells, in one spelling for each value."""
        keys = {cell: spelling_key(cell) for cell in set(self.cells)}
        return [keys[cell] for cell in self.cells]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.values))

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """NaN for a blank or a negative number, which counts nothing. None if there is text."""
        try:
            known = {v: float(v.replace(",", ".")) for v in self.counts.keys() - BLANK_WORDS}
        except ValueError:
            return None
        numbers = np.array([known.get(value, -1.0) for value in self.values])
        return np.where((numbers >= 0) & np.isfinite(numbers), numbers, np.nan)

    def is_words(self) -> bool:
        return not any(character.isdigit() for value in self.counts for character in value)

    def rows_with(self, values: Set[str]) -> Iterable[int]:
        return compress(self.rows, (value in values for value in self.values))

    def varies_within(self, image: "Column") -> bool:
        pairs = {pair for pair in zip(image.cells, self.values, strict=True) if all(pair)}
        return len(pairs) > len({name for name, _ in pairs})

    def tells_apart_rows_of(self, image: "Column") -> bool:
        return len(set(zip(image.cells, self.values, strict=True))) == self.counts.total()

    def is_mostly(self, fits: Callable[[str], object]) -> bool:
        fitting = sum(count for value, count in self.counts.items() if fits(value))
        return 2 * fitting >= self.counts.total() > 0

    def has_word(self, words: Set[str]) -> bool:
        return not words.isdisjoint(header_words(self.header))


def listed(columns: Iterable[Column], shown: int = 12) -> str:
    return first_few((column.header[:60] or "(no header)" for column in columns), shown)


def as_columns(rows: list[Row]) -> list[Column]:
    """A short row ends in blanks, but a value under no header suggests that cells have shifted."""
    columns: list[Column] = []
    numbers = [row.number for row in rows[1:]]
    for name, *cells in zip_longest(*(row.cells for row in rows), fillvalue=""):
        column = Column(re.sub(r"(?i)^(unnamed: \d+|#|no\.)$", "", name), (*cells,), numbers)
        if column.header or column.is_mostly(names_image):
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
