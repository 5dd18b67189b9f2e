"""The recipes whose tasks are pretrained embeddings of items whose labels follow a graph."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput
from repcause_datasets.recipe import Recipe
from repcause_datasets.representations.labels.balanced import (
    CLASSES,
    FIRST_MECHANISMS,
    balanced_tables,
    draw_labels,
)
from repcause_datasets.representations.pools import PoolPart, read_pool
from repcause_datasets.tasks import Array, standardise

# Frozen datasets depend on these and on their order. A new pool needs a new version of a recipe.
FIRST_POOLS = ("definitions", "speech", "fashion", "shapes", "letters")
ITEMS_A_CLASS = 800
MAX_ROWS = 2000
# Of a class's items, the most that one side may expect to need: the other side draws on it too.
MAX_USE = 0.7


@dataclass(frozen=True, kw_only=True)
class Embedded(Recipe):
    """Its families are pools. A task has its own label table, class order and rotations."""

    vectors: Literal["probe", "components"]
    mechanisms: tuple[str, ...] = FIRST_MECHANISMS
    part: str = "training"
    disclosed: str = ""

    @property
    def frozen(self) -> Recipe:
        return replace(self, part="frozen")

    def disclosing(self, what: str) -> Recipe | None:
        if what not in ("labels", "probe-classes"):
            return None
        return replace(self, name=f"{self.name}/{what}", disclosed=what)

    def pool(self, name: str) -> PoolPart:
        return read_pool(name, self.part)

    def fill(self, rng: RandomState, meta: pd.DataFrame, x: Array, y: Array) -> None:
        _, rows, dim = x.shape
        if dim != self.dim or rows > MAX_ROWS:
            raise InvalidInput(
                f"A task of {self.label} has dimension {self.dim} and at most {MAX_ROWS:,} rows, "
                f"not dimension {dim} and {rows:,} rows."
            )
        largest_share = MAX_USE * ITEMS_A_CLASS / rows
        tables, meta["mechanism"] = balanced_tables(
            rng, meta["graph"].tolist(), largest_share=largest_share, mechanisms=self.mechanisms
        )
        pools = {name: self.pool(name) for name in meta["family"].unique()}
        for task, (table, family) in enumerate(zip(tables, meta["family"], strict=True)):
            classes, items = draw_items(rng, table, rows)
            x[task], y[task] = self._shown(rng, pools[family], classes, items)

    def _shown(self, rng: RandomState, pool: PoolPart, classes: Array, items: Array) -> Array:
        # Drawn in any case, so that a reference is asked about the very same tasks.
        turns = rotations(rng, self.dim)
        if self.disclosed:
            labels = classes if self.disclosed == "labels" else pool.probe_class[classes, items]
            return labels[:, :, None]
        vectors = getattr(pool, self.vectors)[classes, items]
        return standardise(vectors.astype(np.float64) @ turns)


PROBES = Embedded(name="probes", families=FIRST_POOLS, rows=400, dim=8, vectors="probe")
EMBEDDINGS = Embedded(
    name="embeddings", families=FIRST_POOLS, rows=1000, dim=16, vectors="components"
)


def draw_items(rng: RandomState, table: Array, rows: int) -> tuple[Array, Array]:
    """For both sides and every row, a class of the pool and an item in it; no item twice."""
    while True:
        sides = [rng.permutation(CLASSES)[labels] for labels in draw_labels(rng, table, rows)]
        classes = np.stack(sides)
        if (needed := np.bincount(classes.ravel())).max() <= ITEMS_A_CLASS:
            break
    items = np.empty_like(classes)
    for number, count in enumerate(needed):
        items[classes == number] = rng.permutation(ITEMS_A_CLASS)[:count]
    return classes, items


def rotations(rng: RandomState, dim: int) -> Array:
    """One for each side. The signs make them uniform, and the same with every LAPACK."""
    orthogonal, triangular = np.linalg.qr(rng.standard_normal((2, dim, dim)))
    return orthogonal * np.sign(np.diagonal(triangular, axis1=1, axis2=2))[:, None]
