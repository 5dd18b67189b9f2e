"""Tasks that show given label distributions through the pools."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import DamagedData
from repcause_datasets.recipe import Recipe, task_ids
from repcause_datasets.representations.pool_recipes import Embedded
from repcause_datasets.tasks import Relation, TaskSet

ARROW = "arrow"


def tasks_of_joints(rng: RandomState, recipe: Recipe, file: Path) -> TaskSet:
    """Two tasks for each joint in the file, one each way round. The pools take turns."""
    assert isinstance(recipe, Embedded)
    pairs = [each for pair in _read_pairs(file) for each in (pair, _swapped(pair))]
    meta = pd.DataFrame(pairs)
    meta["pool"] = np.resize(recipe.families, len(meta))
    x, y = np.empty((2, len(meta), recipe.rows, recipe.dim), np.float32)
    for task, (joint, pool) in enumerate(zip(meta.pop("table"), meta["pool"], strict=True)):
        x[task], y[task] = recipe.shown(rng, recipe.pool(pool), joint, recipe.rows)
    ways = np.resize([Relation.X_CAUSES_Y, Relation.Y_CAUSES_X], len(meta))
    relation = np.where(meta["structure"] == ARROW, ways, Relation.NONE)
    sizes = {"rows": recipe.rows, "dx": recipe.dim, "dy": recipe.dim}
    meta = meta.assign(id=task_ids(meta["network"].tolist()), weight=1.0, group=meta["network"])
    return TaskSet(x, y, relation, meta.assign(**sizes))


def _read_pairs(file: Path) -> list[dict[str, Any]]:
    try:
        pairs = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    except (OSError, ValueError) as error:
        raise DamagedData(f"{file} cannot be read: {error}. Reinstall repcause.") from error
    return [pair | {"table": np.divide(pair["table"], np.sum(pair["table"]))} for pair in pairs]


def _swapped(pair: dict[str, Any]) -> dict[str, Any]:
    names = {"variable_x": pair["variable_y"], "variable_y": pair["variable_x"]}
    return pair | names | {"table": np.transpose(pair["table"])}
