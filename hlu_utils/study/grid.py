"""Which runs a study has, and which of them are done.

A reader's schemes and methods are listed in the output folder, so that every chapter finds them.
"""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from hlu_utils.data.dataset import fingerprint
from hlu_utils.errors import InputError, notice, suggestion
from hlu_utils.files import writing
from hlu_utils.labels.schemes import Labelling, is_built_in, scheme_named
from hlu_utils.models.settings import METHODS, PREDICTOR, Recipe
from hlu_utils.study import records
from hlu_utils.study.inputs import Inputs
from hlu_utils.study.parameters import LISTS, RUNNING, Parameters
from hlu_utils.study.records import Record, find_record
from hlu_utils.study.runs import (
    DataSummary,
    Run,
    built_in_runs,
    fetch_shift_files,
    labelling_of,
    run_of,
)
from hlu_utils.study.store import Store, key_of, plain

Fingerprints = str | dict[str, str] | None  # one for all seeds, or one for each
# A reader's weights may rest on these, and do not follow when they change.
LABEL_SETTINGS = {"pool_fraction", "top_fraction", "clusters", "channel_order"}
LABEL_SETTINGS |= {"probability_source"}


def setting_of(params: Parameters) -> str:
    aside = {*LISTS, *RUNNING, "images", "annotations"}
    return key_of(params.model_dump(exclude=aside, exclude_defaults=True))


@dataclass(frozen=True)
class Custom:
    """What a reader gave to `Study.train` or `Study.add`."""

    content: Fingerprints = None  # of the weights
    whole_numbers: bool = False
    validation: Fingerprints = None
    code: Fingerprints = None
    has_loss: bool = False
    has_model: bool = False
    added_under: str | None = None  # the study's setting, on which a predictor may rest
    scheme: str | None = None  # the built-in one that gives the weights, for a method
    # The study's, when the weights were given.
    label_settings: dict[str, Any] | None = field(default=None, compare=False)

    def methods(self, params: Parameters) -> list[str]:
        if self.content is None or self.has_model:
            return ["vanilla"]
        return [name for name in params.methods if METHODS[name].takes_loss or not self.has_loss]

    def runs(self, name: str, params: Parameters, data: DataSummary) -> list[Run]:
        """Its runs, for those of the study's seeds that it was given for."""
        labelling = Labelling(
            "clean", copies=params.dilution_form == "copies" and self.whole_numbers
        )
        recipe = {"backbone": "resnet"} if self.has_model else {}  # such a model takes images
        if self.scheme:
            labelling = labelling_of(self.scheme, params, data)
            recipe["loss"] = scheme_named(self.scheme).loss
        runs, parts = [], (self.content, self.validation, self.code)
        for method, seed in product(self.methods(params), params.seeds):
            if any(isinstance(part, dict) and str(seed) not in part for part in parts):
                continue
            content, validation, code = (p[str(seed)] if isinstance(p, dict) else p for p in parts)
            labelled = replace(labelling, content=content, validation=validation)
            run = run_of(self.scheme or name, labelled, method, seed, params, data, code, **recipe)
            listed = name if self.scheme else method if self.content else PREDICTOR
            runs.append(replace(run, method=listed, has_own_model=self.has_model))
        return runs if self.added_under in (None, setting_of(params)) else []


def save_array(store: Store, array: np.ndarray) -> str:
    content = fingerprint(array)
    with store.lock("own_schemes"), writing(store.folder / "own" / f"{content}.npy") as file:
        np.save(file, array)
    return content


def load_array(store: Store, content: str) -> np.ndarray:
    path = store.folder / "own" / f"{content}.npy"
    try:
        if fingerprint(array := np.load(path)) == content:
            return array
    except (OSError, ValueError, EOFError):
        pass
    raise InputError(f"{path} is missing or damaged. Give your labels to study.train again.")


