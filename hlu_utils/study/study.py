"""What the chapters talk to: everything is loaded if it is stored, and computed otherwise."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset, ImageSet
from hlu_utils.errors import InputError
from hlu_utils.evaluation.claims import judge_claims
from hlu_utils.evaluation.statistics import Interval, auroc_interval
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import audits, own_schemes, results
from hlu_utils.study.conditions import fetch_shift_files
from hlu_utils.study.inputs import Inputs
from hlu_utils.study.label_weights import label_weights, probabilities_file, why_impossible
from hlu_utils.study.parameter_sources import base_folder, load_parameters, notebook_values
from hlu_utils.study.parameters import Parameters, suggestion
from hlu_utils.study.records import Record, find_record
from hlu_utils.study.runs import Run, grid
from hlu_utils.study.schemes import SCHEMES, is_built_in, labelling_of
from hlu_utils.study.store import writing


class Study:
    """A profile or parameter file, with any overrides: `Study("quick", pool_fraction=0.2)`."""

    def __init__(self, profile: str | Path | None = None, **overrides: Any) -> None:
        self.params = _with_absolute_paths(load_parameters(profile, overrides))
        self.inputs = Inputs(self.params)

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> "Study":
        """The study that a chapter's parameter cells describe. Pass `globals()`."""
        return cls(**notebook_values(namespace))

    @property
    def dataset(self) -> Dataset:
        return self.inputs.dataset

    @property
    def data(self) -> ImageSet:
        """The training images, with their clean labels and votes."""
        return self.dataset.train

    def quality_scores(self) -> np.ndarray:
        """BRISQUE of each training image; higher is worse."""
        return np.array(self.inputs.quality_scores("train", self.params.channel_order))

    def weights(self, scheme: str, seed: int = 0) -> np.ndarray:
        """A built-in scheme's (n_images, n_classes) label weights for the training images."""
        if not is_built_in(scheme):
            raise InputError(f"There is no scheme {scheme!r}. {suggestion(scheme, SCHEMES)}")
        labelling = labelling_of(scheme, self.params, self.dataset.n_classes)
        if reason := why_impossible(labelling, self.dataset):
            raise InputError(f"{scheme} is not available: {reason}.")
        return label_weights(labelling, self.inputs, seed)

    def train(self, weights: np.ndarray, name: str) -> pd.DataFrame:
        """Train every method and seed on your own weights, and return their rows of `metrics`.

        From then on the scheme stands beside the built-in ones, for this output folder.
        """
        own_schemes.check_name(name)
        store = self.inputs.store
        entry = own_schemes.save_weights(store, own_schemes.checked_weights(weights, self.dataset))
        records = self._complete(own_schemes.own_runs(name, entry, self.params, self.dataset))
        own_schemes.remember(store, self.dataset, name, entry)
        return results.metrics_table(records)

    def metrics(self) -> pd.DataFrame:
        """One row per run and test condition. Trains what is missing and writes metrics.csv."""
        table = results.metrics_table(self.records())
        self.export("metrics.csv", csv_bytes(table))
        return table

    # The chapters and the command line use what follows; it is not part of the public interface.

    def selectors(self) -> pd.DataFrame:
        table = audits.selector_table(self.inputs)
        self.export("selectors.csv", csv_bytes(table))
        return table

    def claims(self) -> pd.DataFrame:
        is_hard = audits.hard_images(self.dataset).get("annotator_errors")
        auroc = Interval(np.nan, np.nan, np.nan, 0)
        if is_hard is not None:
            scores = self.inputs.quality_scores("annotated", self.params.channel_order)
            auroc = auroc_interval(scores, is_hard)
        table = judge_claims(self.per_seed(), auroc)
        self.export("claims.csv", csv_bytes(table))
        return table

    def shown_metrics(self) -> pd.DataFrame:
        """The metrics at the checkpoint that the chapters show."""
        metrics = self.metrics()
        return metrics[metrics.checkpoint == self.params.checkpoints[0]]

    def per_seed(self) -> pd.DataFrame:
        return results.per_seed(self.shown_metrics())

    def needs_encoder(self, missing: list[Run]) -> bool:
        starts = {run.labelling.start for run in missing if run.labelling.source == "encoder"}
        return not all(probabilities_file("encoder", s, self.inputs).exists() for s in starts)

    def check_ready(self, missing: list[Run]) -> None:
        """Fetch or refuse whatever these runs would otherwise miss halfway."""
        fetch_shift_files(missing[0].evaluation)
        if self.needs_encoder(missing):
            from hlu_utils.models.encoder import require_encoder

            require_encoder()

    def runs(self) -> list[Run]:
        runs = grid(self.params, self.dataset)
        for name, entry in own_schemes.entries(self.inputs.store, self.dataset).items():
            runs += own_schemes.own_runs(name, entry, self.params, self.dataset)
        if not runs:
            raise InputError("This data supports none of the chosen schemes. Add clean to them.")
        return runs

    def records(self) -> dict[Run, Record]:
        return self._complete(self.runs())

    def stored(self, runs: list[Run]) -> dict[Run, Record]:
        return {run: record for run in runs if (record := find_record(self.inputs.store, run.key))}

    def missing(self, runs: list[Run]) -> list[Run]:
        """The runs without a record, once each, a whole seed before the next."""
        stored = self.stored(runs)
        distinct = {run.key: run for run in reversed(runs) if run not in stored}
        return sorted(reversed(distinct.values()), key=lambda run: run.seed)

    def export(self, name: str, content: bytes) -> Path:
        store = self.inputs.store
        with store.lock(name), writing(store.results / name) as file:
            file.write(content)
        return store.results / name

    def _complete(self, runs: list[Run]) -> dict[Run, Record]:
        if missing := self.missing(runs):
            from hlu_utils.study.dispatch import dispatch

            self.check_ready(missing)
            dispatch(missing, self.params)
        stored = self.stored(runs)
        if lost := [run for run in runs if run not in stored]:
            raise InputError(
                f"The workers finished {lost[0]}, but its record is not in "
                f"{self.params.output_dir}. Every worker must share that folder."
            )
        return stored


def _with_absolute_paths(params: Parameters) -> Parameters:
    paths = {name: base_folder() / value for name, value in params if isinstance(value, Path)}
    return params.model_copy(update=paths)
