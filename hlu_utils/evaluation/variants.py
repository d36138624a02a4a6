"""The paper's claims judged again, with one of our own choices made another way."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from hlu_utils.evaluation.claims import CLAIMS, COLUMNS, Difference, judge

RECOUNTED = "nss_dilution_clusters"  # a scheme's name, before its number of clusters
# The side of a claim whose place each variant takes.
_REPLACES = {
    "human_noise_full_penalty": "human_noise/duq",
    "synthetic_noise_exact": "synthetic_noise",
    "synthetic_noise_original": "synthetic_noise",
    "human_noise_shuffled": "synthetic_noise",
    "feature_density_dilution": "density_dilution",
}


def judge_variants(difference: Difference, schemes: Iterable[str], method: str) -> pd.DataFrame:
    """The rows of each claim with a variant as its first scheme. What was not run has no row."""
    rows, schemes = [], list(schemes)
    for claim in CLAIMS:
        for name in schemes:
            side = "nss_dilution" if name.startswith(RECOUNTED) else _REPLACES.get(name, "")
            # Random dilution keeps the study's own clusters, so two things would differ.
            if side not in claim.firsts or claim.seconds == ("random_dilution",):
                continue
            varied = replace(claim, firsts=(side.replace(side.partition("/")[0], name),))
            found = judge(varied, difference, method if claim.is_about_dilution else "vanilla")
            rows += [row | {"variant": name, "replaces": side} for row in found]
    columns = ["method", "variant", "replaces", *COLUMNS, "interval_over"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="effect")
