"""The flags that say how to read a folder and its table."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path

import click


def together(*options: Callable) -> Callable:
    """One decorator for several, in the order of the help."""
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def _joined(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) if values else None


table_options = together(
    click.argument("images", type=click.Path(path_type=Path)),
    click.argument("annotations", type=click.Path(path_type=Path), required=False),
    click.option("--image-column", metavar="NAME", help="The column that names the images."),
    click.option(
        "--annotator-column", metavar="NAME", help="The column that names the annotators."
    ),
    click.option(
        "--label-column",
        metavar="NAME",
        multiple=True,
        callback=_joined,
        help="The column of labels, or several with commas.",
    ),
    click.option(
        "--no-label",
        metavar="VALUE",
        multiple=True,
        callback=_joined,
        help="Labels that mean no answer; '' if only a blank does.",
    ),
    click.option("--form", type=click.Choice(["long", "wide", "counts"]), help="The table's form."),
)
