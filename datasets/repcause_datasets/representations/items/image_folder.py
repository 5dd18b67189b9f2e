"""Image files in a folder, described by an attribute table: CASIA, CelebA or a user's own."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.items.pictures import read_picture, shared_whites
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say, steps

HOPELESS = 20
GENERAL = BuildSettings(architecture="resnet18")
# The paper's choices.
KNOWN = {
    "casia": BuildSettings(pair=("forehead", "mouth"), train=8000, architecture="resnet18"),
    "celeba": BuildSettings(pair=("Smiling", "Narrow_Eyes"), train=8000, architecture="resnet18"),
}


class ImageFolder(ImageSource):
    def __init__(self, name: str, attributes: pd.DataFrame, folder: Path | None) -> None:
        self.name, self.attributes, self._folder = name, attributes, folder
        self.settings = KNOWN.get(name, GENERAL)
        self._whites: dict[str, int] = {}

    def picture(self, image: str) -> Image.Image:
        return read_picture(self._root() / image, self._whites)

    def pixels(self, images: Sequence[str], size: int) -> Array:
        self._whites = shared_whites([self._root() / image for image in images])
        return super().pixels(images, size)

    def present(self) -> Array:
        root, images = self._root(), self.attributes["image"].tolist()
        # os.path, as pathlib takes several times as long over half a million names.
        paths = (os.path.join(root, image) for image in steps(images, "Finding images"))  # noqa: PTH118
        found = np.fromiter(map(os.path.isfile, paths), bool)
        if not found.any() and any(root.glob("000000/0000000?.jpg")):
            raise InvalidInput(
                f"{root} is a renumbered copy, with names like 000000/00000001.jpg, and the table "
                f"has names like {images[0]}. The two cannot be matched: use the original files."
            )
        if not found.any():
            raise InvalidInput(
                f"None of the table's {len(images):,} images is in {root}: the first would be "
                f"{root / images[0]}. Give --images the folder that the table's paths start from."
            )
        if missing := int((~found).sum()):
            say(
                f"Missing and left out: {missing:,} of the table's {len(images):,} images, "
                f"such as {images[found.argmin()]}."
            )
        return found

    def unreadable(self, images: Sequence[str]) -> list[str]:
        failed = []
        # In a random order, so that one damaged folder does not make all of them look hopeless.
        shuffled = np.random.RandomState(0).permutation(images).tolist()
        for tried, image in enumerate(steps(shuffled, "Checking images"), start=1):
            try:
                self.picture(image)
            except DamagedData as error:
                failed.append(image)
                if len(failed) == tried == HOPELESS:
                    raise InvalidInput(
                        f"None of the first {tried} files tried can be used. {error}\n"
                        "A build takes images; for sounds and texts, see `repcause embed`."
                    ) from error
        return sorted(failed)

    def _root(self) -> Path:
        if self._folder is None:
            raise InvalidInput(f"Give the folder of the {self.name} images with --images PATH.")
        if not self._folder.is_dir():
            raise InvalidInput(f"--images must be a folder, and {self._folder} is none.")
        return self._folder
