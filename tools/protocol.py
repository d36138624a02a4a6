"""The runs that the book's protocol asks for: train those that are not published, and add them."""

import shutil
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from hlu_utils import shipped
from hlu_utils.cli import Commands
from hlu_utils.labels.schemes import (
    AUTHORS_SCHEMES,
    BASELINES,
    FORECAST_SCHEMES,
    PAPER_SCHEMES,
    VARIANTS,
)
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study.records import predictions_path, read_record, record_path
from hlu_utils.study.runs import Run
from hlu_utils.study.study import Study
from tools.compact import write_compact
from tools.tables import entropies

_REPEATED = ["one_annotator", "graded_dilution", "relabelled"]
_CLUSTERS = [f"nss_dilution_clusters{count}" for count in (10, 30, 300)]
_VARIANTS = [name for name in VARIANTS if name not in AUTHORS_SCHEMES]
_ROW_NAMES = ["study", "scheme"]
# Each part's profile and what it changes.
PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "table1": ("cpu", {"methods": "vanilla", "schemes": list(PAPER_SCHEMES)}),
    "memorise": ("memorise", {}),
    "long": ("long", {}),
    "repeats": ("cpu", {"methods": "vanilla", "schemes": _REPEATED}),
    "variants": (
        "cpu",
        {"schemes": [*_CLUSTERS, "feature_density_dilution", *_VARIANTS, *BASELINES]},
    ),
    "pretrained": ("pretrained", {}),
    "cifar100": ("cifar100", {}),
    "forecast": ("cpu", {"methods": "vanilla", "schemes": list(FORECAST_SCHEMES)}),
    "cifar100_clusters": ("cifar100", {"schemes": ["nss_dilution_clusters100"]}),
    "memorise_release": ("memorise", {"schemes": ["nss_release"]}),
    "long_release_soft": ("long", {"schemes": ["nss_release_soft"]}),
    "long_release": ("long", {"schemes": ["nss_release"]}),
    "narrow": ("narrow", {}),
    "wide": ("wide", {}),
    "paper_scale": ("paper_scale", {}),
}
# New runs of these go without whole probabilities, which would take the wheel past 35 MB.
WITHOUT_PROBABILITIES = ("pretrained", "cifar100", "memorise")

parts_argument = click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
out_option = click.option("--out", default="outputs/protocol", help="Where the runs are kept.")


def open_part(part: str, out: str) -> tuple[Study, list[Run]]:
    """The study, and those of its runs that are not published with their predictions."""
    profile, changes = PARTS[part]
    study, results = Study(profile, output_dir=out, **changes), shipped.PUBLISHED / "results"
    return study, [r for r in study.grid.runs() if not record_path(results, r.key).exists()]


@click.group(cls=Commands)
def main() -> None:
    """Work through the protocol. PARTS are taken in the order given; by default, all."""


@main.command()
@parts_argument
@out_option
def train(parts: tuple[str, ...], out: str) -> None:
    """Train the runs that are not published. It can be stopped at any time."""
    for part in parts or PARTS:
        study, runs = open_part(part, out)
        click.echo(f"{part}: {len(runs)} runs are not published")
        study.grid.complete(runs, whole=True)


@main.command()
@parts_argument
@out_option
def collect(parts: tuple[str, ...], out: str) -> None:
    """Publish the finished runs. `make refresh` must follow."""
    for part in parts or PARTS:
        study, runs = open_part(part, out)
        added = [run for run in runs if publish_run(study, run, PARTS[part][0])]
        click.echo(f"{part}: added {len(added)}, and {len(runs) - len(added)} are still to train")


@main.command()
@click.argument("profiles", nargs=-1, required=True)
@out_option
def diagnose(profiles: tuple[str, ...], out: str) -> None:
    """Add to entropy.csv the schemes of these studies that it lacks."""
    path = shipped.PUBLISHED / "entropy.csv"
    for profile in profiles:
        study = Study(profile, output_dir=out)
        stored = pd.read_csv(path, dtype=str) if path.exists() else pd.DataFrame(columns=_ROW_NAMES)
        done = set(stored.scheme[stored.study == profile])
        if missing := [name for name in study.schemes if name not in done]:
            added = entropies(study, missing).assign(study=profile)
            path.write_bytes(csv_bytes(pd.concat([stored, added])))


def replace_rows(table: str, column: str, value: str, rows: pd.DataFrame) -> None:
    """Renew the rows of a published table that have this value, and keep the others as they are."""
    path, groups = shipped.PUBLISHED / f"{table}.csv", {}
    if path.exists():
        stored = pd.read_csv(path, dtype=str)  # as text, to the last digit
        groups = dict(iter(stored.groupby(column, sort=False)))
    groups[value] = rows.assign(**{column: value})[[column, *rows.columns]]
    path.write_bytes(csv_bytes(pd.concat(groups.values())))


def publish_run(study: Study, run: Run, profile: str | Path) -> bool:
    """Copy a run that was done here, once: git keeps every version of a file."""
    store, results = study.inputs.store, shipped.PUBLISHED / "results"
    source, target = (record_path(home, run.key) for home in (store.results, results))
    if target.exists() or not (record := read_record(source)):
        return False
    whole = profile not in WITHOUT_PROBABILITIES
    labels = np.array(study.inputs.summary.test_labels)
    write_compact(record, predictions_path(results, run.key), labels, whole)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    return True


if __name__ == "__main__":
    main()
