"""Small inputs that several test files use."""

import numpy as np
import pandas as pd
from PIL import Image

from repcause_datasets.files import home
from repcause_datasets.recipes import TaskSource
from repcause_datasets.store import parquet

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}


def task_table(seed=0, rows=5):
    return parquet.table_from_tasks(TaskSource(dim=3, seed=seed).sample(6, rows), np.float16)


def flag_table(n=600):
    """Images whose top and bottom each have one of three colours; ten to an identity."""
    top, bottom = np.random.RandomState(0).choice(list(COLOURS), (2, n))
    people = [f"{number // 10:03d}" for number in range(n)]
    images = [f"{person}/{number}.png" for number, person in enumerate(people)]
    return pd.DataFrame({"image": images, "identity": people, "top": top, "bottom": bottom})


def write_flags(folder, table):
    for row in table.itertuples():
        pixels = np.array([[COLOURS[row.top]], [COLOURS[row.bottom]]], np.uint8)
        (folder / row.image).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.repeat(8, 0).repeat(16, 1)).save(folder / row.image)


def cache_contents():
    return {file: file.read_bytes() for file in home().rglob("*") if file.is_file()}
