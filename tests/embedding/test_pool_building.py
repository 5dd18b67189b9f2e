"""`build_pool` on a few items."""

from dataclasses import replace

import numpy as np
import torch
import transformers

from embedding import tiny_models as tiny
from repcause_datasets.reduction import principal_axes
from repcause_datasets.representations import pool_building
from repcause_datasets.representations.encoders.pretrained import open_encoder
from repcause_datasets.representations.items.collection import Collection, Solids, numbers_in
from repcause_datasets.representations.items.media import Sound
from repcause_datasets.representations.pools import POOLS


class Tones(Collection):
    def item(self, label, number):
        tone = np.sin(np.arange(tiny.RATE) * (label + 1) / 5) + tiny.wave(tiny.RATE) * number / 20
        return Sound(tone.astype(np.float32), tiny.RATE)


def test_a_small_pool_keeps_each_items_vectors_in_its_place(command):
    tiny.saved("ViTModel", tiny.processor(), **tiny.VISION | {"hidden_size": 24})
    pool = replace(POOLS["shapes"], model="model", revision=None, size=16, layer=1)
    parts = pool_building.build_pool("shapes", pool, per_class=15)
    assert parts["frozen"].probe.shape == (10, 6, 8)
    assert parts["training"].components.shape == (10, 6, 24)
    assert pool_building.probe_accuracy(parts) > 0.2

    layers = pool_building.built_layers("shapes")
    assert [layer.shape for layer in layers.values()] == [(10, 15, 24)] * 3
    again = pool_building.narrowed(layers["layer_1"].astype(float))
    assert again["frozen"].hash == parts["frozen"].hash
    solids = Solids()
    items = [solids.item(7, number) for number in range(15)]
    expected = open_encoder("model", size=16).encode(items)[1]
    np.testing.assert_allclose(layers["layer_1"][7], expected, atol=0.01)


def test_a_pool_in_bytes_is_within_half_a_step_of_its_components():
    vectors = np.random.RandomState(0).randn(10, 15, 20)
    part = pool_building.narrowed(vectors)["frozen"]
    fitted = vectors[:, numbers_in("fit", 15)].reshape(-1, 20)
    mean = fitted.mean(axis=0)
    exact = (vectors[:, numbers_in("frozen", 15)] - mean) @ principal_axes(fitted - mean, 64)
    assert part.components.dtype == np.int8
    found = part.vectors("components", *np.ogrid[:10, :6])
    assert (np.abs(found - exact.astype(np.float16)) <= 0.501 * part.steps).all()


def test_the_speech_pool_keeps_whispers_window_of_one_second(command, monkeypatch):
    extractor = transformers.WhisperFeatureExtractor()
    network = tiny.saved("WhisperModel", extractor, **tiny.WHISPER | {"d_model": 16}).encoder
    monkeypatch.setitem(pool_building.COLLECTIONS, "speech", Tones)
    pool = replace(POOLS["speech"], model="model", revision=None)
    pool_building.build_pool("speech", pool, per_class=10)

    network.config.max_source_positions = 50
    positions = network.embed_positions.weight[:50]
    network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    second = {"sampling_rate": tiny.RATE, "max_length": tiny.RATE, "return_tensors": "pt"}
    state = network(**extractor(Tones().item(3, 4).samples, **second)).last_hidden_state
    found = pool_building.built_layers("speech")["layer_1"][3, 4]
    np.testing.assert_allclose(found, state[0].mean(0), atol=0.03)
