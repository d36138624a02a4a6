"""Single chapters, as a reader edits and runs them."""

import ast
import importlib.util
import os
import re
import subprocess
import sys
from collections import Counter

import matplotlib
import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbconvert import ScriptExporter

from hlu_utils import Study, collect
from hlu_utils.book import chapters, notes, plots
from hlu_utils.book.pages import standing_alone, tags_of, write_settings
from hlu_utils.data.downloads import data_dir
from hlu_utils.study.profiles import KEYS
from tools import cells

CHAPTERS = chapters.chapter_paths()
each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
CONTRAST = "scores = -data.images.std(axis=(1, 2, 3))"
# The edits of code that the exercises ask for, by chapter.
EXERCISES = [
    {"\nprojection =": "\npixels = (pixels - pixels.mean()) / pixels.std()\nprojection ="},
    {
        '"gaussian_noise"': '"jpeg_compression", "contrast"',
        "scores = study.quality_scores()": CONTRAST,
    },
    {
        "scores = study.quality_scores()": CONTRAST,
        "counts.argmax(axis=1)": "counts.argsort(axis=1)[:, -2]",
        "my_name = None": "my_name = 'low contrast'",
    },
    {
        "-distances / (2 * self.sigma**2)": "-torch.log1p(distances / self.sigma**2)",
        "steps=150": "steps=2",
        "my_name = None": "my_name = 'heavy tails'",
    },
    {"methods[0]": "methods[-1]", "method=method": "method=method, metrics=['brier']"},
    {},
    {"trust=16": "trust=1", "my_name = None": "my_name = 'mine'"},
    {'0.95, ["rotation", "corruption"]': '0.99, ["corruption"]'},
    {
        '== "human_noise"': '== "clean"',
        '}, "best"': '}, "last"',
        "== 'nss'": "== 'semantic_encoder'",
    },
]


