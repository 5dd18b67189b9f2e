"""The embedding that a sentence-transformers model defines, from that library itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from repcause_datasets.representations.encoders.modalities import Encoder, Usage, joined_layers


class Sentences(Encoder):
    """`inner` gives the layers. It runs apart, as the library cuts and prompts in its own way."""

    def __init__(self, folder: Path, inner: Encoder, usage: Usage) -> None:
        from sentence_transformers import SentenceTransformer

        # The library would fill in lacking weights at random, and `inner` refuses them.
        inner.encode([Image.new("RGB", (64, 64)) if inner.kind == "image" else "a"])
        network = SentenceTransformer(
            str(folder),
            device=usage.device,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"dtype": usage.precision},
        )
        super().__init__(network, usage)
        self.kind, self._inner = inner.kind, inner if usage.layers else None
        # The library sorts the texts of a call by length, so a long call wastes less on padding.
        self.batch = 512 if inner.kind == "text" else inner.batch

    def _pooled(self, items: Sequence[Any]) -> list[Tensor]:
        output = self._network.encode(
            list(items), batch_size=16, convert_to_tensor=True, show_progress_bar=False
        )
        if self._inner is None:
            return [output]
        step = self._inner.batch
        parts = [self._inner.encode(items[at : at + step]) for at in range(0, len(items), step)]
        return [*map(torch.from_numpy, joined_layers(parts)), output]
