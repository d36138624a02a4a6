"""The published run: `make published` builds its book, and `make refresh` renews its files."""

import re
import tempfile
from pathlib import Path

import click

from hlu_utils import shipped
from hlu_utils.cli import Commands
from hlu_utils.cli.studies import train_missing
from hlu_utils.errors import InputError
from hlu_utils.report.site import FRONT_PAGE, build_site, check_replaceable, put_in_place

PROFILE = "cpu"
# Each counts once all its runs are published.
FURTHER = ("pretrained", "memorise", "long", "full_width", "cifar100")


@click.group(cls=Commands)
def main() -> None:
    """Look after the published run, in a clone of the project."""


@main.command()
@click.option(
    "--repository",
    envvar="HLU_REPOSITORY",
    default="",
    show_envvar=True,
    help="The project's address on GitHub, for the links to the source, Colab and Binder.",
)
def build(repository: str) -> None:
    """Build the published book from its stored chapters."""
    if repository and not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", repository):
        raise InputError(f"{repository} is not of the form https://github.com/OWNER/NAME.")
    if not (shipped.PUBLISHED / "chapters" / FRONT_PAGE).exists():
        raise InputError(f"{shipped.PUBLISHED} has no executed chapters. make refresh writes them.")
    html = Path("outputs", "published", "html").resolve()
    check_replaceable(html)
    html.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=html.parent) as work:
        parts = (shipped.PUBLISHED / "chapters", shipped.PUBLISHED / "results")
        put_in_place(build_site(*parts, Path(work, "source"), repository), html)
    click.echo(f"The book: {html / 'index.html'}")


@main.command()
def refresh() -> None:
    """Execute the chapters again, and rewrite the published files and the README's findings."""
    # Imported here, so that a build need not wait for the scientific libraries.
    from hlu_utils.report import across
    from hlu_utils.report.explorer import write_explorer
    from hlu_utils.study.study import Study
    from tools.refresh import check_publishable, publish

    study = Study(PROFILE)
    check_publishable(study)
    train_missing(study)
    publish(study, PROFILE, FURTHER, click.echo)
    finished = map(Study, across.published("studies").study[1:])
    write_explorer([study, *finished], shipped.PUBLISHED / "chapters")
    click.echo(f"Refreshed {shipped.PUBLISHED} and the README.")


if __name__ == "__main__":
    main()
