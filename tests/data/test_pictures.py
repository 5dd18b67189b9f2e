from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.representations.items.images import ImageFolder
from repcause_datasets.representations.items.media import check_white, read_picture

RAMP = np.linspace(0, 1, 64).reshape(8, 8)
GREY = np.dstack([RAMP] * 3)
COLOUR = np.dstack([RAMP, RAMP.T, 1 - RAMP])


def assert_shows(path, expected, white=None):
    found = np.asarray(read_picture(Path(path), white))
    np.testing.assert_allclose(found, 255 * expected, atol=0.6)


def netpbm(values, white=65535):
    return b"P%d 8 8 %d " % (values.ndim + 3, white) + values.astype(">u2").tobytes()


def in_planes(values):
    return imagecodecs.tiff_encode(
        np.moveaxis(values, 2, 0).copy(), photometric="rgb", planarconfig="separate"
    )


@pytest.mark.parametrize("white", [None, 4095])
@pytest.mark.parametrize(
    ("encoded", "shades", "expected"),
    [
        *(
            (encoded, RAMP, GREY)
            for encoded in (imagecodecs.png_encode, imagecodecs.tiff_encode, netpbm)
        ),
        *(
            (encoded, COLOUR, COLOUR)
            for encoded in (imagecodecs.png_encode, imagecodecs.tiff_encode, netpbm, in_planes)
        ),
        (imagecodecs.png_encode, np.dstack([RAMP, np.ones((8, 8))]), GREY),
        (imagecodecs.png_encode, np.dstack([COLOUR, np.ones((8, 8))]), COLOUR),
        (lambda values: imagecodecs.tiff_encode(values, photometric="miniswhite"), RAMP, 1 - GREY),
    ],
)
def test_a_file_of_16_bits_keeps_its_shades(encoded, shades, expected, white, capsys):
    Path("a").write_bytes(encoded(np.rint(shades * (white or 65535)).astype(np.uint16)))
    assert_shows("a", expected, white)
    check_white([Path("a")], None)
    assert ("pass --white 4095" in capsys.readouterr().err) == (white == 4095)


@pytest.mark.parametrize("white", [None, 1, 4095])
def test_a_format_that_states_its_white_is_believed(white):
    Image.fromarray(np.rint(COLOUR * 255).astype(np.uint8)).save("a.png")
    Path("a.pgm").write_bytes(netpbm(np.rint(RAMP * 4095), 4095))
    Path("a.ppm").write_bytes(netpbm(np.rint(COLOUR * 4095), 4095))
    for name, expected in [("a.png", COLOUR), ("a.pgm", GREY), ("a.ppm", COLOUR)]:
        assert_shows(name, expected, white)


@pytest.mark.parametrize(("kind", "white"), [("f4", 1), ("f4", 255), ("i4", 100_000), ("i2", 4095)])
def test_a_format_that_states_no_white_needs_one(kind, white):
    Path("a.tif").write_bytes(imagecodecs.tiff_encode((RAMP * white).astype(kind)))
    with pytest.raises(InvalidInput, match=r"a\.tif does not say .* --white"):
        check_white([Path("absent.png"), Path("a.tif")], None)
    assert_shows("a.tif", GREY, white)


def test_values_above_white_are_cut_and_counted(capsys):
    Image.fromarray(RAMP.astype(np.float32)).save("a.tif")
    Image.fromarray(1.02 * RAMP.astype(np.float32)).save("b.tif")
    check_white([Path("a.tif"), Path("b.tif")], 1)
    assert "cut to white in 1 of 2 images, such as b.tif" in capsys.readouterr().err
    assert_shows("b.tif", (1.02 * GREY).clip(max=1), 1)


@pytest.mark.parametrize("value", [-0.5, np.nan])
def test_a_value_that_is_no_shade_is_refused_by_file_name(value):
    Image.fromarray(np.full((8, 8), value, np.float32)).save("a.tif")
    with pytest.raises(DamagedData, match=rf"a\.tif .* has the value {value}"):
        read_picture(Path("a.tif"), 1)


@pytest.mark.parametrize("white", [0, -1, np.nan, np.inf])
def test_white_is_a_number_above_zero(white):
    with pytest.raises(InvalidInput, match="above 0"):
        check_white([], white)


def test_what_macos_keeps_beside_an_image_is_no_image():
    names = ["a.png", "._a.png", "._b/c.png", "._b/._c.png"]
    Path("._b").mkdir()
    for name in names:
        Path(name).touch()
    found = ImageFolder("mine", pd.DataFrame({"image": names}), Path()).present()
    assert found.tolist() == [True, False, True, False]


def test_a_photograph_whose_resolution_is_text_is_still_turned_upright():
    orientation = b"\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"
    resolution = b"\x1a\x01\x02\0\x03\0\0\0" + b"72\0\0"
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution + bytes(4)
    Image.new("RGB", (30, 10)).save("a.jpg", exif=exif, dpi=(72, 72))
    assert read_picture(Path("a.jpg")).size == (10, 30)


def test_sounds_given_as_images_are_named_as_such():
    names = [f"{number}.wav" for number in range(30)]
    for name in names:
        Path(name).write_bytes(b"RIFF....WAVE")
    with pytest.raises(InvalidInput, match=r"first 20 files .* \d+\.wav is not a readable image"):
        ImageFolder("mine", pd.DataFrame({"image": names}), Path()).unreadable(names)


def test_a_renumbered_copy_of_casia_is_named_as_such():
    Path("000000").mkdir()
    Path("000000/00000001.jpg").touch()
    with pytest.raises(InvalidInput, match="renumbered copy"):
        ImageFolder("casia", pd.DataFrame({"image": ["0000045/001.jpg"]}), Path()).present()
