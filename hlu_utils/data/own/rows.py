"""A CSV, TSV or xlsx file, or a DataFrame, as numbered rows of text, from its header down."""

import csv
import io
import re
import sys
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hlu_utils.data.images import SUFFIXES
from hlu_utils.data.own.addresses import names_image
from hlu_utils.data.own.headers import IMAGE, IMAGE_AS_LAST_RESORT, header_key
from hlu_utils.errors import InputError, first_few
from hlu_utils.spreadsheets import unguarded

MAX_TABLE_BYTES = 200_000_000  # for xlsx, once unpacked
HEADER_WITHIN_ROWS = 50
SEPARATORS = ",;\t|"
OTHER_FORMATS = {".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".parquet", ".npy", ".xls", ".ods"}
_INVISIBLE = re.compile("[\0\ufeff\u200b\u200e\u200f\u2060]")
_SAVE_AGAIN = 'Save it as "CSV UTF-8" or as xlsx.'
_WHAT_IS_READ = (
    "A table is CSV, TSV or xlsx, with a header such as 'image,annotator,label' or "
    "'image,annotator_1,annotator_2', and commas, semicolons or tabs between its columns."
)


class Row(NamedTuple):
    number: int
    cells: list[str]


def read_rows(path: Path, image_column: str | None, notices: list[str]) -> list[Row]:
    """The header and the filled rows below it, numbered as a spreadsheet shows them."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the annotation table: CSV, TSV or xlsx.")
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path.name} is a {path.suffix} file, which is not read. {_WHAT_IS_READ}")
    image_keys = IMAGE | {header_key(image_column or "") or "image"}
    try:
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            rows = _read_workbook(path, image_keys, notices)
        else:
            rows = _read_text(path, image_keys)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    header = _find_header(rows[:HEADER_WITHIN_ROWS], image_keys)
    if header is None:
        start = f", which starts: {', '.join(rows[0].cells)[:300]}" if rows else ""
        raise InputError(
            f"No header was found in {path.name}{start}. If it has one, name its column of images "
            f"with --image-column. {_WHAT_IS_READ}"
        )
    # Tables pasted one below the other repeat their header.
    repeat = "\0".join(header.cells).casefold()
    below = [r for r in rows[rows.index(header) :] if "\0".join(r.cells).casefold() != repeat]
    if not below:
        raise InputError(f"{path.name} has no rows below its header. Add a row for each image.")
    return [header, *below]


def frame_rows(frame: pd.DataFrame) -> list[Row]:
    """Numbered by position. An index counts as a column unless it is an unnamed one of integers."""
    if frame.empty or frame.columns.nlevels > 1:
        raise InputError("The DataFrame of annotations must have rows, under one level of headers.")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        is_copy = set(frame.index.names) <= set(frame.columns)
        frame = frame.rename_axis(index=[n or "" for n in frame.index.names])
        frame = frame.reset_index(drop=is_copy, allow_duplicates=True)

    def text(value: object) -> str:
        """pandas turns whole numbers into floats where a cell is missing."""
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    rows = _filled(map(text, record) for record in (frame.columns, *cells))
    return [row._replace(number=row.number - 2) for row in rows]


def _find_header(top_rows: list[Row], image_keys: frozenset[str]) -> Row | None:
    """The header among a table's first rows, below any title."""
    rows = [row for row in top_rows if len(row.cells) > 1]
    above_files = list(takewhile(lambda row: not any(map(names_image, row.cells)), rows))

    def naming(keys: frozenset[str]) -> list[Row]:
        return [row for row in above_files if keys.intersection(map(header_key, row.cells))]

    if len(above_files) < len(rows):
        return next(reversed(naming(image_keys) or above_files), None)
    return next(iter(naming(image_keys) or naming(IMAGE_AS_LAST_RESORT)), None)


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} holds {n_bytes / 1e6:,.0f} MB, above the limit of "
            f"{MAX_TABLE_BYTES / 1e6:,.0f} MB. Save only the image and label columns, as CSV."
        )


