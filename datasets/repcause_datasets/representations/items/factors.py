"""The factor space of 3D Shapes, and the noise that the paper adds to its images."""

import numpy as np
import pandas as pd
from PIL import Image

from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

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
