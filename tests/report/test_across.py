"""The findings over several studies, from invented tables: they must be right before any run."""

import numpy as np
import pandas as pd
import pytest

from hlu_utils.report import across
from hlu_utils.report.prose import claims, evidence, headlines, studies, variants
from hlu_utils.study.results import COMPARISON_COLUMNS

HARM, REPAIR = "Human noise lowers accuracy", "NSS dilution raises accuracy"
PAIRS = {HARM: "human_noise - clean", REPAIR: "nss_dilution - human_noise"}
FOR, AGAINST, OPEN = claims.JUDGED


def invented(learnt, *verdicts):
    """`learnt` is per study, and a verdict is (study, checkpoint, claim, effect, verdict)."""
    rows = pd.DataFrame(verdicts, columns=["study", "checkpoint", "claim", "effect", "verdict"])
    rows = rows.assign(comparison=rows.claim.map(PAIRS), metric="accuracy", method="vanilla")
    about = {"scale": "after some epochs", "dataset": "cifar10", "seeds": 3, "backbone": "resnet"}
    about |= {"synthetic_noise_in_one_class": np.nan, "human_noise_in_one_class": 0.15}
    curves = [
        (name, "human_noise", epoch, share * epoch / 2, epoch == 1)
        for name, share in learnt.items()
        for epoch in (1, 2)
    ]
    return across.Tables(
        pd.DataFrame({"study": list(learnt)} | about),
        rows.assign(test_set="corruption", interval_over="seeds and images"),
        pd.DataFrame(columns=["study", "checkpoint", *COMPARISON_COLUMNS]),
        pd.DataFrame(
            curves, columns=["study", "scheme", "epoch", "wrong_labels_learnt", "is_best"]
        ),
        rows.assign(variant="")[:0],
    )


def premise(**aurocs):
    auroc = np.array(list(aurocs.values()))
    numbers = {
        "auroc": auroc,
        "low": auroc - 0.02,
        "high": auroc + 0.02,
        "auroc_within_class": 0.51,
    }
    names = {"selector": "nss", "reference": "annotator_errors", "diagnostic": False}
    return pd.DataFrame({"dataset": list(aurocs)} | names | numbers)


def under(heading, text):
    return text.partition(f"**{heading}**\n\n")[2].partition("\n\n")[0]


def test_a_later_study_that_reverses_a_claim_changes_the_findings():
    short = [("cpu", "last", HARM, -0.08, FOR), ("cpu", "last", REPAIR, -0.02, AGAINST)]
    text = headlines.findings(invented({"cpu": 0.14}, *short), premise(cifar10=0.5))
    assert text.startswith("After some epochs, we tested")
    assert "The paper says that dilution leaves a network more accurate" in under(
        "What fails", text
    )
    assert "is 14%. **So the network has not yet memorised them, and a training this short" in text

    longer = [
        ("memorise", "best", HARM, -0.15, FOR),
        ("memorise", "last", HARM, -0.25, FOR),
        ("memorise", "best", REPAIR, 0.047, FOR),
        ("memorise", "last", REPAIR, -0.01, AGAINST),
    ]
    tables = invented({"cpu": 0.14, "memorise": 0.96}, *short, *longer)
    text = headlines.findings(tables, premise(cifar10=0.5))
    assert under("What holds in every study that tests it", text) == (
        "- **Human noise makes a network less accurate than clean labels do.** "
        "Accuracy is 8.0 to 15.0 points lower. If the last epoch is tested instead in the "
        "memorising study, then the one comparison supports it: accuracy is 25.0 points lower."
    )
    assert under("What holds only in some settings", text).endswith(
        "\n  - In the short-training study, the one comparison contradicts it: accuracy is 2.0 "
        "points lower.\n  - In the memorising study, the one comparison supports it: accuracy is "
        "4.7 points higher. If the last epoch is tested instead, then the one "
        "comparison contradicts it: accuracy is 1.0 points lower."
    )
    assert "has memorised most of them in the memorising study" in text
    assert "not yet done so in the short-training study" in text
    assert "At the best epoch in the memorising study the share is only 48%" in text
    assert "far more briefly" not in text
    assert "Only in the memorising study does the network learn most of the annotators" in text
    assert text.index("judge each network at its *best* epoch") < text.index("the last epoch")


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([[FOR, OPEN], [FOR]], evidence.HOLDS),
        ([[FOR], [OPEN]], evidence.PARTLY),
        ([[FOR, AGAINST]], evidence.PARTLY),
        ([[AGAINST, OPEN], [AGAINST]], evidence.FAILS),
        ([[AGAINST], [OPEN]], evidence.DOUBTFUL),
        ([[OPEN], [OPEN]], evidence.OPEN),
    ],
)
def test_a_claim_holds_or_fails_everywhere_only_if_each_study_says_so(verdicts, expected):
    rows = [(study, verdict) for study, found in enumerate(verdicts) for verdict in found]
    assert evidence.standing(pd.DataFrame(rows, columns=["study", "verdict"])) == expected


