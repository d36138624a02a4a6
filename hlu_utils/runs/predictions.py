"""The predictions stage: one zip archive of arrays per run, exact here and compact if published.

`CHECKPOINT/TEST_SET/CONDITION/LEVEL` holds log probabilities, and `CHECKPOINT/TEST_SET/METRIC` each
image's mean over a test set's conditions. A float array is exact, and an integer array is coded.
"""

import zipfile
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.runs.conditions import Condition, Evaluation
from hlu_utils.runs.files import writing
from hlu_utils.runs.records import Record, find_record, truth_for
from hlu_utils.runs.run import Run
from hlu_utils.runs.store import Store

# A size x is coded as round(steps * sqrt(x)), which is finest near 0, where most values lie.
STEPS = {"gaps": 16, "clean": 32, "rotation": 128, "corruption": 128}
SIGNS = {"log_likelihood": -1}


def predictions_path(results: Path, key: str) -> Path:
    return results / "predictions" / f"{key}.npz"


def member(*parts: object) -> str:
    return "/".join(map(str, parts))


def is_whole_archive(path: Path) -> bool:
    try:
        status = path.stat()
        return _is_whole(path, status.st_size, status.st_mtime_ns)
    except (OSError, zipfile.BadZipFile, zlib.error):
        return False


@cache
def _is_whole(path: Path, *_version: int) -> bool:
    with zipfile.ZipFile(path) as archive:
        return archive.testzip() is None


def is_done(run: Run, store: Store, whole: bool = False) -> bool:
    """Whether the run has a record and, if `whole`, its exact predictions and weights too."""
    record = find_record(store, run)
    if not record or not whole:
        return bool(record)
    files = [predictions_path(store.results, run.key)]
    files += [run.weights_path(store)] if run.is_trained else []
    is_local = "published" not in record and record["key"] == run.key
    return is_local and all(map(is_whole_archive, files))


def write_predictions(path: Path, predicted: Mapping[str, Mapping[Condition, np.ndarray]]) -> None:
    arrays = {
        member(checkpoint, *condition): log_p.astype(np.float32)
        for checkpoint, outputs in predicted.items()
        for condition, log_p in outputs.items()
    }
    with writing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


class Predictions:
    """Whatever a run's record has beside it. An array that is not there is empty."""

    def __init__(self, record: Record, evaluation: Evaluation, store: Store) -> None:
        results = ("published" in record and store.published_results) or store.results
        self.path, self.evaluation = predictions_path(results, record["key"]), evaluation

    def _read(self, *names: str) -> list[np.ndarray]:
        with np.load(self.path) if self.path.exists() else nullcontext({}) as archive:
            return [archive.get(name, np.empty(0)) for name in names]

    def log_probabilities(self, checkpoint: str, *conditions: Condition) -> list[np.ndarray]:
        return [
            log_softmax(-_decode(each, "gaps"), axis=1) if each.dtype.kind == "u" else each
            for each in self._read(*(member(checkpoint, *condition) for condition in conditions))
        ]

    def per_image(self, checkpoint: str, test_set: str, metric: str, data: Dataset) -> np.ndarray:
        """Each test image's mean over the test set's conditions, for a metric that has one."""
        if len(coded := self._read(member(checkpoint, test_set, metric))[0]):
            return SIGNS.get(metric, 1) * _decode(coded, test_set)
        chosen = [c for c in self.evaluation.conditions if c.test_set == test_set and c.is_averaged]
        outputs = self.log_probabilities(checkpoint, *chosen)
        if not len(outputs[0]):
            return np.empty(0)
        truth = truth_for(chosen[0], data, len(outputs[0]))
        means = np.mean([METRICS[metric].of(log_p, *truth) for log_p in outputs], axis=0)
        return means if means.ndim else np.empty(0)


def _decode(codes: np.ndarray, kind: str) -> np.ndarray:
    return np.square(codes / STEPS[kind])
