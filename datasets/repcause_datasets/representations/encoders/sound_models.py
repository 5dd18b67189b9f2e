"""How sounds go through a network of transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.modalities import (
    Inputs,
    TransformersEncoder,
    Usage,
    by_shape,
    mean_of,
)
from repcause_datasets.representations.items.sounds import Sound
from repcause_datasets.tasks import Array

WHISPER_STEPS_A_SECOND = 50
LAST_SECONDS = 0.05  # more than the part of a frame that an extractor may drop


class Sounds(TransformersEncoder):
    """Only the model's own extractor pads, and what it marks as padding is left out of the mean."""

    kind, batch = "sound", 8

    def __init__(self, folder: Path, network: Any, usage: Usage) -> None:
        from transformers import AutoFeatureExtractor

        super().__init__(network, usage)
        self._extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        self._rate = self._extractor.sampling_rate
        self._longest_heard = 0

    def shorten_whisper(self, seconds: int) -> None:
        """Replace its window of 30 seconds. That is far cheaper, and gives other vectors."""
        if self._network.config.model_type == "whisper":
            steps = seconds * WHISPER_STEPS_A_SECOND
            positions = self._network.embed_positions.weight[:steps].detach()
            self._network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
            self._network.config.max_source_positions = steps
            self._extractor.n_samples = seconds * self._rate

    def _pooled(self, items: Sequence[Sound]) -> list[Tensor]:
        waves = [item.resampled(self._rate) for item in items]
        self._refuse_to_cut(max(map(len, waves)))
        return by_shape([self._prepared(wave) for wave in waves], self._of_one_shape)

    def _prepared(self, wave: Array) -> Inputs:
        return self._extractor(
            [wave], sampling_rate=self._rate, return_attention_mask=True, return_tensors="pt"
        )

    def _of_one_shape(self, inputs: Inputs) -> list[Tensor]:
        mask = inputs.get("attention_mask")
        if not self._extractor.return_attention_mask:  # the network was trained without one
            inputs = {name: value for name, value in inputs.items() if name != "attention_mask"}
        return self._run(inputs, lambda state: mean_of(state, mask))

    def _refuse_to_cut(self, length: int) -> None:
        """An extractor that takes a whole sound answers alike twice, and notices another ending."""
        if length <= self._longest_heard:
            return
        noise = np.random.RandomState(0).uniform(-1, 1, length).astype(np.float32)
        faded = noise.copy()
        faded[-round(LAST_SECONDS * self._rate) :] = 0
        name = self._extractor.model_input_names[0]
        first, again, other = (self._prepared(wave)[name] for wave in (noise, noise, faded))
        if first.equal(other) or not first.equal(again):
            raise InvalidInput(
                f"it would hear only a part of this sound of {length / self._rate:.2f} s. "
                "Cut the sound to a length that the model takes."
            )
        self._longest_heard = length
