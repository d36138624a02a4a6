"""The audit from end to end: read, weigh the votes, write the files."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hlu_utils.auditing import opinions
from hlu_utils.auditing.findings import Findings
from hlu_utils.auditing.picture_cache import PictureCache
from hlu_utils.auditing.report_page import report_page
from hlu_utils.data.dataset import File
from hlu_utils.data.own.collection import read_collection
from hlu_utils.data.own.joining import Collection
from hlu_utils.errors import InputError, first_few
from hlu_utils.labels.confusions import Ballots
from hlu_utils.labels.consensus import find_consensus
from hlu_utils.runs.store import Store, notice, writing
from hlu_utils.shipped import MARK
from hlu_utils.spreadsheets import csv_bytes

FILES = ("labels.csv", "weights.csv", "annotators.csv", "report.html")
MAX_CELLS = 100_000_000  # distinct votes times classes


@dataclass(frozen=True)
class Audit:
    """The three tables that `hlu audit` writes."""

    labels: pd.DataFrame
    weights: pd.DataFrame
    annotators: pd.DataFrame


def audit(
    images: str | os.PathLike,
    annotations: pd.DataFrame | str | os.PathLike | None = None,
    *,
    out: str | os.PathLike | None = None,
    probability_source: str | None = None,
    probabilities: pd.DataFrame | None = None,
    features: pd.DataFrame | None = None,
    **hints: Any,
) -> Audit:
    """Better labels from annotators' votes: the tables `labels`, `weights` and `annotators`.

    `images` is a folder, and `annotations` a DataFrame or a file. With `out`, the tables and
    report.html are written there, and long work is kept for the next call. `probabilities` (out of
    fold, a column per class) or `features`, indexed by image name, replace the built-in model.
    """
    if sum(given is not None for given in (probability_source, probabilities, features)) > 1:
        raise InputError("Give only one of probability_source, probabilities and features.")
    opinion = opinions.OPINIONS[probability_source or "encoder"]
    if isinstance(annotations, pd.Series):
        annotations = annotations.to_frame(annotations.name or "label")
    if not isinstance(annotations, pd.DataFrame | None):
        annotations = Path(annotations).expanduser()
    folder = None if out is None else Path(out).expanduser().resolve()
    if folder:
        _check_destination(folder, annotations)
    collection = read_collection(images, annotations, **hints)
    print(*collection.understood, sep="\n", flush=True)
    if probabilities is not None:
        opinion = opinions.from_probabilities(probabilities, collection)
    if features is not None:
        opinion = opinions.from_features(features, collection)

    with tempfile.TemporaryDirectory() as scratch:
        store = Store(folder or Path(scratch))
        with store.lock("audit"):
            pictures = PictureCache(collection.root, collection.names, store)
            found = _examine(collection, opinion, pictures)
            result = Audit(found.labels(), found.weights(), found.annotators())
            if folder:
                page = report_page(found, pictures).encode()
                _write(store, [*map(csv_bytes, vars(result).values()), page])
    return result


def _examine(collection: Collection, opinion: opinions.Opinion, pictures: PictureCache) -> Findings:
    votes, notices = collection.votes, []

    def tell(message: str) -> None:
        notices.append(message)
        notice(message)

    for message in collection.notices:
        tell(message)
    if collection.has_annotator_names:
        ballots = Ballots.named(collection.annotations, votes)
    else:
        ballots = Ballots.unnamed(votes)
        tell(
            "The annotators are not named, so all votes weigh the same: a careless annotator "
            "cannot be found or discounted, and annotators.csv has no rows."
        )
    if len(ballots.image) * votes.shape[1] > MAX_CELLS:
        raise InputError(
            f"{len(ballots.image):,} votes times {votes.shape[1]:,} classes is above the limit of "
            f"{MAX_CELLS:,}. Audit the table in parts."
        )
    if collection.split is not None:
        tell(
            "All parts of your split are audited together, so these labels carry a little "
            "knowledge of one part into another. Audit a test set on its own."
        )

    consensus, model = find_consensus(ballots), ""
    if opinion.scores and len(votes) < opinions.FEWEST_IMAGES:
        tell(f"With fewer than {opinions.FEWEST_IMAGES} images no model is used, only the votes.")
    elif opinion.scores:
        scores = opinion.scores(pictures, consensus.probabilities)
        consensus, model = find_consensus(ballots, scores), opinion.title
    if consensus.keeps_majorities and (votes.max(axis=1) < votes.sum(axis=1)).any():
        tell(
            "The votes are too few, or agree too little, to show whose labels to discount. So "
            "every majority label stands, and only ties and the order of review are ours."
        )
    if unchecked := (~consensus.is_checked).sum():
        why = "the model has not shown that it knows better" if model else "no model was used"
        tell(
            f"{unchecked:,} of the {len(votes):,} images have a single vote, and {why}. Their "
            "confidence rests on how accurate annotators are elsewhere, or are assumed to be."
        )
    return Findings(collection, ballots, consensus, model, notices)


def _check_destination(folder: Path, annotations: pd.DataFrame | Path | None) -> None:
    """An export is often called labels.csv, and a reviewer may have corrected ours in place."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out names a folder, but {folder} is a file.")
    present = [folder / name for name in FILES if (folder / name).exists()]
    is_file = isinstance(annotations, Path) and annotations.exists()
    if is_file and any(path.samefile(str(annotations)) for path in present):
        raise InputError(f"--out would overwrite your annotations, {annotations}. Name another.")
    record = _record(folder)
    written = record.read_text(encoding="utf-8").split() if record.exists() else []
    if others := [path.name for path in present if File.at(path).digest not in written]:
        raise InputError(
            f"{folder} holds {first_few(others)}, which an audit did not write or which changed "
            "since. Move them away, or name another folder with --out."
        )


def _record(folder: Path) -> Path:
    return folder / "cache" / "audit-files.txt"


def _write(store: Store, contents: list[bytes]) -> None:
    _check_destination(store.folder, None)  # again, since the audit may have taken hours
    # The record comes first, so that a stop between two files leaves none unrecognised.
    with _record(store.folder).open("a", encoding="utf-8") as record:
        print(*(hashlib.sha256(content).hexdigest()[:16] for content in contents), file=record)
    (store.cache / MARK).touch()
    for name, content in zip(FILES, contents, strict=True):
        with writing(store.folder / name) as file:
            file.write(content)
