"""The scenes of `shapes` from new angles; the class is the wall's hue."""

import numpy as np
from PIL import Image

from repcause_datasets.representations.items import factors, shapes
from repcause_datasets.representations.items.collection import PER_CLASS, Collection
from repcause_datasets.representations.items.factors import FACTORS
from repcause_datasets.seeds import stream

# The camera stands halfway between two of its usual places, so no item is an image of `shapes`.
OTHER_FACTORS = (10, 10, FACTORS["scale"], FACTORS["shape"], FACTORS["orientation"] - 1)


class Solids(Collection):
    def __init__(self) -> None:
        count = int(np.prod(OTHER_FACTORS))
        self._scenes = [stream("solids", hue).permutation(count)[:PER_CLASS] for hue in range(10)]

    def item(self, label: int, number: int) -> Image.Image:
        scene = self._scenes[label][number]
        floor, solid, scale, shape, place = np.unravel_index(scene, OTHER_FACTORS)
        clean = shapes.paint((floor, label, solid), scale, shape, place + 0.5)
        # Negative, as the images of `shapes` seed their noise with the numbers from 0.
        return factors.noisy(clean, -1 - label * PER_CLASS - number)
