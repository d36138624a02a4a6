import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from hlu_utils import shipped
from hlu_utils.labels.schemes import SCHEMES
from tools import parameter_table


def first_block(page, language):
    text = (shipped.BOOK / "guide" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_parameter_page_follows_the_model():
    page = parameter_table.PAGE.read_text(encoding="utf-8")
    assert page == parameter_table.refreshed_page(), "python -m tools.parameter_table"
    assert all(f"`{name.removesuffix('_network')}`" in page for name in SCHEMES)


def test_the_own_data_example_runs_as_printed(tmp_path):
    (tmp_path / "make_example.py").write_text(first_block("own-data.md", "python"))
    (tmp_path / "my_study.yaml").write_text(first_block("own-data.md", "yaml"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = ["bash", "-ec", first_block("own-data.md", "bash")]
    printed = subprocess.check_output(
        commands, cwd=tmp_path, env=os.environ | path, text=True, stderr=subprocess.STDOUT
    )

    assert "Warning" not in printed
    for line in ("Images: 600", "Labels: 1,800", "simulated B", "Tied votes", "Estimated time"):
        assert line in printed
    assert "Scoring the quality of your files takes about" in printed
    assert (tmp_path / "outputs/my_study/html/08_findings.html").exists()
    metrics = pd.read_csv(tmp_path / "outputs/my_study/results/metrics.csv")
    assert metrics.query("test_set == 'clean' and scheme == 'clean'").accuracy.min() > 0.8
    assert len(pd.read_csv(tmp_path / "diluted.csv")) == 600 + 240 + 60


def test_the_selector_example_runs_as_printed(tmp_path, monkeypatch, trained, capsys):
    monkeypatch.chdir(tmp_path)
    exec(first_block("python.md", "python"), {})
    assert "low contrast" in capsys.readouterr().out
