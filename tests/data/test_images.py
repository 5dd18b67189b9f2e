import colorsys
import gzip
import re
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from data.samples import flag_table, write_flags
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.representations.items import outfits, shapes
from repcause_datasets.representations.items.images import ImageFolder
from repcause_datasets.representations.items.shapes import Shapes3D
from repcause_datasets.representations.labels.splits import draw_splits

SIZES = tuple(shapes.FACTORS.values())


def test_the_hues_of_floor_wall_and_object_are_the_factors():
    image = shapes.render(np.ravel_multi_index((1, 4, 8, 3, 2, 7), SIZES))
    hues = [colorsys.rgb_to_hsv(*image[place])[0] for place in [(62, 4), (18, 4), (32, 32)]]
    assert hues == pytest.approx([0.1, 0.4, 0.8])


@pytest.mark.parametrize("factor", range(6))
def test_every_value_of_a_factor_gives_another_picture(factor):
    codes = np.tile([[1], [4], [8], [3], [0], [7]], SIZES[factor])
    codes[factor] = range(SIZES[factor])
    pictures = {shapes.render(number).tobytes() for number in np.ravel_multi_index(codes, SIZES)}
    assert len(pictures) == SIZES[factor]


def test_noise_is_of_three_kinds_and_fixed_by_the_image():
    gray = np.full((64, 64, 3), 0.5)
    levels = [len(np.unique(shapes.noisy(gray, number))) for number in range(20)]
    kinds = np.digitize(levels, [4, shapes.SHOT_PHOTONS + 2])  # impulse, shot, Gaussian
    assert set(kinds) == {0, 1, 2}
    assert shapes.noisy(gray, 5) == shapes.noisy(gray, 5)


@pytest.mark.skipif(not outfits.DEBIAN_FOLDER.exists(), reason="needs dataset-fashion-mnist")
def test_outfits_show_their_classes_and_share_no_photograph_between_parts():
    source = outfits.Outfits()
    settings = replace(source.settings, graphs=("G1",), tables=1)
    split = draw_splits(source.name, source.attributes, settings).to_pandas()
    pixels = source.pixels(split["image"].tolist(), 56)
    assert pixels.shape == (4000, 28, 56, 1)
    halves = np.stack(np.split(pixels, 2, axis=2), axis=1).reshape(2, 4000, -1)
    assert not set(map(bytes, halves[0])) & set(map(bytes, halves[1]))
    labels, photographs = (
        gzip.decompress((outfits.DEBIAN_FOLDER / f"t10k-{kind}-ubyte.gz").read_bytes())
        for kind in ("labels-idx1", "images-idx3")
    )
    known = {photographs[16 + 784 * n :][:784]: outfits.CLASSES[labels[8 + n]] for n in range(500)}
    found = zip(halves.reshape(8000, -1), split[["x", "y"]].to_numpy().ravel(), strict=True)
    assert {known[bytes(half)] == label for half, label in found if bytes(half) in known} == {True}


def test_outfits_refuses_other_files(tmp_path):
    with pytest.raises(DatasetUnavailable, match="dataset-fashion-mnist"):
        outfits.Outfits(tmp_path).picture("0")
    for part in ("train", "t10k"):
        for kind in ("labels-idx1", "images-idx3"):
            (tmp_path / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(b"digits"))
    with pytest.raises(DamagedData, match="not Fashion-MNIST"):
        outfits.Outfits(tmp_path).picture("0")


def test_3dshapes_reads_only_the_blocks_it_needs_of_a_full_size_stand_in(tmp_path):
    numbers = [479_999, 3, 250_001]
    with h5py.File(tmp_path / "3dshapes.h5", "w") as file:
        shape, chunks = (480_000, 64, 64, 3), (100, 32, 32, 1)
        images = file.create_dataset("images", shape, np.uint8, chunks=chunks, compression="gzip")
        for number in numbers:
            images[number] = number % 200
        file["labels"] = shapes.factor_table().drop(columns="image") / 10
    source = Shapes3D(tmp_path)
    assert source.present().all()
    assert source.unreadable(list(map(str, numbers))) == []
    for number, pixels in zip(numbers, source.pixels(list(map(str, numbers)), 64), strict=True):
        assert (pixels == shapes.noisy(np.full((64, 64, 3), number % 200) / 255, number)).all()

    with h5py.File(tmp_path / "3dshapes.h5", "r+") as file:
        file["labels"][0, 1] = 0.9
    with pytest.raises(DamagedData, match="wall_hue is in another order"):
        source.present()


