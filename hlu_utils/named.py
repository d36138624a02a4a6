"""Each kind of piece (data set, selector, scheme, metric) is one table of named objects."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from hlu_utils.errors import InputError

Piece = TypeVar("Piece")


def suggestion(word: object, known: Iterable[str]) -> str:
    known = list(known)
    nearest = difflib.get_close_matches(str(word).lower(), known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(known)}."


class Named(dict[str, Piece]):
    """A table that refuses an unknown name, and offers the nearest."""

    def __init__(self, kind: str, pieces: Mapping[str, Piece]) -> None:
        super().__init__(pieces)
        self.kind = kind

    def __missing__(self, name: str) -> Piece:
        raise InputError(f"There is no {self.kind} {name!r}. {suggestion(name, self)}")
