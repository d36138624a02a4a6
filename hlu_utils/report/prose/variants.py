"""What becomes of a claim when one of our own choices is made another way."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.evaluation.variants import RECOUNTED
from hlu_utils.models.settings import METHODS
from hlu_utils.report.prose.claims import in_studies, sizes, tally
from hlu_utils.report.wording import listing, sentence

_TRIED = {
    "human_noise_full_penalty": "under the stronger training penalty of DUQ's own authors",
    "synthetic_noise_exact": "with the very rule of the authors' code",
    "synthetic_noise_original": "with the rule as its inventors gave it",
    "human_noise_shuffled": "in the fairest test, which shuffles the annotators' labels within "
    "each class",
    "feature_density_dilution": "with a pretrained encoder's view of the images in place of pixels",
}
_THAN = {"human_noise": "under human noise", "nss_dilution": "with the paper's dilution"}


def outcome(rows: pd.DataFrame, where: str) -> str:
    """'With 10 clusters, both comparisons support it: accuracy is 1.0 points higher than ...'."""
    if not set(rows.metric) <= {"accuracy", "entropy"}:
        return sentence(tally(rows, where))
    than = _THAN[rows.comparison.iloc[0].partition(" - ")[2]]
    return sentence(f"{tally(rows, where)}: {sizes(rows)} than {than}")


def outcomes(rows: pd.DataFrame) -> Iterator[str]:
    """Of one claim's variants in one study. The numbers of clusters are read together."""
    is_recounted = rows.variant.str.startswith(RECOUNTED)
    for name, some in rows[~is_recounted].groupby("variant", sort=False):
        yield outcome(some, _TRIED[str(name)])
    if is_recounted.any():
        counts = listing(rows.variant[is_recounted].str.removeprefix(RECOUNTED).unique())
        yield outcome(rows[is_recounted], f"with {counts} clusters")


def with_method(rows: pd.DataFrame) -> str:
    """A claim's own comparisons may cover several methods, and a variant's never do."""
    method = rows.method.iloc[0]
    return f"for {'the plain network' if method == 'vanilla' else METHODS[method].title} only"


def also_tried(variants: pd.DataFrame, claim: str, several: bool) -> Iterator[str]:
    for name, rows in variants[variants.claim == claim].groupby("study", sort=False):
        where = f" {in_studies([str(name)])}" if several else ""
        yield f"We also try this in other forms{where}, {with_method(rows)}."
        yield from outcomes(rows)
