"""One study's sentences: they cover all its comparisons, and claim no more than its data can."""

import numpy as np
import pandas as pd
import pytest

from hlu_utils import Study
from hlu_utils.evaluation.claims import SHIFTS, why_no_verdict
from hlu_utils.report.prose import claims, comparisons, evaluation
from hlu_utils.report.prose.findings import added_verdicts, changed_verdicts, claim_reading
from hlu_utils.report.prose.headlines import headlines
from hlu_utils.report.wording import auroc_reading, scale_note

STUDIES = pd.DataFrame(
    {"study": ["own"], "synthetic_noise_in_one_class": 0.9, "human_noise_in_one_class": 0.15}
)


def verdicts(*cases, comparison="nss_dilution - human_noise"):
    rows = pd.DataFrame(cases, columns=["method", "test_set", "effect", "verdict"])
    return rows.assign(study="own", metric="accuracy", comparison=comparison, why="it lacks DUQ")


def test_a_claim_is_read_from_all_its_comparisons():
    rows = verdicts(
        ("vanilla", "rotation", 0.014, "supported"),
        ("vanilla", "corruption", -0.023, "contradicted"),
        ("duq", "rotation", 0.001, "inconclusive"),
        ("duq", "corruption", -0.004, "inconclusive"),
    )
    assert claim_reading(rows, STUDIES) == (
        "Of the 4 comparisons, 1 supports it (Vanilla on rotations), 1 contradicts it (Vanilla on "
        "corruptions) and 2 are inconclusive (DUQ on rotations and corruptions). Across them, "
        "accuracy is between 2.3 points lower and 1.4 points higher."
    )


def test_one_comparison_is_never_called_all_and_what_was_not_run_is_said():
    one, absent = ("vanilla", "rotation", 0.08, "supported"), ("duq", "rotation", None, "not run")
    reading = claim_reading(verdicts(one, absent), STUDIES)
    assert reading.startswith("The one comparison supports it.")
    assert reading.endswith("There is no verdict on 1 comparison, because it lacks DUQ.")


@pytest.mark.parametrize(
    ("comparison", "test_set", "caution"),
    [
        ("synthetic_noise - human_noise", "rotation", "90% of its wrong labels to a single"),
        ("human_noise - clean", "both", "may still worsen on the other"),
        ("nss_dilution - human_noise", "rotation", "is clear but small"),
    ],
)
def test_a_verdict_that_is_easily_overread_carries_its_caution(comparison, test_set, caution):
    rows = verdicts(("vanilla", test_set, 0.004, "supported"), comparison=comparison)
    assert caution in claim_reading(rows, STUDIES)


@pytest.mark.parametrize(("high", "is_cautioned"), [(0.004, True), (-0.001, False)])
def test_a_contradiction_says_if_it_does_not_show_the_opposite(high, is_cautioned):
    rows = verdicts(("vanilla", "rotation", -0.02, "contradicted")).assign(low=-0.04, high=high)
    assert ("do not show the opposite" in claim_reading(rows, STUDIES)) == is_cautioned


def test_a_study_that_shows_the_opposite_does_not_speak_for_one_that_does_not():
    rows = verdicts(*[("vanilla", "rotation", -0.02, "contradicted")] * 2)
    rows = rows.assign(study=["cpu", "cifar100"], low=-0.04, high=[0.004, -0.01])
    [caution] = claims.cautions(rows, STUDIES)
    assert caution.startswith("Where it is contradicted in the short-training study, we rule out")


def test_a_verdict_that_rests_on_the_amended_interval_is_named():
    amended = verdicts(
        ("duq", "corruption", -0.02, "supported"),
        ("vanilla", "corruption", -0.02, "contradicted"),
        ("vanilla", "rotation", 0.01, "inconclusive"),
    ).assign(claim="NSS dilution raises accuracy")
    first = amended[1:].drop(columns="method").assign(verdict="inconclusive")
    assert list(changed_verdicts(first, amended)) == [
        "For *NSS dilution* against *Human noise*, in accuracy on corruptions, the claim is "
        "**contradicted**. With the seeds alone it is inconclusive."
    ]


@pytest.mark.parametrize(("plain", "is_news"), [("inconclusive", True), ("contradicted", False)])
def test_a_verdict_that_rests_on_judging_every_method_is_named(plain, is_news):
    amended = verdicts(
        ("vanilla", "corruption", -0.02, plain),
        ("duq", "corruption", -0.04, "contradicted"),
        ("mc_dropout", "corruption", 0, "inconclusive"),
    ).assign(claim="NSS dilution raises accuracy")
    assert list(added_verdicts(amended[:1], amended)) == is_news * [
        "*NSS dilution raises accuracy.* By the first rule, the one comparison is inconclusive. Of "
        "the 2 comparisons with the other methods, 1 contradicts it (DUQ on corruptions) and 1 is "
        "inconclusive (MC Dropout on corruptions)."
    ]


