"""The images that a split can draw on, sorted into cells by their two labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.tasks import Array

MAX_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Stock:
    """For each image: its cell (x's class × y's classes + y's class) and its identity's number."""

    pair: tuple[str, str]
    classes: tuple[Array, Array]
    cells: Array
    identities: Array
    usable: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classes[0]), len(self.classes[1])

    def counts(self, cells: Array) -> Array:
        return np.bincount(cells, minlength=np.prod(self.shape)).reshape(self.shape)

    def describe(self, cell: int) -> str:
        codes = divmod(cell, self.shape[1])
        named = zip(self.pair, self.classes, codes, strict=True)
        return " and ".join(f"{name} = {classes[code]!r}" for name, classes, code in named)

    def deal(self, rng: RandomState, train_share: float) -> tuple[Array, Array]:
        """The usable images in random order, as two parts that share no identity.

        The order does not depend on which are usable, so losing an image moves no other.
        """
        ranks = rng.permutation(self.identities.max() + 1)[self.identities]
        images_up_to = np.bincount(ranks).cumsum()
        last_to_train = np.abs(images_up_to - train_share * len(ranks)).argmin()
        order = rng.permutation(len(ranks))
        order = order[self.usable[order]]
        trains = ranks[order] <= last_to_train
        return order[trains], order[~trains]


def stock_of(attributes: pd.DataFrame, pair: tuple[str, ...], usable: Array) -> Stock:
    """An image with an empty label is left out, and one with no identity is its own."""
    offered = [name for name in attributes.columns if name not in ("image", "identity")]
    pair = pair or tuple(offered)
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InvalidInput(
            f"Choose two different attributes with --pair A B, from: {', '.join(offered)}."
        )
    for name in pair:
        if name not in offered:
            raise unknown("attribute", name, offered)
    (x, x_classes), (y, y_classes) = (_numbered(attributes[name]) for name in pair)
    identities = np.arange(len(attributes))
    if "identity" in attributes:
        identities, named = pd.factorize(attributes["identity"].replace("", None))
        is_unnamed = identities < 0
        identities[is_unnamed] = len(named) + np.arange(is_unnamed.sum())
    usable = usable & (x >= 0) & (y >= 0)
    cells = x * len(y_classes) + y
    return Stock((pair[0], pair[1]), (x_classes, y_classes), cells, identities, usable)


def _numbered(labels: pd.Series) -> tuple[Array, Array]:
    codes, classes = pd.factorize(labels.replace("", None), sort=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InvalidInput(
            f"The attribute {labels.name!r} has {len(classes):,} classes; "
            f"a split needs from 2 to {MAX_CLASSES}."
        )
    return codes, np.array([str(name) for name in classes], dtype=object)
