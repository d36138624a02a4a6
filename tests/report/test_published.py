"""What is published must follow from the notebooks and the records. `make refresh` mends it."""

import json
import re
import shutil
from zipfile import ZipFile

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from hlu_utils import InputError, Study, shipped
from hlu_utils.evaluation.metrics import PAPER_METRICS
from hlu_utils.report import across, tables
from hlu_utils.report.chapters import chapter_paths
from hlu_utils.report.explorer import write_explorer
from hlu_utils.report.prose.headlines import headlines
from hlu_utils.study.results import Results
from tests.report.browsing import check_explorer, check_search
from tools import parameter_table, protocol, published, refresh

LOCAL_PATH = re.compile(r"(?<![\w/.+=-])/(?:home|Users|root|work|tmp)/|[A-Z]:\\\\Users")
VALUE = re.compile(r" = .*?(?=  #|$)", re.MULTILINE)
REPOSITORY = "https://github.com/someone/companion"


def command(name, status=0):
    result = CliRunner().invoke(published.main, [name], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def authored_cells(path):
    """An executed chapter has its study's values in the parameters cell."""
    cells = [(cell.source, cell.metadata.get("tags", [])) for cell in nbformat.read(path, 4).cells]
    return [
        (VALUE.sub("", source) if "parameters" in tags else source, tags)
        for source, tags in cells
        if "injected-parameters" not in tags
    ]


def same_table(one, other):
    one, other = pd.read_csv(one), pd.read_csv(other)
    numbers = one.select_dtypes("number").columns
    same_text = one.drop(columns=numbers).equals(other.drop(columns=numbers, errors="ignore"))
    # BRISQUE's sums round by processor, and the trees that are fitted to them magnify that.
    fitted = one.eq("nss_features_fitted").any(axis=1)
    tolerance = np.where(fitted, 0.005, 1e-6)[:, None]
    return same_text and np.allclose(one[numbers], other[numbers], atol=tolerance, equal_nan=True)


def stale_parts(study):
    """`study` has an output folder of its own, so all its results come from the shipped files."""
    chapters, results = shipped.PUBLISHED / "chapters", shipped.PUBLISHED / "results"
    assert not study.grid.missing(study.grid.runs())
    stale = [
        path.name
        for path in chapter_paths()
        if authored_cells(path) != authored_cells(chapters / path.name)
    ]
    findings, fresh = headlines(study), study.inputs.store.results
    study.selectors()
    study.verdicts()
    tables.export_table_one(study.results())
    stale += [p.name for p in sorted(fresh.glob("*.csv")) if not same_table(p, results / p.name)]
    if (fresh / "table1.tex").read_bytes() != (results / "table1.tex").read_bytes():
        stale.append("table1.tex")
    texts = yaml.safe_load((chapters / "front_page.yaml").read_bytes())["texts"]
    if texts["findings"] != findings:
        stale.append("front page")
    if refresh.readme_findings() not in refresh.README.read_text(encoding="utf-8"):
        stale.append("README")
    write_explorer([study], fresh)
    ours, stored = (json.loads((f / "explorer.json").read_bytes()) for f in (fresh, chapters))
    if ours["studies"] != stored["studies"][: len(ours["studies"])]:
        stale.append("explorer")
    return stale


def check_scores_follow_from_predictions(study):
    """Within the tolerance that the guide states. Returns how many runs have predictions."""
    stored = study.grid.stored(study.grid.runs())
    runs = [run for run, record in stored.items() if record["format_version"] > 1]
    for run in runs:
        results = Results(study.grid.stored([run]), study.inputs)
        for row in results.per_seed.itertuples():
            for metric in PAPER_METRICS:
                place = (results.checkpoint, row.test_set, metric, study.dataset)
                found = results.predictions(run).per_image(*place)
                tolerance = 0.003 if len(found) >= 1000 else 0.03
                tolerance /= 3 if metric == "accuracy" else 1
                assert found.mean() == pytest.approx(getattr(row, metric), abs=tolerance), run
    return len(runs)


def check_publication(folder, read_in_browser):
    """Returns the text of the book's pages."""
    files = [path for path in shipped.PUBLISHED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 50_000_000
    binary = [p for p in files if p.suffix in (".npy", ".png") or p.parent.name == "predictions"]
    allowed = (*refresh.ARRAYS, "method", "summary")
    assert all(path.name.startswith(allowed) for path in binary if path.suffix != ".npz")
    assert not [p for p in set(files) - set(binary) if LOCAL_PATH.search(p.read_text("utf-8"))]

    command("build")
    html = folder / "outputs/published/html"
    for chapter in chapter_paths():
        text = (html / f"{chapter.stem}.html").read_text("utf-8")
        assert f'href="_sources/{chapter.name}"' in text
        download = (html / "_sources" / chapter.name).read_text("utf-8")
        assert "image/png" in download
        assert not re.search(r"\]\(\.\./|\{cite", download)
    return read_in_browser(html, tables_fit_at=(390, 768, 1024, 1280))


def test_the_published_tables_follow_from_the_shipped_files(real_data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("HLU_DATA_DIR", str(real_data_dir))
    study = Study("cpu", output_dir=tmp_path)
    assert stale_parts(study) == []
    assert check_scores_follow_from_predictions(study) >= 21

    varied = across.tables_of(study, study.results(), study.verdicts()).variants
    assert varied.verdict.tolist() == across.published("variants").verdict.tolist()
    for name, rows in across.published("verdicts").groupby("study"):
        fresh = Study(name, output_dir=tmp_path).verdicts()
        assert fresh.verdict.tolist() == rows.verdict.tolist()
        numbers = ["effect", "low", "high", "p_holm"]
        np.testing.assert_allclose(fresh[numbers], rows[numbers], rtol=1e-5, atol=1e-6)

    studies = [study] + [protocol.open_part(part, tmp_path)[0] for part in protocol.PARTS]
    found = {r["key"] for each in studies for r in each.grid.stored(each.grid.runs()).values()}
    assert found == {path.stem for path in shipped.PUBLISHED.glob("results/runs/*")}
    for each in studies[1:]:
        check_scores_follow_from_predictions(each)
    assert found >= {path.stem for path in shipped.PUBLISHED.glob("results/predictions/*")}


def test_the_command_for_missing_predictions_names_the_studys_profile(
    real_data_dir, tmp_path, monkeypatch
):
    monkeypatch.setenv("HLU_DATA_DIR", str(real_data_dir))
    # A chapter gets every value from `hlu run`, and not the profile's name.
    values = dict(Study("cifar100", output_dir=tmp_path).params)
    with pytest.raises(InputError, match="hlu train cifar100 --predictions clean") as error:
        Study("demo", **values).predictions("clean")
    assert re.findall(r"--set '?(\w+)=", str(error.value)) == ["output_dir"]


def test_the_published_book(tmp_path, browser, read_in_browser, monkeypatch):
    monkeypatch.delenv("HLU_REPOSITORY", raising=False)
    monkeypatch.chdir(tmp_path)
    pages = check_publication(tmp_path, read_in_browser)
    assert "08_findings.ipynb out.ipynb -p profile cpu" in pages["08_findings"]
    assert not [name for name, text in pages.items() if "Left out" in text and name[0] == "0"]

    html = tmp_path / "outputs/published/html"
    check_search(page := browser(), html)
    page.goto((html / "explorer.html").as_uri())
    titles = " ".join(page.locator("#pick-study option").all_inner_texts())
    assert all(across.STUDIES[name] in titles for name in across.published("studies").study)
    assert "Open in Colab" not in (html / "08_findings.html").read_text("utf-8")
    with ZipFile(html / "hlu-companion.zip") as archive:
        assert "hlu-companion/book/published/results/metrics.csv" in archive.namelist()


@pytest.fixture
def small_project(write_tiny, tmp_path, monkeypatch):
    """Publishes a tiny study, into copies of the project's files."""
    schemes = ["clean", "human_noise", "nss_dilution", "one_annotator", "graded_dilution"]
    profile = write_tiny(tmp_path, schemes=schemes, seeds=[0, 1, 2], epochs=1, output_dir="out")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(published, "PROFILE", profile)
    monkeypatch.setattr(published, "FURTHER", ())
    monkeypatch.setattr(shipped, "PUBLISHED", tmp_path / "published")
    # The chapters' kernels must read those copies too.
    startup = "from hlu_utils import shipped\n"
    startup += f"shipped.PUBLISHED = shipped.Path(r'{shipped.PUBLISHED}')"
    (tmp_path / "startup.py").write_text(startup)
    monkeypatch.setenv("PYTHONSTARTUP", str(tmp_path / "startup.py"))
    for module, name in ((refresh, "README"), (parameter_table, "PAGE")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, shutil.copyfile(original, tmp_path / original.name))
    return profile


def test_a_refreshed_study_is_whole_and_each_later_change_shows(
    small_project, tmp_path, trained, browser, read_in_browser, monkeypatch
):
    assert "no executed chapters" in command("build", status=1)
    Study(small_project, clusters=3).weights("nss_dilution")
    command("refresh")
    assert len(list(shipped.PUBLISHED.glob("results/arrays/kmeans-*"))) == 1
    monkeypatch.setenv("HLU_REPOSITORY", "someone/companion")
    assert "is not of the form" in command("build", status=1)
    monkeypatch.setenv("HLU_REPOSITORY", REPOSITORY)
    pages = check_publication(tmp_path, read_in_browser)
    html = tmp_path / "outputs/published/html"
    check_explorer(page := browser(), html, Study(small_project))
    page.goto((html / "08_findings.html").as_uri())
    offers = page.eval_on_selector_all(".hlu-offers a", "links => links.map(link => link.href)")
    assert offers[1:4] == [
        "https://colab.research.google.com/github/someone/companion/blob/colab/08_findings.ipynb",
        "https://mybinder.org/v2/gh/someone/companion/HEAD?labpath=notebooks/08_findings.ipynb",
        REPOSITORY,
    ]
    download = "".join(
        c.source for c in nbformat.read(html / "_sources/08_findings.ipynb", 4).cells
    )
    assert f'REPOSITORY = "{REPOSITORY}"' in download
    assert f"]({REPOSITORY}/blob/HEAD/book/glossary.md#" in download
    assert "After 1 epoch of ResNet-18 at width 4 on 134 images" in pages["index"]
    assert "Does it memorise?" in pages["04_training"]
    assert "08_findings.ipynb out.ipynb -p profile my_study.yaml" in pages["08_findings"]

    # A reader with empty caches trains nothing, and is spared the slow scores too.
    for slow in (
        "study.inputs.Inputs._out_of_fold",
        "labels.selectors.sparsity_scores",
        "labels.assigners.nearest_classes",
        "study.selector_scores._upscaled_scores",
    ):
        monkeypatch.setattr(f"hlu_utils.{slow}", None)
    trained.clear()
    reader = Study(small_project, output_dir="elsewhere")
    assert reader.metrics().equals(Study(small_project).metrics())
    for scheme in ("graded_dilution", "density_dilution"):
        assert (reader.weights(scheme) == Study(small_project).weights(scheme)).all()
    assert "semantic_network" in set(reader.selectors().selector)
    assert stale_parts(reader) == []
    assert check_scores_follow_from_predictions(reader) == 15
    assert reader.compare("nss_dilution", "clean").over == "seeds and images"
    assert reader.predictions("clean").shape == (40, 10)
    with pytest.raises(
        InputError, match=r"not among the published files[\s\S]*--predictions clean"
    ):
        reader.predictions("clean", test_set="corruption")
    assert not trained

    chapter = shipped.PUBLISHED / "chapters/04_training.ipynb"
    results = shipped.PUBLISHED / "results"
    claims = results / "claims.csv"
    for path, old, new, stale in (
        (refresh.README, "After 1 epoch", "After 2 epochs", ["README"]),
        (chapter, "curves()", "lines()", [chapter.name]),
        (chapter.with_name("explorer.json"), '"Clean"', '"Clear"', ["explorer"]),
        (claims, "inconclusive", "supported", [claims.name]),
        (results / "verdicts.csv", "inconclusive", "supported", ["verdicts.csv"]),
        (results / "table1.tex", "0.", "1.", ["table1.tex"]),
        (results / "table1.csv", ",clean,", ",one_annotator,", ["table1.csv"]),
        (results / "selectors.csv", "False,0.", "False,0.0", ["selectors.csv"]),
    ):
        original = path.read_bytes()
        path.write_bytes(original.replace(old.encode(), new.encode()))
        assert stale_parts(reader) == stale
        path.write_bytes(original)


def test_a_readers_own_scheme_is_not_published(small_project, trained):
    study = Study(small_project, seeds=[0])
    study.train(study.weights("clean"), name="mine")
    assert "would be published too: mine" in command("refresh", status=1)
    assert not shipped.PUBLISHED.exists()
