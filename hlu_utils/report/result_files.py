"""A study's tables as files, in the output folder."""

from pathlib import Path

from hlu_utils.runs.folder import check_replaceable, write_files
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import selector_scores
from hlu_utils.study.study import Study


def check_destination(study: Study) -> None:
    check_replaceable(study.inputs.store.results, ["metrics.csv", "selectors.csv"])


def write_all(study: Study) -> Path:
    folder = study.inputs.store.results
    tables = {"metrics.csv": study.results().metrics}
    tables["selectors.csv"] = selector_scores.selector_table(study.inputs)
    write_files(folder, {name: csv_bytes(table) for name, table in tables.items()})
    return folder
