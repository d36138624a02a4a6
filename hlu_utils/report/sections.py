"""A figure with its reading, where several chapters make the same kind of comparison."""

from collections.abc import Sequence

from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report import page
from hlu_utils.report.figures.results import difference_panels
from hlu_utils.report.wording import comparison
from hlu_utils.study.results import Results


def against(results: Results, schemes: Sequence[str], baseline: str) -> None:
    """Show each of the schemes against the baseline, and name those that the study lacks."""
    trained = set(results.per_seed.scheme[results.per_seed.method == results.method])
    present = [scheme for scheme in schemes if scheme in trained]
    if present and baseline in trained:
        page.figure(
            difference_panels(results, present, baseline),
            f"Change in accuracy and entropy against the scheme {title_of(baseline)!r}, for the "
            f"{METHODS[results.method].title} network. Lines are 95% intervals, "
            "dashed where they allow for the seeds alone.",
        )
        page.bullets(*(comparison(results, scheme, baseline) for scheme in present))
    if absent := [f"`{scheme}`" for scheme in (*schemes, baseline) if scheme not in trained]:
        page.note(f"**Left out:** comparisons with {', '.join(absent)}, which this study lacks.")
