"""Finished runs as tables, and the differences between them. Nothing here needs the images."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hlu_utils import shipped
from hlu_utils.errors import InputError, suggestion
from hlu_utils.evaluation.claims import SHIFTS, Side, why_no_verdict
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval, t_interval
from hlu_utils.models.settings import METHODS, NO_CHECKPOINT, PREDICTOR
from hlu_utils.spreadsheets import unguarded
from hlu_utils.study.records import (
    TEMPERED,
    Predictions,
    Record,
    read_record,
    record_path,
    stored_checkpoint,
)
from hlu_utils.study.runs import DataSummary, RunName, published_summary

RUN_COLUMNS = ["scheme", "method", "seed"]
COMPARISON_COLUMNS = [
    "scheme", "method", "baseline", "baseline_method", "metric", "test_set", "effect", "low",
    "high", "interval_over", "why_no_verdict", "checkpoint", "low_seeds", "high_seeds", "differs",
]  # fmt: skip
# A temperature is set by the mistakes on the validation images. With few, it runs to its bound.
FEWEST_MISTAKES = 50


def per_seed(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each run's mean over the conditions of a test set. The authors' code skips angle 0 too."""
    shifted = metrics[(metrics.test_set != "rotation") | (metrics.level != 0)]
    groups = shifted.groupby([*RUN_COLUMNS, "checkpoint", "test_set"], sort=False)
    table = groups[[name for name in METRICS if name in metrics]].mean()
    return (table.join(groups.differs.first()) if "differs" in metrics else table).reset_index()


def metrics_table(records: Iterable[tuple[dict, Record]]) -> pd.DataFrame:
    """A row per test condition of each record, after the columns that name it."""
    rows = []
    for names, record in records:
        columns, scores = record["metrics"]["columns"], record["metrics"]["rows"]
        if names["method"] == PREDICTOR:
            scores = [[NO_CHECKPOINT, *row[1:]] for row in scores if row[0] == scores[0][0]]
        rows += [names | dict(zip(columns, row, strict=True)) for row in scores]
    table = pd.DataFrame(rows)
    return table.astype({name: float for name in METRICS if name in table})


