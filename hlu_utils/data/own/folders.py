"""The image files under a folder, and the classes and split that their folders give."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from hlu_utils.data.images import FORMAT_NAMES, has_image_suffix
from hlu_utils.data.own.hints import Hints, as_flags
from hlu_utils.data.own.spellings import spelling_key, split_name
from hlu_utils.data.own.votes import Entry, Table
from hlu_utils.errors import InputError, first_few
from hlu_utils.shipped import MARK

MAX_IMAGES = 1_000_000

UNLABELLED_FOLDERS = {"no_label", "unlabeled", "unlabelled"}
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}


def list_images(root: Path, table: Path | None, notices: list[str]) -> list[str]:
    """Sorted POSIX paths inside `root`. Links are followed: whoever made one meant its target."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name the folder that holds the images.")
    images: list[str] = []
    skipped = defaultdict(list)
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    while pending:
        prefix, walked = pending.pop()
        for entry in _entries(root / prefix):
            name = prefix + entry.name
            if entry.name.startswith(".") or entry.name.lower() in SYSTEM_FILES:
                skipped["hidden or system files"].append(name)
            elif (legible := name.encode(errors="replace").decode()) != name:
                skipped["names that are not valid Unicode"].append(legible)
            elif os.path.isdir(entry):  # noqa: PTH112 (a Path per file is slow)
                target = Path(entry).resolve()
                if any(folder.is_relative_to(target) for folder in walked):
                    skipped["links to a folder above them"].append(name)
                elif os.path.lexists(target / MARK):
                    skipped["folders that hlu wrote"].append(name)
                else:
                    pending.append((f"{name}/", (*walked, target)))
            elif has_image_suffix(name):
                images.append(name)
            elif table is None or entry.name != table.name:
                skipped[f"not {FORMAT_NAMES} files"].append(name)
        if len(images) > MAX_IMAGES:
            raise InputError(
                f"{root} holds more than the limit of {MAX_IMAGES:,} images. Name a smaller folder."
            )
    notices += [f"Skipped as {why}: {first_few(sorted(skipped[why]))}." for why in sorted(skipped)]
    if not images:
        raise InputError(" ".join([f"{root} holds no {FORMAT_NAMES} image.", *notices]))
    return sorted(images)


def class_folders(files: list[str], hints: Hints, notices: list[str]) -> Table:
    if said := {key: value for key, value in vars(hints).items() if value and key != "no_label"}:
        raise InputError(f"{as_flags(**said)} needs an annotation table.")
    depth = 1 if split_folders(files) else 0
    folders = {file: unicodedata.normalize("NFC", file).split("/")[depth:-1] for file in files}
    votes = [Entry(0, file, inside[0], "folder") for file, inside in folders.items() if inside]
    blank = UNLABELLED_FOLDERS if hints.no_label is None else hints.no_label_keys()
    if unlabelled := {
        name for name in {vote.value for vote in votes} if spelling_key(name) in blank
    }:
        votes = [vote for vote in votes if vote.value not in unlabelled]
        notices.append(
            f"Left out folders that stand for no label: {first_few(sorted(unlabelled))}. "
            f"With {as_flags(no_label='')} they are classes."
        )
    if not votes:
        raise InputError(
            "The images have no labels. Name an annotation table, or sort them into a folder "
            "per class, such as cat/ and dog/, or train/cat/ and test/cat/."
        )
    if nested := sorted({"/".join(inside[:2]) for inside in folders.values() if len(inside) > 1}):
        notices.append(f"The outer folder, not the inner, is the class in {first_few(nested)}.")
    return Table(votes, "folders", "No table: each folder is a class.")


def split_folders(files: list[str]) -> list[str]:
    """Each file's split, by its top folder; empty if the top folders are not a split."""
    splits = [split_name(file.partition("/")[0]) for file in files]
    if all(splits):
        return splits
    if "train" in splits and len(set(splits) - {""}) > 1:  # Alone, train/ may hold locomotives.
        outside = [file for file, split in zip(files, splits, strict=True) if not split]
        raise InputError(
            f"The top folders give a split, but these images are outside it: {first_few(outside)}. "
            "Move them into train/, validation/ or test/, or give the table a split column."
        )
    return []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from error
