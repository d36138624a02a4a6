"""The paper's eleven claims, each with a comparison and a rule that were fixed before the runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval, holm, seed_differences, t_interval

SHIFTS = ("rotation", "corruption")
MARGINS = {"accuracy": 0.01, "entropy": 0.05, "log_likelihood": 0.05, "brier": 0.01}
BETTER = {"log_likelihood": 1, "brier": -1}
FEWEST_SEEDS = 3
FEWEST_IMAGES = 50  # below this, one test image moves accuracy by over twice its margin
USEFUL_AUROC = 0.55
PREMISE = "Low quality marks disputed images"
COLUMNS = ["claim", "test_set", "comparison", "metric", "effect", "low", "high", "verdict"]
BOTH_SHIFTS = "both"
NOT_RUN = "not run"
NO_VERDICT = "no verdict"  # in a book only, and never in a result file
# Of the vanilla network on corruptions. Only these are corrected for being several tests.
HEADLINES = (
    ("human_noise - clean", "accuracy"),
    ("nss_dilution - human_noise", "accuracy"),
    ("nss_dilution - human_noise", "entropy"),
    ("nss_dilution - random_dilution", "entropy"),
)

# The first (scheme, method) minus the second, in a metric on a test set.
Difference = Callable[[tuple[str, str], tuple[str, str], str, str], Interval]
# A rule sees the effect on one shift, the effects on both, and the metric.
Rule = Callable[[Interval, list[Interval], str], str]


def why_no_verdict(metric: str, seeds: int, images: int, clean_is_majority: bool) -> str:
    """Why a book draws no conclusion from a comparison, as a clause. Empty if it may."""
    if seeds < FEWEST_SEEDS:
        return f"there {'is only one seed' if seeds == 1 else 'are only two seeds'}"
    if images < FEWEST_IMAGES:
        return f"there are fewer than {FEWEST_IMAGES} test images"
    if clean_is_majority and metric != "entropy" and not METRICS[metric].against_votes:
        return "no true labels are known, so right only means agreeing with the majority"
    return ""


def _verdict(supported: bool, contradicted: bool) -> str:
    return "supported" if supported else "contradicted" if contradicted else "inconclusive"


def above_zero(effect: Interval, _: list[Interval], metric: str) -> str:
    return _verdict(effect.low > 0, effect.high < MARGINS[metric])


def below_zero(effect: Interval, both: list[Interval], metric: str) -> str:
    return above_zero(effect.times(-1), both, metric)


def not_zero(effect: Interval, _: list[Interval], metric: str) -> str:
    margin = MARGINS[metric]
    return _verdict(
        effect.low > 0 or effect.high < 0, effect.low > -margin and effect.high < margin
    )


def no_gain(effect: Interval, _: list[Interval], metric: str) -> str:
    gain = effect.times(BETTER[metric])
    return _verdict(gain.high < MARGINS[metric], gain.low > MARGINS[metric])


def not_worse_on_both(_: Interval, both: list[Interval], metric: str) -> str:
    gains = [effect.times(BETTER[metric]) for effect in both]
    return _verdict(any(gain.low > 0 for gain in gains), all(gain.high < 0 for gain in gains))


def premise_verdict(auroc: Interval) -> str:
    return _verdict(auroc.low > USEFUL_AUROC, auroc.high < USEFUL_AUROC)


@dataclass(frozen=True)
class Claim:
    text: str
    rule: Rule
    metrics: tuple[str, ...]
    firsts: tuple[str, ...]  # each a scheme, or scheme/method
    seconds: tuple[str, ...]

    @property
    def is_about_dilution(self) -> bool:
        return self.firsts[0].endswith("_dilution")


_NOISE, _NSS, _PROPER_SCORES = ("human_noise",), ("nss_dilution",), ("log_likelihood", "brier")
CLAIMS = (
    Claim("Human noise lowers accuracy", below_zero, ("accuracy",), _NOISE, ("clean",)),
    Claim("Human noise raises entropy", above_zero, ("entropy",), _NOISE, ("clean",)),
    Claim(
        "Log-likelihood and Brier score do not track human noise",
        not_worse_on_both, _PROPER_SCORES, _NOISE, ("clean",),
    ),
    Claim(
        "MC Dropout and DUQ do not repair human noise",
        no_gain, _PROPER_SCORES, ("human_noise/mc_dropout", "human_noise/duq"), _NOISE,
    ),
    Claim(
        "Synthetic noise does not reproduce human noise",
        not_zero, ("accuracy", "entropy"), ("synthetic_noise",), _NOISE,
    ),
    Claim("NSS dilution lowers entropy", below_zero, ("entropy",), _NSS, _NOISE),
    Claim("NSS dilution raises accuracy", above_zero, ("accuracy",), _NSS, _NOISE),
    Claim(
        "NSS dilution beats random dilution",
        below_zero, ("entropy",), _NSS, ("random_dilution",),
    ),
    Claim(
        "Density dilution has lower entropy still",
        below_zero, ("entropy",), ("density_dilution",), _NSS,
    ),
    Claim(
        "Human dilution generalises best",
        above_zero, ("accuracy",), ("human_dilution",),
        ("random_dilution", "density_dilution", "nss_dilution"),
    ),
)  # fmt: skip
_PREMISE_POSITION = 5


def _scheme_and_method(name: str, method: str) -> tuple[str, str]:
    scheme, _, own_method = name.partition("/")
    return scheme, own_method or method


def _row(claim: str, test_set: str, comparison: str, metric: str, found: Interval) -> dict:
    names = {"claim": claim, "test_set": test_set, "comparison": comparison, "metric": metric}
    numbers = {"effect": found.effect, "low": found.low, "high": found.high, "p": found.p}
    return names | numbers | {"interval_over": found.over if found.n > 1 else None}


def judge(claim: Claim, difference: Difference, method: str = "vanilla") -> list[dict]:
    rows = []
    for first, second, metric in product(claim.firsts, claim.seconds, claim.metrics):
        pair = _scheme_and_method(first, method), _scheme_and_method(second, method)
        effects = [difference(*pair, metric, shift) for shift in SHIFTS]
        for shift, effect in zip(SHIFTS, effects, strict=True):
            enough = effect.n >= FEWEST_SEEDS
            verdict = claim.rule(effect, effects, metric) if enough else "inconclusive"
            row = _row(claim.text, shift, f"{first} - {second}", metric, effect)
            rows.append(row | {"method": pair[0][1], "verdict": verdict})
    return rows


def _with_premise(groups: list[list[dict]], auroc: Interval) -> pd.DataFrame:
    premise = _row(PREMISE, "annotator_errors", "nss", "auroc", auroc)
    groups.insert(_PREMISE_POSITION, [premise | {"verdict": premise_verdict(auroc)}])
    return pd.DataFrame([row for group in groups for row in group])


def judge_claims(per_seed: pd.DataFrame, brisque_auroc: Interval) -> pd.DataFrame:
    """By the first rules: over seeds alone, and what was not run is inconclusive."""

    def over_seeds(*comparison: Any) -> Interval:
        return t_interval(seed_differences(per_seed, *comparison).to_numpy())

    return _with_premise([judge(claim, over_seeds) for claim in CLAIMS], brisque_auroc)[COLUMNS]


def _once_for_both_shifts(rows: list[dict]) -> list[dict]:
    """Keeps the effect that decides the verdict: on the shift where noise does best."""
    pairs = zip(rows[::2], rows[1::2], strict=True)
    best = [
        max(pair, key=lambda row: min(BETTER[row["metric"]] * row[end] for end in ("low", "high")))
        for pair in pairs
    ]
    return [row | {"test_set": BOTH_SHIFTS} for row in best]


def judge_amended(
    difference: Difference, methods: Sequence[str], brisque_auroc: Interval
) -> pd.DataFrame:
    """By the protocol's amended rules, at one checkpoint."""
    groups = []
    for claim in CLAIMS:
        judged = methods if claim.is_about_dilution else ["vanilla"]
        rows = [row for method in judged for row in judge(claim, difference, method)]
        groups.append(_once_for_both_shifts(rows) if claim.rule is not_worse_on_both else rows)
    table = _with_premise(groups, brisque_auroc)
    table["verdict"] = table.verdict.where(table.effect.notna(), NOT_RUN)
    is_headline = pd.MultiIndex.from_frame(table[["comparison", "metric"]]).isin(HEADLINES)
    is_headline &= (table.method == "vanilla") & (table.test_set == "corruption")
    table["p_holm"] = holm(np.where(is_headline, table.p, np.nan))
    return table[["method", *COLUMNS, "p_holm", "interval_over"]]
