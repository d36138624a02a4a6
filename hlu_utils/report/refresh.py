"""Renewing the published files and the README's findings from a finished study."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import yaml

from hlu_utils import shipped
from hlu_utils.errors import InputError
from hlu_utils.report import page, parameter_table
from hlu_utils.report.book import check_destination, make_book
from hlu_utils.report.figures.results import dot_panels
from hlu_utils.report.site import FRONT_PAGE
from hlu_utils.study import audits, own_schemes
from hlu_utils.study.records import record_path
from hlu_utils.study.schemes import MODEL_LABELLED
from hlu_utils.study.study import Study

TABLES = ("metrics.csv", "selectors.csv", "claims.csv", "table1.csv", "table1.tex")
# Slow to compute and small to store. None holds an image or an annotator's label.
ARRAYS = ("probabilities-", "density-", "kmeans-", "upscaled-")
FINDINGS = re.compile(r"(?<=<!-- findings -->\n).*?(?=\n<!-- end of findings -->)", re.DOTALL)
_PICTURED = (
    "clean", "human_noise", "human_dilution", "random_dilution", "nss_dilution",
    "label_smoothing", "one_annotator", "graded_dilution_network", "graded_dilution",
)  # fmt: skip


def check_publishable(study: Study) -> None:
    store = study.inputs.store
    if names := own_schemes.entries(store, study.dataset):
        raise InputError(
            f"Your own schemes would be published too: {', '.join(names)}. "
            f"Move {store.folder / 'own'} away first."
        )
    check_destination(store.folder)


def publish(study: Study, announce: Callable[[str], None]) -> None:
    store = study.inputs.store
    parameter_table.refresh()
    make_book(study, announce)

    # Gathered apart, since the earlier results supply most of the records.
    with tempfile.TemporaryDirectory(dir=store.cache) as work:
        new, hidden = Path(work), shutil.ignore_patterns(".*")
        shutil.copytree(store.folder / "chapters", new / "chapters", ignore=hidden)
        _gather_results(study, new / "results")
        for name in ("chapters", "results"):
            shutil.rmtree(shipped.PUBLISHED / name, ignore_errors=True)
            shutil.move(new / name, shipped.PUBLISHED / name)
    _draw_summary(study)
    _write_readme_findings()


def _gather_results(study: Study, folder: Path) -> None:
    """The tables, and just those records and arrays that the chapters rest on."""
    store = study.inputs.store
    for name in ("runs", "arrays"):
        (folder / name).mkdir(parents=True)
    for name in TABLES:
        shutil.copyfile(store.results / name, folder / name)
    for run, record in study.records().items():
        home = ("published" in record and store.published_results) or store.results
        shutil.copyfile(record_path(home, run.key), record_path(folder, run.key))
    for name in _costly_arrays(study):
        shutil.copy(store.array_path(name), folder / "arrays")


def _costly_arrays(study: Study) -> list[str]:
    """The cache may hold other studies' arrays too, so ask for this one's and note their names."""
    inputs = study.inputs
    audits.selector_table(inputs)
    audits.assigner_table(inputs)
    inputs.scores("density", study.data.labels, seed=0)
    for scheme in study.params.schemes:
        if scheme in MODEL_LABELLED:
            study.weights(scheme, study.params.seeds[0])
    return [name for name in inputs.store.arrays_used if name.startswith(ARRAYS)]


def _draw_summary(study: Study) -> None:
    per_seed = study.per_seed()
    first_method = per_seed[per_seed.method == study.params.methods[0]]
    rows = pd.concat(first_method[first_method.scheme == scheme] for scheme in _PICTURED)
    with plt.style.context(page.STYLE):
        figure = dot_panels(rows, [[("corruption", "accuracy"), ("corruption", "entropy")]])
        page.save(figure, shipped.PUBLISHED / "summary.png")


def _write_readme_findings() -> None:
    texts = yaml.safe_load((shipped.PUBLISHED / "chapters" / FRONT_PAGE).read_bytes())["texts"]
    paragraphs = (
        "![Accuracy and entropy on corrupted images, for the main label schemes]"
        "(book/published/summary.png)",
        texts["findings"],
        texts["scale"],
    )
    readme = shipped.README.read_text(encoding="utf-8")
    readme = FINDINGS.sub(lambda _: "\n\n".join(paragraphs), readme)
    shipped.README.write_text(readme, encoding="utf-8")
