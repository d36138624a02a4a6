"""The `hlu` command. Its imports wait until they are needed, so that `--help` answers at once."""

import sys
from functools import partial
from io import TextIOWrapper
from typing import Any

import click

from hlu_utils import __version__
from hlu_utils.cli import audit, dilute, studies
from hlu_utils.cli.options import command_with
from hlu_utils.data.readings import UnclearError
from hlu_utils.errors import HluError


class Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        ctx.meta["hlu.call"] = name, command, words = super().resolve_command(ctx, args)
        return name, command, list(words)  # a copy, since parsing empties it

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # redirected on Windows, it lacks most letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo(
                "\nStopped. Finished work is kept: run the same command to resume.", err=True
            )
            ctx.exit(130)
        except BrokenPipeError:
            raise
        except UnclearError as error:
            name, command, words = ctx.meta["hlu.call"]
            spell = partial(command_with, command.make_context(name, words, ctx))
            raise click.ClickException(error.worded("Run the one that fits:", spell)) from error
        except (HluError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=Commands,
    commands=[studies.run, studies.train, studies.check, audit.audit, dilute.dilute],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Run the study of human label uncertainty, or audit or dilute your own labels.

    PARAMS is a parameter file or a profile: demo (the default), quick, cpu, paper and others.
    """