def test_a_claim_names_the_studies_that_test_it_unless_all_do():
    rows = [("cpu", "last", HARM, -0.08, FOR), ("long", "best", HARM, np.nan, "not run")]
    text = headlines.findings(invented({"cpu": 0.1, "long": 0.9}, *rows), premise(cifar10=0.5))
    assert "It is tested only in the short-training study." in text


def test_the_premise_stands_on_every_data_set():
    tables = invented({"cpu": 0.1, "long": 0.9}, ("cpu", "last", HARM, -0.08, FOR))
    text = headlines.findings(tables, premise(cifar10=0.5, labelme=0.62))
    assert (
        "On LabelMe (256 pixels) it is 0.62, which beats chance; within one class it is 0.51."
        in under("What holds only in some settings", text)
    )


def test_what_is_untested_is_named_until_it_is_there():
    finished = invented(dict.fromkeys(across.STUDIES, 0.9))
    begun = finished._replace(studies=finished.studies[:3])
    some = headlines.untested(begun, premise(cifar10=0.5, cifar100=0.5, fashion_mnist=0.5))
    assert "not yet run, a long training on all the images (the *long-training* study), " in some
    assert some.endswith("not yet tested on LabelMe.")
    every = premise(cifar10=0.5, cifar100=0.5, fashion_mnist=0.5, labelme=0.5)
    assert headlines.untested(finished, every).endswith("for 200 epochs on all the images.")


@pytest.mark.parametrize(
    ("learnt", "is_said"),
    [({"cpu": 0.1}, False), ({"long": 0.2}, True), ({"long": 0.2, "full_width": 0.9}, False)],
)
def test_a_study_that_was_meant_to_memorise_and_does_not_leaves_that_untested(learnt, is_said):
    text = headlines.untested(invented(learnt), premise(cifar10=0.5))
    assert ("we meant to see that in the long-training study" in text) == is_said


@pytest.mark.parametrize(
    ("verdicts", "lead"),
    [
        ((FOR, FOR, FOR, FOR), "In every study we find"),
        ((FOR, FOR, FOR, AGAINST), "In most studies we find"),
        ((FOR, FOR, OPEN, OPEN), "Only in some settings do we find"),
        ((OPEN, OPEN, OPEN, AGAINST), "Nowhere do we clearly find"),
    ],
)
def test_the_opening_says_how_widely_a_claim_holds(verdicts, lead):
    rows = [(name, "last", HARM, -0.1, word) for name, word in zip("abcd", verdicts, strict=True)]
    text = headlines.findings(invented(dict.fromkeys("abcd", 0.1), *rows), premise(cifar10=0.5))
    assert text.startswith(f"{lead} that annotators' wrong labels make a network less accurate.")
    names_the_dissent = "less accurate. The evidence against that is in the d study." in text
    assert names_the_dissent == ({FOR, AGAINST} <= set(verdicts))


def test_a_last_epoch_that_goes_against_a_claim_is_not_pooled_with_those_for_it():
    rows = [(name, "best", HARM, -0.1, FOR) for name in "abc"]
    rows += [("a", "last", HARM, -0.2, FOR), ("c", "last", HARM, -0.3, FOR)]
    tables = invented(dict.fromkeys("abc", 0.1), *rows, ("b", "last", HARM, 0.05, AGAINST))
    text = headlines.findings(tables, premise(cifar10=0.5))
    assert "a and c studies, then both comparisons support it: accuracy is 20.0 to 30.0" in text
    assert "in the b study, then the one comparison contradicts it: accuracy is 5.0" in text


@pytest.mark.parametrize(("late", "side"), [(FOR, "for"), (AGAINST, "against")])
def test_the_opening_keeps_a_last_epoch_apart_whichever_side_it_is_on(late, side):
    rows = [("a", "last", HARM, -0.1, FOR), ("b", "last", HARM, 0.1, AGAINST)]
    rows += [("c", "best", HARM, -0.1, OPEN), ("c", "last", HARM, -0.1, late)]
    text = headlines.findings(invented(dict.fromkeys("abc", 0.1), *rows), premise(cifar10=0.5))
    assert (
        "The evidence against that is in the b study. Testing the final network, and not the best "
        f"one, adds evidence {side} it in the c study."
    ) in text


def test_the_map_names_the_images_on_which_the_premise_fares_better():
    text = studies.quality_in_the_map(premise(cifar10=0.5, labelme=0.56))
    assert text.endswith("other images too. It is inconclusive on LabelMe (256 pixels).")


def at_both_epochs(metric, *effects):
    where = {"study": ["cpu", "memorise", "memorise"], "checkpoint": ["last", "best", "last"]}
    return pd.DataFrame(where).assign(comparison=PAIRS[REPAIR], metric=metric, effect=effects)


