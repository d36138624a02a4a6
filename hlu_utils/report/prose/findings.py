"""Chapter 8: one study's verdicts, claim by claim."""

import math
from collections.abc import Iterator

import pandas as pd

from hlu_utils.evaluation.claims import BOTH_SHIFTS, NO_VERDICT, NOT_RUN, PREMISE, judge_claims
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.premise import HARD
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.evaluation.variants import variants_among
from hlu_utils.labels.schemes import title_of
from hlu_utils.report import across, page, tables
from hlu_utils.report.figures.results import claim_effects
from hlu_utils.report.markup import term
from hlu_utils.report.prose import claims, evidence
from hlu_utils.report.prose.asides import beside_dilution
from hlu_utils.report.prose.claims import JUDGED, STATEMENTS
from hlu_utils.report.prose.comparisons import lacking, show
from hlu_utils.report.prose.variants import SPREAD, also_tried, harm_beside_human_noise
from hlu_utils.report.wording import (
    TEST_SETS,
    count,
    listing,
    number,
    percent,
    scheme,
    sentence,
    training_scale,
)
from hlu_utils.study import selector_scores
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study


def one_verdict(results: Results, gain: Interval, margin: float, verdict: str, metric: str) -> None:
    if not gain.n:
        page.say("This study lacks one of the two schemes, so it has no such comparison.")
    elif why := results.why_no_verdict(metric):
        page.say(f"This study gives no verdict here, because {why}.")
    else:
        low, high = (number(end, metric, "+") for end in (gain.low, gain.high))
        reason = {
            "supported": "All of it lies above zero",
            "contradicted": "It does not lie wholly above zero, and it stops short of",
            "inconclusive": "It reaches down to zero, and also up to",
        }[verdict]
        if verdict != "supported":
            reason += f" the margin of {METRICS[metric].scale * margin:g}"
        page.say(
            f"In the claimed direction, the interval runs from {low} to {high}"
            f"{METRICS[metric].unit}. {reason}, so this comparison's verdict on the claim is "
            f"**{verdict}**."
        )


def counts(study: Study, table: pd.DataFrame) -> None:
    order = [word for word in (*JUDGED, NO_VERDICT, NOT_RUN) if word in table]
    page.table(
        table[order].replace(0, "").rename(columns=str.capitalize).rename_axis(columns=None),
        f"How many comparisons of each claim have each verdict, "
        f"{training_scale(study.params, len(study.data))}. The claims that NSS dilution lowers "
        "entropy and raises accuracy are judged against human noise, as in the paper, and not "
        "against clean labels.",
    )


def claim_reading(rows: pd.DataFrame, studies: pd.DataFrame) -> str:
    """From all the rows of one claim about training."""
    judged, sentences = rows[rows.verdict.isin(JUDGED)], []
    if len(judged):
        clause = claims.tally(judged, with_places=True)
        if not judged.test_set.eq(BOTH_SHIFTS).any():
            clause += f". Across them, {claims.sizes(judged)}"
        sentences += [sentence(clause), *claims.cautions(judged, studies)]
    for why, n in rows.why[~rows.verdict.isin(JUDGED)].value_counts(sort=False).items():
        what = f" on {count(n, 'comparison')}" if n < len(rows) else ""
        sentences.append(f"There is no verdict{what}, because {why}.")
    return " ".join(sentences)


def _named(claim: object) -> str:
    return f"**{term(str(claim))}.**"


def effects(rows: pd.DataFrame, studies: pd.DataFrame, about: str) -> None:
    """The figure for some of the claims, and then each of them in words."""
    scale = studies.scale.iloc[0]
    if len(measured := rows[rows.verdict != NOT_RUN]):
        page.figure(
            claim_effects(measured),
            f"The effects behind the claims about {about}, with their 95% intervals and verdicts. "
            "A hollow marker is for rotations, and a filled one for corruptions or for both. "
            "The axis is linear in the grey band and logarithmic outside it. A dashed interval "
            "allows for the seeds alone.",
        )
        page.say(f"This is how each claim fares {scale}.")
    page.bullets(
        *(
            f"{_named(claim)} {sentence(f'the paper says that {STATEMENTS[str(claim)]}')} "
            + claim_reading(of_claim, studies)
            for claim, of_claim in rows.groupby("claim", sort=False)
        )
    )


