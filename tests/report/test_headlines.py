import pandas as pd
import pytest

from hlu_utils.report.headlines import claim_reading, deciding, premise_reading
from hlu_utils.report.wording import auroc_reading

SCALE = "after 6 epochs"


def rows(*cases):
    columns = ["method", "test_set", "effect", "verdict"]
    return pd.DataFrame(cases, columns=columns).assign(metric="accuracy")


def test_a_claim_is_read_from_all_its_comparisons_and_carries_its_scale():
    reading = claim_reading(
        rows(
            ("vanilla", "rotation", 0.014, "supported"),
            ("vanilla", "corruption", -0.023, "contradicted"),
            ("duq", "rotation", 0.001, "inconclusive"),
            ("duq", "corruption", -0.004, "inconclusive"),
        ),
        SCALE,
    )
    assert reading == (
        "After 6 epochs, the paper's claim is supported in 1 of its 4 comparisons (Vanilla on "
        "rotations), contradicted in 1 (Vanilla on corruptions) and inconclusive in 2 (DUQ on "
        "rotations and corruptions): accuracy is between 2.3 points lower and 1.4 points higher."
    )


def test_one_comparison_is_never_called_all_and_what_was_not_run_is_said():
    one, absent = ("vanilla", "rotation", -0.08, "supported"), ("duq", "rotation", None, "not run")
    assert claim_reading(rows(one, absent), SCALE) == (
        "After 6 epochs, the paper's claim is supported in its one comparison: accuracy is 8.0 "
        "points lower. The study lacks 1 further comparison."
    )
    assert claim_reading(rows(absent), SCALE) == ""


def test_the_best_epoch_decides_where_both_were_tested():
    assert deciding(pd.DataFrame({"checkpoint": ["last", "best"]})).index.tolist() == [1]


def test_the_premise_is_read_from_every_form_but_the_diagnostic():
    audit = pd.DataFrame(
        [
            ("nss", "annotator_errors", False, 0.5),
            ("nss", "test_votes", False, 0.48),
            ("nss_upscaled", "test_votes", False, 0.55),
            ("nss_features_fitted", "test_votes", True, 0.9),
        ],
        columns=["selector", "reference", "diagnostic", "auroc"],
    ).assign(low=0.49, high=0.51)
    reading = premise_reading(audit, side=32)
    assert reading.startswith("On images of 32 pixels, BRISQUE is no better than chance")
    assert "from 0.480 to 0.550 (*BRISQUE, image enlarged*, for split test votes)" in reading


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
