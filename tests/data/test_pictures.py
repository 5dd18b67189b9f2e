from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.representations.items.image_folder import ImageFolder
from repcause_datasets.representations.items.pictures import read_picture, shared_whites

RAMP = np.linspace(0, 1, 64).reshape(8, 8)


@pytest.mark.parametrize(
    ("name", "white", "kind"),
    [
        ("a.pgm", 65535, np.uint16),
        ("a.png", 65535, np.uint16),
        ("a.png", 4095, np.uint16),
        ("a.tif", 65535, np.int32),
        ("a.tif", 1, np.float32),
        ("a.tif", 255, np.float32),
    ],
)
def test_a_deep_image_keeps_its_shades(name, white, kind):
    Image.fromarray((RAMP * white).astype(kind)).save(name)
    np.testing.assert_allclose(np.asarray(read_picture(Path(name)))[..., 0], 255 * RAMP, atol=1)


@pytest.mark.parametrize(("kind", "top", "spot"), [(np.uint16, 4000, 4200), (np.float32, 1, 200)])
def test_one_bright_pixel_does_not_darken_an_image_beside_its_twin(kind, top, spot):
    values, paths = (RAMP * top).astype(kind), [Path("a.tif"), Path("b.tif")]
    Image.fromarray(values).save("a.tif")
    values[0, 0] = spot
    Image.fromarray(values).save("b.tif")
    plain, spotted = (np.asarray(read_picture(path, shared_whites(paths))) for path in paths)
    np.testing.assert_equal(plain[1:], spotted[1:])


def test_fractions_keep_their_own_white_among_whole_numbers():
    Image.fromarray(RAMP.astype(np.float32)).save("a.tif")
    Image.fromarray((RAMP * 4000).astype(np.uint16)).save("b.png")
    assert shared_whites([Path("a.tif"), Path("b.png"), Path("absent.png")]) == {"F": 1, "I": 4095}


def test_values_with_no_usual_white_are_refused_by_file_name():
    Image.fromarray((RAMP - 0.5).astype(np.float32)).save("a.tif")
    with pytest.raises(DamagedData, match=r"a\.tif has values from -0\.5 to 0\.5"):
        read_picture(Path("a.tif"))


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
