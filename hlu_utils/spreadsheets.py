"""CSV files that are safe to open in a spreadsheet, and still fit to train on."""

import re
import sys
from typing import Any

import pandas as pd
from tqdm import tqdm

from hlu_utils.errors import first_few

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Numbers, and grades such as ++, hold nothing to run.
_HARMLESS = re.compile(r"[+-]+|[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def csv_bytes(table: pd.DataFrame, paths: tuple[str, ...] = ("image",)) -> bytes:
    """Text that would run as a formula gains './' in the columns of `paths`, else an apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number").columns:
        if formulas := list(filter(_needs_guard, table[name].dropna().unique())):
            guarded = {text: ("./" if name in paths else "'") + text for text in formulas}
            safe[name] = [guarded.get(value, value) for value in table[name]]
            if name not in paths:
                _tell_of_apostrophes(name, formulas)
    text = safe.to_csv(index=False, lineterminator="\n")
    # Without a byte-order mark, Excel garbles accents.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def unguarded(text: str) -> str:
    """A cell without the apostrophe that `csv_bytes` gave it."""
    return text[1:] if text.startswith("'") and _starts_like_formula(text) else text


def _starts_like_formula(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)


def _needs_guard(value: Any) -> bool:
    return isinstance(value, str) and _starts_like_formula(value) and not _HARMLESS.fullmatch(value)


def _tell_of_apostrophes(column: str, formulas: list[str]) -> None:
    tqdm.write(
        f"Notice: in the column {column}, {first_few(map(repr, formulas))} would run as a formula "
        "in a spreadsheet, and is written with an apostrophe in front. hlu reads that back; in "
        "your own code, remove it.",
        file=sys.stderr,
    )
