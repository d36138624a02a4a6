import numpy as np
import pandas as pd
import pytest

from hlu_utils import Study
from hlu_utils.report.goals import goal_table
from hlu_utils.study import audits


def test_an_added_label_is_scored_against_each_wrong_vote(tiny):
    study = Study(tiny, n_images=600)
    data, added = study.data, {}
    for image, ranking in enumerate(study.inputs.ranking("kmeans", data.labels, 0)):
        added[image] = next(label for label in ranking if label != data.labels[image])
    votes, held = study.dataset.annotations, study.dataset.is_validation
    row_of = np.cumsum(~held) - 1
    hits = [
        label == added[row_of[image]]
        for image, label in zip(votes.image, votes.label, strict=True)
        if not held[image] and label != data.labels[row_of[image]]
    ]
    table = audits.assigner_table(study.inputs)
    assert 0 < table["kmeans"] == pytest.approx(np.mean(hits))
    assert table["chance"] == pytest.approx(1 / 9)


@pytest.mark.parametrize(
    ("auroc", "match", "accuracy", "cross_entropy", "expected"),
    [
        (
            0.63,
            0.34,
            0.695,
            0.69,
            ["0.630, met", "34.0%, met", "+0.5, met", "-0.5, met", "-0.010, met"],
        ),
        (
            0.61,
            0.32,
            0.685,
            0.71,
            ["0.610, missed", "32.0%, missed", "-0.5, missed", "-1.5, missed", "+0.010, missed"],
        ),
    ],
)
def test_each_goal_can_be_met_and_missed(
    tiny, monkeypatch, auroc, match, accuracy, cross_entropy, expected
):
    study = Study(tiny, schemes=["clean", "graded_dilution"], probability_source="encoder")
    audit = {"selector": ["semantic_encoder"], "reference": "annotator_errors", "auroc": auroc}
    monkeypatch.setattr(Study, "selectors", lambda _: pd.DataFrame(audit))
    monkeypatch.setattr(audits, "assigner_table", lambda _: {"semantic_encoder": match})
    per_seed = pd.DataFrame(
        [
            ("clean", "corruption", 0.70, np.nan),
            ("human_dilution", "corruption", 0.69, np.nan),
            ("graded_dilution", "corruption", accuracy, np.nan),
            ("clean", "clean", 0.8, 0.70),
            ("graded_dilution", "clean", 0.8, cross_entropy),
        ],
        columns=["scheme", "test_set", "accuracy", "human_cross_entropy"],
    ).assign(method="vanilla", seed=0)
    assert goal_table(study, per_seed).Encoder.tolist() == expected
