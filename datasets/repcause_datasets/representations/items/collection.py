"""What a pool needs of its items: ten classes, and in each the same number of items."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from repcause_datasets.tasks import Array

PER_CLASS = 2000
# An item's number, modulo the length of this, says which part of the pool it is in.
TURNS = ("fit", "training", "training", "frozen", "frozen")


class Collection(ABC):
    @abstractmethod
    def item(self, label: int, number: int) -> Any:
        """A picture, a text or a sound of class `label`; the same one on every call."""


def numbers_in(part: str, per_class: int = PER_CLASS) -> Array:
    return np.flatnonzero(np.resize(TURNS, per_class) == part)


def in_turn(makers: list[Any], number: int) -> Any:
    """The font or voice of an item, so that none serves two parts."""
    whole_rounds = len(makers) // len(TURNS)
    return makers[number % (whole_rounds * len(TURNS))]
