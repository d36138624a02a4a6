"""The result tables in the output folder. Only a table that we wrote is ever replaced."""

import hashlib
from pathlib import Path

import pandas as pd

from hlu_utils.errors import InputError
from hlu_utils.runs import version1
from hlu_utils.runs.store import Store, writing
from hlu_utils.spreadsheets import csv_bytes

TABLES = (*version1.TABLE_STARTS, "verdicts.csv")


def _receipt(path: Path, content: bytes) -> Path:
    return path.parent / ".written" / path.name / hashlib.sha256(content).hexdigest()[:16]


def check_replaceable(store: Store, *names: str) -> None:
    for name in names:
        if not (path := store.results / name).exists():
            continue
        with store.lock(name):
            receipt = _receipt(path, content := path.read_bytes())
            is_earlier = not receipt.parent.exists() and version1.wrote(path, content)
            if not receipt.exists() and not is_earlier:
                raise InputError(
                    f"{path} is not as this program wrote it, and a new table would replace it. "
                    "Move it away, or choose another output folder."
                )


def export(store: Store, name: str, table: pd.DataFrame | str) -> None:
    content = table.encode() if isinstance(table, str) else csv_bytes(table)
    check_replaceable(store, name)
    receipt = _receipt(path := store.results / name, content)
    with store.lock(name):
        # In this order, whichever table a kill leaves behind has its receipt.
        receipt.parent.mkdir(parents=True, exist_ok=True)
        if (present := path.read_bytes() if path.exists() else None) is not None:
            _receipt(path, present).touch()
        receipt.touch()
        if present != content:  # Windows cannot replace a table that is open in a spreadsheet
            with writing(path) as file:
                file.write(content)
        for earlier in set(receipt.parent.iterdir()) - {receipt}:
            earlier.unlink()
