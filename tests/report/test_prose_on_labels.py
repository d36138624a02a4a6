"""What chapters 1 to 4 say must hold for the data at hand."""

import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from hlu_utils import Study
from hlu_utils.data.sources.digits import load_digits
from hlu_utils.labels.agreement import wrong_votes
from hlu_utils.report.figures.images import gallery
from hlu_utils.report.figures.quality import image_statistics
from hlu_utils.report.prose import dilution, disagreement, opening, quality, training
from hlu_utils.study.selector_scores import COLUMNS

UNTESTED = {"auroc": np.nan}
NO_AUDIT = pd.DataFrame(columns=COLUMNS)


@pytest.fixture(scope="module")
def digits():
    return load_digits(16, 600, 0.2, 0.1)


def with_votes(dataset, votes, **changes):
    source = replace(dataset.source, is_simulated=False)
    annotated = replace(dataset.annotated, votes=votes)
    return replace(dataset, annotated=annotated, source=source, **changes)


def first_answer(dataset, crowding=(0.2, 0.9, 0.2)):
    wrong = wrong_votes(dataset.annotated.votes, dataset.annotated.labels)
    summary = pd.DataFrame([crowding], index=["Of them, in the commonest class"])
    return " ".join(disagreement.answer(dataset, 0.3, wrong, 1 - np.eye(10), summary, 0))


def test_the_first_answer_says_who_voted_and_against_what(digits):
    assert "**The simulated annotators disagree on 30.0%" in first_answer(digits)
    assert "far more lopsided" in first_answer(digits)
    assert "not much more lopsided" in first_answer(digits, (0.2, 0.25, 0.2))

    no_truth = first_answer(with_votes(digits, digits.annotated.votes, has_true_labels=False))
    assert "differs from the majority" in no_truth
    assert "simulated" not in no_truth

    one_vote = first_answer(with_votes(digits, np.eye(10, dtype=int)[digits.worst_labels]))
    assert "cannot be measured with one vote per image, but errors can" in one_vote


def test_few_wrong_votes_give_no_verdict(digits):
    votes = 3 * np.eye(10, dtype=int)[digits.annotated.labels]
    votes[:7] = 1
    text = first_answer(with_votes(digits, votes))
    assert "on only 7 images, the data cannot say" in text
    assert "lopsided" not in text


def test_a_folder_per_class_answers_none_of_the_questions(digits):
    folders = with_votes(digits, np.eye(10, dtype=int)[digits.annotated.labels])
    damaged = {"blur": [np.zeros(4), np.ones(4)]}
    weights, shares = folders.train.votes, {"nss_dilution": np.array([0.1, 0.3])}
    for text in (
        first_answer(folders),
        quality.answer(folders, damaged, "BRISQUE", UNTESTED, NO_AUDIT)[0],
        dilution.answer(folders, weights, shares, UNTESTED, np.zeros(1), NO_AUDIT)[0],
    ):
        assert text.startswith("**This data cannot say")


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (0.40, 0.49, "worse than chance"),
        (0.49, 0.52, "no better than chance"),
        (0.51, 0.53, "not by a clear margin"),
        (0.45, 0.65, "too few images to tell"),
        (0.60, 0.70, "images better than chance$"),
    ],
)
def test_a_score_is_judged_by_its_interval(low, high, words):
    assert re.search(words, quality.finds({"low": low, "high": high}))


def test_pictures_without_a_licence_are_never_drawn(digits):
    closed = replace(digits, source=replace(digits.source, why_no_pictures="No licence."))
    images = digits.annotated.images[:2]
    tiles = gallery(closed, [("Heading", images, ["a", "b"])])
    assert [np.ptp(ax.images[0].get_array()) for ax in tiles.axes] == [0, 0]
    coefficients = np.random.default_rng(0).normal(size=(16, 16))
    assert not any(ax.images for ax in image_statistics(closed, images[0], coefficients).axes)
    plt.close("all")


def test_the_settings_in_force_do_not_depend_on_how_they_were_given():
    spelt_out = Study("demo", **dict(Study("cpu").params))
    assert opening.settings_in_force(spelt_out).endswith("#profile) `cpu`, unchanged.")
    changed = opening.settings_in_force(Study("cpu", pool_fraction=0.2))
    assert changed.endswith("`cpu`, with `pool_fraction` = 0.2.")
    own = opening.settings_in_force(Study(dataset="own", images="/somewhere/private/photos"))
    assert "photos" in own
    assert "private" not in own


def test_only_a_short_run_on_part_of_the_real_data_is_called_small():
    assert "What so small a run cannot show" in opening.settings_in_force(Study("class"))
    assert not any(opening.small_run(Study(name)) for name in ("demo", "cpu", "memorise"))


def test_the_training_answer_needs_human_noise_to_speak_of_memorising(tiny, trained):
    def answer(study):
        results = study.results()
        curves = results.curves()
        return " ".join(training.answer(study, results, curves[curves.epoch == 2], curves))

    assert "**This study cannot say whether" in answer(Study(tiny))
    assert "has not memorised most" in answer(Study(tiny, schemes=["clean", "human_noise"]))
    assert "With only 16 validation images" in answer(Study(tiny))