@pytest.mark.parametrize(("last", "is_told"), [(-0.3, True), (0.1, True), (0.3, False)])
def test_a_last_epoch_that_turns_or_shrinks_an_effect_is_told(last, is_told):
    rows = [("memorise", "best", REPAIR, 0.4, OPEN), ("memorise", "last", REPAIR, last, OPEN)]
    tables = invented({"memorise": 0.9}, *rows)
    tables = tables._replace(verdicts=tables.verdicts.assign(metric="entropy"))
    text = evidence.weigh(tables, premise(cifar10=0.5))[REPAIR].bullet
    assert ("If the last epoch is tested instead" in text) == is_told


def test_the_cost_of_choosing_an_epoch_on_noisy_labels_is_said(monkeypatch):
    said = []
    monkeypatch.setattr(studies.page, "say", lambda *parts: said.append(" ".join(parts)))
    lost = pd.DataFrame({"chosen": [0.05, 0.021], "last": [0, 0.15]}, index=["cpu", "memorise"])
    studies.choice_of_epoch(lost, at_both_epochs("accuracy", -0.02, 0.044, 0.091))
    assert "its accuracy there is 4.4 points higher." in said[0]
    assert "which no labels choose, it is 9.1 points higher." in said[0]
    assert "2.1 points on average in the memorising study" in said[0]
    assert "short-training" not in said[0]
    assert "The best epoch gives the verdicts in the memorising study" in said[0]


def test_the_best_epochs_are_given_for_the_studies_that_test_them(monkeypatch):
    monkeypatch.setattr(studies.page, "bullets", (said := []).append)
    rows = [("memorise", "clean", epoch, epoch < 200) for epoch in (150, 100, 200)]
    rows += [("memorise", "human_noise", 61, True)] * 2 + [("cpu", "clean", 6, True)]
    curves = pd.DataFrame(rows, columns=["study", "scheme", "epoch", "is_best"])
    studies.read_best_epochs(curves, at_both_epochs("entropy", -0.2, -0.6, 0.3))
    (text,) = said
    assert text.endswith(
        "0.60 bits lower at the best epoch and 0.30 bits higher at the last epoch."
    )
    assert "memorising study, the best epoch is 100 to 150 for *Clean* and 61 for *Human" in text


def recounted():
    """Our own number of clusters is contradicted, 10 are supported and 300 are inconclusive."""
    tables = invented({"cpu": 0.1, "long": 0.9}, ("cpu", "last", REPAIR, -0.02, AGAINST))
    rows = [("cpu", "last", REPAIR, 0.03, FOR), ("cpu", "last", REPAIR, 0.01, OPEN)]
    names = pd.Series(["nss_dilution_clusters10", "nss_dilution_clusters300"])
    varied = invented({"cpu": 0.1}, *rows).verdicts
    return tables._replace(
        variants=varied.assign(variant=names, comparison=names + " - human_noise")
    )


def test_a_variant_stands_beside_its_claim_and_does_not_change_its_standing():
    text = headlines.findings(recounted(), premise(cifar10=0.5))
    assert (
        "accuracy is 2.0 points lower.\n  - We vary a detail of this test in the short-training "
        "study, for the plain network only. Of the 2 comparisons with 10 and 300 clusters, "
        "1 supports it and 1 is inconclusive: accuracy is 1.0 to 3.0 points higher "
        "than under human noise. Among those, the support is on corruptions with 10 clusters."
    ) in under("What fails in every study that tests it", text)


def test_the_chapter_says_which_way_each_variant_moves_its_claim(monkeypatch):
    tables, said, shown = recounted(), [], []
    monkeypatch.setattr(studies.page, "say", said.append)
    monkeypatch.setattr(studies.page, "table", lambda frame, _: shown.append(frame))
    studies.read_variants(tables.variants, tables.verdicts)
    assert said[0].endswith(
        f"For the plain network, the claim *{REPAIR}* gains support with "
        "*NSS dilution (10 clusters)*, and is no longer "
        "contradicted with *NSS dilution (10 clusters)* and *NSS dilution (300 clusters)*."
    )
    assert list(shown[0].Corruptions.str.split()) == [["-2.0", "✗"], ["+3.0", "✓"], ["+1.0", "?"]]
    studies.read_variants(tables.variants.assign(verdict=AGAINST), tables.verdicts)
    assert said[2] == "**No variant changes whether its claim is supported or contradicted.**"


@pytest.mark.parametrize(
    ("accuracy", "entropy", "ending"),
    [(-0.05, 0.2, "more harm, not less."), (0.05, 0, "less harm."), (-0.05, -0.2, ""), (0, -1, "")],
)
def test_artificial_noise_is_called_worse_only_if_every_clear_change_is(accuracy, entropy, ending):
    rows = pd.DataFrame({"metric": ["accuracy", "entropy"], "effect": [accuracy, entropy]})
    rows = rows.assign(low=rows.effect - 0.01, high=rows.effect + 0.01)
    assert variants.harm_beside_human_noise(rows).partition("they do ")[2] == ending
