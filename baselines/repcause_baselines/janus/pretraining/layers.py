"""Wide layers: simulated ones, and real models' on items from the pools' training parts."""

from pathlib import Path

import numpy as np
from numpy.random import RandomState

from repcause_baselines.janus.pretraining.simulator import ACTIVATIONS, log_uniform, scaled
from repcause_baselines.numerics.arrays import Array

WIDTHS = (24, 32, 48, 64, 96, 128, 192, 256)
CLASSES, ITEMS_A_CLASS, BATCH = 10, 240, 100
IMAGE_MODELS, IMAGE_SIZE = ("timm/resnet50.a1_in1k", "microsoft/resnet-50"), 64
# Other models are left out, so that scripts/measure_infer.py can test on them.
MODELS = {
    "fashion": IMAGE_MODELS,
    "letters": IMAGE_MODELS,
    "definitions": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "intfloat/e5-small-v2",
        "distilbert/distilgpt2",
    ),
}
Layers = list[Array]


def simulate_layers(
    rng: RandomState, graph: str, rows: int, width_x: int, width_y: int
) -> tuple[Array, Array]:
    """One task of graph G1, G3, G4 or G6."""
    level, depth = log_uniform(rng, 0.02, 1), rng.choice([1, 1, 2])

    def layer(inputs: Array, width: int) -> Array:
        for size in [*rng.choice(WIDTHS[:4], depth - 1), width]:
            mixed = inputs @ rng.randn(inputs.shape[1], size)
            noise = level * log_uniform(rng, 0.5, 2) * rng.randn(rows, size)
            activation = (ACTIVATIONS[0], ACTIVATIONS[0], np.tanh, np.positive)[rng.randint(4)]
            bias = rng.choice([0, 0.5]) * rng.randn(size)
            inputs = activation(scaled(mixed) + bias + noise)
        return scaled(inputs)

    def factors(count: int) -> Array:
        values = rng.randn(rows, count) if rng.rand() < 0.6 else rng.rand(rows, count) * 3
        if rng.rand() < 0.3:
            values += 2 * rng.randn(10, count)[rng.randint(10, size=rows)]
        return scaled(values)

    def few_factors() -> Array:
        return factors(round(log_uniform(rng, 2, 48)))

    def root(width: int) -> Array:
        return factors(width) if rng.rand() < 0.25 else layer(few_factors(), width)

    if graph == "G3":
        x, y = root(width_x), root(width_y)
    elif graph == "G1":
        x = root(width_x)
        y = layer(x, width_y)
    else:
        z = few_factors()
        x = layer(z, width_x)
        both = np.hstack(
            [x / np.sqrt(width_x), log_uniform(rng, 0.3, 1.5) * z / np.sqrt(z.shape[1])]
        )
        y = layer(both if graph == "G4" else z, width_y)
    return x, y


def embedded(pool: str, model: str, folder: Path, size: int = IMAGE_SIZE) -> Layers:
    """Each layer's (items, width), computed once and kept in `folder`."""
    from repcause_datasets.files import atomic
    from repcause_datasets.representations.encoders.pretrained import open_encoder
    from repcause_datasets.representations.items.collection import numbers_in
    from repcause_datasets.representations.pool_building import COLLECTIONS

    file = folder / f"{pool}-{model.replace('/', '-')}.npz"
    if not file.exists():
        collection, numbers = COLLECTIONS[pool](), numbers_in("training").tolist()[:ITEMS_A_CLASS]
        items = [collection.item(label, number) for number in numbers for label in range(CLASSES)]
        encoder = open_encoder(model, size=size)
        batches = [encoder.encode(items[at : at + BATCH]) for at in range(0, len(items), BATCH)]
        with atomic(file) as scratch, scratch.open("wb") as opened:
            np.savez(opened, *map(np.concatenate, zip(*batches, strict=True)))
    with np.load(file, allow_pickle=False) as stored:
        return list(stored.values())


def view_task(
    rng: RandomState, models: list[Layers], graph: str, rows: int, dx: int, dy: int
) -> tuple[Array, Array]:
    """Two models on the same items are G6. A layer and what is computed from it are G1."""
    one, other = (models[number] for number in rng.permutation(len(models))[:2])
    items = rng.permutation(len(one[0]))[:rows]
    earlier, later = np.sort(rng.permutation(len(one))[:2])

    if graph in ("G3", "G6"):
        others = items if graph == "G6" else rng.permutation(len(one[0]))[:rows]
        x, y = one[rng.randint(len(one))][items], other[rng.randint(len(other))][others]
        return columns(rng, x, dx), columns(rng, y, dy)
    if rng.rand() < 0.5:
        return columns(rng, one[earlier][items], dx), columns(rng, one[later][items], dy)
    x = columns(rng, one[later][items], dx)
    head = scaled(x @ rng.randn(dx, dy)) + log_uniform(rng, 0.003, 0.7) * rng.randn(rows, dy)
    return x, (np.positive, ACTIVATIONS[0], np.tanh)[rng.randint(3)](head)


def of_classes(rng: RandomState, model: Layers, labels: Array, width: int) -> Array:
    """A late layer's vectors of items of those classes. Items repeat once a class runs out."""
    items = np.empty_like(labels)
    for label, shown in enumerate(rng.permutation(CLASSES)):
        rows = np.flatnonzero(labels == label)
        items[rows] = np.resize(rng.permutation(ITEMS_A_CLASS), len(rows)) * CLASSES + shown
    return columns(rng, model[rng.choice([-1, -1, -2])][items], width)


def columns(rng: RandomState, layer: Array, count: int) -> Array:
    return scaled(layer[:, np.resize(rng.permutation(layer.shape[1]), count)])
