"""Runs a model on a table's rows, so that no vector depends on chance or on the other rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.linalg import norm
from PIL import ImageOps

from repcause_datasets.embedding.listed_items import MEND, ListedItems
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.modalities import Encoder, cause_of, joined_layers
from repcause_datasets.representations.items.sounds import Sound
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

# Some of these get padded, whatever the tokenizer, and however long the first rows are.
UNEVEN_TEXTS = ["a", "a a", "a a a", "a a a a a a"]
# As a share of a vector's length. A GPU rounds its convolutions far more coarsely.
CPU_ROUNDING, GPU_ROUNDING = 2e-5, 5e-3


class Batches:
    """Tries a few rows alone and together, before any time is spent on the others."""

    def __init__(self, model: str, encoder: Encoder, items: ListedItems) -> None:
        self._model, self._encoder, self._items = model, encoder, items
        self._rounding = CPU_ROUNDING if encoder.usage.device == "cpu" else GPU_ROUNDING
        rows = items.telling_rows()
        tried = [items.read(row) for row in rows]
        with suppress(Exception):  # BigBird changes its attention for good at its first short text
            encoder.encode(_unlike(tried[0])[:1])
        alone = self._one_by_one(tried, rows)
        if not self._agree(alone, self._one_by_one(tried, rows)):
            raise InvalidInput(
                f"{model} cannot be used: it draws at random, so one item gets different vectors."
            )
        self.widths = [layer.shape[1] for layer in alone]
        self._keeps_apart = self._agrees_in_a_batch(tried, alone)
        if not self._keeps_apart:
            say(f"{model} gives other vectors in a batch, so it gets one item at a time.")

    def vectors(self, rows: range) -> list[Array]:
        read = [self._items.read(row) for row in rows]
        if self._keeps_apart:
            with suppress(Exception):  # alone, each item either works or shows which row it is
                return self._encoder.encode(read)
        return self._one_by_one(read, rows)

    def _one_by_one(self, read: Sequence[Any], rows: Sequence[int]) -> list[Array]:
        vectors = []
        for row, item in zip(rows, read, strict=True):
            try:
                vectors.append(self._encoder.encode([item]))
            except Exception as error:  # a forward pass raises errors of many kinds
                advice = f"\n{MEND}" if row else ""  # at the first row, the model may be at fault
                raise InvalidInput(
                    f"Row {row + 1:,} of the data cannot be embedded by {self._model}: "
                    f"{cause_of(error)}{advice}"
                ) from error
        return joined_layers(vectors)

    def _agrees_in_a_batch(self, tried: list[Any], alone: list[Array]) -> bool:
        added = _unlike(tried[0])
        try:
            expected = joined_layers([alone, *(self._encoder.encode([item]) for item in added)])
            return self._agree(expected, self._encoder.encode([*tried, *added]))
        except Exception:  # it takes items one at a time, as we have seen
            return False

    def _agree(self, first: list[Array], second: list[Array]) -> bool:
        return all(
            (norm(one - other, axis=1) <= self._rounding * norm(one, axis=1)).all()
            for one, other in zip(first, second, strict=True)
        )


def _unlike(item: Any) -> list[Any]:
    """Neighbours that would show in its vector, even if the table's first rows are all alike."""
    if isinstance(item, str):
        return UNEVEN_TEXTS
    if isinstance(item, Sound):
        return [Sound(0.5 - item.samples[::-1] / 2, item.rate)]
    return [ImageOps.invert(item), item.resize((item.width * 2, item.height))]
