"""Finished runs as tables, and the differences between them."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import product

import numpy as np
import pandas as pd

from hlu_utils.evaluation.claims import SHIFTS, why_no_verdict
from hlu_utils.evaluation.metrics import METRICS, mean_scores
from hlu_utils.evaluation.statistics import Interval, seed_differences, t_interval
from hlu_utils.models.settings import NO_CHECKPOINT, PREDICTOR
from hlu_utils.runs.predictions import Predictions
from hlu_utils.runs.records import RECORDED, Record, stored_checkpoint, truth_for
from hlu_utils.runs.run import Run
from hlu_utils.study.inputs import Inputs

RUN_COLUMNS = ["scheme", "method", "seed"]
COMPARISON_COLUMNS = ["scheme", "method", "baseline", "baseline_method", "metric", "test_set"]
COMPARISON_COLUMNS += ["effect", "low", "high", "interval_over", "why_no_verdict"]
Side = str | tuple[str, str]  # a scheme with the study's first method, or with this one


def per_seed(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each run's mean over the conditions of a test set. The authors' code skips angle 0 too."""
    shifted = metrics[(metrics.test_set != "rotation") | (metrics.level != 0)]
    groups = shifted.groupby([*RUN_COLUMNS, "checkpoint", "test_set"], sort=False)
    return groups[list(METRICS)].mean().reset_index()


class Results:
    """All but `metrics` and `curves` are at one checkpoint, by default the study's first.

    A predictor has no checkpoint and no method, so it stands beside each.
    """

    def __init__(
        self, records: dict[Run, Record], inputs: Inputs, checkpoint: str | None = None
    ) -> None:
        self.records, self.inputs = records, inputs
        self.method = inputs.params.methods[0]
        self.checkpoint = checkpoint or inputs.params.checkpoints[0]
        self._runs = {(run.scheme, run.method, run.seed): run for run in records}
        self._predictors = {run.scheme for run in records if not run.is_trained}
        self._per_image = cache(self._read_per_image)

    def predictions(self, run: Run) -> Predictions:
        return Predictions(self.records[run], run.evaluation, self.inputs.store)

    def _stored_checkpoint(self, run: Run) -> str:
        return stored_checkpoint(run, self.records[run], self.checkpoint)

    def _stack(self, frame_of: Callable[[Run, Record], pd.DataFrame]) -> pd.DataFrame:
        frames = [frame_of(run, record) for run, record in self.records.items()]
        stacked = pd.concat(frames, keys=list(self._runs), names=RUN_COLUMNS)
        return stacked.reset_index(RUN_COLUMNS).reset_index(drop=True)

    def _scores(self, run: Run, record: Record) -> pd.DataFrame:
        frame = pd.DataFrame(record["metrics"]["rows"], columns=record["metrics"]["columns"])
        if unrecorded := [name for name in METRICS if name not in RECORDED]:
            rows, tested, stored = [], run.evaluation, self.predictions(run)
            for checkpoint in frame.checkpoint.unique():
                outputs = stored.log_probabilities(checkpoint, *tested.conditions)
                for condition, log_p in zip(tested.conditions, outputs, strict=True):
                    truth = truth_for(condition, self.inputs.dataset, len(log_p))
                    rows.append(mean_scores(unrecorded, log_p, *truth) if len(log_p) else {})
            frame = frame.join(pd.DataFrame(rows, columns=unrecorded))
        if not run.is_trained:
            once = frame[frame.checkpoint == self._stored_checkpoint(run)]
            return once.assign(checkpoint=NO_CHECKPOINT)
        return frame

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._stack(self._scores).astype(dict.fromkeys(METRICS, float))

    @cached_property
    def per_condition(self) -> pd.DataFrame:
        return self.metrics[self.metrics.checkpoint.isin([self.checkpoint, NO_CHECKPOINT])]

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        return per_seed(self.per_condition)

    def curves(self) -> pd.DataFrame:
        return self._stack(
            lambda _, record: pd.DataFrame(record["curve"], dtype=float).assign(
                epoch=lambda curve: curve.index + 1,
                is_best=lambda curve: curve.epoch == record.get("best_epoch"),
            )
        )

    def reliability(self) -> pd.DataFrame:
        return self._stack(
            lambda run, record: pd.concat(
                pd.DataFrame(bins).reset_index(names="bin").assign(test_set=test_set)
                for test_set, bins in record["reliability"][self._stored_checkpoint(run)].items()
            )
        )

    def tempered(self) -> pd.DataFrame:
        """Per seed, after one temperature per run. A record of version 1 has no rows."""

        def frame_of(run: Run, record: Record) -> pd.DataFrame:
            found = record.get("tempered", {}).get(self._stored_checkpoint(run), {"metrics": {}})
            frame = pd.DataFrame(found["metrics"], dtype=float).T.reset_index(names="test_set")
            return frame.assign(temperature=found.get("temperature", np.nan))

        return self._stack(frame_of)

    def _read_per_image(self, name: tuple, metric: str, test_set: str) -> np.ndarray:
        run = self._runs[name]
        return self.predictions(run).per_image(
            self._stored_checkpoint(run), test_set, metric, self.inputs.dataset
        )

    def _with_method(self, side: Side, method: str | None = None) -> tuple[str, str]:
        scheme, method = (side, method) if isinstance(side, str) else side
        if scheme in self._predictors:
            return scheme, PREDICTOR
        return scheme, method if method and method != PREDICTOR else self.method

    def paired(self, first: Side, second: Side, metric: str, test_set: str) -> np.ndarray:
        """First minus second, as (n_seeds, n_images). Empty unless every run has predictions."""
        a, b = map(self._with_method, (first, second))
        seeds = seed_differences(self.per_seed, a, b, metric, test_set).index
        images = [self._per_image((*side, s), metric, test_set) for side in (a, b) for s in seeds]
        if not images or not all(map(len, images)):
            return np.empty((0, 0))
        return np.subtract(*np.split(np.array(images), 2))

    def difference(
        self, first: Side, second: Side, metric: str = "accuracy", test_set: str = "corruption"
    ) -> Interval:
        """Paired by seed and, where every run has its predictions, by test image."""
        a, b = map(self._with_method, (first, second))
        by_seed = seed_differences(self.per_seed, a, b, metric, test_set).to_numpy()
        paired = self.paired(a, b, metric, test_set)
        return t_interval(by_seed, paired.mean(axis=0) if paired.size else None)

    def why_no_verdict(self, metric: str, test_set: str = "corruption") -> str:
        tested = next(iter(self.records)).evaluation
        images = tested.test_images if test_set == "clean" else tested.shift_images
        seeds, dataset = len(self.inputs.params.seeds), self.inputs.dataset
        return why_no_verdict(metric, seeds, images, dataset.clean_is_majority)

    def against(
        self,
        baseline: Side,
        schemes: Iterable[Side],
        metrics: Iterable[str] = ("accuracy", "entropy"),
        test_sets: Iterable[str] = SHIFTS,
    ) -> pd.DataFrame:
        """Each scheme minus the baseline, by default with its method. What is absent has no row."""
        rows, second = [], self._with_method(baseline)
        for scheme, metric, test_set in product(schemes, metrics, test_sets):
            first = self._with_method(scheme, second[1])
            if first != second and (d := self.difference(first, second, metric, test_set)).n:
                found = (d.effect, d.low, d.high, d.over, self.why_no_verdict(metric, test_set))
                rows.append((*first, *second, metric, test_set, *found))
        numbers = dict.fromkeys(("effect", "low", "high"), float)
        return pd.DataFrame(rows, columns=COMPARISON_COLUMNS).astype(numbers)
