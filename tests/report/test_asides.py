"""What is said beyond the paper's claims, from invented comparisons."""

import pandas as pd
import pytest

from hlu_utils.report.prose import asides, rivals

GRADED, ROBUST = "graded_dilution", "one_annotator_gce"


def compared(*rows, reach=0.01):
    """A row is (scheme, baseline, metric, test set, effect)."""
    table = pd.DataFrame(rows, columns=["scheme", "baseline", "metric", "test_set", "effect"])
    ends = {"low": table.effect - reach, "high": table.effect + reach}
    return table.assign(study="cpu", checkpoint="last", why_no_verdict="", **ends)


def against(rival, unshifted, corrupted, reach=0.01):
    gains = {"clean": unshifted, "corruption": corrupted}
    return compared(*((GRADED, rival, "accuracy", *gain) for gain in gains.items()), reach=reach)


@pytest.mark.parametrize(
    ("gains", "advice"),
    [
        ((-0.02, 0), "**In that setting we recommend *One annotator (robust loss)*.**"),
        ((0, 0), "nothing here argues against the simpler way"),
        ((-0.02, 0.02), "there is no winner"),
        ((0.02, 0), "**Under the shifts, graded dilution is not clearly the best.**"),
        ((0, 0.02), "**Of those that we compare, graded dilution does best.**"),
    ],
)
def test_a_baseline_that_wins_is_recommended(gains, advice):
    text = rivals.recommendation(
        pd.concat([against("relabelled", 0, 0.03), against(ROBUST, *gains)])
    )
    assert advice in text
    assert "clearly beats *Relabelled*" in text
    assert ("clear only on unshifted images" in text) == (gains == (0.02, 0))
    assert "too little to matter" not in text


def test_a_lead_within_the_margin_is_called_so_whoever_has_it():
    table = pd.concat(
        [against("relabelled", 0.005, 0.005, 0.002), against(ROBUST, -0.003, 0, 0.002)]
    )
    assert rivals.recommendation(table).endswith(
        "from *Relabelled* and *One annotator (robust loss)* are all clearly under 1 point, "
        "which is too little to matter."
    )
    assert "a little more accurate" in rivals.recommendation(table)
    assert "clearly beats" not in rivals.recommendation(table)
    assert asides.our_remedy(table, several=True).endswith(
        "In the short-training study, an untuned way of training that resists wrong labels does "
        "about as well as our remedy, so we recommend that."
    )


def test_a_study_in_which_our_remedy_does_harm_is_named_and_leaving_the_labels_is_advised():
    harmful = pd.concat(
        [against("one_annotator", -0.05, -0.05), against("relabelled", -0.02, -0.02)]
    )
    table = pd.concat([against("one_annotator", 0.02, 0.02), harmful.assign(study="cifar100")])
    text = asides.our_remedy(table, several=True)
    assert "2.0 points higher; in the CIFAR-100 study its accuracy is 5.0 points lower." in text
    assert "In the CIFAR-100 study, training on those labels as they are does better" in text


def test_each_rival_has_its_own_range_and_the_encoder_its_credit():
    own = compared((f"{GRADED}_network", "one_annotator", "accuracy", "corruption", 0.004))
    table = pd.concat(
        [against("one_annotator_distilled", 0, -0.005), against(ROBUST, 0, 0.08), own]
    )
    text = asides.our_remedy(table, several=False)
    assert "view alone, its accuracy is 0.5 points lower (which could be chance)." in text
    assert (
        "resists wrong labels, its accuracy is 8.0 points higher.\n\nOur classifier rests on"
        in text
    )
    assert text.endswith("as they are, accuracy is 0.4 points higher (which could be chance).")


@pytest.mark.parametrize("entropy", [0.3, 0])
def test_the_cost_of_dilutions_labels_stands_beside_what_they_gain(entropy):
    pair = ("nss_random_labels", "nss_dilution")
    table = compared((*pair, "accuracy", "rotation", 0.07), (*pair, "entropy", "rotation", entropy))
    no_premise = pd.DataFrame(columns=["dataset", "selector", "reference", "auroc", "low", "high"])
    text = asides.explanations(table, no_premise, several=False)
    assert "accuracy is 7.0 points higher, and entropy is" in text
    assert ("but leave the network more certain" in text) == bool(entropy)


@pytest.mark.parametrize(("lead", "is_weak"), [(0.17, True), (0.03, False)])
def test_a_lead_over_a_rival_that_loses_to_doing_nothing_is_discounted(lead, is_weak):
    table = pd.concat([against("one_annotator", 0.02, 0.02), against(ROBUST, lead, lead)])
    assert (
        "But *One annotator (robust loss)* does worse" in rivals.recommendation(table)
    ) == is_weak
    text = asides.our_remedy(table, several=True)
    assert ("higher. But in the short-training study that way does worse" in text) == is_weak
