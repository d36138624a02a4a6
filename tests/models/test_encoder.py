import socket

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
def test_the_features_are_those_of_the_transformers_library(side):
    from transformers import AutoModel

    images, cpu = skimage.data.astronaut()[None, :side, 200 : 200 + side], torch.device("cpu")
    try:
        features = encoder.encoder_features(images, cpu, dtype=torch.float32)
    except HluError as error:
        pytest.skip(f"the pretrained encoder is out of reach: {error}")
    with torch.inference_mode():
        model = AutoModel.from_pretrained(encoder.ENCODER, revision=encoder.REVISION)
        [tokens] = model(encoder.standardised(images, cpu)).last_hidden_state
    expected = torch.cat([tokens[0], tokens[1:].mean(dim=0)])
    np.testing.assert_allclose(features[0], expected, rtol=1e-3, atol=1e-3)


def test_bfloat16_is_used_where_it_is_fast_and_changes_the_features_little(monkeypatch):
    images, features = skimage.data.astronaut()[None, :32, 200:232], []
    for is_fast in (False, True):
        monkeypatch.setattr(encoder, "has_fast_bfloat16", lambda _, answer=is_fast: answer)
        try:
            features += [*encoder.encoder_features(images, torch.device("cpu")).astype(float)]
        except HluError as error:
            pytest.skip(f"the pretrained encoder is out of reach: {error}")
    assert 0.999 < np.corrcoef(features)[0, 1] < 1 - 1e-6


def test_any_error_of_the_hub_gives_our_message(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("407 Proxy Authentication Required")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    encoder._load.cache_clear()
    with pytest.raises(HluError, match=r"could not be loaded from huggingface\.co: 407 Proxy"):
        encoder.encoder_features(np.zeros((1, 8, 8, 3), np.uint8), torch.device("cpu"))


def test_a_cached_encoder_loads_without_the_network(monkeypatch):
    images, cpu = skimage.data.astronaut()[None, :32, :32], torch.device("cpu")
    try:
        expected = encoder.encoder_features(images, cpu)
    except HluError as error:
        pytest.skip(f"the pretrained encoder is out of reach: {error}")
    encoder._load.cache_clear()
    for name in ("connect", "send", "sendall"):
        monkeypatch.setattr(socket.socket, name, lambda *_: pytest.fail("it used the network"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("it looked a host up"))
    np.testing.assert_array_equal(encoder.encoder_features(images, cpu), expected)
