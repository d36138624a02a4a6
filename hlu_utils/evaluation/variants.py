"""The paper's claims judged again, with one of our own choices made another way."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from hlu_utils.evaluation.claims import CLAIMS, COLUMNS, Difference, judge
from hlu_utils.labels.schemes import is_built_in, scheme_named

# The side of a claim whose place each variant takes.
_REPLACES = {
    "human_noise_full_penalty": "human_noise/duq",
    "synthetic_noise_exact": "synthetic_noise",
    "synthetic_noise_original": "synthetic_noise",
    "human_noise_shuffled": "synthetic_noise",
    "feature_density_dilution": "density_dilution",
}


def clusters_of(name: str) -> int | None:
    """The number of clusters, if the scheme is NSS dilution with a number of its own."""
    is_numbered = is_built_in(name) and scheme_named(name).parent == "nss_dilution"
    return scheme_named(name).settings.get("clusters") if is_numbered else None


def recounted(schemes: Iterable[str], own_clusters: int) -> list[str]:
    """The schemes that are NSS dilution with another number of clusters than the study's."""
    return [name for name in schemes if clusters_of(name) not in (None, own_clusters)]


def variants_among(schemes: Iterable[str], own_clusters: int) -> dict[str, str]:
    """Each variant, with the side of a claim that it replaces."""
    schemes = list(schemes)
    sides = _REPLACES | dict.fromkeys(recounted(schemes, own_clusters), "nss_dilution")
    return {name: sides[name] for name in schemes if name in sides}


def judge_variants(difference: Difference, sides: Mapping[str, str], method: str) -> pd.DataFrame:
    """The rows of each claim with a variant as its first scheme. What was not run has no row."""
    rows = []
    for claim in CLAIMS:
        for name, side in sides.items():
            # Random dilution keeps the study's own clusters, so two things would differ.
            if side not in claim.firsts or claim.seconds == ("random_dilution",):
                continue
            varied = replace(claim, firsts=(side.replace(side.partition("/")[0], name),))
            found = judge(varied, difference, method if claim.is_about_dilution else "vanilla")
            rows += [row | {"variant": name, "replaces": side} for row in found]
    columns = ["method", "variant", "replaces", *COLUMNS, "interval_over"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="effect")
