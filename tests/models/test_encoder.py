import numpy as np
import pytest
import skimage.data
import torch

from hlu_utils.errors import HluError
from hlu_utils.models import encoder


def test_the_encoder_tells_ships_from_frogs(cifar):
    pair = cifar.train.take(np.flatnonzero(np.isin(cifar.train.labels, (6, 8)))[:32])
    try:
        features = encoder.encoder_features(pair.images, torch.device("cpu")).astype(float)
    except HluError as error:
        pytest.skip(f"the pretrained encoder is out of reach: {error}")
    features -= features.mean(axis=0)
    similarity = features @ features.T
    np.fill_diagonal(similarity, -np.inf)
    assert (pair.labels[similarity.argmax(axis=1)] == pair.labels).mean() > 0.9


@pytest.mark.parametrize("side", [32, 256])
def test_the_features_are_those_of_the_transformers_library(monkeypatch, side):
    from transformers import AutoModel

    monkeypatch.setattr(encoder, "has_fast_bfloat16", lambda _: False)
    images, cpu = skimage.data.astronaut()[None, :side, 200 : 200 + side], torch.device("cpu")
    try:
        features = encoder.encoder_features(images, cpu)
    except HluError as error:
        pytest.skip(f"the pretrained encoder is out of reach: {error}")
    with torch.inference_mode():
        model = AutoModel.from_pretrained(encoder.ENCODER)
        [tokens] = model(encoder.standardised(images, cpu)).last_hidden_state
    expected = torch.cat([tokens[0], tokens[1:].mean(dim=0)])
    np.testing.assert_allclose(features[0], expected, rtol=1e-3, atol=1e-3)


def test_a_missing_extra_is_named_before_any_training(tiny, trained, hlu, monkeypatch):
    monkeypatch.setattr("hlu_utils.models.encoder_extra.find_spec", lambda _: None)
    changes = ["--set", "schemes=clean,graded_dilution", "--set", "probability_source=encoder"]
    assert ".[encoder]" in hlu("train", tiny, *changes, status=1)
    assert not trained
