"""How images go through a network of timm or of transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.modalities import (
    Encoder,
    Inputs,
    TransformersEncoder,
    Usage,
    by_shape,
    mean_of,
)


class TimmImages(Encoder):
    kind, batch = "image", 16

    def __init__(self, folder: Path, usage: Usage, size: int | None) -> None:
        import timm

        network = timm.create_model(f"local-dir:{folder}", pretrained=True)
        if usage.layers and not hasattr(network, "forward_intermediates"):
            raise InvalidInput("timm does not give out its layers. Use --layers output.")
        config = timm.data.resolve_model_data_config(network)
        if size:
            config |= {"input_size": (3, size, size), "crop_pct": 1.0}
        self._transform = timm.data.create_transform(**config)
        self._mode = "L" if config["input_size"][0] == 1 else "RGB"
        super().__init__(network.to(memory_format=torch.channels_last), usage)

    def _pooled(self, items: Sequence[Image.Image]) -> list[Tensor]:
        pixels = torch.stack([self._transform(item.convert(self._mode)) for item in items])
        pixels = self.usage.place(pixels).contiguous(memory_format=torch.channels_last)
        if self.usage.layers:
            final, states = self._network.forward_intermediates(pixels)
        else:
            final, states = self._network.forward_features(pixels), []
        pooled = [mean_of(state) for state in states]
        if self.usage.output:
            pooled.append(self._network.forward_head(final, pre_logits=True).flatten(1))
        return pooled


class Images(TransformersEncoder):
    kind, batch = "image", 16

    def __init__(self, folder: Path, network: Any, usage: Usage, size: int | None) -> None:
        from transformers import AutoImageProcessor

        super().__init__(network, usage)
        self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._size = size

    def _pooled(self, items: Sequence[Image.Image]) -> list[Tensor]:
        return by_shape([self._prepared(item) for item in items], self._of_one_shape)

    def _prepared(self, item: Image.Image) -> Inputs:
        picture, options = item.convert("RGB"), {}
        if self._size:
            picture = ImageOps.fit(picture, (self._size, self._size))
            options = {"do_resize": False, "do_center_crop": False}
        return self._processor([picture], return_tensors="pt", **options)

    def _of_one_shape(self, inputs: Inputs) -> list[Tensor]:
        rows, columns = inputs["pixel_values"].shape[-2:]

        def mean(state: Tensor) -> Tensor:
            if state.ndim == 4 and self._has_width_last(state, is_square=rows == columns):
                return mean_of(state.flatten(1, 2))
            return mean_of(state, inputs.get("pixel_attention_mask"))

        return self._run(inputs, mean)

    def _has_width_last(self, state: Tensor, is_square: bool) -> bool:
        """As in SAM. The rows and the columns of a square image are the two equal axes."""
        _, first, middle, last = state.shape
        if is_square and first != last:
            return first == middle
        return last == getattr(self._network.config, "hidden_size", None)
