"""What is published must follow from the notebooks and the records. `make refresh` mends it."""

import json
import re
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import softmax

from hlu_utils import InputError, Study, published, shipped
from hlu_utils.book import chapters, tables
from hlu_utils.book.explorer import write_explorer
from hlu_utils.book.pages import write_settings
from hlu_utils.evaluation.metrics import PAPER_METRICS
from hlu_utils.study.premise import premise_table
from hlu_utils.study.records import Predictions
from hlu_utils.study.results import per_seed
from tests.book.browsing import check_search
from tools import parameter_table, protocol, refresh
from tools import published as tool
from tools.pages import pages
from tools.tables import RUNGS, tables_of

LOCAL_PATH = re.compile(r"(?<![\w/.+=-])/(?:home|Users|root|work|tmp)/|[A-Z]:\\\\Users")
REPOSITORY = "https://github.com/someone/companion"


def command(name, status=0):
    result = CliRunner().invoke(tool.main, [name], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def authored_cells(path):
    write_settings(notebook := nbformat.read(path, 4), {})
    return [(cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


def same_table(one, other):
    one, other = (table.replace("", np.nan).reset_index(drop=True) for table in (one, other))
    numbers = other.select_dtypes("number").columns
    texts = [table.drop(columns=numbers).fillna("").astype(str) for table in (one, other)]
    # BRISQUE's sums round by processor, and the trees that are fitted to them magnify that.
    tolerance = np.where(one.eq("nss_features_fitted").any(axis=1), 0.005, 3e-6)[:, None]
    return texts[0].equals(texts[1]) and np.allclose(
        one[numbers].astype(float), other[numbers], atol=tolerance, equal_nan=True
    )


def stale_chapters():
    paths, stored = chapters.chapter_paths(), shipped.PUBLISHED / "chapters"
    return [p.name for p in paths if authored_cells(p) != authored_cells(stored / p.name)]


def stale_parts(studies):
    """The studies have an output folder of their own, so all comes from the shipped files."""
    main, stored = next(iter(studies.values())), shipped.PUBLISHED
    found, fresh = tables_of(studies), tables.write_tables(main)
    stale = [name for name, table in found.items() if not same_table(table, published(name))]
    stale += stale_chapters()
    for path in fresh.glob("*.csv"):
        if not same_table(pd.read_csv(path), pd.read_csv(stored / "results" / path.name)):
            stale.append(path.name)
    made = dict(pages(studies, found))
    shown = (name for name in made if not name.endswith(".csv"))
    stale += [name for name in shown if made[name] != (stored / "pages" / name).read_bytes()]
    write_explorer(list(studies.values()), fresh)
    ours, theirs = (
        json.loads((f / "explorer.json").read_bytes()) for f in (fresh, stored / "chapters")
    )
    return stale + ["explorer"] * (ours["studies"] != theirs["studies"])


def check_scores_follow_from_predictions(study):
    """Within the tolerance that the guide states. Returns how many runs have predictions."""
    results = study.results()
    means = results.per_seed.set_index(["scheme", "method", "seed", "test_set"])
    labels = np.array(study.inputs.summary.test_labels)
    runs = [run for run, record in results.records.items() if record["format_version"] > 1]
    for run in runs:
        for test_set in ("clean", "rotation", "corruption"):
            for metric in PAPER_METRICS:
                place = (results.checkpoint, test_set, metric, labels, None)
                found = Predictions(results.records[run]).per_image(*place)
                tolerance = 0.003 if len(found) >= 1000 else 0.03
                tolerance /= 3 if metric == "accuracy" else 1
                expected = means[metric][(*run, test_set)]
                assert found.mean() == pytest.approx(expected, abs=tolerance), run
    return len(runs)


def test_the_published_chapters_are_as_new_as_the_notebooks():
    assert stale_chapters() == [], "make refresh"


def test_the_published_tables_follow_from_the_shipped_files(real_data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("HLU_DATA_DIR", str(real_data_dir))
    studies = refresh.whole_seeds([tool.PROFILE, *tool.FURTHER], output_dir=tmp_path)
    assert list(studies) == published("runs").study.unique().tolist()
    assert stale_parts(studies) == []
    premise = published("premise").query("dataset == 'cifar10'").drop(columns="dataset")
    assert same_table(premise_table(studies["cpu"].inputs), premise)
    for name, study in studies.items():
        assert check_scores_follow_from_predictions(study) >= (9 if name in RUNGS else 15), name

    # A chapter gets every value from `hlu run`, and not the profile's name.
    with pytest.raises(InputError, match="hlu train cifar100 --predictions clean") as error:
        Study("demo", **dict(studies["cifar100"].params)).predictions("clean")
    assert re.findall(r"--set '?(\w+)=", str(error.value)) == ["output_dir"]


def test_all_studies_metrics_load_without_data_or_torch():
    program = (
        "import sys, hlu_utils; print(len(hlu_utils.published('metrics')), 'torch' in sys.modules)"
    )
    metrics = published("metrics")
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == [str(len(metrics)), "False"]
    of_cpu = metrics[metrics.study == "cpu"].drop(columns="study")
    assert same_table(of_cpu, pd.read_csv(shipped.PUBLISHED / "results/metrics.csv"))
    with pytest.raises(InputError, match="Did you mean verdicts"):
        published("verdict")

    keys = ["scheme", "method", "seed", "checkpoint"]
    for study, rows in published("entropy").groupby("study"):
        means = per_seed(metrics[metrics.study == study]).query("test_set == 'corruption'")
        joined = means.merge(rows, on=keys, how="left")
        np.testing.assert_allclose(joined.entropy_corruption, joined.entropy, atol=1e-4)
    quoted = published("entropy").query("study in ['memorise', 'long']")
    blank = quoted[quoted.entropy_clean_tempered.isna()]
    assert set(blank.study) == {"memorise"}
    assert set(blank.scheme) == {"one_annotator", "one_annotator_nss", "graded_dilution"}


def test_a_shipped_prediction_is_in_the_form_that_the_guide_gives():
    run = "study == 'cpu' and scheme == 'clean' and method == 'vanilla' and seed == 0"
    [key] = published("runs").query(run).key
    stored = np.load(shipped.PUBLISHED / f"results/predictions/{key}.npz")
    entropy = published("metrics").query(run).groupby("test_set").entropy.mean()
    p = softmax(-((stored["last/clean/clean/0"] / 16) ** 2), axis=1)
    assert -(p * np.log2(p)).sum(axis=1).mean() == pytest.approx(entropy["clean"], abs=0.003)
    shifted = (stored["last/corruption/entropy"] / 128) ** 2
    assert shifted.mean() == pytest.approx(entropy["corruption"], abs=0.003)


def test_every_studys_table_one_has_the_papers_remedy():
    for name, runs in published("runs").groupby("study"):
        remedies = set(runs.scheme) & {"nss_dilution", "nss_release", "nss_release_soft"}
        table = pd.read_csv(shipped.PUBLISHED / "pages" / f"table1-{name}-last.csv")
        assert remedies and remedies <= set(table.scheme), name


def test_the_published_files_are_small_and_name_no_folder():
    files = [path for path in shipped.PUBLISHED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 50_000_000
    binary = [path for path in files if path.suffix in (".npy", ".png", ".npz", ".pdf")]
    assert all(
        p.name.startswith((*refresh.ARRAYS, "brisque_auroc")) for p in binary if p.suffix == ".npy"
    )
    assert not [p for p in set(files) - set(binary) if LOCAL_PATH.search(p.read_text("utf-8"))]


def test_the_published_book(tmp_path, browser, read_in_browser, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HLU_REPOSITORY", "someone/companion")
    assert "is not of the form" in command("build", status=1)
    monkeypatch.setenv("HLU_REPOSITORY", REPOSITORY)
    command("build")
    html = tmp_path / "outputs/published/html"
    pages = read_in_browser(html, tables_fit_at=(390, 768, 1280))
    assert not [name for name, text in pages.items() if "\nNot shown" in text]
    assert not (html / "hlu-companion.zip").exists()
    check_search(page := browser(), html)

    page.goto((html / "09_do_the_findings_hold.html").as_uri())
    assert (
        page.locator("figure").count()
        == page.locator("figure a[download][href$='.pdf']").count()
        > 3
    )
    assert "Each cell of Figure 9.1 applies" in pages["09_do_the_findings_hold"]
    called = page.locator(".hlu-source", has_text="by_study").first.get_attribute("href")
    file, line = called.split("#")
    assert re.search(rf'id="{line}".*def.*by_study', (html / file).read_text("utf-8"))
    offers = page.eval_on_selector_all(".hlu-offers a", "links => links.map(link => link.href)")
    assert [offer.partition("09_")[0] for offer in offers[1:5]] == [
        "https://colab.research.google.com/github/someone/companion/blob/colab/",
        "https://mybinder.org/v2/gh/someone/companion/HEAD?labpath=notebooks/",
        (html / "hlu-companion.pdf").as_uri(),
        REPOSITORY,
    ]
    download = (html / "_sources/08_findings.ipynb").read_text("utf-8")
    assert f"]({REPOSITORY}/blob/HEAD/book/glossary.md#" in download
    assert "image/png" in download

    check_the_explorer_keeps_and_explains_its_choices(page, html)
    check_a_phone_and_a_printer(page, html)


def check_the_explorer_keeps_and_explains_its_choices(page, html):
    page.goto((html / "explorer.html").as_uri())
    page.select_option("#pick-method", "DUQ")
    page.select_option("#pick-study", "Long study, best epoch")
    assert "DUQ was not measured" in page.inner_text("#view-lacking")
    page.click("#view-table tbody a")
    page.go_back()
    page.wait_for_selector("#pick-study:enabled")
    assert page.input_value("#pick-study") == "Long study, best epoch"
    views = (study["views"]["Accuracy (%)"] for study in page.evaluate("EXPLORER.studies"))
    rows = [row for view in views for shifts in view.values() for r in shifts.values() for row in r]
    assert max(float(high) for _, _, _, high, _ in rows if high) <= 100


def check_a_phone_and_a_printer(page, html):
    page.goto((html / "05_evaluation.html").as_uri())
    page.locator(".secondary-toggle:visible").first.click()
    page.locator(".page-toc a:visible", has_text="table").click()
    page.locator(".page-toc").first.wait_for(state="hidden")

    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.emulate_media(media="print")
    assert page.locator("caption:visible", has_text="Table 1 under").count() == 1
    for part in ("article p", ".hlu-result td"):
        assert page.eval_on_selector(part, "e => getComputedStyle(e).color") == "rgb(0, 0, 0)"
    page.emulate_media(media="screen")


@pytest.fixture
def small_project(write_tiny, tmp_path, monkeypatch):
    """Publishes a tiny study with one chapter, into copies of the project's files."""
    schemes = ["clean", "human_noise", "nss_dilution", "nss_shuffled", "graded_dilution"]
    sizes = {"seeds": [0, 1, 2], "epochs": 1, "shift_images": 50}
    profile = write_tiny(tmp_path, schemes=schemes, output_dir="out", **sizes)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tool, "PROFILE", profile)
    monkeypatch.setattr(tool, "FURTHER", ())
    monkeypatch.setattr(shipped, "PUBLISHED", tmp_path / "published")
    first = chapters.chapter_paths()[:1]
    monkeypatch.setattr(chapters, "chapter_paths", lambda *_: first)
    page = shutil.copyfile(parameter_table.PAGE, tmp_path / "parameters.md")
    monkeypatch.setattr(parameter_table, "PAGE", page)
    for writer in (refresh.cells, refresh.references):  # into the project itself
        monkeypatch.setattr(writer, "refresh", lambda: None)
    return profile


def test_a_refreshed_study_is_whole_and_each_later_change_shows(
    small_project, trained, monkeypatch
):
    assert "no executed chapters" in command("build", status=1)
    Study(small_project, clusters=3).weights("nss_dilution")
    command("refresh")
    assert len(list(shipped.PUBLISHED.glob("results/arrays/kmeans-*"))) == 1
    assert published("account").metric.tolist() == ["accuracy", "entropy"]
    CliRunner().invoke(protocol.main, ["diagnose", str(small_project), "--out", "out"])
    labels = published("entropy").groupby("scheme").label_entropy.first()
    assert labels["clean"] == 0 < labels["nss_shuffled"] == labels["nss_dilution"]

    # A reader with empty caches trains nothing, and is spared the slow scores too.
    for slow in (
        "study.inputs.Inputs._out_of_fold",
        "labels.selectors.sparsity_scores",
        "labels.assigners.fit_centroids",
        "study.premise._upscaled_scores",
    ):
        monkeypatch.setattr(f"hlu_utils.{slow}", None)
    trained.clear()
    reader = Study(small_project, output_dir="elsewhere")
    assert reader.metrics().equals(Study(small_project).metrics())
    assert stale_parts({"tiny": reader}) == []
    assert check_scores_follow_from_predictions(reader) == 15
    with pytest.raises(InputError, match=r"not among the published[\s\S]*--predictions clean"):
        reader.predictions("clean", test_set="corruption")
    assert not trained
    assert refresh.whole_seeds([small_project], seeds=[0, 3])[small_project].params.seeds == (0,)

    changes = {
        "verdicts": ("verdicts.csv", "not run", "supported"),
        "01_human_label_uncertainty.ipynb": ("chapters/01*", "distinct", "different"),
        "table1.csv": ("results/table1.csv", ",clean,", ",one_annotator,"),
        "table1.inc": ("pages/table1.inc", "0.", "1."),
        "explorer": ("chapters/explorer.json", '"Clean"', '"Clear"'),
    }
    for pattern, old, new in changes.values():
        [path] = shipped.PUBLISHED.glob(pattern)
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert stale_parts({"tiny": reader}) == list(changes)


def test_a_readers_own_scheme_is_not_published(small_project, trained):
    study = Study(small_project, seeds=[0])
    study.train(study.weights("clean"), name="mine")
    assert "would be published too: mine" in command("refresh", status=1)
    assert not shipped.PUBLISHED.exists()
