"""Single Fashion-MNIST photographs, kept apart from those on which `outfits` tests."""

import numpy as np
from PIL import Image

from repcause_datasets.representations.items.collection import PER_CLASS, Collection, numbers_in
from repcause_datasets.representations.items.outfits import CLASSES, SIDE, WARDROBES, Outfits
from repcause_datasets.seeds import stream
from repcause_datasets.store import bundle, catalog
from repcause_datasets.tasks import Array

FIRST_WARDROBE = 1000  # version 2 of outfits has those below


class Garments(Collection):
    def __init__(self) -> None:
        self._photographs = Outfits().photographs.reshape(len(CLASSES), -1, SIDE, SIDE)
        self._chosen = chosen_photographs()

    def item(self, label: int, number: int) -> Image.Image:
        return Image.fromarray(self._photographs[label, self._chosen[label, number]])


def chosen_photographs() -> Array:
    """By class and item: twice the photograph's wardrobe, plus its side."""
    frozen = numbers_in("frozen")
    others = np.setdiff1d(np.arange(PER_CLASS), frozen)
    chosen = np.empty((len(CLASSES), PER_CLASS), int)
    for label, held_out in enumerate(_held_out()):
        order = stream("garments", label).permutation(np.arange(2 * FIRST_WARDROBE, 2 * WARDROBES))
        chosen[label, others] = order[~held_out[order]][: len(others)]
        chosen[label, frozen] = order[~np.isin(order, chosen[label, others])][: len(frozen)]
    return chosen


def _held_out() -> Array:
    frozen = bundle.read_bundle(catalog.describe("outfits-splits", "1"))
    splits = frozen.table.select(["part", "image"]).to_pandas()
    images = splits.loc[splits["part"] == "test", "image"].astype(int)
    wardrobe, left, right = np.unravel_index(images, (WARDROBES, 10, 10))
    held_out = np.zeros((len(CLASSES), 2 * WARDROBES), bool)
    held_out[left, 2 * wardrobe] = held_out[right, 2 * wardrobe + 1] = True
    return held_out