def premise(verdicts: pd.DataFrame, audit: pd.DataFrame) -> None:
    row = verdicts[verdicts.claim == PREMISE].iloc[0]
    if row.why:
        page.say(f"{_named(PREMISE)} There is no verdict, because {row.why}.")
    else:
        best = (forms := claims.forms_of_brisque(audit)).loc[forms.auroc.idxmax()]
        reading = (
            f"{claims.premise_reading(audit)} Of the score's own forms, the best is "
            f"*{tables.selector_title(best.selector)}*, where disputed means that "
            f"{HARD[best.reference]}."
        )
        page.say(f"{_named(PREMISE)} This claim is *{row.verdict}*. {reading}")


def every_comparison(verdicts: pd.DataFrame) -> None:
    page.tabs(
        tables.claim_tabs(verdicts),
        "Every comparison. Accuracy is in points, entropy in bits and log-likelihood in nats. A "
        "star marks an interval over seeds alone. A verdict over both shifts shows the effect on "
        "the shift where human noise does better.",
    )
    corrected = across.deciding(verdicts).dropna(subset="p_holm")
    if len(corrected := corrected[corrected.verdict != NO_VERDICT]):
        page.table(
            tables.headline_tests(corrected),
            "The headline comparisons, on corruptions. Each p-value is against no difference.",
        )
        lost = corrected[(corrected.p_holm >= 0.05) & (corrected.verdict == "supported")]
        page.say(
            f"The adjusted p-value is under 0.05 in {(corrected.p_holm < 0.05).sum()} of these "
            f"{len(corrected)}."
            + "".join(
                f" The support for *{claim}* does not survive the adjustment here."
                for claim in lost.claim
            )
        )
    page.downloads("verdicts.csv", "claims.csv")
    if (verdicts.verdict == NO_VERDICT).any():
        page.say("The files apply the rules to every row, also where this page gives no verdict.")


