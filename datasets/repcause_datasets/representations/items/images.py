"""What a build needs of any source of images, and the source that is a folder of files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image, ImageOps

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.representations.items.media import check_white, read_picture
from repcause_datasets.representations.labels.splits import draw_splits
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say, steps

MAX_PIXEL_BYTES = 8 * 10**9

HOPELESS = 20
SIDECAR = r"(?:^|/)\._[^/]*$"  # where macOS keeps its notes on a file
GENERAL = BuildSettings(architecture="resnet18")
# The paper's choices.
KNOWN = {
    "casia": BuildSettings(pair=("forehead", "mouth"), train=8000, architecture="resnet18"),
    "celeba": BuildSettings(pair=("Smiling", "Narrow_Eyes"), train=8000, architecture="resnet18"),
}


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


def readable_splits(source: ImageSource, settings: BuildSettings) -> pa.Table:
    """Splits in which each missing or unreadable image has made way for another of its cell."""
    usable, opened = source.present(), set[str]()
    failed: list[str] = []
    while True:
        splits = draw_splits(source.name, source.attributes, settings, usable)
        new = sorted(set(splits["image"].to_pylist()) - opened)
        if not (unreadable := source.unreadable(new)):
            return splits
        opened.update(new)
        failed += unreadable
        say(f"Unreadable and left out: {len(failed):,} of the images drawn, such as {failed[0]}.")
        usable = usable & ~source.attributes["image"].isin(unreadable).to_numpy()


class ImageFolder(ImageSource):
    """Files in a folder, described by an attribute table: CASIA, CelebA or a user's own."""

    def __init__(
        self, name: str, attributes: pd.DataFrame, folder: Path | None, white: float | None = None
    ) -> None:
        self.name, self.attributes, self._folder = name, attributes, folder
        self.settings, self._white = KNOWN.get(name, GENERAL), white

    def picture(self, image: str) -> Image.Image:
        return read_picture(self._root() / typed_path(image), self._white)

    def present(self) -> Array:
        root, images = self._root(), self.attributes["image"].tolist()
        # os.path, as pathlib takes several times as long over half a million names.
        names = map(os.path.expanduser, steps(images, "Finding images"))
        paths = (os.path.join(root, name) for name in names)  # noqa: PTH118
        found = np.fromiter(map(os.path.isfile, paths), bool)
        found &= ~self.attributes["image"].str.contains(SIDECAR).to_numpy(bool)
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
        check_white([self._root() / typed_path(image) for image in images], self._white)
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
