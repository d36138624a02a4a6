"""A study's findings in sentences. Each covers all the comparisons of its claim, at its scale."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hlu_utils.evaluation.claims import BOTH_SHIFTS, NOT_RUN, PREMISE, SHIFTS
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.models.settings import METHODS
from hlu_utils.report import wording
from hlu_utils.report.tables import selector_title
from hlu_utils.report.wording import TEST_SETS, count, listing, number
from hlu_utils.study import audits
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study

ONE_SHIFT_IS_ENOUGH = "this asks only that noise improves each on one of the two shifts"
MAIN_CLAIMS = {
    "Human noise lowers accuracy": "Do annotators' worst-case labels lower accuracy?",
    "NSS dilution lowers entropy": "Does dilution make the network more certain than those labels?",
    "NSS dilution raises accuracy": "Does dilution make it more accurate than those labels?",
    "NSS dilution beats random dilution": "Is it more certain than with a random pool?",
}


def deciding(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The rows at the best epoch where it was tested, since the authors test that one."""
    return verdicts[verdicts.checkpoint == min(verdicts.checkpoint)]


def _change(effects: pd.Series, metric: str) -> str:
    """'2.3 points lower', '2.3 to 4.0 points lower', or 'between 2.3 points lower and ...'."""
    low, high = effects.min(), effects.max()
    ways = [f"{METRICS[metric].unit} {'lower' if end < 0 else 'higher'}" for end in (low, high)]
    if ways[0] != ways[1]:
        return f"between {number(-low, metric)}{ways[0]} and {number(high, metric)}{ways[1]}"
    sizes = dict.fromkeys(number(size, metric) for size in sorted([abs(low), abs(high)]))
    return " to ".join(sizes) + ways[0]


def _places(rows: pd.DataFrame, among: pd.DataFrame) -> str:
    """Which methods and shifts, where those tell the comparisons apart."""
    if among.duplicated(["method", "test_set"]).any():
        return ""
    named = [
        (f"{METHODS[method].title} " if among.method.nunique() > 1 else "")
        + f"on {listing(TEST_SETS[shift] for shift in of_method.test_set)}"
        for method, of_method in rows.groupby("method", sort=False)
    ]
    return f" ({'; '.join(named)})"


def claim_reading(rows: pd.DataFrame, scale: str) -> str:
    """From all the rows of one claim about training; empty if none was run."""
    made = rows[rows.verdict != NOT_RUN]
    if made.empty:
        return ""
    if made.verdict.nunique() == 1:
        share = {1: "its one comparison", 2: "both comparisons"}.get(
            len(made), f"all {len(made)} comparisons"
        )
        tally = f"{made.verdict.iloc[0]} in {share}"
    else:
        parts: list[str] = []
        total = f" of its {len(made)} comparisons"
        for verdict in ("supported", "contradicted", "inconclusive"):
            if len(some := made[made.verdict == verdict]):
                parts.append(
                    f"{verdict} in {len(some)}{'' if parts else total}{_places(some, made)}"
                )
        tally = listing(parts)
    sentence = f"{scale[0].upper()}{scale[1:]}, the paper's claim is {tally}"
    if (made.test_set != BOTH_SHIFTS).all():
        changes = made.groupby("metric", sort=False).effect
        sizes = [
            f"{METRICS[str(name)].noun} is {_change(each, str(name))}" for name, each in changes
        ]
        sentence += f": {', and '.join(sizes)}"
    else:
        sentence += f". {ONE_SHIFT_IS_ENOUGH.capitalize()}"
    absent = len(rows) - len(made)
    return f"{sentence}." + (
        f" The study lacks {count(absent, 'further comparison')}." if absent else ""
    )


def premise_reading(audit: pd.DataFrame, side: int | None) -> str:
    """From every form of BRISQUE against every reference. `side` is None for a user's own files."""
    forms = audit[audit.selector.str.startswith("nss") & ~audit.diagnostic]
    judged = forms[(forms.selector == "nss") & (forms.reference == "annotator_errors")]
    if judged.empty:
        return ""
    best = forms.loc[forms.auroc.idxmax()]
    target = {"annotator_errors": "annotators' errors", "test_votes": "split test votes"}
    return (
        f"On images of {f'{side} pixels' if side else 'their original size'}, BRISQUE "
        f"{wording.auroc_reading(judged.iloc[0])}. Over all {len(forms)} ways in which we "
        f"measured it, the AUROC runs from {forms.auroc.min():.3f} to {best.auroc:.3f} "
        f"(*{selector_title(best.selector)}*, for {target[best.reference]})."
    )


