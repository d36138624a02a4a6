from functools import partial

import numpy as np
import pytest

from hlu_utils import InputError, brisque_scores, published, score_selector


@pytest.fixture(autouse=True)
def real_data(real_data_dir, monkeypatch):
    monkeypatch.setenv("HLU_DATA_DIR", str(real_data_dir))


def test_brisque_as_a_readers_score_gives_the_published_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = score_selector(
        partial(brisque_scores, channel_order="bgr"), ["cifar10", "fashion_mnist"]
    )
    assert list(table.columns) == list(published("premise").columns)
    yours, ours = (table[table.selector == name].select_dtypes(float) for name in ("yours", "nss"))
    assert yours.shape == (3, 6)
    np.testing.assert_allclose(yours, ours, atol=3e-4)
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="Did you mean cifar100"):
        score_selector(len, ["cifar10", "cifar_100"])
    with pytest.raises(InputError, match="10,000 numbers, one for each image"):
        score_selector(lambda images: images.mean(axis=(1, 2)), "fashion_mnist")
