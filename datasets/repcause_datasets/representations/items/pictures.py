"""Reads an image file as 8-bit RGB, the way that a viewer shows it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from repcause_datasets.errors import DamagedData
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say, steps

# By EXIF orientation. Pillow's own function also rewrites the other tags, and fails on odd ones.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
WHITES = (1, 255, 4095, 65535)
DEEP_MODES = ("I", "F")  # how Pillow's names for more than 8 bits a pixel begin


def read_picture(path: Path, whites: Mapping[str, int] = {}) -> Image.Image:
    """Give it the `shared_whites` of a collection, so that all its images are scaled alike."""
    try:
        with Image.open(path) as stored:
            picture = stored.copy()
            turn = TURNS.get(stored.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise DamagedData(f"{path} is not a readable image: {error}") from error
    if turn is not None:
        picture = picture.transpose(turn)
    if picture.mode.startswith(DEEP_MODES):
        picture = _in_eight_bits(picture, path, whites.get(picture.mode[0], 0))
    if picture.has_transparency_data:  # on grey, both black and white drawings stay visible
        ground = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(ground, picture.convert("RGBA"))
    return picture.convert("RGB")


def shared_whites(paths: Sequence[Path]) -> dict[str, int]:
    """One white for all the deep images of whole numbers, and one for those of fractions."""
    whites: dict[str, int] = {}
    for path in steps(paths, "Checking the images' depth"):
        # An unusable image is reported when its turn comes.
        with suppress(Exception), Image.open(path) as picture:
            if (depth := picture.mode[0]) in DEEP_MODES:
                whites[depth] = max(whites.get(depth, 0), _white_of(np.asarray(picture), path))
    return whites


def _in_eight_bits(picture: Image.Image, path: Path, least_white: int) -> Image.Image:
    """Pillow would clip these."""
    values = np.asarray(picture, dtype=np.float64)
    white = max(least_white, _white_of(values, path))
    _mention(white)
    return Image.fromarray(np.rint(values * 255 / white).astype(np.uint8))


def _white_of(values: Array, path: Path) -> int:
    """The first usual level that no value exceeds."""
    if not 0 <= values.min() <= values.max() <= WHITES[-1]:
        raise DamagedData(
            f"{path} has values from {values.min():g} to {values.max():g}. "
            f"Save it with values from 0 to one of {', '.join(map(str, WHITES))}."
        )
    return next(white for white in WHITES if values.max() <= white)


@cache
def _mention(white: int) -> None:
    say(f"Some images have more than 8 bits a pixel. Taking {white:,} for their white.")