class Results:
    """Tables and comparisons of some runs. A predictor's rows count at every checkpoint."""

    def __init__(
        self,
        records: Mapping[RunName, Record],
        data: DataSummary,
        checkpoint: str,
        differs: Mapping[Side, dict] | None = None,
        test_votes: Callable[[], np.ndarray | None] = lambda: None,
    ) -> None:
        self.records, self.data, self.checkpoint = records, data, checkpoint
        self.differs = {
            side: ", ".join(f"{key} = {settings[key]}" for key in sorted(settings))
            for side, settings in (differs or {}).items()
        }
        self._test_votes = test_votes
        self._per_image = cache(self._read_per_image)

    def _named(self) -> list[tuple[dict, Record]]:
        return [(dict(zip(RUN_COLUMNS, k, strict=True)), v) for k, v in self.records.items()]

    def _checkpoint(self, name: RunName) -> str:
        return stored_checkpoint(self.records[name], name[1], self.checkpoint)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per run, checkpoint and condition, with `differs` if some run's settings do."""
        table = metrics_table(self._named())
        sides = zip(table.scheme, table.method, strict=True)
        notes = [self.differs.get(side, "") for side in sides]
        return table.assign(differs=notes) if any(notes) else table

    @cached_property
    def at_checkpoint(self) -> pd.DataFrame:
        return self.metrics[self.metrics.checkpoint.isin([self.checkpoint, NO_CHECKPOINT])]

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        return per_seed(self.at_checkpoint)

    def has(self, *sides: Side) -> bool:
        """Whether there are runs of each `(scheme, method)`."""
        return {name[:2] for name in self.records}.issuperset(sides)

    def curves(self) -> pd.DataFrame:
        """A row per run and epoch. A record of version 1 lacks the last two curves."""
        table = pd.DataFrame(
            names | {"epoch": epoch, "is_best": epoch == record["best_epoch"]} | row
            for names, record in self._named()
            for epoch, row in enumerate(record["curve"], start=1)
        )
        curves = ["training_loss", "validation_accuracy", "validation_log_likelihood"]
        curves += ["true_validation_accuracy", "wrong_labels_learnt"]
        table = table.reindex(columns=[*RUN_COLUMNS, "epoch", "is_best", *curves])
        return table.astype(dict.fromkeys(curves, float))

    def tempered(self) -> pd.DataFrame:
        """Three metrics after one temperature per run. Empty unless every one can be trusted."""
        rows, columns = [], [*RUN_COLUMNS, "test_set", *TEMPERED, "temperature"]
        for name, record in self.records.items():
            if not (found := record.get("tempered", {}).get(self._checkpoint(name))):
                continue
            accuracy = self._means[(*name, "clean")]["accuracy"]
            if min(accuracy, 1 - accuracy) * record["data"]["validation_images"] < FEWEST_MISTAKES:
                return pd.DataFrame(columns=columns)
            for test_set, means in found["metrics"].items():
                rows.append((*name, test_set, *map(means.get, TEMPERED), found["temperature"]))
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(TEMPERED, float))

    @cached_property
    def _means(self) -> dict[tuple, dict]:
        return self.per_seed.set_index([*RUN_COLUMNS, "test_set"]).to_dict("index")

    def _read_per_image(self, name: RunName, metric: str, test_set: str) -> np.ndarray:
        votes = self._test_votes() if METRICS[metric].against_votes else None
        place = self._checkpoint(name), test_set, metric
        return Predictions(self.records[name]).per_image(
            *place, np.array(self.data.test_labels), votes
        )

    def differences(
        self, first: Side, second: Side, metric: str, test_set: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """First minus second: its mean for each seed that both have, and for each test image.

        A side is `(scheme, method)`. The second array is empty unless every run kept predictions.
        """
        by_seed = {}
        for seed in sorted({seed for *_, seed in self.records}):
            a, b = (self._means.get((*side, seed, test_set)) for side in (first, second))
            if a and b and not np.isnan(effect := a[metric] - b[metric]):
                by_seed[seed] = effect
        names = [(*side, seed) for side in (first, second) for seed in by_seed]
        images = [self._per_image(name, metric, test_set) for name in names]
        by_image = np.empty(0)
        if images and all(map(len, images)):
            by_image = np.subtract(*np.split(np.array(images), 2)).mean(axis=0)
        return np.array([*by_seed.values()]), by_image

    def difference(self, first: Side, second: Side, metric: str, test_set: str) -> Interval:
        return t_interval(*self.differences(first, second, metric, test_set))

    def why_no_verdict(self, metric: str, test_set: str = "corruption", seeds: int = 0) -> str:
        """Why a comparison over so many seeds (by default all) gets no verdict; else empty."""
        rows = next(iter(self.records.values()))["metrics"]["rows"]
        images = next(n for _, tested, _, _, n, *_ in rows if tested == test_set)
        seeds = seeds or len({seed for *_, seed in self.records})
        return why_no_verdict(metric, seeds, images, self.data.clean_is_majority)

    def comparisons(
        self,
        pairs: Iterable[tuple[Side, Side]],
        metrics: Iterable[str] = ("accuracy", "entropy"),
        test_sets: Iterable[str] = SHIFTS,
    ) -> pd.DataFrame:
        """The first of each pair minus the second, where both were run."""
        rows = []
        for (first, second), metric, test_set in product(pairs, metrics, test_sets):
            if first != second and (d := self.difference(first, second, metric, test_set)).n:
                found = d.effect, d.low, d.high, d.over, self.why_no_verdict(metric, test_set, d.n)
                notes = "; ".join(filter(None, map(self.differs.get, (first, second))))
                more = self.checkpoint, d.low_seeds, d.high_seeds, notes
                rows.append((*first, *second, metric, test_set, *found, *more))
        return pd.DataFrame(rows, columns=COMPARISON_COLUMNS)


TABLES = (
    "studies", "runs", "metrics", "reliability", "verdicts", "comparisons", "variants", "account",
    "entropy", "forecasts", "curves", "premise", "assigners", "repeats", "audit",
)  # fmt: skip


def published(table: str) -> pd.DataFrame:
    """One table over all published studies. It needs no data set and no torch.

    Args:
        table: Such as "metrics", "reliability", "verdicts", "comparisons", "forecasts" or
            "premise". The guide's page on results describes each.
    """
    if table not in TABLES:
        raise InputError(f"There is no published table {table!r}. {suggestion(table, TABLES)}")
    if table == "metrics":
        return metrics_table(_published_records())
    if table == "reliability":
        return pd.DataFrame(
            names | {"checkpoint": checkpoint, "test_set": test_set, "bin": number} | _bin(*sums)
            for names, record in _published_records()
            for checkpoint, tested in record["reliability"].items()
            for test_set, bins in tested.items()
            for number, sums in enumerate(zip(*bins.values(), strict=True))
        )
    # A column of text that is empty throughout would be read as numbers.
    return pd.read_csv(
        shipped.PUBLISHED / f"{table}.csv", dtype={"why_no_verdict": str, "key": str}
    )


def _bin(images: float, confidence: float, right: float) -> dict[str, Any]:
    means = {"confidence": confidence / images, "accuracy": right / images} if images else {}
    return {"images": int(images), "confidence": None, "accuracy": None} | means


def _published_records(study: str | None = None) -> Iterator[tuple[dict, Record]]:
    for names in published("runs").to_dict("records"):
        path = record_path(shipped.PUBLISHED / "results", names.pop("key"))
        if study in (None, names["study"]) and (record := read_record(path)):
            yield names, record


@cache
def published_results(study: str, checkpoint: str = "last") -> Results:
    """A published study's results, found by its list of runs, so that no edit hides them."""
    records = {(n["scheme"], n["method"], n["seed"]): r for n, r in _published_records(study)}
    data = published_summary(fingerprint=next(iter(records.values()))["data"]["fingerprint"])
    assert data
    return Results(records, data, checkpoint)


def collect(output_dir: str | Path) -> pd.DataFrame:
    """Every run that is stored in an output folder, or that one of its tables rests on.

    Returns:
        The rows of `Study.metrics`, after a column for each parameter that differs among the runs,
        and each run's `key`. A run stands once, and is blank where it does not depend on a
        parameter, as clean labels do not on `pool_fraction`. Runs that no parameter tells apart,
        as after an edit of your function, have "(version 1)" and so on after their method.
    """
    folder, listed = Path(output_dir).expanduser(), {}
    homes = folder / "results", shipped.PUBLISHED / "results"
    for path in sorted(folder.glob("sets/*/runs.csv")):
        for *name, key in pd.read_csv(path, dtype=str, na_filter=False).itertuples(index=False):
            found = filter(None, (read_record(record_path(home, key)) for home in homes))
            listed[unguarded(name[0]), unguarded(name[1]), int(name[2]), key] = next(found, None)
    keys = {key for *_, key in listed}
    for path in sorted(folder.glob("results/runs/*.json")):
        if path.stem not in keys and (record := read_record(path)):
            listed[record["scheme"], record["method"], record["seed"], path.stem] = record
    if not (runs := {name: record for name, record in listed.items() if record}):
        raise InputError(f"{folder} holds no run. Name the output_dir of a study.")
    settings = pd.DataFrame(map(_parameters_of, runs.values()))
    names = pd.DataFrame(list(runs), columns=["scheme", "method", "seed", "key"])
    named = settings.loc[:, settings.nunique() > 1].join(names[["key", *RUN_COLUMNS]])
    records, telling = list(runs.values()), list(named.columns.drop("key"))
    oldest_first = sorted(named.index, key=lambda n: records[n].get("started", ""))
    alike = named.loc[oldest_first].groupby(telling, dropna=False).key
    versions = " (version " + (alike.cumcount() + 1).astype(str) + ")"
    named["method"] += versions.where(alike.transform("size") > 1, "")
    named = named.sort_values(telling, kind="stable")
    return metrics_table((row, records[n]) for n, row in named.to_dict("index").items())


def _parameters_of(record: Record) -> dict[str, Any]:
    """What a run depends on, under the names of the study's parameters."""
    parts = record.get("parameters", {})
    labelling, recipe = parts.get("labelling", {}), {"backbone": "resnet"} | parts.get("recipe", {})
    values = {"dataset": record["data"]["kind"], "n_train": record["data"]["training_images"]}
    values |= record["data"].get("settings", {})
    if not parts:  # a predictor
        return values
    values |= {k: labelling.get(k) for k in ("pool_fraction", "top_fraction", "clusters")}
    values["channel_order"] = labelling.get("channel_order")
    values["probability_source"] = labelling.get("source")
    values["dilution_form"] = "copies" if labelling.get("copies") else "soft"
    method = METHODS.get(record["method"], METHODS["vanilla"])
    recipe[method.learning_rate] = recipe.pop("learning_rate")
    values |= {f.metadata["parameter"]: parts["method_settings"][f.name] for f in fields(method)}
    tested = {
        k: parts["evaluation"][k] for k in ("test_images", "shift_images", "corruption_source")
    }
    return values | recipe | tested
