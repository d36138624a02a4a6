"""`hlu audit`."""

from pathlib import Path
from typing import Any

import click

from hlu_utils.cli.options import command_with, table_flags


@click.command()
@click.argument("images", type=click.Path(path_type=Path))
@click.argument("annotations", type=click.Path(path_type=Path), nargs=-1)
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
@click.option(
    "--checked",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A person's decisions, as image and label. The later file wins.",
)
@click.option(
    "--true-label-column", metavar="NAME", help="A column of decisions; it may have gaps."
)
@click.option(
    "--probability-source",
    type=click.Choice(["encoder", "network", "none"]),
    help="The model that gives a second opinion.  [default: encoder]",
)
@table_flags
def audit(out: str, **options: Any) -> None:
    """Find better labels, review the doubtful ones, and learn how many are still wrong.

    ANNOTATIONS are one or more tables of votes. Without any, each folder in IMAGES is a class.
    """
    from hlu_utils.auditing.auditor import audit
    from hlu_utils.auditing.report_page import headlines

    # The folder keeps the decisions so far, so the next command need not name them again.
    command = command_with(click.get_current_context(), {"checked": ()})
    summary = audit(out=out, command=command, **options).summary
    click.echo("\n".join(headlines(summary)))
    click.echo(f"Review in {Path(out, 'report.html')}, or fill in {Path(out, 'review.csv')}.")
