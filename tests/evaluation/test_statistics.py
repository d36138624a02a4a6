import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from hlu_utils.evaluation.statistics import auroc_interval, holm, t_interval


def test_the_t_interval_is_scipys():
    values = np.array([0.3, 0.5, 1.1])
    found, expected = t_interval(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_the_auroc_is_scikit_learns_and_its_interval_has_the_analytic_width():
    scores, is_positive = np.random.default_rng(0).integers(50, size=4000), np.arange(4000) < 2000
    found = auroc_interval(scores.astype(float), is_positive)
    assert found.effect == pytest.approx(reference.roc_auc_score(is_positive, scores))
    mann_whitney_error = np.sqrt(4001 / (12 * 2000 * 2000))
    assert found.high - found.low == pytest.approx(2 * 1.96 * mann_whitney_error, rel=0.15)


def test_seeds_and_images_add_as_in_welchs_test():
    rng = np.random.default_rng(0)
    by_seed, by_image = rng.normal(1, 1, 3), rng.normal(0, 9, 200)
    found = t_interval(by_seed, by_image - by_image.mean() + by_seed.mean())
    welch = stats.ttest_ind(by_seed, by_image - by_image.mean(), equal_var=False)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )
    assert (found.over, t_interval(by_seed).over) == ("seeds and images", "seeds")


def test_holm_worked_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("seed_variance", "least"), [(0.1, 0.93), (0.3, 0.93), (1, 0.93), (3, 0.93), (20, 0.91)]
)
def test_coverage_at_three_seeds(seed_variance, least):
    """The seeds' share of the variance, as a multiple of the images'. The guide quotes the last."""
    rng, effect, n, trials = np.random.default_rng(0), 0.5, 200, 3000
    held = 0
    for _ in range(trials):
        of_seeds = rng.normal(0, np.sqrt(3 * seed_variance / n), (3, 1))
        differences = effect + of_seeds + rng.normal(size=n) + rng.normal(size=(3, n))
        found = t_interval(differences.mean(axis=1), differences.mean(axis=0))
        held += found.low <= effect <= found.high
    assert least <= held / trials < 0.99