class Grid:
    """A study's runs: the built-in schemes' and those that a reader has added."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.params, self.store = inputs, inputs.params, inputs.store

    @property
    def _index(self) -> Any:
        return self.store.folder / "own" / f"schemes-{self.inputs.summary.fingerprint}.json"

    def customs(self) -> dict[str, Custom]:
        """The reader's entries by name. A method's key is its scheme, a newline and its name."""
        if not self._index.exists():
            return {}
        records.check_version(index := json.loads(self._index.read_bytes()), self._index)
        for entry in index["schemes"].values():
            entry.pop("method", None)  # under which format 2 once listed a predictor
        return {name: Custom(**entry) for name, entry in index["schemes"].items()}

    def remember(self, name: str, entry: Custom | None) -> None:
        """List the entry under this name or, with None, remove the name."""
        with self.store.lock("own_schemes"):
            listed = {k: plain(v) for k, v in (self.customs() | {name: entry}).items() if v}
            with writing(self._index) as file:
                index = {"format_version": records.FORMAT_VERSION, "schemes": listed}
                file.write(json.dumps(index, indent=1).encode())

    @cached_property
    def _built_in(self) -> tuple[list[Run], dict[str, str]]:
        runs, left_out = [], {}
        for name in self.params.schemes:
            if reason := self._why_left_out(name):
                left_out[name] = reason
            else:
                runs += built_in_runs(name, self.params, self.inputs.summary)
        return runs, left_out

    def _why_left_out(self, name: str) -> str:
        params, data, scheme = self.params, self.inputs.summary, scheme_named(name)
        if reason := data.why_impossible(labelling_of(name, params, data)):
            return reason
        if scheme.loss != Recipe.loss and not METHODS[params.methods[0]].takes_loss:
            return "the study's first method has a loss of its own"
        if scheme.method not in (None, *params.methods):
            return "its method is not among the study's"
        return ""

    def _plan(self) -> tuple[list[Run], dict[str, str], dict[tuple[str, str], dict]]:
        """The runs, why some names have none, and how the settings of others differ."""
        params, differs = self.params, {}
        runs, left_out = list(self._built_in[0]), dict(self._built_in[1])
        for place, entry in self.customs().items():
            if (name := place.rpartition("\n")[2]) in params.schemes and not entry.scheme:
                raise InputError(
                    f"{name} is both a built-in scheme and one of yours in {self.store.folder}. "
                    "Take it out of schemes, or choose another output folder."
                )
            # The functions live in the reader's notebook, so no missing run can be trained here.
            found = entry.runs(name, params, self.inputs.summary)
            runs += (found := [r for r in found if not r.code or find_record(self.store, r)])
            if not found:
                left_out[name] = "its cell has not been run with these parameters"
            for run in found:
                seeds = [other.seed for other in found if other.method == run.method]
                then = (entry.label_settings or {}) | {"seeds": seeds}
                now = params.model_dump(mode="json", include=set(then))
                differs[run.scheme, run.method] = {k: v for k, v in then.items() if v != now[k]}
        return runs, left_out, differs

    def left_out(self) -> dict[str, str]:
        """The schemes and methods that the study cannot have, each with the reason."""
        return self._plan()[1]

    def differs(self) -> dict[tuple[str, str], dict]:
        """For each of a reader's schemes and methods, its settings that are not the study's."""
        return self._plan()[2]

    def runs(self) -> list[Run]:
        if not (runs := self._plan()[0]):
            raise InputError("This data supports none of the chosen schemes. Add clean to them.")
        return runs

    def runs_of(self, scheme: str, method: str | None = None) -> list[Run]:
        """The scheme's runs with this method or, without one, with every method of the study."""
        everything, left_out, _ = self._plan()
        runs = [run for run in everything if run.scheme == scheme]
        # A reader's method counts only when it is named, and a predictor beside every method.
        names = (method, PREDICTOR) if method else (*METHODS, PREDICTOR)
        if found := [run for run in runs if run.method in names]:
            return found
        if name := next((each for each in (method, scheme) if each in left_out), None):
            raise InputError(f"{name} is not available: {left_out[name]}.")
        if runs and method:
            methods = ", ".join(dict.fromkeys(run.method for run in runs))
            raise InputError(f"{scheme} has no method {method!r} here, only {methods}.")
        advice = suggestion(scheme, dict.fromkeys(run.scheme for run in everything))
        if under := [run.name[:2] for run in everything if run.method == scheme]:
            advice = f"It is a method, so name it with its scheme: {under[0]!r}."
        advice = "Add it to schemes." if is_built_in(str(scheme)) else advice
        raise InputError(f"This study has no scheme {scheme!r}. {advice}")

    def stored(self, runs: list[Run]) -> dict[Run, Record]:
        return {run: record for run in runs if (record := find_record(self.store, run))}

    def missing(self, runs: list[Run], whole: bool = False) -> list[Run]:
        """The runs that are not done, once each, a whole seed before the next."""
        undone = [run for run in runs if not records.is_done(run, self.store, whole)]
        distinct = {run.key: run for run in reversed(undone)}
        return sorted((run for run in undone if distinct[run.key] is run), key=lambda run: run.seed)

    def complete(
        self, runs: list[Run], code: bytes | None = None, whole: bool = False
    ) -> dict[Run, Record]:
        """The runs' records, after doing those that are missing or damaged."""
        for run in runs:
            path = records.predictions_path(self.store.results, run.key)
            if path.exists() and not records.is_whole_archive(path):
                notice(f"the file {path.name} is damaged, so {run} predicts again.")
                records.record_path(self.store.results, run.key).unlink(missing_ok=True)
                path.unlink(missing_ok=True)
        stored = self.stored(runs)
        unsure = [run for run in dict.fromkeys(runs) if whole or run not in stored]
        if missing := self.missing(unsure, whole):
            from hlu_utils.study.train_run import dispatch

            if not code and (custom := [run for run in missing if run.code]):
                raise InputError(
                    f"{custom[0]} needs your function. Run the cell that made it again."
                )
            fetch_shift_files(missing[0].evaluation, self.inputs.dataset)
            dispatch(missing, self.params, code, whole)
            stored = self.stored(runs)
        if lost := [run for run in runs if run not in stored]:
            raise InputError(
                f"The workers finished {lost[0]}, but its record is not in "
                f"{self.params.output_dir}. Every worker must share that folder."
            )
        return stored
