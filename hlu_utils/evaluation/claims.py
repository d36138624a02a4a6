"""The paper's eleven claims, each with comparisons and a rule that were fixed before the runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from hlu_utils.evaluation import verdicts
from hlu_utils.evaluation.statistics import Interval, holm
from hlu_utils.evaluation.verdicts import BETTER, NO_VERDICT, NOT_RUN, Rule
from hlu_utils.labels.schemes import is_built_in, scheme_named

SHIFTS = ("rotation", "corruption")
BOTH_SHIFTS = "both"
PREMISE = "Low quality marks disputed images"
COLUMNS = ["claim", "test_set", "comparison", "metric", "effect", "low", "high", "verdict"]
DETAILS = ["interval_over", "why_no_verdict", "scheme", "baseline", "baseline_method"]
# Of the vanilla network on corruptions. Only these are corrected for being several tests.
HEADLINES = (
    ("human_noise", "clean", "accuracy"),
    ("nss_dilution", "human_noise", "accuracy"),
    ("nss_dilution", "human_noise", "entropy"),
    ("nss_dilution", "random_dilution", "entropy"),
)
Side = tuple[str, str]  # a scheme and a method


@dataclass(frozen=True)
class Evidence:
    """What one study offers at one checkpoint."""

    difference: Callable[[Side, Side, str, str], Interval]  # in a metric, on a test set
    methods: Sequence[str]
    why_no_verdict: Callable[[str], str]  # for a metric
    absent: Mapping[str, str]  # why the study lacks a scheme


@dataclass(frozen=True)
class Claim:
    text: str
    rule: Rule
    metrics: tuple[str, ...]
    scheme: str
    baselines: tuple[str, ...]
    is_for_every_method: bool = False  # otherwise, it is about the vanilla network
    rivals: tuple[str, ...] = ()  # methods that the scheme has while the baseline stays vanilla


_NOISE, _NSS = "human_noise", "nss_dilution"
_ACCURACY, _ENTROPY, _PROPER_SCORES = ("accuracy",), ("entropy",), ("log_likelihood", "brier")
ABOUT_NOISE = (
    Claim("Human noise lowers accuracy", verdicts.below_zero, _ACCURACY, _NOISE, ("clean",)),
    Claim("Human noise raises entropy", verdicts.above_zero, _ENTROPY, _NOISE, ("clean",)),
    Claim(
        "Log-likelihood and Brier score do not track human noise",
        verdicts.not_worse_on_both, _PROPER_SCORES, _NOISE, ("clean",),
    ),
    Claim(
        "MC Dropout and DUQ do not repair human noise",
        verdicts.no_gain, _PROPER_SCORES, _NOISE, (_NOISE,), rivals=("mc_dropout", "duq"),
    ),
    Claim(
        "Synthetic noise does not reproduce human noise",
        verdicts.not_zero, _ACCURACY + _ENTROPY, "synthetic_noise", (_NOISE,),
    ),
)  # fmt: skip
ABOUT_DILUTION = tuple(
    replace(claim, is_for_every_method=True)
    for claim in (
        Claim("NSS dilution lowers entropy", verdicts.below_zero, _ENTROPY, _NSS, (_NOISE,)),
        Claim("NSS dilution raises accuracy", verdicts.above_zero, _ACCURACY, _NSS, (_NOISE,)),
        Claim(
            "NSS dilution beats random dilution",
            verdicts.below_zero, _ENTROPY, _NSS, ("random_dilution",),
        ),
        Claim(
            "Density dilution has lower entropy still",
            verdicts.below_zero, _ENTROPY, "density_dilution", (_NSS,),
        ),
        Claim(
            "Human dilution generalises best",
            verdicts.above_zero, _ACCURACY, "human_dilution",
            ("random_dilution", "density_dilution", _NSS),
        ),
    )
)  # fmt: skip
# The scheme whose place each variant takes, and the method, if it has one of its own.
_VARIANTS = {
    "human_noise_full_penalty": (_NOISE, ("duq",)),
    "synthetic_noise_exact": ("synthetic_noise", ()),
    "synthetic_noise_original": ("synthetic_noise", ()),
    "human_noise_shuffled": ("synthetic_noise", ()),
    "feature_density_dilution": ("density_dilution", ()),
}


def judge_claims(evidence: Evidence, brisque_auroc: Interval) -> pd.DataFrame:
    """A row for every comparison of every claim, run or not."""
    rows = [row for claim in ABOUT_NOISE for row in _judge(claim, evidence)]
    rows.append(_judge_premise(brisque_auroc))
    rows += [row for claim in ABOUT_DILUTION for row in _judge(claim, evidence)]
    table = pd.DataFrame(rows)
    is_headline = pd.MultiIndex.from_frame(table[["scheme", "baseline", "metric"]]).isin(HEADLINES)
    is_headline &= (table.method == "vanilla") & (table.test_set == "corruption")
    table["p_holm"] = holm(np.where(is_headline & (table.why_no_verdict == ""), table.p, np.nan))
    return table[["method", *COLUMNS, "p_holm", *DETAILS]]


def judge_variants(evidence: Evidence, schemes: Sequence[str], own_clusters: int) -> pd.DataFrame:
    """The claims again, with one of our own choices made another way."""
    rows, evidence = [], replace(evidence, methods=evidence.methods[:1])
    variants = _VARIANTS | dict.fromkeys(recounted(schemes, own_clusters), (_NSS, ()))
    for claim, name in product(ABOUT_NOISE + ABOUT_DILUTION, schemes):
        replaced, rivals = variants.get(name, ("", ()))
        # Random dilution keeps the study's own clusters, so two things would differ.
        is_fair = claim.baselines != ("random_dilution",)
        if claim.scheme == replaced and bool(claim.rivals) == bool(rivals) and is_fair:
            found = _judge(replace(claim, scheme=name, rivals=rivals), evidence)
            names = {"variant": name, "replaces": "/".join([replaced, *rivals])}
            rows += [row | names for row in found if row["verdict"] != NOT_RUN]
    return pd.DataFrame(rows, columns=["method", "variant", "replaces", *COLUMNS, *DETAILS])


def recounted(schemes: Sequence[str], own_clusters: int) -> list[str]:
    """The schemes that are NSS dilution with another number of clusters than the study's."""
    of_nss = (name for name in schemes if is_built_in(name) and scheme_named(name).parent == _NSS)
    clusters = {name: scheme_named(name).settings.get("clusters") for name in of_nss}
    return [name for name, count in clusters.items() if count not in (None, own_clusters)]