def code_cells(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def study_of(cell):
    exec(cell, namespace := {})
    return Study.from_notebook(namespace)


@pytest.fixture
def run_here(monkeypatch):
    """Runs a chapter without a kernel. Returns its variables, and what it shows as `shown`."""
    shown = []
    for module in (notes, plots):
        monkeypatch.setattr(module, "display", lambda content, **_: shown.append(content.data))

    def run(path, edits=(), **settings):
        write_settings(notebook := nbformat.read(path, 4), settings)
        code = "\0".join(code_cells(notebook))
        for old, new in dict(edits).items():
            assert old in code
            code = code.replace(old, new)
        shown.clear()
        variables = {"__name__": "__main__"}
        with matplotlib.rc_context():
            for cell in code.split("\0"):
                *steps, last = ast.parse(cell).body
                exec(compile(ast.Module(steps, []), path.name, "exec"), variables)
                run_last = eval if isinstance(last, ast.Expr) else exec
                if isinstance(value := run_last(ast.unparse(last), variables), pd.DataFrame):
                    shown.append(value.to_string())
        text = "\n".join(each for each in shown if isinstance(each, str))
        return variables | {"shown": text, "pictures": [e for e in shown if isinstance(e, bytes)]}

    return run


@each_chapter
def test_a_chapter_is_stored_without_outputs_and_lists_its_parameters(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    assert not any(cell.get("outputs") for cell in notebook.cells)
    stored = code_cells(notebook)[0]
    write_settings(notebook, {"profile": "demo"})
    assert code_cells(notebook)[0] == stored
    listed = papermill.inspect_notebook(path)
    assert {"profile", "output_dir", "workers"} <= set(listed) <= set(KEYS)
    assert all(each["inferred_type_name"] != "None" and each["help"] for each in listed.values())


@each_chapter
def test_a_cell_from_the_package_is_its_very_source(path):
    assert cells.refreshed(path) == nbformat.read(path, 4), "make refresh"


@each_chapter
def test_a_chapter_reads_in_jupyterlab_and_refers_to_each_figure_and_table(path):
    notebook = nbformat.read(path, 4)
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.findall(r"\{[\w:-]+\}`|(?:```|:::)\{", text)
    assert max(Counter(re.findall(r"glossary.md#[\w-]+", text)).values()) == 1
    assert all((path.parent / link).exists() for link in re.findall(r"\]\(([\w./-]+)[#)]", text))
    for file, anchor in re.findall(r"\]\(([\w./-]+\.md)#([^)]+)", text):
        page = (path.parent / file).read_text("utf-8")
        assert anchor in [
            h.replace(" ", "-") for h in re.findall(r'(?m)^(?:#+ |<a id=")([^"\n]+)', page)
        ]
    numbered = (cell for cell in notebook.cells if "hide-output" not in tags_of(cell))
    names = {each["name"] for cell in numbered for each in cell.metadata.get("mystnb", {}).values()}
    assert names == set(re.findall(r'data-ref="([\w-]+)"', text))
    for cell in notebook.cells:
        is_marked = "> **Published.**" in cell.source
        assert is_marked == (cell.cell_type == "markdown" and "published" in tags_of(cell))


def test_the_exercises_work_and_every_section_shows_a_result(tiny, trained, run_here):
    schemes = ["clean", "nss_dilution", "graded_dilution"]
    settings = {"profile": str(tiny), "checkpoints": ["best", "last"], "schemes": schemes}
    ran = [run_here(*each, **settings) for each in zip(CHAPTERS, EXERCISES, strict=True)]
    for path, variables in zip(CHAPTERS, ran, strict=True):
        about = [cell.metadata.get("mystnb", {}) for cell in nbformat.read(path, 4).cells]
        assert len(variables["pictures"]) == sum("figure" in each for each in about), path.name
        assert "Not shown" not in variables["shown"]
        # Or running the cell that makes the study again would change the study.
        assert {key for key in KEYS if variables.get(key) is not None} == set(settings)
    assert "low contrast" in ran[4]["shown"]
    assert "heavy tails" in ran[4]["shown"]
    assert "No verdict on Brier score: fewer than 3 seeds; fewer than 50" in ran[4]["shown"]
    assert set(ran[7]["verdicts"].test_set) <= {"corruption"}
    figures = list(ran[0]["study"].folder.glob("figures/*.pdf"))
    assert len(figures) == sum(len(variables["pictures"]) for variables in ran)
    assert all(b"/FontFile2" in path.read_bytes() for path in figures)

    [line] = re.findall(r"run `(.*one_annotator_nss.*)` once", ran[5]["shown"])
    exec(line, ran[5])
    compared = notes.comparisons(ran[5]["study"], ["one_annotator_nss"], "one_annotator")
    assert notes.SHORT_STUDY not in set(compared.source)


def test_the_later_chapters_show_the_published_study_with_no_data(tmp_path, trained, run_here):
    ran = {p.stem[:2]: run_here(p, profile="cpu", output_dir=str(tmp_path)) for p in CHAPTERS[4:]}
    assert not list(data_dir().glob("*cifar*"))
    assert trained == ["clean/vanilla/seed 0"]  # on the digits, for the forecast
    assert "Not shown" not in "".join(each["shown"] for each in ran.values())

    study, scored = ran["05"]["study"], pd.DataFrame(ran["05"]["scored"]).Clean
    stored = study.metrics().query("scheme == 'clean' and test_set == 'clean'").iloc[0]
    np.testing.assert_allclose(scored, stored[scored.index].astype(float), atol=0.003)

    keys = ["claim", "method", "baseline", "metric", "test_set"]
    in_cells, packaged = (
        t.set_index(keys).verdict for t in (ran["08"]["verdicts"], study.verdicts())
    )
    in_cells, packaged = in_cells.align(packaged, join="inner")
    assert len(in_cells) > 50
    assert in_cells.equals(packaged)


def test_a_sweep_keeps_each_values_tables_and_trains_shared_runs_once(tiny, trained, run_here):
    swept = [run_here(CHAPTERS[4], profile=str(tiny), pool_fraction=v)["study"] for v in (0.1, 0.7)]
    assert trained.count("clean/vanilla/seed 0") == 1
    assert len({(study.folder / "table1.csv").read_text() for study in swept}) == 2
    assert set(collect(tiny.parent / "out").pool_fraction.dropna()) == {0.1, 0.7}


def test_figures_are_the_same_whatever_the_users_settings(tiny, run_here):
    usual = run_here(CHAPTERS[0], profile=str(tiny))["pictures"]
    with matplotlib.rc_context({"image.origin": "lower", "text.usetex": True, "font.size": 30}):
        assert run_here(CHAPTERS[0], profile=str(tiny))["pictures"] == usual


def test_another_pool_repeats_nothing_that_is_slow(tiny, trained, run_here, monkeypatch):
    run_here(CHAPTERS[2], profile=str(tiny))
    monkeypatch.setattr("sklearn.cluster.KMeans", None)
    monkeypatch.setattr("hlu_utils.labels.brisque.mscn", None)
    trained.clear()
    ran = run_here(CHAPTERS[2], profile=str(tiny), pool_fraction=0.2)
    assert np.array_equal(ran["weights"], ran["study"].weights("nss_dilution"))
    assert not trained


def test_a_chapter_runs_as_a_script(tiny, tmp_path):
    write_settings(notebook := nbformat.read(CHAPTERS[0], 4), {"profile": str(tiny)})
    script, about = ScriptExporter().from_notebook_node(notebook)
    assert about["output_extension"] == ".py"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("out/sets/*/figures/*.pdf"))) == 2


