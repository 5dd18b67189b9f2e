"""A small ray marcher: one solid on a floor before a wall. It needs no download."""

import colorsys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.items import factors
from repcause_datasets.representations.items.factors import FACTORS, SIDE
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.tasks import Array

FLOOR, WALL, SOLID, SKY = range(4)
HUES = [colorsys.hsv_to_rgb(step / 10, 1, 1) for step in range(10)]
SKY_COLOUR = (0.65, 0.85, 1.0)
# Coordinates are (right, up, away), with the solid standing at the origin.
LIGHT = np.array([-0.48, 0.64, -0.6])[:, None]
ROOM, WALL_HEIGHT = 4.0, 2.4
AMBIENT, TOUCHING, MARCH_STEPS = 0.45, 0.02, 24

Distance = Callable[[Array], Array]


class Shapes(ImageSource):
    name = "shapes"
    settings = factors.SETTINGS

    def __init__(self, images: Path | None = None) -> None:
        if images:
            raise InvalidInput("shapes renders its own images. For the official file: 3dshapes.")
        self.attributes = factors.factor_table()

    def picture(self, image: str) -> Image.Image:
        return factors.noisy(render(int(image)), int(image))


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