def deciding(rows: pd.DataFrame) -> pd.DataFrame:
    """Each study's rows at its best epoch where that was tested, since the authors test it."""
    has_best = rows.study.isin(rows.study[rows.checkpoint == "best"])
    return rows[~has_best | (rows.checkpoint == "best")]


def _judge(claim: Claim, evidence: Evidence) -> list[dict]:
    methods = evidence.methods if claim.is_for_every_method else claim.rivals or ["vanilla"]
    rows = []
    for method, baseline, metric in product(methods, claim.baselines, claim.metrics):
        first, second = (claim.scheme, method), (baseline, "vanilla" if claim.rivals else method)
        effects = {shift: evidence.difference(first, second, metric, shift) for shift in SHIFTS}
        both = list(effects.values())
        if claim.rule is verdicts.not_worse_on_both:  # decided by the shift where noise does best
            effects = {BOTH_SHIFTS: max(both, key=lambda each: each.times(BETTER[metric]).low)}
        for shift, effect in effects.items():
            verdict, why = claim.rule(effect, both, metric), evidence.why_no_verdict(metric)
            if not effect.n:
                verdict, why = NOT_RUN, _why_not_run(evidence, first, second)
            elif why:
                verdict = NO_VERDICT
            shown = "/".join(first) if claim.rivals else claim.scheme
            row = {"claim": claim.text, "test_set": shift, "comparison": f"{shown} - {baseline}"}
            row |= {"scheme": claim.scheme, "method": method, "metric": metric}
            row |= {"baseline": baseline, "baseline_method": second[1]}
            rows.append(row | _outcome(effect, verdict, why))
    return rows


def _why_not_run(evidence: Evidence, *sides: Side) -> str:
    reasons = [f"no {name}: {why}" for name, _ in sides if (why := evidence.absent.get(name))]
    reasons += [f"no {name} among the methods" for _, name in sides if name not in evidence.methods]
    return "; ".join(dict.fromkeys(reasons))


def _judge_premise(auroc: Interval) -> dict:
    row = {"claim": PREMISE, "test_set": "annotator_errors", "comparison": "nss", "metric": "auroc"}
    if np.isnan(auroc.effect):
        return row | _outcome(auroc, NOT_RUN, "the votes do not mark some images as disputed")
    return row | _outcome(auroc, verdicts.premise_verdict(auroc.low, auroc.high), "")


def _outcome(found: Interval, verdict: str, why: str) -> dict:
    numbers = {"effect": found.effect, "low": found.low, "high": found.high, "p": found.p}
    over = found.over if found.n > 1 else None
    return numbers | {"interval_over": over, "verdict": verdict, "why_no_verdict": why}
