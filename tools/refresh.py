"""Renewing the published files and the README's findings from a finished study."""

import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from hlu_utils import shipped
from hlu_utils.errors import InputError
from hlu_utils.labels.labelling import Labelling
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.report import across, page
from hlu_utils.report.book import check_destination, make_book
from hlu_utils.report.figures.across import effects_by_study
from hlu_utils.report.prose.headlines import of_every_study
from hlu_utils.runs.records import record_path
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import exports, selection
from hlu_utils.study.own import index
from hlu_utils.study.plan import labelling_of
from hlu_utils.study.study import Study
from tools import parameter_table
from tools.premise import replace_rows
from tools.protocol import publish_run

README = Path(__file__).resolve().parents[1] / "README.md"
# Slow to compute and small to store. None holds an image or an annotator's label.
ARRAYS = ("probabilities-", "density-", "feature_density-", "kmeans-", "upscaled-")
FINDINGS = re.compile(r"(?<=<!-- findings -->\n).*?(?=\n<!-- end of findings -->)", re.DOTALL)


def check_publishable(study: Study) -> None:
    store = study.inputs.store
    if names := index.entries(store, study.dataset):
        raise InputError(
            f"Your own schemes would be published too: {', '.join(names)}. "
            f"Move {store.folder / 'own'} away first."
        )
    published = shipped.PUBLISHED / "results"
    for run, record in study.grid.stored(study.grid.runs()).items():
        if "published" not in record and record_path(published, record["key"]).exists():
            raise InputError(
                f"Your own record of {run} would stand in for the published one. "
                f"Move {store.results} away first."
            )
    check_destination(study.params)


def publish(
    study: Study, profile: str | Path, further: Iterable[str], announce: Callable[[str], None]
) -> None:
    store, results = study.inputs.store, shipped.PUBLISHED / "results"
    parameter_table.refresh()
    for run in study.grid.runs():
        if publish_run(study, run, profile):
            # The book is made from the published files alone, as a reader's is.
            record_path(store.results, run.key).unlink()
    compare_studies(study, map(Study, further))
    make_book(study, announce)

    shutil.rmtree(shipped.PUBLISHED / "chapters", ignore_errors=True)
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(store.folder / "chapters", shipped.PUBLISHED / "chapters", ignore=hidden)
    for name in exports.TABLES:
        shutil.copyfile(store.results / name, results / name)
    _gather_arrays(study, results / "arrays")
    write_readme_findings()


def _gather_arrays(study: Study, folder: Path) -> None:
    """The cache may hold other studies' arrays too, so ask for this one's and note their names."""
    inputs, params = study.inputs, study.params
    selection.selector_table(inputs)
    selection.assigner_table(inputs)
    labellings = {labelling_of(name, params, study.dataset) for name in params.schemes}
    material = selection.clean_material(inputs, Labelling("clean"), seed=0)
    SELECTORS["density"].score(material)
    for labelling in labellings:
        if "features" in labelling.needs:
            SELECTORS[str(labelling.selector)].score(material)
        if labelling.source:
            inputs.log_probabilities(labelling, inputs.starting_labels(labelling, 0)[0])
    folder.mkdir(exist_ok=True)
    used = {name for name in inputs.store.arrays_used if name.startswith(ARRAYS)}
    for path in folder.iterdir():
        if path.stem not in used:
            path.unlink()
    for source in map(inputs.store.array_path, used):
        if source.parent != folder:
            shutil.copy(source, folder)


def compare_studies(main: Study, further: Iterable[Study]) -> None:
    """The tables that chapter 9 and the findings read. A study counts once it is finished."""
    finished = [each for each in (main, *further) if not each.grid.missing(each.grid.runs())]
    of_each = [across.tables_of(each, each.results(), each.verdicts()) for each in finished]
    for name, frames in zip(across.Tables._fields, zip(*of_each, strict=True), strict=True):
        (shipped.PUBLISHED / f"{name}.csv").write_bytes(csv_bytes(pd.concat(frames)))
    replace_rows(main.params.dataset, selection.premise_table(main.inputs))


def draw_summary(tables: across.Tables, target: Path) -> None:
    """The paper's two claims for its remedy, in every study."""
    rows = tables.verdicts.dropna(subset="effect").query(
        "comparison == 'nss_dilution - human_noise' and method == 'vanilla' "
        "and test_set == 'corruption'"
    )
    with plt.style.context(page.STYLE):
        figure, axes = plt.subplots(2, figsize=(5.2, 1.9 + 0.25 * len(rows)))
        for ax, metric in zip(axes, ("accuracy", "entropy"), strict=True):
            effects_by_study(ax, rows[rows.metric == metric], across.titles(tables.studies))
        axes[0].set_title("Dilution against human noise")
        page.save(figure, target)


def readme_findings() -> str:
    """Those of the front page, without the variants."""
    tables = across.published_tables()
    paragraphs = (
        of_every_study(tables._replace(variants=tables.variants[:0])),
        '<img src="book/published/summary.png" width="580" '
        'alt="The accuracy and entropy of dilution against human noise, in each study">',
        "The figure shows the paper's two claims for its remedy, for the plain network on "
        "corrupted images. The paper expects accuracy to lie right of zero, and entropy left of "
        "it. Lines are 95% intervals. Where a study tests its best and its last epoch, each has "
        f"a row. [Chapter 9](book/published/chapters/{across.CHAPTER}.ipynb) has every claim in "
        "every study. It also shows what becomes of the verdicts when we vary details of our own, "
        "such as the number of clusters or the form of the random rule.",
    )
    return "\n\n".join(paragraphs)


def write_readme_findings() -> None:
    draw_summary(across.published_tables(), shipped.PUBLISHED / "summary.png")
    readme = README.read_text(encoding="utf-8")
    readme = FINDINGS.sub(lambda _: readme_findings(), readme)
    README.write_text(readme, encoding="utf-8")
