"""`hlu dilute`: from a folder and a table to a CSV file of diluted labels."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils.data.own.collection import read_collection
from hlu_utils.data.own.hints import HINTS
from hlu_utils.diluting.diluter import dilute_labels
from hlu_utils.errors import InputError, first_few
from hlu_utils.runs.files import write_error
from hlu_utils.runs.folder import check_replaceable, write_files
from hlu_utils.runs.store import notice
from hlu_utils.spreadsheets import csv_bytes


def write_diluted(
    images: Path, annotations: Path | None, out: Path, options: dict[str, Any]
) -> str:
    """Returns a line that sums up what was written."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out is written as CSV, so end its name in .csv, not {out.name}.")
    # Resolved, since a path through a folder that is not there yet leads somewhere once it is.
    folder, name = out.resolve().parent, out.resolve().name
    check_replaceable(folder, [name])
    choices = {key: value for key, value in options.items() if key not in HINTS}
    collection = read_collection(images, annotations, **{key: options[key] for key in HINTS})
    print(*collection.understood, sep="\n", flush=True)
    for message in collection.notices:
        notice(message)
    names, labels = collection.names, collection.labels
    if collection.split is not None:
        is_train = collection.split == "train"
        if not is_train.any():
            raise InputError("The split has no training images, so there is nothing to dilute.")
        names, labels = names[is_train], labels[is_train]
        notice(f"Left out the {(~is_train).sum():,} images outside the train part of your split.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise write_error(out, error) from error

    pictures = collection.pictures.each(names.tolist(), "Reading images")
    rows = dilute_labels(pictures, labels, **choices)
    rows["image"], rows["label"] = names[rows.image], np.array(collection.class_names)[rows.label]
    if len(flat := rows.image[rows.score.isna()].unique()):
        notice(f"Too flat for a quality score, and so ranked last: {first_few(flat)}.")
    write_files(folder, {name: csv_bytes(rows.round({"weight": 6, "score": 6}))})
    pooled = rows.image[rows.tier > 0].nunique()
    return f"Wrote {len(rows):,} labels for {len(names):,} images, {pooled:,} in the pool: {out}"
