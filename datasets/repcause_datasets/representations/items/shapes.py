"""The scenes of 3D Shapes, with the noise that the paper adds: rendered here, or from its file."""

import colorsys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import steps

# An image's number counts through these, the last fastest.
FACTORS = {
    "floor_hue": 10,
    "wall_hue": 10,
    "object_hue": 10,
    "scale": 8,
    "shape": 4,
    "orientation": 15,
}
SIDE = 64
SETTINGS = BuildSettings(pair=("floor_hue", "wall_hue"))
GAUSSIAN_SPREAD, SHOT_PHOTONS, IMPULSE_SHARE = 0.12, 25, 0.06

FLOOR, WALL, SOLID, SKY = range(4)
HUES = [colorsys.hsv_to_rgb(step / 10, 1, 1) for step in range(10)]
SKY_COLOUR = (0.65, 0.85, 1.0)
# Coordinates are (right, up, away), with the solid standing at the origin.
LIGHT = np.array([-0.48, 0.64, -0.6])[:, None]
ROOM, WALL_HEIGHT = 4.0, 2.4
AMBIENT, TOUCHING, MARCH_STEPS = 0.45, 0.02, 24

Distance = Callable[[Array], Array]

URL = "https://storage.googleapis.com/3d-shapes/3dshapes.h5"
MAX_BLOCK = 15_000  # images unpacked at once: 184 MB


def factor_table() -> pd.DataFrame:
    codes = np.indices(tuple(FACTORS.values()), np.int8).reshape(len(FACTORS), -1)
    columns = dict(zip(FACTORS, codes, strict=True))
    return pd.DataFrame({"image": np.arange(codes.shape[1]), **columns})


def noisy(clean: Array, number: int) -> Image.Image:
    """Add Gaussian, shot or impulse noise to values in [0, 1]; the image's number seeds it."""
    rng = stream("noise", number)
    kind = rng.randint(3)
    if kind == 0:
        values = clean + GAUSSIAN_SPREAD * rng.standard_normal(clean.shape)
    elif kind == 1:
        values = rng.poisson(clean * SHOT_PHOTONS) / SHOT_PHOTONS
    else:
        chance = rng.uniform(size=clean.shape)
        white_or_black = np.where(chance < IMPULSE_SHARE / 2, 1.0, 0.0)
        values = np.where(chance < IMPULSE_SHARE, white_or_black, clean)
    return Image.fromarray((values.clip(0, 1) * 255).round().astype(np.uint8))


class Shapes(ImageSource):
    """A small ray marcher: one solid on a floor before a wall. It needs no download."""

    name = "shapes"
    settings = SETTINGS

    def __init__(self, images: Path | None = None) -> None:
        if images:
            raise InvalidInput("shapes renders its own images. For the official file: 3dshapes.")
        self.attributes = factor_table()

    def picture(self, image: str) -> Image.Image:
        return noisy(render(int(image)), int(image))


def render(number: int) -> Array:
    """The clean image with this number, as (64, 64, 3) values in [0, 1]."""
    *hues, scale, shape, orientation = map(int, np.unravel_index(number, tuple(FACTORS.values())))
    return paint(hues, scale, shape, orientation)


def paint(hues: Sequence[int], scale: int, shape: int, orientation: float) -> Array:
    surface, brightness = _scene(scale, shape, orientation)
    palette = np.array([*(HUES[hue] for hue in hues), SKY_COLOUR])
    return (palette[surface] * brightness[:, None]).reshape(SIDE, SIDE, 3)


@cache
def _scene(scale: int, shape: int, orientation: float) -> tuple[Array, Array]:
    """Each pixel's surface and brightness, which the thousand colourings share."""
    solid = _solid(shape, radius=0.55 + 0.05 * scale)
    eye, rays = _camera(np.radians(-30 + 60 * orientation / 14))
    surface, points, normals = _room(eye, rays)
    on_solid, hits = _march(solid, eye, rays)
    surface[hits], points[:, hits] = SOLID, on_solid[:, hits]
    slope = np.array([solid(points + 1e-3 * axis[:, None]) - solid(points) for axis in np.eye(3)])
    normals[:, hits] = (slope / _length(slope))[:, hits]
    _, shadowed = _march(solid, points, LIGHT)
    is_lit = hits | ~shadowed  # the solid casts no shadow on itself
    direct = np.where(is_lit, (normals * LIGHT).sum(axis=0).clip(0), 0.0)
    return surface, np.where(surface == SKY, 1.0, AMBIENT + (1 - AMBIENT) * direct)


