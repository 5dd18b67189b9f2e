"""What the encoders of images, texts and sounds share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import Array

TOWERS = {"image": "get_image_features", "text": "get_text_features", "sound": "get_audio_features"}
PROJECTIONS = ("image_embeds", "text_embeds", "audio_embeds")  # of a tower that was saved alone
Inputs = Mapping[str, Tensor]


@dataclass(frozen=True)
class Usage:
    """Where a model runs, and what is wanted of it: its layers, its own embedding, or both."""

    device: str
    layers: bool
    output: bool

    def place(self, value: Any) -> Any:
        """Move a network or a tensor; whole numbers stay whole."""
        if isinstance(value, Tensor) and not value.is_floating_point():
            return value.to(self.device)
        return value.to(self.device, torch.float32)


class Encoder(ABC):
    """`kind` says what it takes: "image" (PIL), "text" (str) or "sound" (`Sound`)."""

    kind: str
    batch: int  # items at a time: enough for full speed, and few enough for a laptop's memory
    folder: Path  # where the model's files are
    has_towers = False  # whether it takes a second kind of item too

    def __init__(self, network: Any, usage: Usage) -> None:
        self.usage, self._network = usage, usage.place(network).eval()

    def encode(self, items: Sequence[Any]) -> list[Array]:
        """Arrays (items, width) of float32: the layers, the earliest first, and then the output."""
        with torch.inference_mode():
            vectors = [layer.float().cpu().numpy() for layer in self._pooled(items)]
        if not all(np.isfinite(layer).all() for layer in vectors):
            raise InvalidInput(self._why_no_numbers())
        return vectors

    def cuts(self, items: Sequence[Any]) -> list[str]:
        """Notes that count the items of which the model sees only the beginning."""
        return []

    @abstractmethod
    def _pooled(self, items: Sequence[Any]) -> list[Tensor]: ...

    def _why_no_numbers(self) -> str:
        weights = self._network.state_dict()
        if lacking := [name for name, values in weights.items() if values.isnan().any()]:
            more = ", and more" if len(lacking) > 3 else ""
            return f"its weights lack {', '.join(lacking[:3])}{more}."
        return "it gives values that are no numbers."


class TransformersEncoder(Encoder):
    def __init__(self, network: Any, usage: Usage) -> None:
        super().__init__(network, usage)
        self.has_towers = has_towers(network)

    def _run(self, inputs: Inputs, mean: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """Of a model with two towers, such as CLIP, only the one for this kind runs."""
        forward = self._network
        if self.has_towers:
            forward = getattr(self._network, TOWERS[self.kind])
        placed = {name: self.usage.place(value) for name, value in inputs.items()}
        result = forward(**placed, output_hidden_states=self.usage.layers, return_dict=True)
        states = []
        if self.usage.layers:
            if not result.get("hidden_states"):
                raise InvalidInput("it does not give out its layers.")
            states += result.hidden_states
        if self.usage.output:
            states.append(self._own_embedding(result))
        return [state if state.ndim == 2 else mean(state) for state in states]

    def _own_embedding(self, result: Any) -> Tensor:
        for name in PROJECTIONS:
            if name in result:
                return result[name]
        pooled = result.get("pooler_output")
        if self.has_towers:
            return pooled
        # A pooler that the checkpoint lacks gives NaN. It was never a part of this model.
        return result.last_hidden_state if pooled is None or pooled.isnan().all() else pooled


def joined_layers(batches: Sequence[list[Array]]) -> list[Array]:
    """What several calls of `encode` gave, as if from one call."""
    return [np.concatenate(layer) for layer in zip(*batches, strict=True)]


def has_towers(network: Any) -> bool:
    return hasattr(network, "text_model") and hasattr(network, TOWERS["text"])


def mean_of(state: Tensor, mask: Tensor | None = None) -> Tensor:
    """Over the places of (items, width, rows, columns), or the steps of (items, steps, width).

    `mask` is 0 for the padding at each item's end, and may be finer than the steps.
    """
    if state.ndim > 4:
        raise InvalidInput(f"its states have {state.ndim} axes, and the width could be any.")
    if state.ndim == 4 or mask is None or mask.all():
        return state.mean(dim=(2, 3) if state.ndim == 4 else 1, dtype=torch.float32)
    counts = [math.ceil(state.shape[1] * int(row.sum()) / len(row)) for row in mask]
    unpadded = (steps[:count] for steps, count in zip(state, counts, strict=True))
    return torch.stack([steps.mean(dim=0, dtype=torch.float32) for steps in unpadded])


def in_groups(
    items: Sequence[Any], key: Callable[[Any], Hashable], pool: Callable[[list[Any]], list[Tensor]]
) -> list[Tensor]:
    """Pool the items of each key together, and put the results back in the items' order."""
    groups: dict[Hashable, list[int]] = {}
    for position, item in enumerate(items):
        groups.setdefault(key(item), []).append(position)
    results = [pool([items[position] for position in group]) for group in groups.values()]
    order = np.concatenate(list(groups.values())).argsort()
    return [torch.cat(layer)[order] for layer in zip(*results, strict=True)]


def by_shape(prepared: Sequence[Inputs], pool: Callable[[Inputs], list[Tensor]]) -> list[Tensor]:
    """Join only inputs of one shape, so that no item is padded to fit another."""

    def shapes(inputs: Inputs) -> Hashable:
        return tuple(value.shape for value in inputs.values())

    def joined(group: list[Inputs]) -> list[Tensor]:
        return pool({name: torch.cat([inputs[name] for inputs in group]) for name in group[0]})

    return in_groups(prepared, shapes, joined)
