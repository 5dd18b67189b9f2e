"""Pools: collections of items in ten classes, each embedded once by one pretrained model."""

import hashlib
import sys
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from repcause_datasets.errors import DamagedData
from repcause_datasets.tasks import Array

FOLDER = Path(__file__).with_name("pooled")
VERSION = 2
PARTS = ("training", "frozen")


@dataclass(frozen=True)
class Pool:
    """`accuracy` is the probe's on both parts, and `hashes` has each part's content hash."""

    items: str
    classes: list[str]
    credit: str
    licence: str
    model: str
    revision: str
    accuracy: float
    hashes: dict[str, str]
    size: int | None = None  # of an image, in pixels
    layer: int = -1


@dataclass(frozen=True, eq=False)
class PoolPart:
    """By true class and item: 8 probe outputs, the components, and the class by the probe."""

    probe: Array
    components: Array
    probe_class: Array
    steps: Array  # one for each component, as those are stored in bytes

    @property
    def arrays(self) -> dict[str, Array]:
        return vars(self)

    def vectors(self, kind: str, classes: Array, items: Array) -> Array:
        """The `probe` outputs or the `components` of some items."""
        values = self.arrays[kind][classes, items].astype(np.float64)
        return values * self.steps if kind == "components" else values

    @property
    def hash(self) -> str:
        content = hashlib.sha256()
        for name, array in self.arrays.items():
            content.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
        return content.hexdigest()


_LISTED = tomllib.loads((FOLDER / "pools.toml").read_text(encoding="utf-8"))
POOLS = {name: Pool(**fields) for name, fields in _LISTED.items()}


def read_pool(name: str, part: str) -> PoolPart:
    """A bundled part, read-only. Opening a frozen one counts as opening a dataset."""
    if part == "frozen":
        sys.audit("repcause.load", name)
    return _checked(name, part)


def file_name(name: str, part: str) -> str:
    return f"{name}@{VERSION}.{part}.safetensors"


@cache
def _checked(name: str, part: str) -> PoolPart:
    path = FOLDER / file_name(name, part)
    try:
        stored = PoolPart(**load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise DamagedData(f"{path} cannot be read: {error}. Reinstall repcause.") from error
    if stored.hash != POOLS[name].hashes[part]:
        raise DamagedData(f"{path} is damaged: it has another hash. Reinstall repcause.")
    for array in stored.arrays.values():
        array.flags.writeable = False
    return stored
