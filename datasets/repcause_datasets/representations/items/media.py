"""Reads an item's file: a picture or a sound."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from repcause_datasets.errors import DamagedData, InvalidInput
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
WHITE_OF_16_BITS = 65535
TIFF_WHITE_IS_ZERO, TIFF_IN_PLANES = 0, 2

MAX_SECONDS = 30
OTHER_FORMATS = (".m4a", ".aac", ".mp4", ".wma", ".webm", ".amr")  # libsndfile reads none of them
FORMATS = "WAV, FLAC, OGG, Opus, MP3 or AIFF"


def read_picture(path: Path, white: float | None = None) -> Image.Image:
    """`white` counts for floats, and for whole numbers of 16 bits or more."""
    try:
        with Image.open(path) as stored:
            values = _deep_values(stored, path)
            picture = stored.copy() if values is None else _in_eight_bits(values, stored, white)
            turn = TURNS.get(stored.getexif().get(Tag.Orientation, 1))
    except Exception as error:  # the decoders raise errors of many kinds
        raise DamagedData(f"{path} is not a readable image: {error}") from error
    if turn is not None:
        picture = picture.transpose(turn)
    if picture.has_transparency_data:  # on grey, both black and white drawings stay visible
        ground = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(ground, picture.convert("RGBA"))
    return picture.convert("RGB")


def check_white(paths: Sequence[Path], white: float | None) -> None:
    """Before any work: ask for `white` if an image needs it, and count those that it suits ill."""
    if white is not None and not 0 < white < math.inf:
        raise InvalidInput(f"--white must be a number above 0, not {white:g}.")
    dark, clipped = [], []
    for path in steps(paths, "Checking the images' depth"):
        values = None
        with suppress(Exception), Image.open(path) as stored:  # its fault is told at its turn
            values = _deep_values(stored, path)
        if values is None:
            continue
        brightest = _colours(values).max()
        if not (its_white := _white(values, stored, white)):
            raise InvalidInput(
                f"The format of {path} does not say which value is white, and its brightest is "
                f"{brightest:g}. Pass the value of white, as in --white 1 or --white 4095."
            )
        if brightest > its_white:
            clipped.append(path)
        if not white and its_white == WHITE_OF_16_BITS and brightest < WHITE_OF_16_BITS / 4:
            dark.append(path)
    if clipped:
        say(
            f"Values above {white:g} are cut to white in {len(clipped):,} of {len(paths):,} "
            f"images, such as {clipped[0]}."
        )
    if dark:
        say(
            f"White is 65,535 in a 16-bit file, so {len(dark):,} of {len(paths):,} images are very "
            f"dark, such as {dark[0]}. If they have 12 bits, pass --white 4095 (for 10 bits 1023, "
            "and for 14 bits 16383)."
        )


def _deep_values(stored: Any, path: Path) -> Array | None:
    """(rows, columns, channels), if a value has more than 8 bits. Pillow keeps those of grey."""
    if stored.format == "PPM" and stored.tile[0].codec_name != "raw":
        # Pillow goes by the white that the header states, and so do we unless that is 65,535.
        if (stored.tile[0].codec_name, stored.tile[0].args) == ("ppm", ("RGB", WHITE_OF_16_BITS)):
            shape = stored.height, stored.width, 3
            return np.array(np.memmap(path, ">u2", "r", stored.tile[0].offset, shape))
        if stored.mode == "I":
            return np.atleast_3d(np.rint(np.asarray(stored) / 257).astype(np.uint8))
    if stored.mode.startswith(("I", "F")):
        values = np.atleast_3d(np.asarray(stored))
        return values.astype(np.uint16) if (stored.format, stored.mode) == ("PPM", "I") else values
    is_deep_png = stored.format == "PNG" and stored.tile[0].args.endswith(";16B")
    if not (is_deep_png or (_tiff_bits(stored) == 16 and stored.mode.startswith("RGB"))):
        return None
    import imagecodecs

    if is_deep_png:
        return imagecodecs.png_decode(path.read_bytes())
    values = imagecodecs.tiff_decode(path.read_bytes())
    if stored.tag_v2.get(Tag.PlanarConfiguration) == TIFF_IN_PLANES:
        values = np.moveaxis(values, 0, 2)
    return values[..., : len(stored.mode)]


def _white(values: Array, stored: Any, given: float | None) -> float | None:
    """A file of 16 bits may hold fewer, so only there does the user's word beat the format's."""
    if values.dtype == np.uint8:
        return 255
    if _tiff_bits(stored) == 12:
        return 4095
    return given or (WHITE_OF_16_BITS if values.dtype.kind == "u" else None)


def _in_eight_bits(values: Array, stored: Any, given: float | None) -> Image.Image:
    if not (white := _white(values, stored, given)):
        raise InvalidInput("its format does not say which value is white. Pass --white.")
    if not values.min() >= 0:
        raise InvalidInput(f"it has the value {values.min():g}, and black is 0.")
    shades = np.rint((values.astype(np.float64) * 255 / white).clip(max=255)).astype(np.uint8)
    if (
        _tiff_bits(stored)
        and stored.tag_v2.get(Tag.PhotometricInterpretation) == TIFF_WHITE_IS_ZERO
    ):
        shades = 255 - shades
    return Image.fromarray(shades[..., 0] if shades.shape[2] == 1 else shades)


def _colours(values: Array) -> Array:
    """Without the opacity, which is the second channel of two or the fourth of four."""
    return values[..., : 3 if values.shape[2] > 2 else 1]


def _tiff_bits(stored: Any) -> int:
    return stored.tag_v2.get(Tag.BitsPerSample, (1,))[0] if stored.format == "TIFF" else 0


@dataclass(frozen=True, eq=False)
class Sound:
    """One channel of samples from −1 to 1, and how many make a second."""

    samples: Array
    rate: int

    def resampled(self, rate: int) -> Array:
        from scipy.signal import resample_poly

        return resample_poly(self.samples, rate, self.rate)


def refuse_other_formats(paths: Sequence[Path]) -> None:
    if others := [path for path in paths if path.suffix.lower() in OTHER_FORMATS]:
        raise InvalidInput(
            f"{others[0]} cannot be read, nor can any {others[0].suffix} file "
            f"({len(others):,} such sounds in all). Convert them to {FORMATS}."
        )


def read_sound(path: Path) -> Sound:
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            if (seconds := file.frames / file.samplerate) > MAX_SECONDS:
                raise DamagedData(f"{path} lasts {seconds:.1f} s; the limit is {MAX_SECONDS} s.")
            channels = file.read(dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise DamagedData(f"{path} is not a readable sound: {error} Use {FORMATS}.") from error
    if not channels.size or not np.isfinite(channels).all():
        raise DamagedData(f"{path} holds no samples, or some that are no numbers.")
    return Sound(channels.mean(axis=1), file.samplerate)
