"""Two Fashion-MNIST photographs side by side; the class of each is an attribute."""

import gzip
import hashlib
import zlib
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from repcause_datasets.errors import DamagedData, DatasetUnavailable
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import Array

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
CLASSES = (
    "top",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle boot",
)
# A wardrobe has a left and a right photograph of each class, so 100 outfits. It serves as the
# identity, which keeps any photograph from being both trained and tested on.
WARDROBES, SIDE = 3500, 28
# Of the labels and then the pixels. The digit MNIST has files of the same names and sizes.
SHA256 = "512a72082f82f43b14820319facd797870c26c6313fa6fc011e6714027b61da1"


class Outfits(ImageSource):
    name = "outfits"
    settings = BuildSettings(pair=("left", "right"), size=2 * SIDE)
    height_to_width = 0.5

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or DEBIAN_FOLDER
        wardrobe, left, right = np.indices((WARDROBES, 10, 10)).reshape(3, -1)
        self.attributes = pd.DataFrame(
            {
                "image": np.arange(len(wardrobe)),
                "identity": wardrobe,
                "left": pd.Categorical.from_codes(left, CLASSES),
                "right": pd.Categorical.from_codes(right, CLASSES),
            }
        )

    def picture(self, image: str) -> Image.Image:
        wardrobe, left, right = np.unravel_index(int(image), (WARDROBES, 10, 10))
        photographs = self.photographs[:, wardrobe]
        return Image.fromarray(np.hstack([photographs[left, 0], photographs[right, 1]]))

    @cached_property
    def photographs(self) -> Array:
        """By class, wardrobe and side."""
        labels, pixels = self._read("labels-idx1", header=8), self._read("images-idx3", header=16)
        if hashlib.sha256(labels + pixels).hexdigest() != SHA256:
            raise DamagedData(f"The files in {self._folder} are damaged or are not Fashion-MNIST.")
        by_class = np.frombuffer(labels, np.uint8).argsort(kind="stable")
        photographs = np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE)[by_class]
        return photographs.reshape(len(CLASSES), WARDROBES, 2, SIDE, SIDE)

    def _read(self, kind: str, header: int) -> bytes:
        content = b""
        for file in (self._folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")):
            if not file.is_file():
                raise DatasetUnavailable(
                    f"outfits needs Fashion-MNIST, and {file} is missing. Install Debian's "
                    "dataset-fashion-mnist, or give the folder of its four .gz files with --images."
                )
            try:
                content += gzip.decompress(file.read_bytes())[header:]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise DamagedData(f"{file} is damaged: {error}.") from error
        return content
