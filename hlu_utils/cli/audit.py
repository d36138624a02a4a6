"""`hlu audit`."""

from pathlib import Path
from typing import Any

import click

from hlu_utils.cli.options import table_options


@click.command()
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
@click.option(
    "--probability-source",
    type=click.Choice(["encoder", "network", "none"]),
    help="The model that gives a second opinion.  [default: encoder]",
)
@table_options
def audit(out: str, **options: Any) -> None:
    """Find better labels, the images to review and the reliable annotators.

    Without ANNOTATIONS, each folder in IMAGES is a class.
    """
    from hlu_utils.auditing.auditor import audit

    labels = audit(out=out, **options).labels
    click.echo(
        f"Our label differs from the majority's on {(labels.label != labels.majority).sum():,} "
        f"of {len(labels):,} images. The report: {Path(out, 'report.html')}"
    )
