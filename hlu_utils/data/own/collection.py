"""A user's images and labels, read in steps of one module each."""

from pathlib import Path

from hlu_utils.data.own.classes import find_classes
from hlu_utils.data.own.columns import as_columns
from hlu_utils.data.own.folders import class_folders, list_images
from hlu_utils.data.own.joining import Collection, join
from hlu_utils.data.own.matching import match_names
from hlu_utils.data.own.roles import find_roles
from hlu_utils.data.own.rows import read_rows
from hlu_utils.data.own.votes import list_votes
from hlu_utils.errors import InputError


def read_collection(
    images: Path, annotations: Path | None, true_label_column: str | None = None
) -> Collection:
    """Without `annotations`, each folder inside `images` is a class."""
    root = images.absolute()
    notices: list[str] = []
    files = list_images(root, annotations, notices)
    if annotations is not None:
        rows = read_rows(annotations, notices)
        columns = as_columns(rows)
        roles = find_roles(columns, true_label_column, notices)
        table = list_votes(roles, notices)
    elif true_label_column:
        raise InputError(f"The true label column {true_label_column!r} needs an annotation table.")
    else:
        table = class_folders(files, notices)
    class_of = find_classes(table, notices)
    file_of = match_names(table, files, root, notices)
    return join(table, class_of, file_of, root, notices)
