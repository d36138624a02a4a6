"""What becomes of a claim when one of our own choices is made another way."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.evaluation.variants import RECOUNTED
from hlu_utils.report.prose.claims import in_studies, sizes, tally
from hlu_utils.report.wording import listing, sentence

_TRIED = {
    "human_noise_full_penalty": "DUQ with the stronger training penalty of its own authors",
    "synthetic_noise_exact": "the very rule of the authors' code",
    "synthetic_noise_original": "the rule as its inventors gave it",
    "human_noise_shuffled": "the fairest test, which shuffles the annotators' labels within each "
    "class and so keeps their confusions",
    "feature_density_dilution": "judging what is unusual by a pretrained encoder, not by pixels",
}


def each_choice(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """One claim's variants in one study, in words. Numbers of clusters count as one choice."""
    is_recounted = rows.variant.str.startswith(RECOUNTED)
    for name, some in rows[~is_recounted].groupby("variant", sort=False):
        yield _TRIED[str(name)], some
    if is_recounted.any():
        counts = listing(rows.variant[is_recounted].str.removeprefix(RECOUNTED).unique())
        yield f"drawing the added labels from {counts} clusters of images", rows[is_recounted]


def outcome(rows: pd.DataFrame) -> str:
    """'both comparisons support it: accuracy is 1.0 to 2.0 points higher'."""
    is_plain = set(rows.metric) <= {"accuracy", "entropy"}
    return f"{tally(rows)}: {sizes(rows)}" if is_plain else tally(rows)


def also_tried(variants: pd.DataFrame, claim: str, several: bool) -> Iterator[str]:
    for name, rows in variants[variants.claim == claim].groupby("study", sort=False):
        opening = f"{in_studies([str(name)])} we also try" if several else "we also try"
        for what, some in each_choice(rows):
            yield f"{sentence(f'{opening} {what}')} {sentence(f'then {outcome(some)}')}"
            opening = "we try"
