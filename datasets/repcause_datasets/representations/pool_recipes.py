"""The recipes whose tasks are pretrained embeddings of items whose labels follow a graph."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput
from repcause_datasets.recipe import Recipe, task_ids
from repcause_datasets.representations.labels.balanced import (
    CLASSES,
    balanced_joints,
    bits,
    draw_labels,
    mutual_information,
)
from repcause_datasets.representations.pools import VERSION, PoolPart, read_pool
from repcause_datasets.tasks import Array, Relation, TaskSet, standardise

# Frozen datasets depend on these and on their order. A new pool needs a new version of a recipe.
# Each pool has two label mechanisms that no other has, so holding it out holds those out too.
OWN_MECHANISMS = {
    "definitions": ("noisy-map", "ordinal"),
    "speech": ("uniform-channel", "low-rank"),
    "fashion": ("small-noise", "refinement"),
    "shapes": ("free-rows", "compact"),
    "letters": ("shift", "trigger"),
}
CLASS_COUNTS = [(x, y) for x in range(4, 11) for y in range(4, 11) if abs(x - y) <= 4]
ITEMS_A_CLASS = 800
MAX_ROWS = 1000  # with more, four classes would have to be almost equally common
# Of a class's items, the most that one side may expect to need: the other side draws on it too.
MAX_USE = 0.7

ARROW = "arrow"


@dataclass(frozen=True, kw_only=True)
class Embedded(Recipe):
    """Its families are pools. A task has its own joint of labels, class order and rotations."""

    vectors: Literal["probe", "components"]
    families: tuple[str, ...] = tuple(OWN_MECHANISMS)
    version: int = VERSION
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
                f"A task of {self.label} has dimension {self.dim} and at most {MAX_ROWS:,} "
                f"rows, not dimension {dim} and {rows:,} rows."
            )
        joints = _drawn_joints(rng, meta, largest_share=MAX_USE * ITEMS_A_CLASS / rows)
        pools = {name: self.pool(name) for name in meta["family"].unique()}
        for task, (joint, family) in enumerate(zip(joints, meta["family"], strict=True)):
            x[task], y[task] = self.shown(rng, pools[family], joint, rows)

    def shown(self, rng: RandomState, pool: PoolPart, joint: Array, rows: int) -> Array:
        """The two sides of a task whose labels follow the joint."""
        classes, items = draw_items(rng, joint, rows)
        # Drawn in any case, so that a reference is asked about the very same tasks.
        turns = rotations(rng, self.dim)
        if self.disclosed:
            labels = classes if self.disclosed == "labels" else pool.probe_class[classes, items]
            return labels[:, :, None]
        return standardise(pool.vectors(self.vectors, classes, items) @ turns)


PROBES = Embedded(name="probes", rows=400, dim=8, vectors="probe")
EMBEDDINGS = Embedded(name="embeddings", rows=1000, dim=64, vectors="components")


def _drawn_joints(rng: RandomState, meta: pd.DataFrame, largest_share: float) -> list[Array]:
    """One for each task. What is known of them is added to `meta`."""
    drawn: dict[int, tuple[Array, str]] = {}
    for family, tasks in meta.groupby("family"):
        graphs, mechanisms = tasks["graph"].tolist(), OWN_MECHANISMS[family]
        found, names = balanced_joints(rng, graphs, CLASS_COUNTS, largest_share, mechanisms)
        drawn |= zip(tasks.index, zip(found, names, strict=True), strict=True)
    joints, meta["mechanism"] = zip(*(drawn[task] for task in meta.index), strict=True)
    for name, values in pd.DataFrame(map(_described, joints)).items():
        meta[name] = values
    return list(joints)


def _described(joint: Array) -> dict[str, float]:
    gap = bits(joint.sum(axis=1)) - bits(joint.sum(axis=0))
    # Rounded, and never -0.0, so that every machine gives the same hash.
    return {
        "classes_x": joint.shape[0],
        "classes_y": joint.shape[1],
        "mutual_information": round(mutual_information(joint), 4) + 0.0,
        "entropy_gap": round(float(gap), 4) + 0.0,
    }


def draw_items(rng: RandomState, joint: Array, rows: int) -> tuple[Array, Array]:
    """For both sides and every row, a class of the pool and an item in it; no item twice."""
    while True:
        sides = [rng.permutation(CLASSES)[labels] for labels in draw_labels(rng, joint, rows)]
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


def tasks_of_joints(rng: RandomState, recipe: Recipe, file: Path) -> TaskSet:
    """Two tasks for each joint in the file, one each way round. The pools take turns."""
    assert isinstance(recipe, Embedded)
    pairs = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    pairs = [pair | {"table": np.divide(pair["table"], np.sum(pair["table"]))} for pair in pairs]
    meta = pd.DataFrame([each for pair in pairs for each in (pair, _swapped(pair))])
    meta["pool"] = np.resize(recipe.families, len(meta))
    x, y = np.empty((2, len(meta), recipe.rows, recipe.dim), np.float32)
    for task, (joint, pool) in enumerate(zip(meta.pop("table"), meta["pool"], strict=True)):
        x[task], y[task] = recipe.shown(rng, recipe.pool(pool), joint, recipe.rows)
    ways = np.resize([Relation.X_CAUSES_Y, Relation.Y_CAUSES_X], len(meta))
    relation = np.where(meta["structure"] == ARROW, ways, Relation.NONE)
    sizes = {"rows": recipe.rows, "dx": recipe.dim, "dy": recipe.dim}
    meta = meta.assign(id=task_ids(meta["network"].tolist()), weight=1.0, group=meta["network"])
    return TaskSet(x, y, relation, meta.assign(**sizes))


def _swapped(pair: dict[str, Any]) -> dict[str, Any]:
    names = {"variable_x": pair["variable_y"], "variable_y": pair["variable_x"]}
    return pair | names | {"table": np.transpose(pair["table"])}
