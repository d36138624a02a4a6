"""Set up a virtual environment in this clone, on any system, with uv where it is at hand."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOR_THE_BOOK = (
    "click",
    "filelock",
    "jinja2",
    "jupyter-book",
    "plotly",
    "pyyaml",
    "sphinxcontrib-katex",
)
EXTRAS = {"run": "", "dev": "[dev]", "bench": "[dev,peers]"}


def requirements(purpose: str) -> list[str]:
    import tomllib  # after the check of Python's version

    if purpose in EXTRAS:
        return ["--editable", f".{EXTRAS[purpose]}"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [each for each in project["dependencies"] if each.startswith(FOR_THE_BOOK)]


def succeeds(*words: "str | Path") -> bool:
    return subprocess.run(words, cwd=ROOT, check=False).returncode == 0


def output_of(*words: "str | Path") -> str:
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout


def install_cpu_torch(python: Path, uv: "str | None") -> bool:
    """The usual build for Linux brings several gigabytes of CUDA libraries."""
    offered = output_of(python, "-m", "pip", "index", "versions", "torch")
    if newest := re.search(r"[\d.]+\+cpu", offered):
        wanted = f"torch=={newest[0]}"
        return succeeds(python, "-m", "pip", "install", "--no-compile", "--no-deps", wanted)
    return bool(uv) and succeeds(
        str(uv), "pip", "install", "--python", python, "--torch-backend=cpu", "torch"
    )


def install(purpose: str, cuda: bool) -> bool:
    # The benchmarks' baseline is torchvision, which must be of the same build as torch.
    folder = ROOT / (".venv-bench" if purpose == "bench" else ".venv")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = shutil.which("uv")
    is_made = python.exists() or (
        uv and succeeds(uv, "venv", "--quiet", "--seed", "--python", sys.executable, folder)
    )
    if not is_made and not succeeds(sys.executable, "-m", "venv", folder):
        return False

    has_no_card = sys.platform == "linux" and not cuda and not shutil.which("nvidia-smi")
    lacks_torch = purpose in ("run", "dev") and not any(folder.glob("lib/*/site-packages/torch"))
    if has_no_card and lacks_torch and install_cpu_torch(python, uv):
        print("No NVIDIA driver was found, so PyTorch is installed for the CPU alone.", flush=True)
    # uv reads none of pip's settings, so pip may reach a source that uv cannot.
    wanted = requirements(purpose)
    is_installed = bool(uv and succeeds(uv, "pip", "install", "--python", python, *wanted))
    is_installed = is_installed or succeeds(python, "-m", "pip", "install", "--no-compile", *wanted)
    # Python compiles a module when first imported, unless PYTHONDONTWRITEBYTECODE is set, as in
    # many containers. Every kernel and worker would then compile torch and pandas anew.
    if is_installed and sys.dont_write_bytecode:
        succeeds(python, "-m", "compileall", "-qq", "-j", "0", folder)
    return is_installed


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Python 3.11 or newer is needed. With make, name one: make PYTHON=python3.12")
    parser = argparse.ArgumentParser("python -m tools.install", description=__doc__)
    parser.add_argument(
        "purpose",
        nargs="?",
        default="run",
        choices=["published", *EXTRAS],
        help="published: only to build the stored book. run (the default): the package. "
        "dev: with the tests. bench: with the peers, in .venv-bench",
    )
    parser.add_argument(
        "--cuda", action="store_true", help="keep CUDA although this machine has no NVIDIA driver"
    )
    sys.exit(0 if install(**vars(parser.parse_args())) else "The installation failed.")
