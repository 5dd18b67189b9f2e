"""What a recipe is: a way to draw any number of tasks whose relation is known."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState
from numpy.typing import DTypeLike

from repcause_datasets.store.catalog import short_label
from repcause_datasets.tasks import GRAPHS, Array, TaskSet


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """`rows` and `dim` are those of its test tasks. Other draws need another `version`."""

    name: str
    families: tuple[str, ...]
    version: int = 1
    rows: int = 100
    dim: int = 8

    @property
    def label(self) -> str:
        """What `recipe_named` knows it by, such as synthetic, probes@2 or probes@2/labels."""
        name, slash, disclosed = self.name.partition("/")
        return short_label(name, str(self.version)) + slash + disclosed

    @abstractmethod
    def fill(self, rng: RandomState, meta: pd.DataFrame, x: Array, y: Array) -> None:
        """Write one task into `x` and `y` for each family and graph that `meta` lists.

        Columns that it adds to `meta` go into the answer key.
        """

    @property
    def frozen(self) -> "Recipe":
        """What draws its frozen sets, if those need material that training never sees."""
        return self

    def disclosing(self, what: str) -> "Recipe | None":
        """For a reference: the same tasks, showing `what` lies behind them, if it is known."""
        return None

    def draw(
        self,
        rng: RandomState,
        families: Sequence[str],
        graphs: Sequence[str],
        rows: int,
        dim: int,
        precision: DTypeLike = np.float32,
    ) -> TaskSet:
        """One task for each (family, graph), rounded once to `precision`."""
        meta = pd.DataFrame({"id": task_ids(families), "family": families, "graph": graphs})
        x, y = np.empty((2, len(meta), rows, dim), precision)
        self.fill(rng, meta, x, y)
        relation = np.array([GRAPHS[graph].relation for graph in graphs], dtype=np.int64)
        return TaskSet(np.asarray(x, np.float32), np.asarray(y, np.float32), relation, meta)

    def test_set(
        self, rng: RandomState, per_graph: int, rows: int = 0, families: Sequence[str] = ()
    ) -> TaskSet:
        """`per_graph` tasks for every family and graph, in float16 precision."""
        families = families or self.families
        family_of_task = [family for family in families for _ in range(per_graph * len(GRAPHS))]
        graph_of_task = list(GRAPHS) * per_graph * len(families)
        return self.draw(
            rng, family_of_task, graph_of_task, rows or self.rows, self.dim, np.float16
        )


def task_ids(families: Sequence[str]) -> list[str]:
    numbers = pd.Series(families).groupby(list(families)).cumcount()
    return [f"{family}-{number:04d}" for family, number in zip(families, numbers, strict=True)]
