"""The scores stage: a run's predictions summed up in one JSON file, with their provenance."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils.data.dataset import Dataset
from hlu_utils.errors import InputError
from hlu_utils.evaluation import metrics, scores
from hlu_utils.runs.conditions import CLEAN, VALIDATION, Condition
from hlu_utils.runs.files import writing
from hlu_utils.runs.run import Run
from hlu_utils.runs.store import Store, notice

FORMAT_VERSION = 2
CONDITION_COLUMNS = ("checkpoint", "test_set", "condition", "level", "n")
# Part of the format. Any other metric is computed from the predictions whenever it is shown.
RECORDED = (
    "accuracy", "log_likelihood", "brier", "entropy", "ece", "human_cross_entropy",
    "human_total_variation", "human_entropy_gap", "human_entropy_correlation", "error_auroc",
)  # fmt: skip
TEMPERED = ("log_likelihood", "brier", "human_cross_entropy")
Record = dict[str, Any]


def truth_for(condition: Condition, dataset: Dataset, n: int) -> tuple[np.ndarray, Any]:
    """The labels, and the votes where the images are the unshifted ones that people saw."""
    return dataset.test.labels[:n], dataset.test.votes[:n] if condition == CLEAN else None


def scores_of(predicted: Mapping[str, Mapping[Condition, np.ndarray]], dataset: Dataset) -> Record:
    """From log probabilities by checkpoint and condition."""
    rows, reliability, after_tempering = [], {}, {}
    for checkpoint, outputs in predicted.items():
        temperature = scores.fit_temperature(outputs[VALIDATION], dataset.validation.labels)
        bins, softened = defaultdict(list), defaultdict(list)
        for condition, log_p in outputs.items():
            if condition == VALIDATION:
                continue
            labels, votes = truth_for(condition, dataset, len(log_p))
            values = metrics.mean_scores(RECORDED, log_p, labels, votes).values()
            rows.append([checkpoint, *condition, len(log_p), *values])
            if condition.is_averaged:
                bins[condition.test_set].append(scores.reliability_bins(log_p, labels))
                soft = scores.tempered(log_p, temperature)
                values = metrics.mean_scores(TEMPERED, soft, labels, votes).values()
                softened[condition.test_set].append(list(values))
        reliability[checkpoint] = _columns(bins, np.sum, ("images", "confidence", "right"))
        means = _columns(softened, np.mean, TEMPERED)
        after_tempering[checkpoint] = {"temperature": temperature, "metrics": means}
    table = {"columns": [*CONDITION_COLUMNS, *RECORDED], "rows": rows}
    return {"metrics": table, "reliability": reliability, "tempered": after_tempering}


def _columns(by_test_set: Mapping[str, list], combine: Any, names: tuple[str, ...]) -> dict:
    return {
        test_set: dict(zip(names, combine(values, axis=0).tolist(), strict=True))
        for test_set, values in by_test_set.items()
    }


def stored_checkpoint(run: Run, record: Record, wanted: str) -> str:
    """A predictor's record has one, or equal copies under each of its study's."""
    return wanted if run.is_trained else next(iter(record["reliability"]))


def record_path(results: Path, key: str) -> Path:
    return results / "runs" / f"{key}.json"


def write_record(store: Store, record: Record) -> None:
    content = _compact({"format_version": FORMAT_VERSION} | record)
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in content.items())
    with writing(record_path(store.results, record["key"])) as file:
        file.write(("{" + ",\n".join(lines) + "}\n").encode())


def check_version(content: Record, path: Path) -> None:
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {content['format_version']}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade the package."
        )


def read_record(path: Path) -> Record | None:
    if not path.exists():
        return None
    try:
        check_version(record := json.loads(path.read_bytes()), path)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        notice(f"the record {path.name} is damaged, so its run is done again.")
        return None
    return record


def find_record(store: Store, run: Run) -> Record | None:
    """The run's record from the output folder or, marked `published`, from the published ones."""
    for results, mark in ((store.results, {}), (store.published_results, {"published": True})):
        for key in (run.key, run.key_in_version_1):
            if results and (record := read_record(record_path(results, key))):
                return record | mark
    return None


def _compact(value: Any) -> Any:
    """Seven significant digits, and null for NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _compact(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_compact(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value
