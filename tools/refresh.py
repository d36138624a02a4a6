"""Renewing the published files from the finished studies."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hlu_utils import published, shipped
from hlu_utils.book import plots, tables
from hlu_utils.book.book import execute_book
from hlu_utils.errors import InputError
from hlu_utils.evaluation.claims import deciding
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import premise
from hlu_utils.study.records import record_path
from hlu_utils.study.runs import DataSummary, data_settings
from hlu_utils.study.study import Study
from tools import cells, parameter_table, references
from tools.pages import pages
from tools.protocol import publish_run, replace_rows
from tools.tables import NOISE, NSS, assigners, tables_of

# Slow to compute and small to store. None holds an image or an annotator's label.
ARRAYS = ("probabilities-", "density-", "feature_density-", "kmeans-", "centroids-", "upscaled-")
DILUTIONS = (NSS, "nss_dilution_clusters10", "nss_dilution_clusters100", "nss_release")
_PANELS = {
    (NOISE, "entropy"): "Entropy against human noise",
    (NOISE, "accuracy"): "Accuracy against human noise",
    ("clean", "accuracy"): "Accuracy against clean labels",
}


def publish(profile: str | Path, further: Iterable[str]) -> None:
    study = Study(profile)
    _check_publishable(study)
    store, results = study.inputs.store, shipped.PUBLISHED / "results"
    for run in study.records():
        if publish_run(study, run, profile):
            # The book is made from the published files alone, as a reader's is.
            record_path(store.results, run.key).unlink()
    studies = {Path(profile).stem: study} | whole_seeds(further)
    write_tables(studies)
    written = tables.write_tables(study)
    for name in tables.NAMES:
        shutil.copyfile(written / name, results / name)
    _gather_arrays(list(studies.values()), results / "arrays")
    parameter_table.refresh()
    cells.refresh()
    references.refresh()

    shutil.rmtree(executed := store.cache / "published-chapters", ignore_errors=True)
    execute_book(list(studies.values()), executed)
    shutil.rmtree(shipped.PUBLISHED / "chapters", ignore_errors=True)
    shutil.move(executed, shipped.PUBLISHED / "chapters")


def whole_seeds(profiles: Iterable[str], **overrides: Any) -> dict[str, Study]:
    """Each study with just those seeds of which every run is stored, if it has any."""
    studies = {}
    for name in profiles:
        study = Study(name, **overrides)
        unfinished = {run.seed for run in study.grid.missing(study.grid.runs())}
        if seeds := [seed for seed in study.params.seeds if seed not in unfinished]:
            studies[name] = Study(name, **overrides | {"seeds": seeds}) if unfinished else study
    return studies


def write_tables(studies: Mapping[str, Study]) -> None:
    """All that chapter 9, the pages of evidence and the text's figures rest on."""
    main, found = next(iter(studies.values())), tables_of(studies)
    for name, table in found.items():
        (shipped.PUBLISHED / f"{name}.csv").write_bytes(csv_bytes(table))
    replace_rows("premise", "dataset", main.params.dataset, premise.premise_table(main.inputs))
    for study in studies.values():
        summary, settings = DataSummary.of(study.dataset), data_settings(study.params)
        path = shipped.PUBLISHED / "results" / "data" / f"{summary.fingerprint}.json"
        path.parent.mkdir(exist_ok=True)
        fields = {"settings": settings} | vars(summary)
        path.write_bytes(f"{json.dumps(fields, separators=(',', ':'))}\n".encode())

    shutil.rmtree(folder := shipped.PUBLISHED / "pages", ignore_errors=True)
    folder.mkdir()
    for name, content in pages(studies, found):
        (folder / name).write_bytes(content)
    for kind, content in summary_figure(published("comparisons")).items():
        (shipped.PUBLISHED / f"summary.{kind}").write_bytes(content)


def summary_figure(comparisons: pd.DataFrame) -> dict[str, bytes]:
    """The front page's: our dilution in each study, and our closest to the authors'."""
    plots.use_style()
    tested = deciding(comparisons).query("scheme in @DILUTIONS and test_set != 'clean'")
    shown = pd.concat(
        tested[(tested.baseline == baseline) & (tested.metric == metric)].assign(panel=panel)
        for (baseline, metric), panel in _PANELS.items()
    )
    figure = plots.by_study(shown, panels="panel")
    for ax in figure.axes:
        ax.locator_params(axis="x", nbins=3)
    return plots.files_of(figure)


def _check_publishable(study: Study) -> None:
    store = study.inputs.store
    if names := study.grid.customs():
        raise InputError(
            f"Your own schemes would be published too: {', '.join(names)}. "
            f"Move {store.folder / 'own'} away first."
        )
    results = shipped.PUBLISHED / "results"
    for run, record in study.grid.stored(study.grid.runs()).items():
        if "published" not in record and record_path(results, record["key"]).exists():
            raise InputError(
                f"Your own record of {run} would stand in for the published one. "
                f"Move {store.results} away first."
            )


def _gather_arrays(studies: list[Study], folder: Path) -> None:
    """The cache may hold other studies' arrays too, so ask for these and note their names."""
    inputs, used = studies[0].inputs, dict[str, Path]()
    inputs.store.arrays_used.clear()
    premise.premise_table(inputs)
    assigners(studies[0])
    studies[0].centroids()
    studies[0].selector_scores("density")
    for labelling in premise.labellings(inputs):
        if labelling.selector == "feature_density":
            studies[0].selector_scores(labelling.selector)
        if labelling.source:
            inputs.log_probabilities(labelling, inputs.base_labels(labelling, 0)[0])
    for study in studies:
        premise.brisque_auroc(study.inputs)
        store, kinds = study.inputs.store, ARRAYS if study is studies[0] else ()
        names = (name for name in store.arrays_used if name.startswith((*kinds, "brisque_auroc-")))
        used |= {name: store.array_path(name) for name in names}
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.stem not in used:
            path.unlink()
    for source in used.values():
        if source.parent != folder:
            shutil.copy(source, folder)
