import pandas as pd
import pytest

from hlu_utils.evaluation.claims import judge_claims
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.report.headlines import headlines
from hlu_utils.report.wording import auroc_reading
from hlu_utils.study.parameters import Parameters


def test_headlines_on_a_case_worked_out_on_paper():
    # Noise costs 9, 10 and 11 points: a mean of 10, give or take 4.303 / sqrt(3) = 2.5.
    accuracies = {"clean": (0.8, 0.8, 0.8), "human_noise": (0.71, 0.70, 0.69)}
    per_seed = pd.DataFrame(
        {"scheme": scheme, "method": "vanilla", "seed": seed, "test_set": shift, "accuracy": value}
        for scheme, values in accuracies.items()
        for seed, value in enumerate(values)
        for shift in ("rotation", "corruption")
    ).assign(entropy=1.0, log_likelihood=-1.0, brier=0.5)
    claims = judge_claims(per_seed, Interval(0.5, 0.49, 0.51, 1000))
    premise, noise, tally, _, _ = headlines(per_seed, claims, Parameters()).split("\n")
    assert "no better than chance (AUROC 0.500, 95% interval 0.490 to 0.510)" in premise
    assert noise.endswith("Accuracy is 10.0 points lower (95% interval 7.5 to 12.5).")
    # Supported: noise lowers accuracy. Contradicted: it raises entropy, and the premise.
    assert "1 supported and 2 contradicted" in tally


@pytest.mark.parametrize(
    ("low", "high", "reading"),
    [
        (0.40, 0.49, "points the wrong way"),
        (0.47, 0.53, "is no better than chance"),
        (0.45, 0.75, "cannot be told from chance on so few images"),
        (0.51, 0.60, "beats chance, but not by a clear margin"),
        (0.60, 0.65, "beats chance"),
    ],
)
def test_an_auroc_is_read_from_its_interval(low, high, reading):
    row = pd.Series({"auroc": (low + high) / 2, "low": low, "high": high})
    assert auroc_reading(row).startswith(f"{reading} (AUROC")


def test_the_remedy_is_given_whole_where_its_parts_disagree():
    results = {
        ("human_noise", "corruption"): (0.6, 2.0),
        ("nss_dilution", "corruption"): (0.5, 1.5),
        ("human_noise", "rotation"): (0.3, 2.0),
        ("nss_dilution", "rotation"): (0.32, 2.0),
    }
    per_seed = pd.DataFrame(
        [(*run, *values) for run, values in results.items()],
        columns=["scheme", "test_set", "accuracy", "entropy"],
    ).assign(method="vanilla", seed=0, log_likelihood=-1.0, brier=0.5)
    claims = judge_claims(per_seed, Interval(0.5, 0.49, 0.51, 1000))
    remedy = headlines(per_seed, claims, Parameters()).split("\n")[1]
    assert "Entropy is 0.500 bits lower" in remedy
    assert "; accuracy is 10.0 points lower" in remedy
    assert "; on rotations, accuracy is 2.0 points higher" in remedy