@pytest.mark.parametrize(("middle", "is_said"), [(0.005, True), (0.05, False)])
def test_support_that_is_mostly_small_says_so(middle, is_said):
    rows = verdicts(*[("vanilla", "rotation", size, "supported") for size in (0.004, middle, 0.06)])
    small = "In 2 of the 3 comparisons that support it, the difference is clear but small"
    assert [text.partition(":")[0] for text in claims.cautions(rows, STUDIES)] == is_said * [small]


def test_the_temperature_is_read_on_the_papers_pair_and_not_on_the_widest_gap():
    schemes = {"clean": -1.0, "human_noise": -1.3, "synthetic_noise": -2.0}
    before = pd.DataFrame(
        [(name, at, score, 0.5) for name, score in schemes.items() for at in SHIFTS],
        columns=["scheme", "test_set", "log_likelihood", "brier"],
    )
    after = before.copy()
    after.loc[
        (after.scheme == "human_noise") & (after.test_set == "rotation"), "log_likelihood"
    ] = -1.1
    assert next(evaluation.tempered_gaps(before, after)) == (
        "For *Human noise* minus *Clean*, the difference in log-likelihood goes from -0.300 to "
        "-0.100 on rotations and from -0.300 to -0.300 on corruptions."
    )


def test_a_network_is_called_overconfident_only_if_every_seed_is(monkeypatch):
    monkeypatch.setattr(evaluation.page, "say", (said := []).append)
    confidence = {"clean": (60, 55), "human_noise": (30, 40), "nss_dilution": (70, 49)}
    rows = [(name, *each) for name, seeds in confidence.items() for each in enumerate(seeds)]
    bins = pd.DataFrame(rows, columns=["scheme", "seed", "confidence"])
    evaluation.reliability(bins.assign(right=50, test_set="corruption"))
    assert said[0].endswith(
        "With *Clean* it is overconfident. With *Human noise* it is underconfident. With *NSS "
        "dilution* it is overconfident in some seeds and underconfident in others."
    )


def test_one_sets_premise_points_to_the_others(monkeypatch):
    rows = pd.DataFrame({"dataset": ["cifar10", "labelme"], "auroc": [0.5, 0.57]})
    rows = rows.assign(low=rows.auroc - 0.03, high=rows.auroc + 0.03, selector="nss", reference="")
    monkeypatch.setattr(claims, "published", lambda _: rows)
    assert claims.premise_elsewhere("cifar10").endswith("is inconclusive on LabelMe (256 pixels).")
    assert claims.premise_elsewhere("labelme").endswith("is contradicted on CIFAR-10 (32 pixels).")
    assert claims.premise_elsewhere("own") == ""


def test_the_premise_is_read_from_every_form_but_the_diagnostic():
    audit = pd.DataFrame(
        [
            ("nss", "annotator_errors", False, 0.5),
            ("nss", "test_votes", False, 0.48),
            ("nss_upscaled", "test_votes", False, 0.55),
            ("nss_features_fitted", "test_votes", True, 0.9),
        ],
        columns=["selector", "reference", "diagnostic", "auroc"],
    ).assign(low=0.49, high=0.51, dataset="cifar10")
    reading = claims.premise_reading(audit)
    assert "On CIFAR-10 (32 pixels) it is 0.50, which is no better than chance." in reading
    assert "spread widely" not in reading
    assert "spread widely" in claims.premise_reading(audit.assign(reference="vote_entropy"))
    assert reading.endswith("there are 3 figures, from 0.48 to 0.55.")
    by_class = audit[-1:].assign(selector="class_alone", auroc=0.93)
    assert claims.premise_reading(
        pd.concat([audit, by_class]).assign(auroc_within_class=0.6)
    ).endswith(
        "reach 0.90, or 0.60 within one class. Over all classes together, knowing only the class "
        "does better in every case."
    )


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ((0.03, 0.05), "Yes. {} raises accuracy by 3.0 points on rotations and by 5.0 on corr"),
        ((0.03, -0.05), "In part. {} raises accuracy by 3.0 points on rotations, but lowers it by"),
        ((0, -0.05), "No. {} lowers accuracy by 5.0 points on corruptions, with no clear diff"),
        ((0.004, 0), "Not clearly. {} makes no clear difference to accuracy (we measure +0.4"),
    ],
)
def test_an_answer_rests_on_the_intervals_under_both_shifts(effects, expected):
    effects = np.array(effects)
    rows = pd.DataFrame({"effect": effects, "low": effects - 0.01, "high": effects + 0.01}).assign(
        scheme="nss_dilution", baseline="clean", method="vanilla", baseline_method="vanilla",
        metric="accuracy", test_set=["rotation", "corruption"], why_no_verdict="",
    )  # fmt: skip
    answer = comparisons.answer("Better?", rows, {"accuracy": 1})
    assert expected.format("Compared with *Clean*, *NSS dilution*") in answer


