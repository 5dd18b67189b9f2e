"""Rebuilds a pool: embeds its items, fits the probe and the components, and keeps the result."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from repcause_datasets.errors import DatasetUnavailable
from repcause_datasets.files import atomic, home
from repcause_datasets.reduction import principal_axes
from repcause_datasets.representations.encoders.models import Sounds, joined_layers
from repcause_datasets.representations.encoders.pretrained import open_encoder
from repcause_datasets.representations.items.collection import (
    PER_CLASS,
    Collection,
    Definitions,
    Garments,
    Letters,
    Solids,
    Speech,
    numbers_in,
)
from repcause_datasets.representations.pools import PARTS, Pool, PoolPart, file_name
from repcause_datasets.representations.probes import fit_probe
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import steps

COLLECTIONS: dict[str, Callable[[], Collection]] = {
    "definitions": Definitions,
    "letters": Letters,
    "shapes": Solids,
    "fashion": Garments,
    "speech": Speech,
}
CLASSES, COMPONENTS = 10, 64
NUMBERS_A_BATCH = 20


def built_folder() -> Path:
    return home() / "pools"


def build_pool(name: str, pool: Pool, per_class: int = PER_CLASS) -> dict[str, PoolPart]:
    """Write each part's file, and its full vectors of every layer, into the cache."""
    layers = _embedded(name, pool, per_class)
    for part in ("fit", *PARTS):
        numbers = numbers_in(part, per_class)
        vectors = {f"layer_{n}": layer[:, numbers] for n, layer in enumerate(layers)}
        _save(vectors, file_name(name, f"{part}.vectors"))
    parts = narrowed(layers[pool.layer].astype(np.float64))
    for part, content in parts.items():
        _save(content.arrays, file_name(name, part))
    return parts


def built_layers(name: str) -> dict[str, Array]:
    """The full vectors that `build_pool` left in the cache: (class, item, width) for each layer."""
    files = {part: built_folder() / file_name(name, f"{part}.vectors") for part in ("fit", *PARTS)}
    if not all(file.exists() for file in files.values()):
        raise DatasetUnavailable(f"Rebuild the pool first: repcause data pool {name}")
    parts = [load_file(file) for file in files.values()]
    per_class = sum(part["layer_0"].shape[1] for part in parts)
    order = np.concatenate([numbers_in(part, per_class) for part in files]).argsort()
    names = [f"layer_{number}" for number in range(len(parts[0]))]
    return {layer: np.hstack([part[layer] for part in parts])[:, order] for layer in names}


def narrowed(vectors: Array) -> dict[str, PoolPart]:
    """The parts that ship, from (class, item, width) vectors. Only the fit part is learned from."""
    classes, per_class, width = vectors.shape
    fitted = vectors[:, numbers_in("fit", per_class)].reshape(-1, width)
    probe = fit_probe(fitted, np.repeat(np.arange(classes), len(fitted) // classes))
    axes = principal_axes(fitted - probe.mean, COMPONENTS)
    parts = {}
    for part in PARTS:
        rows = vectors[:, numbers_in(part, per_class)].reshape(-1, width)
        scores = ((rows - probe.mean) @ axes).astype(np.float16)
        components = scores.reshape(classes, -1, axes.shape[1])
        step = np.abs(components).max(axis=(0, 1)).astype(np.float32) / np.iinfo(np.int8).max
        parts[part] = PoolPart(
            probe.outputs(rows).reshape(classes, len(rows) // classes, -1).astype(np.float16),
            np.rint(components / np.where(step > 0, step, 1)).astype(np.int8),
            probe.classify(rows).reshape(classes, -1).astype(np.int8),
            step,
        )
    return parts


def probe_accuracy(parts: dict[str, PoolPart]) -> float:
    found = np.hstack([part.probe_class for part in parts.values()])
    return float((found == np.arange(CLASSES)[:, None]).mean())


def _embedded(name: str, pool: Pool, per_class: int) -> list[Array]:
    """For each layer, (class, item, width) in float16."""
    collection = COLLECTIONS[name]()
    encoder = open_encoder(pool.model, pool.revision, size=pool.size)
    if isinstance(encoder, Sounds):
        encoder.shorten_whisper(seconds=1)  # as when the pool was frozen
    batches = []
    for first in steps(range(0, per_class, NUMBERS_A_BATCH), f"Embedding {name}"):
        numbers = range(first, min(first + NUMBERS_A_BATCH, per_class))
        items = [collection.item(label, number) for number in numbers for label in range(CLASSES)]
        batches.append([layer.astype(np.float16) for layer in encoder.encode(items)])
    return [
        layer.reshape(per_class, CLASSES, -1).swapaxes(0, 1) for layer in joined_layers(batches)
    ]


def _save(arrays: dict[str, Array], name: str) -> None:
    with atomic(built_folder() / name) as scratch:
        scratch.write_bytes(save({key: array.copy("C") for key, array in arrays.items()}))