def test_3dshapes_refuses_other_files(tmp_path):
    with pytest.raises(InvalidInput, match="--images"):
        Shapes3D().present()
    with h5py.File(file := tmp_path / "other.h5", "w") as other:
        other["images"] = np.zeros((2, 64, 64, 3))
    with pytest.raises(DamagedData, match="not 3D Shapes"):
        Shapes3D(file).present()
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(DamagedData, match="no HDF5 file"):
        Shapes3D(file).present()


def test_missing_and_unreadable_images_are_counted_and_replaced(data):
    table = flag_table()
    table.to_csv("flags.csv", index=False)
    write_flags(Path("images"), table[7:])
    for image in table["image"][7:30]:
        Path("images", image).write_bytes(Path("images", image).read_bytes()[:50])
    options = "--attributes", "flags.csv", "--train", 50, "--test", 50
    printed = data("build", "flags-splits", "--images", "images", *options)
    assert "Missing and left out: 7 of the table's 600 images" in printed
    assert re.search(r"Unreadable and left out: [12]\d of the images drawn", printed)
    splits = loading.load("flags-splits")
    assert len(splits) == 24 * 100
    assert set(splits["image"]) <= set(table["image"][30:])
    with pytest.raises(InvalidInput, match="None of the table's 600 images"):
        data("build", "flags-splits", "--images", "images/001", *options)


def test_files_of_another_kind_are_refused_after_a_few(data):
    table = flag_table()
    table.to_csv("flags.csv", index=False)
    write_flags(Path("images"), table)
    for image in table["image"]:
        Path("images", image).write_bytes(b"RIFF\0\0\0\0WAVE")
    options = "--attributes", "flags.csv", "--train", 50, "--test", 50
    with pytest.raises(InvalidInput, match=r"first 20 files(?s:.*)repcause embed"):
        data("build", "flags-splits", "--images", "images", *options)


def test_any_mode_shape_and_orientation_becomes_upright_rgb(tmp_path):
    Image.new("L", (40, 20), 128).save(tmp_path / "gray.jpg")
    Image.new("RGBA", (9, 30), (128, 128, 128, 255)).save(tmp_path / "alpha.png")
    Image.fromarray(np.full((16, 16), 128 << 8, np.uint16)).save(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[274] = 3  # upside down
    Image.linear_gradient("L").save(tmp_path / "turned.png", exif=exif)
    source = ImageFolder("any", pd.DataFrame(), tmp_path)
    pixels = source.pixels(["gray.jpg", "alpha.png", "deep.png", "turned.png"], 16)
    assert pixels.shape == (4, 16, 16, 3)
    assert (pixels[:3] == 128).all()
    assert pixels[3, 0].min() > pixels[3, -1].max()


def test_qmnist_splits_keep_writers_apart(data, outside_data):
    labels = pd.read_csv(outside_data / "qmnist/qmnist-test-labels.tsv.gz", sep="\t", header=None)
    table = labels.iloc[:10_000, :3].set_axis(["digit", "group", "identity"], axis=1)
    table.assign(image=table.index.map("{}.png".format)).to_csv("qmnist.csv", index=False)
    data("build", "qmnist-splits", "--attributes=qmnist.csv", "--train=400", "--test=300")
    splits = loading.load("qmnist-splits").merge(loading.load("qmnist-attributes"), on="image")
    assert splits.groupby(["graph", "table", "identity"])["part"].nunique().max() == 1
    directed = splits[splits["relation"] > 0]
    assert directed["entropic_relation"].equals(directed["relation"])


@pytest.mark.parametrize("shade", [0, 255])
def test_a_drawing_on_a_transparent_ground_stays_visible(shade):
    drawing = np.full((8, 8, 4), shade, np.uint8)
    drawing[..., 3] = 255 * np.eye(8)
    Image.fromarray(drawing).save("drawing.png")
    picture = np.asarray(ImageFolder("mine", pd.DataFrame(), Path()).picture("drawing.png"))
    assert (picture[0, 0, 0], picture[0, 1, 0]) == (shade, 128)
