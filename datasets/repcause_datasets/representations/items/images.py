"""What a build needs of any collection of images."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import steps

MAX_PIXEL_BYTES = 8 * 10**9


class ImageSource(ABC):
    """`attributes` has the column image, perhaps identity, and one column an attribute."""

    name: str
    attributes: pd.DataFrame
    settings: BuildSettings
    height_to_width = 1.0

    @abstractmethod
    def picture(self, image: str) -> Image.Image:
        """One image, in mode RGB or L; the same mode for all of a source."""

    def present(self) -> Array:
        """Which rows of `attributes` have an image, as far as is known without opening any."""
        return np.ones(len(self.attributes), bool)

    def unreadable(self, images: Sequence[str]) -> list[str]:
        """Open what a build is about to use, and return the images that fail."""
        return []

    def pixels(self, images: Sequence[str], size: int) -> Array:
        """(n, height, size, channels) bytes; an image of another shape is cut to its centre."""
        shape = size, round(size * self.height_to_width)
        if len(images) * shape[0] * shape[1] * 3 > MAX_PIXEL_BYTES:
            raise InvalidInput(
                f"{len(images):,} images of width {size} need over {MAX_PIXEL_BYTES // 10**9} GB "
                "of memory. Lower --size, --train or --test."
            )
        pictures = (self.picture(image) for image in steps(images, "Reading images"))
        fitted = (each if each.size == shape else ImageOps.fit(each, shape) for each in pictures)
        return np.stack([np.atleast_3d(np.asarray(picture)) for picture in fitted])