@pytest.mark.parametrize(
    ("high", "word"),
    [(0.009, "Yes, but by too little to matter."), (0.011, "Yes, though only slightly.")],
)
def test_an_effect_is_too_small_to_matter_only_if_its_whole_interval_is(high, word):
    rows = pd.DataFrame({"effect": [0.006], "low": 0.003, "high": high}).assign(
        scheme="nss_dilution", baseline="clean", method="vanilla", baseline_method="vanilla",
        metric="accuracy", test_set="rotation", why_no_verdict="",
    )  # fmt: skip
    assert word in comparisons.answer("?", rows, {"accuracy": 1})


def test_an_answer_gives_a_cost_that_has_no_say_in_it():
    rows = pd.DataFrame({"metric": ["accuracy", "entropy"], "effect": [0.05, 0.3]}).assign(
        scheme="label_smoothing", baseline="clean", method="vanilla", baseline_method="vanilla",
        test_set="rotation", why_no_verdict="", low=0.02, high=0.4,
    )  # fmt: skip
    text = comparisons.answer("?", rows, {"accuracy": 1, "entropy": 0})
    assert text.startswith("**?** Yes. ")
    assert text.endswith("It raises entropy by 0.30 bits on rotations.")


@pytest.mark.parametrize(
    ("metric", "seeds", "images", "clean_is_majority", "reason"),
    [
        ("accuracy", 3, 50, False, ""),
        ("accuracy", 1, 1000, False, "there is only one seed"),
        ("entropy", 3, 49, False, "there are fewer than 50 test images"),
        ("brier", 3, 50, True, "no true labels are known"),
        ("entropy", 3, 50, True, ""),
        ("human_cross_entropy", 3, 50, True, ""),
    ],
)
def test_a_verdict_needs_seeds_images_and_the_truth(
    metric, seeds, images, clean_is_majority, reason
):
    assert why_no_verdict(metric, seeds, images, clean_is_majority).partition(",")[0] == reason


def test_one_seed_gives_no_verdict_in_the_book_and_the_released_ones_in_the_files(tiny, trained):
    study = Study(tiny, schemes=["human_noise", "nss_dilution"])
    text = headlines(study)
    assert "- There is no verdict on 2 claims, because there is only one seed." in text
    assert "because the study lacks *Clean*" in text
    assert "CIFAR" not in text
    written = pd.read_csv(study.inputs.store.results / "verdicts.csv")
    assert set(written.verdict[written.metric != "auroc"]) == {"inconclusive", "not run"}

    results = study.results()
    paired = results.paired("nss_dilution", "human_noise", "accuracy", "corruption")
    compared = results.against("human_noise", ["nss_dilution", "clean"], ["accuracy"])
    assert compared.scheme.tolist() == ["nss_dilution"] * 2
    assert paired.shape == (1, 10)
    assert paired.mean() == pytest.approx(compared.effect[1], abs=1e-6)
    answer = comparisons.answer("Better?", compared, {"accuracy": 1})
    assert answer == "**Better?** This study cannot tell, because there is only one seed."


@pytest.mark.parametrize(
    ("low", "high", "reading"),
    [
        (0.40, 0.49, "is below chance"),
        (0.47, 0.53, "is no better than chance"),
        (0.45, 0.75, "cannot be told from chance on so few images"),
        (0.51, 0.60, "beats chance, but not by a clear margin"),
        (0.60, 0.65, "beats chance"),
    ],
)
def test_an_auroc_is_read_from_its_interval(low, high, reading):
    row = pd.Series({"auroc": (low + high) / 2, "low": low, "high": high})
    assert auroc_reading(row).startswith(f"{reading} (AUROC")


@pytest.mark.parametrize(
    ("checkpoints", "words"),
    [
        (["last"], "for 200 epochs."),
        (["best", "last"], "each network is tested at its best epoch"),
        (["last", "best"], "The figures show each network at its last epoch, but the verdicts"),
    ],
)
def test_a_chapter_says_which_epoch_it_shows(tiny, checkpoints, words):
    note = scale_note(Study(tiny, checkpoints=checkpoints))
    assert words in note
    assert ("at its best epoch" in note) == (checkpoints[0] == "best")
    assert ("most accurate" in note) == ("best" in checkpoints)