def _filled(records: Iterable[Iterable[str]]) -> Iterator[Row]:
    for number, record in enumerate(records, start=1):
        cells = [_tidy(cell) if cell else "" for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(number, cells)


def _tidy(cell: str) -> str:
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    return sys.intern(unguarded(cell.strip()))  # A table repeats a few words very many times.


def _read_text(path: Path, image_keys: frozenset[str]) -> list[Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. {_SAVE_AGAIN}") from error

    top = text.split("\n", HEADER_WITHIN_ROWS)[:HEADER_WITHIN_ROWS]

    def header_quality(separator: str) -> tuple[bool, int]:
        """Width alone would let a label such as a;b;c;d pass for the header."""
        with suppress(csv.Error):
            records = csv.reader(top, delimiter=separator, skipinitialspace=True)
            if header := _find_header(list(_filled(records)), image_keys):
                return not image_keys.isdisjoint(map(header_key, header.cells)), len(header.cells)
        return False, 0

    separator = max(SEPARATORS, key=header_quality)
    if not any(header_quality(separator)):
        return list(_filled([line] for line in top))
    # Strict parsing notices an unclosed quote, but would also refuse a space after a closed one.
    text = re.sub(f'" +(?=[{separator}\n]|$)', '"', text)
    lines = (f"{line}\n" for line in text.split("\n"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    # Two stray quotes are valid CSV, and hide the rows between them in one cell.
    endings = "|".join(map(re.escape, SUFFIXES))
    hidden_row = re.compile(f"\n.*({endings}) *[{separator}]", re.IGNORECASE)
    records: list[list[str]] = []
    try:
        for record in reader:
            if any("\n" in cell and hidden_row.search(cell) for cell in record):
                raise csv.Error
            records.append(record)
    except csv.Error as error:
        raise InputError(
            f'Row {len(records) + 1} of {path.name} has a stray or unclosed quote ("). '
            "Remove it, or close it at the end of its cell."
        ) from error
    return list(_filled(records))


def _read_workbook(path: Path, image_keys: frozenset[str], notices: list[str]) -> list[Row]:
    content = io.BytesIO(path.read_bytes())
    try:
        parts = [part for part in zipfile.ZipFile(content).infolist() if ".xml" in part.filename]
        _check_size(path, sum(part.file_size for part in parts))
        with warnings.catch_warnings(action="ignore"):  # of styles, which do not touch the values
            return _read_sheet(path, content, image_keys, notices)
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as any error of the zip and XML parsers.
        raise InputError(
            f"{path.name} is damaged, locked by a password or not an xlsx file. {_SAVE_AGAIN}"
        ) from error


def _read_sheet(
    path: Path, content: io.BytesIO, image_keys: frozenset[str], notices: list[str]
) -> list[Row]:
    from openpyxl import load_workbook

    stored, typed = (load_workbook(content, read_only=True, data_only=on) for on in (True, False))
    tables = [
        sheet.title
        for sheet in stored.worksheets
        if sheet.sheet_state == "visible"
        and _find_header(
            list(_filled(map(_texts, islice(_cells(sheet), HEADER_WITHIN_ROWS)))), image_keys
        )
    ]
    if not tables:
        return []
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has a table on several sheets: {first_few(tables)}. "
            "Put all labels on one sheet, and hide or delete the others."
        )
    if others := [name for name in stored.sheetnames if name != tables[0]]:
        notices.append(f"Read the sheet {tables[0]}, and ignored {first_few(others)}.")

    # A workbook written by a script has formulas but no results, which would read as blanks.
    records = []
    formulas: set[tuple[int, int]] = set()
    for row in _cells(typed[tables[0]]):
        records.append(list(_texts(row)))
        formulas.update((cell.row, cell.column) for cell in row if cell.data_type == "f")
    uncomputed = []
    for number, row in enumerate(_cells(stored[tables[0]]) if formulas else (), start=1):
        records[number - 1] = list(_texts(row))
        uncomputed += [
            cell.coordinate
            for column, cell in enumerate(row, start=1)
            if (number, column) in formulas and cell.value is None and cell.data_type == "n"
        ]
    if uncomputed:
        raise InputError(
            f"{path.name} holds formulas without their results, in {first_few(uncomputed)}. "
            "Open it in a spreadsheet program and save it. If they are meant as text, use CSV."
        )
    return list(_filled(records))


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut the table.
    return sheet.iter_rows()


def _texts(cells: Iterable[Any]) -> Iterator[str]:
    """What the cells show: 3 for 3.0, and 007 for 7 in the format 000."""
    for cell in cells:
        if type(cell.value) in (int, float) and cell.value % 1 == 0:
            digits = 0 if cell.number_format.strip("0") else len(cell.number_format)
            yield str(int(cell.value)).zfill(digits)
        else:
            yield "" if cell.value is None else str(cell.value)
