"""What release 3c53285 stored of a reader's own methods opens without training."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hlu_utils import Study


@pytest.fixture
def study(tmp_path, monkeypatch, trained):
    shutil.copytree(Path(__file__).with_name("version2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    yield Study("study.yaml")
    assert not trained


def test_every_number_is_the_same_and_the_predictor_is_listed_once(study):
    expected = pd.read_csv("expected.csv").query(
        "scheme != 'by brightness' or checkpoint == 'best'"
    )
    is_predictor = expected.scheme == "by brightness"
    expected.loc[is_predictor, ["method", "checkpoint"]] = "predictor", "none"
    assert set(expected.scheme) == {"clean", "nss_shuffled", "squared", "by brightness"}
    pd.testing.assert_frame_equal(study.metrics(), expected.reset_index(drop=True))


@pytest.mark.parametrize("checkpoint", ["best", "last"])
def test_the_predictions_open_at_either_checkpoint(study, checkpoint):
    sums = study.dataset.test.images[:10].sum(axis=(1, 2, 3))
    found = study.predictions("by brightness", "vanilla", seed=1, checkpoint=checkpoint)
    np.testing.assert_allclose(found, 0.05 + 0.5 * np.eye(10)[(sums + 1) % 10], rtol=1e-5)
    for name in ("nss_shuffled", "squared", "by brightness"):
        assert study.compare(name, "clean", checkpoint=checkpoint).over == "seeds and images"
