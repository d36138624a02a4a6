"""Which image file each name in a table means."""

import os
import posixpath
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from hlu_utils.data.images import FORMAT_NAMES
from hlu_utils.data.own.addresses import address_paths
from hlu_utils.data.own.votes import Table
from hlu_utils.errors import InputError, first_few


def match_names(table: Table, files: list[str], root: Path) -> dict[str, str]:
    """The one file that each name in the table means."""
    if table.form == "folders":
        return {vote.image: vote.image for vote in table.votes}
    rows: dict[str, int] = {}
    for entry in sorted(entry for entry in table.votes + table.truths if entry.image):
        rows.setdefault(entry.image, entry.row)
    homes = [_plain(os.path.normpath(home)) for home in (root.absolute(), root.resolve())]
    folders = {folder for file in files for folder in _plain(file).split("/")[:-1]}
    addresses = {name: [*map(_plain, address_paths(name, folders))] for name in rows}
    readings = {name: _readings(name, homes) + addresses[name] for name in rows}
    if outside := [f"{name} (row {rows[name]})" for name in rows if not readings[name]]:
        raise InputError(
            f"These paths leave the image folder {root}: {first_few(outside)}. "
            "Put the images in that folder, and give their paths from there."
        )

    fitting: dict[str, list[tuple[str, str]]] = {
        path.casefold(): [] for paths in readings.values() for path in paths
    }
    for file in files:
        for form in _short_forms(file):
            if form.casefold() in fitting:
                fitting[form.casefold()].append((file, form))

    matches, missing, ambiguous = {}, [], []
    for name, paths in readings.items():
        path = next((path for path in paths if fitting[path.casefold()]), paths[0])
        fits = fitting[path.casefold()]
        found = [file for file, form in fits if form == path] or [file for file, _ in fits]
        # A whole path wins, or a.png could not be named beside copies/a.png.
        found = [file for file in found if _plain(file).casefold() == path.casefold()] or found
        if len(found) == 1:
            matches[name] = found[0]
        elif found:
            ambiguous.append(f"{name} (row {rows[name]}: {first_few(found, 3)})")
        else:
            missing.append(f"{name} (row {rows[name]})")
    if missing:
        raise InputError(
            f"{len(missing):,} of the {len(rows):,} images in the table are missing from {root}: "
            f"{first_few(missing)}. Correct the names, add the files ({FORMAT_NAMES}), delete the "
            f"rows, or name another column with --image-column. The folder holds "
            f"{first_few(files, 3)}."
        )
    if ambiguous:
        raise InputError(
            f"These names fit more than one file: {first_few(ambiguous)}. "
            "Give each one's whole path inside the image folder, with its ending."
        )
    # Only the end of an address is matched, so two pictures could end up with one file.
    first: dict[str, str] = {}
    for name, paths in addresses.items():
        if paths and addresses[other := first.setdefault(matches[name], name)][0] != paths[0]:
            raise InputError(
                f"Two addresses fit the one file {matches[name]}: {other} (row {rows[other]}) and "
                f"{name} (row {rows[name]}). Keep the files under the folders and names that the "
                "addresses have or, if they are one picture, write its file name in both rows."
            )
    return matches


def _plain(path: str) -> str:
    """macOS and Windows write the same path with other code points."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").strip()


def _readings(name: str, homes: list[str]) -> list[str]:
    """The paths inside the folder that `name` may stand for; none if it leads outside."""
    path = posixpath.normpath(_plain(name))
    if path.startswith("/") or path[1:3] == ":/":
        inside = [home for home in homes if path.startswith(f"{home}/")]
        if not inside:  # It may reach the folder by another link, or in another case.
            folder, file = posixpath.split(path)
            path = f"{_plain(os.path.realpath(folder))}/{file}"
            inside = [home for home in homes if PureWindowsPath(path).is_relative_to(home)]
        return [path[len(home) + 1 :] for home in inside]
    if path.split("/")[0] == "..":
        return []
    # A table kept beside the folder often starts its paths with the folder's own name.
    starts = [path[:at] for at, character in enumerate(path) if character == "/"]
    return [path] + [
        path[len(start) + 1 :]
        for start in starts
        if any(home.casefold().endswith(f"/{start.casefold()}") for home in homes)
    ]


def _short_forms(file: str) -> Iterable[str]:
    """cats/a.png, cats/a, a.png and a."""
    parts = _plain(file).split("/")
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        yield from (tail, tail.rpartition(".")[0])
