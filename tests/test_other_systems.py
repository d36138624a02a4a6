"""What Windows and macOS do differently, as far as any system can imitate it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hlu_utils.runs.store import Store, WriteError
from hlu_utils.study import exports


def test_a_table_that_is_open_elsewhere_matters_only_once_it_changes(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    exports.export(store := Store(tmp_path), "metrics.csv", "first")
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", refuse)
        exports.export(store, "metrics.csv", "first")
        with pytest.raises(WriteError, match="another program has it open"):
            exports.export(store, "metrics.csv", "second")
    assert (store.results / "metrics.csv").read_text() == "first"
    exports.export(store, "metrics.csv", "second")
    assert (store.results / "metrics.csv").read_text() == "second"


def test_names_outside_the_systems_encoding_reach_the_files_whole(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("猫", "犬"):
        (tmp_path / "images" / name).mkdir(parents=True)
        for number in range(3):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / "images" / name / f"{number}.png")
    command = [sys.executable, "-c", "from hlu_utils.cli import main; main()", "audit", "images"]
    command += ["--out", "out", "--probability-source", "none"]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert rb"\u732b" in printed
    assert "猫/0.png,猫," in (tmp_path / "out/labels.csv").read_text("utf-8")