def _solid(shape: int, radius: float) -> Distance:
    """The distance from a cube, a cylinder, a sphere or a capsule."""

    def distance(points: Array) -> Array:
        right, up, away = np.abs(points - np.array([[0], [radius], [0]]))
        around = np.hypot(right, away)
        if shape == 0:
            return np.maximum(np.maximum(right, away) - 0.85 * radius, up - radius)
        if shape == 1:
            return np.maximum(around - 0.8 * radius, up - radius)
        if shape == 2:
            return np.hypot(around, up) - radius
        return np.hypot(around, (up - 0.45 * radius).clip(0)) - 0.55 * radius

    return distance


def _camera(angle: float) -> tuple[Array, Array]:
    across = np.linspace(-0.5, 0.5, SIDE)
    right, down = (grid.ravel() for grid in np.meshgrid(across, across))
    rays = np.array([right, -0.28 - down, np.ones_like(right)])
    sin, cos = np.sin(angle), np.cos(angle)
    turn = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    return turn @ np.array([[0], [2.1], [-4.2]]), turn @ (rays / _length(rays))


def _room(eye: Array, rays: Array) -> tuple[Array, Array, Array]:
    """Where each ray meets the floor or a wall: the surface, the point and the normal."""
    planes = np.where(rays > 0, np.c_[[ROOM, np.inf, ROOM]], np.c_[[-ROOM, 0, -np.inf]])
    reach = np.abs(planes - eye) / np.abs(rays).clip(1e-9)
    axis, points = reach.argmin(axis=0), eye + rays * reach.min(axis=0)
    surface = np.where(axis == 1, FLOOR, np.where(points[1] > WALL_HEIGHT, SKY, WALL))
    return surface, points, -np.sign(rays) * np.eye(3)[:, axis]


def _march(solid: Distance, start: Array, rays: Array) -> tuple[Array, Array]:
    points = start
    for _ in range(MARCH_STEPS):
        points = points + rays * solid(points).clip(max=ROOM)
    return points, solid(points) < TOUCHING


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=0)


class Shapes3D(ImageSource):
    """3D Shapes (Burgess and Kim, 2018), read from the official HDF5 file a block at a time."""

    name = "3dshapes"
    settings = SETTINGS

    def __init__(self, path: Path | None = None) -> None:
        self._path = path / Path(URL).name if path and path.is_dir() else path
        self._clean: dict[int, Array] = {}
        self.attributes = factor_table()

    def picture(self, image: str) -> Image.Image:
        if int(image) not in self._clean:
            self.unreadable([image])
        return noisy(self._clean[int(image)] / 255, int(image))

    def present(self) -> Array:
        with self._opened() as file:
            labels = file["labels"][:]
        for column, name in enumerate(FACTORS):
            _, ranks = np.unique(labels[:, column], return_inverse=True)
            if not np.array_equal(ranks, self.attributes[name]):
                raise DamagedData(f"{self._path} is not 3D Shapes: its {name} is in another order.")
        return super().present()

    def unreadable(self, images: Sequence[str]) -> list[str]:
        """Also keeps the images: a compressed block should be unpacked once, not once a split."""
        numbers = np.unique([n for n in map(int, images) if n not in self._clean])
        with self._opened() as file:
            stored = file["images"]
            rows = min(stored.chunks[0], MAX_BLOCK) if stored.chunks else 1
            for block in steps(np.unique(numbers // rows).tolist(), "Unpacking images"):
                first = block * rows
                wanted = numbers[slice(*numbers.searchsorted([first, first + rows]))]
                pictures = stored[first : first + rows][wanted - first]
                self._clean.update(zip(wanted.tolist(), pictures, strict=True))
        return []

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import h5py

        if self._path is None or not self._path.is_file():
            where = f"{self._path} is missing. " if self._path else ""
            raise InvalidInput(f"{where}Download {URL} and give it with --images PATH.")
        count, side = len(self.attributes), SIDE
        shapes = {"images": (count, side, side, 3), "labels": (count, len(FACTORS))}
        try:
            with h5py.File(self._path, "r") as file:
                for name, shape in shapes.items():
                    if getattr(file.get(name), "shape", None) != shape:
                        raise DamagedData(
                            f"{self._path} is not 3D Shapes: it has no {name} of shape {shape}."
                        )
                yield file
        except OSError as error:
            raise DamagedData(f"{self._path} is damaged or is no HDF5 file: {error}") from error
