"""What was written against, or stored by, release b3dbe21 works unchanged."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.copytree(HERE / "version1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def leaves(value, place=""):
    if not isinstance(value, dict | list):
        return {place: value}
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, entry in entries for k, v in leaves(entry, f"{place}/{key}").items()}


def records_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("outputs/*/results/runs/*")}


def test_a_released_program_gives_the_same_numbers_without_training(stored):
    found = runpy.run_path(HERE / "program.py")["everything"]()
    expected = json.loads((stored / "expected.json").read_text())
    assert leaves(found) == pytest.approx(leaves(expected), rel=1e-6)
    assert records_in(stored) == records_in(HERE / "version1")
    assert not list(stored.rglob("*.pt"))
