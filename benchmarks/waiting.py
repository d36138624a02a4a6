"""`python -m benchmarks.waiting [NAME ...]`: what people wait for, beside an earlier release.

Both run in this environment, so install what only the release needs: smart-open for 3c53285.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from hlu_utils import shipped

HLU = [sys.executable, "-c", "from hlu_utils.cli import main; main()"]


def chapter(name: str, *more: str) -> list[str]:
    options = ["-p", "profile", "cpu", *more]
    return [sys.executable, "-m", "papermill", f"notebooks/{name}.ipynb", "out.ipynb", *options]


# The last command of each is timed. Any before it fills the caches.
WAITS = {
    "demo": [[*HLU, "run", "demo"]],
    "chapter5": [chapter("05_evaluation")] * 2,
    "chapter3": [
        chapter("03_label_dilution"),
        chapter("03_label_dilution", "-p", "pool_fraction", "0.2"),
    ],
    "tests": [[sys.executable, "-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal"]],
}


def seconds(commands: list[list[str]], tree: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(tree), "JUPYTER_PREFER_ENV_PATH": "1"}
    for command in commands:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True)
        if done.returncode:
            click.echo(f"In {tree.name}, it failed:\n{(done.stdout + done.stderr)[-1500:]}")
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(WAITS)))
@click.option("--baseline", default="3c53285", show_default=True, help="The commit to beat.")
def main(names: tuple[str, ...], baseline: str) -> None:
    # Beside the checkout, so that the tests find the same data as they do in it.
    with (
        tempfile.TemporaryDirectory(dir=shipped.ROOT.parent) as before,
        tempfile.TemporaryDirectory(dir=shipped.ROOT.parent) as after,
    ):
        for tree, commit in ((before, baseline), (after, "HEAD")):
            subprocess.run(["git", "clone", "-qn", shipped.ROOT, tree], check=True)
            subprocess.run(["git", "-C", tree, "checkout", "-q", commit], check=True)
        for name in names or WAITS:
            old, new = (seconds(WAITS[name], Path(tree)) for tree in (before, after))
            click.echo(f"{name:10} {baseline} {old:6.1f} s   now {new:6.1f} s   {old / new:.2f}x")


if __name__ == "__main__":
    main()