def _on_both_shifts(results: Results, first: str, second: str) -> str:
    found = [results.difference(first, second, "accuracy", shift) for shift in SHIFTS]
    if not found[0].n:
        return ""
    parts = [
        f"{_change(pd.Series([each.effect]), 'accuracy')} on {TEST_SETS[shift]}"
        + ("" if each.low > 0 or each.high < 0 else " (not a clear difference)")
        for shift, each in zip(SHIFTS, found, strict=True)
    ]
    return listing(parts)


def context(results: Results) -> Iterator[str]:
    """What else bears on the paper's remedy, for it and against it."""
    sentences = {
        ("nss_dilution", "clean"): "Dilution starts from clean labels, and against those its "
        "accuracy is {}.",
        ("nss_random_labels", "human_noise"): "With random added labels in place of k-means, "
        "accuracy against the worst-case labels is {}.",
        ("nss_equal_weight", "human_noise"): "With k-means but no extra weight for the pool, "
        "accuracy against the worst-case labels is {}.",
    }
    for pair, sentence in sentences.items():
        if found := _on_both_shifts(results, *pair):
            yield sentence.format(found)


def memorisation(results: Results) -> str:
    curves = results.curves().reindex(columns=["scheme", "method", "epoch", "wrong_labels_learnt"])
    noisy = curves[(curves.scheme == "human_noise") & (curves.method == results.method)]
    if np.isnan(learnt := noisy.wrong_labels_learnt[noisy.epoch == noisy.epoch.max()].mean()):
        return ""
    return (
        f"By its last epoch, the network trained on the worst-case labels gives the wrong label "
        f"for {learnt:.0%} of the mislabelled training images; one that has memorised them would "
        "give nearly all."
    )


def headlines(study: Study) -> str:
    """Markdown. The questions are fixed; one that the study cannot answer is left out."""
    params, results, verdicts = study.params, study.results(), deciding(study.verdicts())
    scale = wording.training_scale(params, len(study.data))
    network = f"For the {METHODS[results.method].title} network {scale}"
    side = None if study.dataset.root else study.data.images.shape[1]
    answers = {
        "Does BRISQUE find the images that annotators get wrong?": premise_reading(
            audits.selector_table(study.inputs, brisque_only=True), side
        )
    }
    for claim, question in MAIN_CLAIMS.items():
        answers[question] = claim_reading(verdicts[verdicts.claim == claim], scale)
    if further := " ".join(context(results)):
        answers["What else bears on dilution?"] = f"{network}: {further}"
    if graded := _on_both_shifts(results, "graded_dilution", "one_annotator"):
        relabelled = _on_both_shifts(results, "graded_dilution", "relabelled")
        teacher = TEACHERS[params.probability_source].title
        answers["Can a model improve one annotator's labels?"] = (
            f"{network}, weighting them by the probabilities of the study's {teacher} leaves "
            f"accuracy {graded}."
            + (
                f" Against plain relabelling by that model, it is {relabelled}."
                if relabelled
                else ""
            )
        )
    lines = [f"- **{question}** {answer}" for question, answer in answers.items() if answer]
    basis = (
        "A comparison is one uncertainty method under one shift: rotated or corrupted test images. "
        "It contradicts a claim if it rules out all but a negligible effect in the claimed "
        "direction. Lower entropy means a more certain network, and an AUROC of 0.5 is chance."
    )
    return "\n".join([*lines, "", f"{basis} {memorisation(results)}".strip()])


def every_claim(study: Study, verdicts: pd.DataFrame) -> Iterator[str]:
    scale = wording.training_scale(study.params, len(study.data))
    side = None if study.dataset.root else study.data.images.shape[1]
    for claim, rows in verdicts.groupby("claim", sort=False):
        if claim == PREMISE:
            reading = premise_reading(audits.selector_table(study.inputs, brisque_only=True), side)
            reading = reading and f"The verdict is *{rows.verdict.iloc[0]}*. {reading}"
        else:
            reading = claim_reading(rows, scale)
        yield f"**{claim}.** {reading or 'This study cannot test it.'}"
