"""The installer's choices, with the commands recorded and not run."""

import re
import subprocess
import sys

import pytest

from tools import install


@pytest.fixture
def commands_for(monkeypatch, tmp_path):
    (tmp_path / "pyproject.toml").write_bytes((install.ROOT / "pyproject.toml").read_bytes())
    monkeypatch.setattr(install, "ROOT", tmp_path)
    monkeypatch.setattr(install.sys, "platform", "linux")
    monkeypatch.setattr(install.sys, "dont_write_bytecode", False)
    monkeypatch.setattr(install, "output_of", lambda *_: "Available: 2.9.0, 2.8.0+cpu, 2.7.0+cpu")

    def record(purpose, programs=(), cuda=False, failing="nothing"):
        commands = []

        def succeeds(*words):
            commands.append(" ".join(map(str, words)))
            return not commands[-1].startswith(failing)

        monkeypatch.setattr(install, "succeeds", succeeds)
        monkeypatch.setattr(install.shutil, "which", lambda name: name in programs and name)
        assert install.install(purpose, cuda)
        return commands

    return record


def test_only_a_machine_without_a_card_gets_the_build_for_the_cpu(commands_for):
    assert commands_for("run")[1].endswith("torch==2.8.0+cpu")
    assert "+cpu" not in str(commands_for("run", programs=["nvidia-smi"]))
    assert "+cpu" not in str(commands_for("run", cuda=True))


def test_pip_takes_over_where_uv_fails(commands_for):
    assert commands_for("dev", ["uv"])[-1].startswith("uv pip install")
    last = commands_for("dev", ["uv"], failing="uv")[-1]
    assert last.endswith("-m pip install --no-compile --editable .[dev]")


def test_packages_are_compiled_ahead_only_where_imports_may_not(commands_for, monkeypatch):
    assert "compileall" not in str(commands_for("run"))
    monkeypatch.setattr(install.sys, "dont_write_bytecode", True)
    assert "compileall" in commands_for("run")[-1]


def test_the_published_book_needs_none_of_the_scientific_libraries(commands_for):
    heavy = r"torch|numpy|pandas|scipy|sklearn|scikit|matplotlib|pydantic"
    assert not re.search(heavy, " ".join(commands_for("published")))
    code = "import sys, tools.published; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in imported if re.fullmatch(heavy, name)]