def test_a_downloaded_chapter_installs_the_project_if_it_must(monkeypatch):
    commands = []

    class Kernel:
        def run_line_magic(self, *words):
            commands.append(" ".join(words))

    def install(repository):
        cell = code_cells(standing_alone(CHAPTERS[2], repository))[0]
        exec(TransformerManager().transform_cell(cell), {"get_ipython": Kernel})

    install("")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    install("")
    install("https://example.org/a/b")
    assert commands == [
        "pip install --quiet hlu-companion.zip",
        "pip install --quiet https://example.org/a/b/archive/HEAD.zip",
    ]


def test_papermill_refuses_a_misspelt_key_but_not_its_own(tmp_path):
    command = [sys.executable, "-m", "papermill", CHAPTERS[8], "out.ipynb", "-p", "profle", "cpu"]
    environment = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    finished = subprocess.run(
        [*command, "--inject-paths"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert finished.returncode != 0
    assert set(re.findall(r"Unknown parameter (\w+)", finished.stderr)) == {"profle"}
    assert "Did you mean profile" in finished.stderr
    assert not (tmp_path / "outputs").exists()


def test_what_a_reader_saved_in_the_first_cell_leaks_nowhere(tiny, tmp_path):
    notebook, params = nbformat.read(CHAPTERS[2], 4), Study(tiny).params
    notebook.cells[1].source += '\nprofile = "paper"\nimages = "secret"'
    report = "from hlu_utils import Study\nrepr(Study.from_notebook(globals()).params)"
    notebook.cells[2:] = [nbformat.v4.new_code_cell(report)]
    nbformat.write(notebook, tmp_path / "saved.ipynb")
    (tmp_path / "done").mkdir()
    chapters.execute_chapters([tmp_path / "saved.ipynb"], tmp_path / "done", params)
    executed = nbformat.read(tmp_path / "done/saved.ipynb", 4)
    assert executed.cells[-1].outputs[0].data["text/plain"] == repr(repr(params))

    opening, _ = code_cells(executed)
    assert "secret" not in opening
    assert str(tmp_path) not in opening
    reopened = study_of(opening).params
    assert reopened == params.model_copy(update={"output_dir": reopened.output_dir})
