"""Finished runs as tables, and the differences between them."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pandas as pd

from hlu_utils.evaluation.metrics import METRICS, mean_scores
from hlu_utils.evaluation.statistics import Interval, seed_differences, t_interval
from hlu_utils.study.inputs import Inputs
from hlu_utils.study.predictions import Predictions
from hlu_utils.study.records import RECORDED, Record, truth_for
from hlu_utils.study.runs import Run

RUN_COLUMNS = ["scheme", "method", "seed"]
Side = str | tuple[str, str]  # a scheme with the study's first method, or with this one


def per_seed(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each run's mean over the conditions of a test set. Like the paper, it leaves out angle 0."""
    shifted = metrics[(metrics.test_set != "rotation") | (metrics.level != 0)]
    groups = shifted.groupby([*RUN_COLUMNS, "checkpoint", "test_set"], sort=False)
    return groups[list(METRICS)].mean().reset_index()


class Results:
    """All but `metrics` and `curves` are at one checkpoint, by default the study's first."""

    def __init__(
        self, records: dict[Run, Record], inputs: Inputs, checkpoint: str | None = None
    ) -> None:
        self.records, self.inputs = records, inputs
        self.method = inputs.params.methods[0]
        self.checkpoint = checkpoint or inputs.params.checkpoints[0]
        self._per_image = cache(self._read_per_image)

    def predictions(self, run: Run) -> Predictions:
        return Predictions(self.records[run], run.evaluation, self.inputs.store)

    def _stack(self, frame_of: Callable[[Run, Record], pd.DataFrame]) -> pd.DataFrame:
        frames = [frame_of(run, record) for run, record in self.records.items()]
        names = [(run.scheme, run.method, run.seed) for run in self.records]
        stacked = pd.concat(frames, keys=names, names=RUN_COLUMNS)
        return stacked.reset_index(RUN_COLUMNS).reset_index(drop=True)

    def _scores(self, run: Run, record: Record) -> pd.DataFrame:
        frame = pd.DataFrame(record["metrics"]["rows"], columns=record["metrics"]["columns"])
        if unrecorded := [name for name in METRICS if name not in RECORDED]:
            rows, tested, stored = [], run.evaluation, self.predictions(run)
            for checkpoint in tested.checkpoints:
                outputs = stored.log_probabilities(checkpoint, *tested.conditions)
                for condition, log_p in zip(tested.conditions, outputs, strict=True):
                    truth = truth_for(condition, self.inputs.dataset, len(log_p))
                    rows.append(mean_scores(unrecorded, log_p, *truth) if len(log_p) else {})
            frame = frame.join(pd.DataFrame(rows, columns=unrecorded))
        return frame.astype(dict.fromkeys(METRICS, float))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._stack(self._scores)

    @cached_property
    def per_condition(self) -> pd.DataFrame:
        return self.metrics[self.metrics.checkpoint == self.checkpoint]

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        return per_seed(self.per_condition)

    def curves(self) -> pd.DataFrame:
        return self._stack(
            lambda _, record: pd.DataFrame(record["curve"], dtype=float).assign(
                epoch=lambda curve: curve.index + 1
            )
        )

    def reliability(self) -> pd.DataFrame:
        return self._stack(
            lambda _, record: pd.concat(
                pd.DataFrame(bins).reset_index(names="bin").assign(test_set=test_set)
                for test_set, bins in record["reliability"][self.checkpoint].items()
            )
        )

    def tempered(self) -> pd.DataFrame:
        """Per seed, after one temperature per run. A record of version 1 has no rows."""

        def frame_of(_: Run, record: Record) -> pd.DataFrame:
            found = record.get("tempered", {}).get(self.checkpoint, {"metrics": {}})
            frame = pd.DataFrame(found["metrics"], dtype=float).T.reset_index(names="test_set")
            return frame.assign(temperature=found.get("temperature", np.nan))

        return self._stack(frame_of)

    def _read_per_image(self, name: tuple, metric: str, test_set: str) -> np.ndarray:
        run = next(run for run in self.records if (run.scheme, run.method, run.seed) == name)
        return self.predictions(run).per_image(
            self.checkpoint, test_set, metric, self.inputs.dataset
        )

    def difference(
        self, first: Side, second: Side, metric: str = "accuracy", test_set: str = "corruption"
    ) -> Interval:
        """Paired by seed and, where every run has its predictions, by test image."""
        a, b = ((side, self.method) if isinstance(side, str) else side for side in (first, second))
        by_seed = seed_differences(self.per_seed, a, b, metric, test_set)
        images = [
            self._per_image((*side, s), metric, test_set) for side in (a, b) for s in by_seed.index
        ]
        if not images or not all(map(len, images)):
            return t_interval(by_seed.to_numpy())
        of_a, of_b = np.split(np.array(images), 2)
        return t_interval(by_seed.to_numpy(), (of_a - of_b).mean(axis=0))
