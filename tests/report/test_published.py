"""What is published must follow from the notebooks and the records. `make refresh` mends it."""

import json
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from hlu_utils import Study, shipped
from hlu_utils.evaluation.claims import PREMISE, judge_claims
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.report import parameter_table, published, tables
from hlu_utils.report.chapters import chapter_paths
from hlu_utils.report.headlines import headlines
from hlu_utils.study.parameter_sources import load_parameters
from hlu_utils.study.results import per_seed

LOCAL_PATH = re.compile(r"(?<![\w/.+=-])/(?:home|Users|root|work|tmp)/|[A-Z]:\\\\Users")


def command(name, status=0):
    result = CliRunner().invoke(published.main, [name], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def authored_cells(path):
    cells = [
        (c.cell_type, c.source, c.metadata.get("tags", [])) for c in nbformat.read(path, 4).cells
    ]
    return [cell for cell in cells if "injected-parameters" not in cell[2]]


def stale_parts():
    chapters, results = shipped.PUBLISHED / "chapters", shipped.PUBLISHED / "results"
    stale = [
        path.name
        for path in chapter_paths()
        if authored_cells(path) != authored_cells(chapters / path.name)
    ]
    metrics, claims = (pd.read_csv(results / f"{name}.csv") for name in ("metrics", "claims"))
    records = [json.loads(path.read_bytes())["metrics"] for path in results.glob("runs/*.json")]
    recorded = pd.concat(pd.DataFrame(r["rows"], columns=r["columns"]) for r in records)
    if set(recorded.entropy.round(5)) != set(metrics.entropy.round(5)):
        stale.append("metrics.csv")

    params = load_parameters(published.PROFILE, {})
    means = per_seed(metrics[metrics.checkpoint == params.checkpoints[0]])
    auroc = Interval(*claims.set_index("claim").loc[PREMISE, ["effect", "low", "high"]], 0)
    if not judge_claims(means, auroc).verdict.equals(claims.verdict):
        stale.append("claims.csv")
    if tables.latex_table(tables.table_one(means)) != (results / "table1.tex").read_text("utf-8"):
        stale.append("table1.tex")
    table_one = pd.read_csv(results / "table1.csv", index_col=["test_set", "method", "scheme"])
    entropy = means.groupby(table_one.index.names).entropy.mean().reindex(table_one.index)
    if not np.allclose(table_one.entropy_mean, entropy):
        stale.append("table1.csv")
    selectors = pd.read_csv(results / "selectors.csv", index_col=["selector", "reference"])
    if selectors.auroc["nss", "annotator_errors"] != auroc.estimate:
        stale.append("selectors.csv")
    texts = yaml.safe_load((chapters / "front_page.yaml").read_bytes())["texts"]
    if texts["findings"] != (findings := headlines(means, claims, params)):
        stale.append("front page")
    if f"{findings}\n\n{texts['scale']}\n" not in shipped.README.read_text(encoding="utf-8"):
        stale.append("README")
    return stale


def check_publication(folder, read_in_browser):
    """Returns the text of the book's pages."""
    assert stale_parts() == []
    files = [path for path in shipped.PUBLISHED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 15_000_000
    binary = [path for path in files if path.suffix in (".npy", ".png")]
    allowed = "probabilities-|density-|kmeans-|upscaled-|method|summary"
    assert all(re.match(allowed, path.name) for path in binary)
    assert not [p for p in set(files) - set(binary) if LOCAL_PATH.search(p.read_text("utf-8"))]

    command("build")
    html = folder / "outputs/published/html"
    for chapter in chapter_paths():
        assert f'href="_sources/{chapter.name}"' in (html / f"{chapter.stem}.html").read_text(
            "utf-8"
        )
    return read_in_browser(html, tables_fit_at=(390, 768, 1024, 1280))


def test_the_published_study(tmp_path, read_in_browser, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = check_publication(tmp_path, read_in_browser)
    assert "08_findings.ipynb out.ipynb -p profile cpu" in pages["08_findings"]
    assert not [name for name, text in pages.items() if "Left out" in text and name[0] == "0"]


@pytest.fixture
def small_project(write_tiny, tmp_path, monkeypatch):
    """Publishes a tiny study, into copies of the project's files."""
    schemes = ["clean", "human_noise", "nss_dilution", "one_annotator", "graded_dilution"]
    profile = write_tiny(tmp_path, schemes=schemes, seeds=[0, 1, 2], epochs=1, output_dir="out")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(published, "PROFILE", profile)
    monkeypatch.setattr(shipped, "PUBLISHED", tmp_path / "published")
    for module, name in ((shipped, "README"), (parameter_table, "PAGE")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, shutil.copyfile(original, tmp_path / original.name))
    return profile


def test_a_refreshed_study_is_whole_and_each_later_change_shows(
    small_project, tmp_path, trained, read_in_browser, monkeypatch
):
    assert "no executed chapters" in command("build", status=1)
    (left_over := shipped.PUBLISHED / "results/runs/unused.json").parent.mkdir(parents=True)
    left_over.write_text("{}")
    Study(small_project, clusters=3).weights("nss_dilution")
    command("refresh")
    assert not left_over.exists()
    assert len(list(shipped.PUBLISHED.glob("results/arrays/kmeans-*"))) == 1
    pages = check_publication(tmp_path, read_in_browser)
    assert "Of the paper's 11 claims" in pages["index"]
    assert "08_findings.ipynb out.ipynb -p profile my_study.yaml" in pages["08_findings"]

    # A reader with empty caches trains nothing, and is spared the slow scores too.
    for slow in (
        "probabilities._compute",
        "inputs.sparsity_scores",
        "inputs.nearest_classes",
        "audits._upscaled_scores",
    ):
        monkeypatch.delattr(f"hlu_utils.study.{slow}")
    trained.clear()
    reader = Study(small_project, output_dir="elsewhere")
    assert reader.metrics().equals(Study(small_project).metrics())
    for scheme in ("graded_dilution", "density_dilution"):
        assert (reader.weights(scheme) == Study(small_project).weights(scheme)).all()
    assert "semantic_network" in set(reader.selectors().selector)
    assert not trained

    chapter = shipped.PUBLISHED / "chapters/04_training.ipynb"
    results = shipped.PUBLISHED / "results"
    claims = results / "claims.csv"
    for path, old, new, stale in (
        (shipped.README, "11 claims", "12 claims", ["README"]),
        (chapter, "records()", "runs()", [chapter.name]),
        (claims, "inconclusive", "supported", [claims.name, "front page", "README"]),
        (results / "table1.tex", "0.", "1.", ["table1.tex"]),
        (results / "table1.csv", ",clean,", ",one_annotator,", ["table1.csv"]),
        (results / "selectors.csv", "False,0.", "False,0.0", ["selectors.csv"]),
    ):
        original = path.read_bytes()
        path.write_bytes(original.replace(old.encode(), new.encode()))
        assert stale_parts() == stale
        path.write_bytes(original)
    next(shipped.PUBLISHED.glob("results/runs/*")).unlink()
    assert stale_parts() == ["metrics.csv"]


def test_a_readers_own_scheme_is_not_published(small_project, trained):
    study = Study(small_project, seeds=[0])
    study.train(study.weights("clean"), name="mine")
    assert "would be published too: mine" in command("refresh", status=1)
    assert not shipped.PUBLISHED.exists()
