"""The `hlu` command. Its imports wait until they are needed, so that `--help` answers at once."""

import re
import sys
from collections.abc import Callable
from functools import reduce
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hlu_utils import __version__
from hlu_utils.errors import HluError, InputError

if TYPE_CHECKING:
    from hlu_utils.study.study import Study


class Commands(click.Group):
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
        except (HluError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Run the study of human label uncertainty, or audit or dilute your own labels.

    PARAMS is a parameter file or a profile: demo (the default), quick, cpu, paper and others.
    """


def _together(*options: Callable) -> Callable:
    """One decorator for several, in the order of the help."""
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


study_options = _together(
    click.argument("params", default="demo"),
    click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a parameter."
    ),
    click.option("--out", metavar="DIR", help="The output folder, instead of output_dir."),
    click.option("--retrain", is_flag=True, help="Do not reuse the published runs."),
)


def open_study(
    params: str, assignments: tuple[str, ...], out: str | None, retrain: bool
) -> "Study":
    from hlu_utils.study.parameter_sources import load_parameters, parse_assignments

    flags = [f"output_dir={out}"] * (out is not None) + ["reuse_published=false"] * retrain
    overrides = parse_assignments((*assignments, *flags))
    load_parameters(params, overrides)  # a typing error need not wait for the slow imports below
    from hlu_utils.study.study import Study

    study = Study(params, **overrides)
    if study.params.images:  # what was understood comes before the long reading of the images
        from hlu_utils.data.own.collection import read_collection
        from hlu_utils.data.own.hints import HINTS

        hints = {key: getattr(study.params, key) for key in HINTS}
        collection = read_collection(study.params.images, study.params.annotations, **hints)
        click.echo("\n".join(collection.understood))
    return study


def announce_runs(study: "Study") -> None:
    from hlu_utils.models.encoder_extra import require_encoder

    grid = study.grid
    for scheme, reason in grid.left_out().items():
        click.echo(f"Left out {scheme}: {reason}")
    runs = grid.runs()
    stored = grid.stored(runs).values()
    published = sum("published" in record for record in stored)
    click.echo(
        f"Runs: {len(runs)} in all; {len(stored) - published} done, "
        f"{published} from the published results, {len(grid.missing(runs))} to train"
    )
    if grid.scores_need_encoder():
        require_encoder()
        click.echo("The encoder has yet to pass over the images. That is done only once.")


def train_missing(study: "Study") -> None:
    from hlu_utils.study import exports

    exports.check_replaceable(study.inputs.store, *exports.TABLES)
    for notice in study.dataset.notices:
        click.echo(f"Notice: {notice}")
    announce_runs(study)
    study.results()


@main.command()
@study_options
def run(**options: Any) -> None:
    """Train, execute the chapters and build the book."""
    study = open_study(**options)
    from hlu_utils.report.book import check_destination, make_book

    check_destination(study.params)
    train_missing(study)
    click.echo(f"The book: {make_book(study, click.echo)}")


@main.command()
@study_options
@click.option(
    "--sweep",
    multiple=True,
    metavar="KEY=V1,V2",
    help="Train under each of these values, and write sweep.csv.",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="SCHEME",
    help="Only make this scheme's whole predictions and weights, training again where needed.",
)
def train(sweep: tuple[str, ...], predictions: tuple[str, ...], **options: Any) -> None:
    """Train, evaluate and write the result tables, with no notebook."""
    from hlu_utils.study.parameter_sources import parse_assignments

    swept = parse_assignments(sweep, "--sweep")
    if swept and predictions:
        raise InputError("Give either --sweep or --predictions.")
    if twice := swept.keys() & parse_assignments(options["assignments"]).keys():
        raise InputError(f"{min(twice)} is given to both --set and --sweep. Keep one.")
    study = open_study(**options)
    if predictions:
        runs = [run for name in predictions for run in study.grid.runs_of(name, every_method=True)]
        study.grid.complete(runs, whole=True)
    elif swept:
        study.sweep(
            **{k: [v for v in re.split(r"[\s,\[\]]+", text) if v] for k, text in swept.items()}
        )
    else:
        train_missing(study)
        study.selectors()
        study.verdicts()
    click.echo(f"The results: {study.inputs.store.results}")


@main.command()
@study_options
def check(**options: Any) -> None:
    """Check the parameters and data, and estimate the time."""
    study = open_study(**options)
    from hlu_utils.report.overview import describe_data, duration

    for line in describe_data(study.dataset):
        click.echo(line)
    announce_runs(study)
    if not (missing := study.grid.missing(study.grid.runs())):
        return
    from joblib import cpu_count

    from hlu_utils.study.dispatch import worker_count
    from hlu_utils.study.estimate import scoring_seconds, worker_seconds

    params = study.params
    if params.scheduler:
        params = params.model_copy(update={"device": "auto", "workers": 1})
    workers = min(worker_count(params), len(missing))
    seconds = worker_seconds(missing, params, study.dataset) / min(workers, cpu_count())
    click.echo(
        f"Estimated time to train and test here: about {duration(seconds)} "
        f"with {workers} worker{'s' * (workers > 1)}. Set-up and the book add a few minutes."
    )
    if root := study.dataset.root:
        seconds = scoring_seconds(root, study.dataset.annotated.names)
        click.echo(f"Scoring the quality of your files takes about {duration(seconds)}, once.")
    if study.grid.needs_encoder(missing):
        click.echo(
            "Not included: the encoder's one pass over the images, which shows its progress."
        )
    study.grid.check_ready(missing)


def _joined(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
    return ",".join(values) if values else None


table_options = _together(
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


@main.command()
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


@main.command()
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
    help="Share of images to dilute.  [default: 0.4; graded: 1]",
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
