"""`hlu dilute`."""

from pathlib import Path
from typing import Any

import click

from hlu_utils.cli.options import table_options


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="The CSV file to write.",
)
@click.option(
    "--selector",
    default="nss",
    show_default=True,
    help="nss, density, random, semantic, hybrid or feature_density.",
)
@click.option(
    "--assigner",
    default="kmeans",
    show_default=True,
    help="kmeans, random, semantic, graded, relabel or distil.",
)
@click.option(
    "--pool-fraction",
    type=click.FloatRange(0, 1),
    help="Share of images to dilute.  [default: 0.4; graded, relabel, distil: 1]",
)
@click.option(
    "--top-fraction",
    type=click.FloatRange(0, 1),
    help="Share that gains two labels.  [default: a quarter of the pool]",
)
@click.option(
    "--probability-source",
    default="network",
    show_default=True,
    help="network or encoder, for semantic, hybrid and graded.",
)
@click.option(
    "--true-label-column",
    metavar="NAME",
    help="Start from this column, not from the majority vote.",
)
@table_options
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def dilute(images: Path, annotations: Path | None, out: Path, **options: Any) -> None:
    """Write diluted labels for your own training code.

    Without ANNOTATIONS, each folder in IMAGES is a class.
    """
    from hlu_utils.diluting.command import write_diluted

    click.echo(write_diluted(images, annotations, out, options))