def _shared_and_added(amended: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first rule judges the claims about dilution for the plain network only."""
    rows = amended[amended.verdict.isin(JUDGED) & (amended.claim != PREMISE)]
    is_shared = (rows.method == "vanilla") | rows.comparison.str.contains("/")
    return rows[is_shared], rows[~is_shared]


def changed_verdicts(first: pd.DataFrame, amended: pd.DataFrame) -> Iterator[str]:
    shared, _ = _shared_and_added(amended)
    keys = ["claim", "test_set", "comparison", "metric"]
    both = shared.merge(first, on=keys, suffixes=("", "_first"))
    for row in both[both.verdict != both.verdict_first].itertuples():
        pair = " against ".join(scheme(s.partition("/")[0]) for s in row.comparison.split(" - "))
        yield (
            f"For {pair}, in {METRICS[row.metric].noun} on {TEST_SETS[row.test_set]}, the claim "
            f"is **{row.verdict}**. With the seeds alone it is {row.verdict_first}."
        )


def added_verdicts(first: pd.DataFrame, amended: pd.DataFrame) -> Iterator[str]:
    """The claims whose only support, or only contradiction, is from the other methods."""
    _, added = _shared_and_added(amended)
    for claim, rows in added.groupby("claim", sort=False):
        before = first[first.claim == claim]
        if set(rows.verdict) - set(before.verdict) - {"inconclusive"}:
            then = claims.tally(before, "by the first rule")
            now = claims.tally(rows, "with the other methods", with_places=True)
            yield f"*{claim}.* {sentence(then)} {sentence(now)}"


def by_the_first_rule(results: Results, verdicts: pd.DataFrame) -> None:
    first = judge_claims(results.per_seed, Interval(math.nan, math.nan, math.nan, 0))
    amended = verdicts[verdicts.checkpoint == results.checkpoint]
    if changed := list(changed_verdicts(first, amended)):
        when = f" at the {results.checkpoint} epoch" if verdicts.checkpoint.nunique() > 1 else ""
        page.say(
            "Our first rule allowed for the seeds alone, and `claims.csv` keeps its verdicts. With "
            "few seeds, allowing for the test images too can narrow an interval as well as widen "
            f"it. That decides {count(len(changed), 'verdict')}{when}."
        )
        page.bullets(*changed)
    if "vanilla" in set(results.per_seed.method) and (added := [*added_verdicts(first, amended)]):
        page.say(
            "Our first rule judged the claims about dilution for the plain network alone. Judging "
            f"every method changes the picture for {count(len(added), 'claim')}."
        )
        page.bullets(*added)


def crowding(study: Study, results: Results, names: list[str]) -> None:
    present = [name for name in (*names, "human_noise") if name in set(results.per_seed.scheme)]
    if len(present) < 2 or study.dataset.n_classes < 3:
        return
    shares = {name: selector_scores.crowding(study.inputs, name) for name in present}
    cells = {title_of(name): ", ".join(map(percent, found)) for name, found in shares.items()}
    table = pd.Series(cells).to_frame("Share in one class")
    page.table(table, "The share of the wrong labels that go to one single class, seed by seed.")
    page.say(
        "The further a scheme's share is from that of *Human noise*, the less a difference between "
        "the two says about annotators as such."
    )
    spread = results.against("human_noise", SPREAD).query("why_no_verdict == ''")
    if harm := harm_beside_human_noise(spread):
        titles = listing(map(scheme, spread.scheme.unique()))
        page.say(f"With {titles}, {claims.sizes(spread)} than under human noise. **{harm}**")


def penalty(study: Study, compared: pd.DataFrame) -> None:
    """DUQ with our penalty is in the figure of the claims, so alone it is not drawn again."""
    if (compared.scheme == "human_noise_full_penalty").any():
        show(compared)
    else:
        page.say(lacking(study, "human_noise_full_penalty"))


def limits(study: Study, summary: across.Tables) -> None:
    page.say(
        f"The verdicts about training hold {summary.studies.scale.iloc[0]}. The paper's network "
        "has width 64 and trains for 200 epochs, although the authors' code tests its best epoch. "
        "A claim that fails here may hold there, and the reverse; `params/paper.yaml` has their "
        "recipe for anyone with the hardware.",
        claims.memorisation(summary.curves, several=False),
        ""
        if study.dataset.source.is_own
        else f"[Chapter 9]({across.CHAPTER}.ipynb) shows which verdicts change between the "
        "published studies.",
        beside_dilution(summary.comparisons, several=False),
        f"The paper does not give its number of k-means clusters, and our {study.params.clusters} "
        "is a choice. Where much depends on the added labels, a verdict on NSS dilution is also a "
        "verdict on our reading of it.",
    )
    if len(varied := across.deciding(summary.variants)):
        page.say("Some verdicts could rest on the form of a scheme, so we judge variants too.")
        for_claims = (
            (_named(claim), *also_tried(rows, summary.verdicts, summary.studies, several=False))
            for claim, rows in varied.groupby("claim", sort=False)
        )
        page.bullets(*map(" ".join, for_claims))


def answer(study: Study, verdicts: pd.DataFrame) -> None:
    words = {
        evidence.HOLDS: "Supported, with no comparison against",
        evidence.PARTLY: "Supported by some comparisons, and contradicted by others",
        evidence.FAILS: "Contradicted, with no comparison in favour",
        evidence.OPEN: "Inconclusive",
        -1: "Beyond what this study can answer",
    }
    groups: dict[int, list[str]] = {key: [] for key in words}
    for claim, rows in verdicts.groupby("claim", sort=False):
        judged = rows[rows.verdict.isin(JUDGED)]
        groups[evidence.standing(judged) if len(judged) else -1].append(term(str(claim)))
    scale = training_scale(study.params, len(study.data))
    page.say(sentence(f"{scale}, the paper's {len(STATEMENTS)} claims fare as follows"))
    for key, names in groups.items():
        if names:
            page.say(f"**{words[key]}:**")
            page.bullets(*names)
    has_variants = variants_among(study.params.schemes, study.params.clusters)
    page.say(
        "This list does not count the variants." if has_variants else "",
        "The claim about image quality involves no training, and its verdict is for "
        f"{claims.data_title(study.params.dataset)} only.",
        study.dataset.source.caveat and f"**{study.dataset.source.caveat}**",
        "The authors released their code and their scores, and that is what made it possible to "
        "check this reproduction against theirs.",
    )
