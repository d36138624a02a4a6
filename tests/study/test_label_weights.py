import numpy as np
import pytest

from hlu_utils import InputError, Study, dilute, nearest_classes, select_pool
from hlu_utils.labels.schemes import SCHEMES


def test_nss_dilution_is_the_chapters_four_lines(tiny):
    study = Study(tiny)
    data, pool = study.data, select_pool(study.quality_scores(), 0.4, 0.1)
    expected = dilute(data.labels, pool, nearest_classes(data.images, data.labels, clusters=10))
    assert (study.weights("nss_dilution") == expected).all()


def test_each_control_changes_what_it_names(tiny):
    study = Study(tiny, n_images=1000)
    nss, is_clean = study.weights("nss_dilution"), study.weights("clean") > 0

    def wrong_share(weights):
        return weights[~is_clean].sum() / weights.sum()

    assert wrong_share(nss) == pytest.approx(1 / 3, abs=0.002)
    assert wrong_share(study.weights("label_smoothing")) == pytest.approx(1 / 3)
    np.testing.assert_allclose(study.weights("nss_equal_weight") * nss.sum(axis=1)[:, None], nss)
    equal_weight_share = 0.3 * 1 / 2 + 0.1 * 2 / 3
    assert wrong_share(study.weights("nss_equal_weight")) == pytest.approx(
        equal_weight_share, abs=0.002
    )
    random_labels = study.weights("nss_random_labels")
    assert (random_labels.sum(axis=1) == nss.sum(axis=1)).all()
    assert (random_labels != nss).any()
    for percent in (10, 70):
        in_pool = study.weights(f"nss_dilution_pool{percent}").sum(axis=1) > 1
        assert in_pool.mean() == pytest.approx(percent / 100, abs=0.002)
    assert (study.weights("one_annotator_nss") >= study.weights("one_annotator")).all()


def test_two_votes_against_one_under_each_use_of_the_annotators(tiny):
    study = Study(tiny)
    row = np.flatnonzero(study.data.votes.max(axis=1) == 2)[0]
    two, one = np.argsort(-study.data.votes[row])[:2]
    expected = {"human_dilution": [1, 1], "majority_vote": [1, 0], "vote_shares": [2 / 3, 1 / 3]}
    for scheme, weights in expected.items():
        assert study.weights(scheme)[row, [two, one]].tolist() == weights


@pytest.mark.parametrize("scheme", ["synthetic_noise", "random_dilution", "nss_dilution"])
def test_a_seed_redraws_the_labels(tiny, scheme):
    assert (Study(tiny).weights(scheme, seed=0) != Study(tiny).weights(scheme, seed=1)).any()


def test_relabelling_keeps_the_heaviest_graded_label(tiny, pixels_for_encoder):
    study = Study(tiny, probability_source="encoder")
    relabelled, graded = study.weights("relabelled"), study.weights("graded_dilution")
    assert (relabelled == (graded == graded.max(axis=1, keepdims=True))).all()
    assert (relabelled != study.weights("one_annotator")).any()


def test_every_scheme_gives_every_image_a_label(tiny):
    study = Study(tiny)
    for scheme in SCHEMES:
        weights = study.weights(scheme)
        assert weights.shape == (len(study.data), 10)
        assert weights.min() >= 0
        assert weights.sum(axis=1).min() > 0.999, scheme
    with pytest.raises(InputError, match="Did you mean nss_dilution"):
        study.weights("nss_dilusion")
