"""Single Fashion-MNIST photographs, kept apart from those on which `outfits` tests."""

import numpy as np
from PIL import Image

from repcause_datasets.representations.items.collection import PER_CLASS, Collection, numbers_in
from repcause_datasets.representations.items.outfits import CLASSES, SIDE, WARDROBES, Outfits
from repcause_datasets.seeds import stream
from repcause_datasets.store import bundle, catalog
from repcause_datasets.tasks import Array


class Garments(Collection):
    """The pool is frozen, so what it avoids never follows a later version of `outfits`."""

    first_wardrobe = 1000  # those below are left to the plans in the catalog
    avoided_splits = "outfits-splits@1"  # their test images are only in the pool's frozen part

    def __init__(self) -> None:
        self._photographs = Outfits().photographs.reshape(len(CLASSES), -1, SIDE, SIDE)
        self._chosen = _chosen_photographs(self.first_wardrobe, _held_out(self.avoided_splits))

    def item(self, label: int, number: int) -> Image.Image:
        return Image.fromarray(self._photographs[label, self._chosen[label, number]])


def _chosen_photographs(first_wardrobe: int, held_out: Array) -> Array:
    """By class and item: twice the photograph's wardrobe, plus its side."""
    frozen = numbers_in("frozen")
    others = np.setdiff1d(np.arange(PER_CLASS), frozen)
    chosen = np.empty((len(CLASSES), PER_CLASS), int)
    for label, is_held_out in enumerate(held_out):
        order = stream("garments", label).permutation(np.arange(2 * first_wardrobe, 2 * WARDROBES))
        chosen[label, others] = order[~is_held_out[order]][: len(others)]
        chosen[label, frozen] = order[~np.isin(order, chosen[label, others])][: len(frozen)]
    return chosen


def _held_out(label: str) -> Array:
    """By class and photograph: whether these bundled splits test on it."""
    frozen = bundle.read_bundle(catalog.describe(*label.split("@")))
    splits = frozen.table.select(["part", "image"]).to_pandas()
    images = splits.loc[splits["part"] == "test", "image"].astype(int)
    wardrobe, left, right = np.unravel_index(images, (WARDROBES, 10, 10))
    held_out = np.zeros((len(CLASSES), 2 * WARDROBES), bool)
    held_out[left, 2 * wardrobe] = held_out[right, 2 * wardrobe + 1] = True
    return held_out
