import numpy as np

from hlu_utils.evaluation.statistics import t_interval
from hlu_utils.evaluation.variants import judge_variants, variants_among
from hlu_utils.labels.schemes import VARIANTS

SCHEMES = ["clean", *VARIANTS, "nss_dilution_clusters30", "feature_density_dilution"]


def difference(first, second, metric, test_set):
    """Shuffled noise equals its baseline, one variant was not run, and the rest are 0.2 above."""
    if first[0] == "synthetic_noise_original":
        return t_interval(np.array([]))
    effect = 0 if first[0] == "human_noise_shuffled" else 0.2
    return t_interval(effect + np.array([-1e-4, 0, 1e-4]))


def test_each_variant_is_judged_by_the_rule_of_the_claim_that_it_enters():
    table = judge_variants(difference, variants_among(SCHEMES, 100), "vanilla")
    found = table[["comparison", "method", "metric", "verdict"]].drop_duplicates()
    assert {" ".join(row) for row in found.to_numpy()} == {
        "human_noise_full_penalty/duq - human_noise duq log_likelihood contradicted",
        "human_noise_full_penalty/duq - human_noise duq brier supported",
        "synthetic_noise_exact - human_noise vanilla accuracy supported",
        "synthetic_noise_exact - human_noise vanilla entropy supported",
        "human_noise_shuffled - human_noise vanilla accuracy contradicted",
        "human_noise_shuffled - human_noise vanilla entropy contradicted",
        "nss_dilution_clusters30 - human_noise vanilla entropy contradicted",
        "nss_dilution_clusters30 - human_noise vanilla accuracy supported",
        "feature_density_dilution - nss_dilution vanilla entropy contradicted",
    }
    assert len(table) == 2 * len(found)  # one row per shift


def test_a_study_without_variants_has_no_rows():
    schemes = ["clean", "nss_dilution", "nss_dilution_pool10", "random_dilution_clusters10", "mine"]
    sides = variants_among([*schemes, "nss_dilution_clusters30"], own_clusters=30)
    assert judge_variants(difference, sides, "vanilla").empty
