"""A task is m paired vectors and the causal relation between them, under one of six graphs."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from repcause_datasets.arrow import Array, task_table, with_features


class Relation(IntEnum):
    """The three answers, numbered as in the paper and as the columns of `predict` are.

    NONE means that neither side causes the other, though they may have a common cause.

    Example:
        >>> repcause.Relation(1).name
        'X_CAUSES_Y'
    """

    NONE = 0
    X_CAUSES_Y = 1
    Y_CAUSES_X = 2


@dataclass(frozen=True)
class Graph:
    structure: str
    relation: Relation
    mirror_of: str | None = None


GRAPHS = {
    "G1": Graph("X→Y", Relation.X_CAUSES_Y),
    "G2": Graph("Y→X", Relation.Y_CAUSES_X, mirror_of="G1"),
    "G3": Graph("X⊥Y", Relation.NONE),
    "G4": Graph("X←Z→Y, X→Y", Relation.X_CAUSES_Y),
    "G5": Graph("X←Z→Y, Y→X", Relation.Y_CAUSES_X, mirror_of="G4"),
    "G6": Graph("X←Z→Y", Relation.NONE),
}
# G2 and G5 are G1 and G4 with x and y swapped, so they are neither trained nor bundled.
ORIGINALS = {name: graph.mirror_of for name, graph in GRAPHS.items() if graph.mirror_of}
PAIRS = {"x": "y", "accuracy_x": "accuracy_y", "attribute_x": "attribute_y"}
TWINS = PAIRS | {second: first for first, second in PAIRS.items()}
# By a relation's number: what it becomes when x and y change places.
SWAPPED_RELATIONS = (Relation.NONE, Relation.Y_CAUSES_X, Relation.X_CAUSES_Y)
RELATION_NAMES = tuple(relation.name.lower() for relation in Relation)
RELATION_TITLES = ("none", "X→Y", "Y→X")
VALUES_AT_ONCE = 2**22  # so that copies in double precision stay small


class Task(NamedTuple):
    """PyTorch's DataLoader stacks these into one of tensors."""

    x: Array
    y: Array
    relation: int


@dataclass(frozen=True, eq=False, repr=False)
class TaskSet:
    """Tasks whose relation is known. A PyTorch DataLoader batches those of one size.

    A number as its index gives one task as (x, y, relation). A slice, a mask or a list of
    positions gives a smaller TaskSet.

    Args:
        x: float32 of the shape (tasks, rows, columns) or, if sizes differ, one matrix a task.
        y: The other side, with the same rows.
        relation: Each task's answer, numbered as `Relation` is.
        meta: A row for each task: its id, and what else is known, such as family, graph or weight.

    Example:
        >>> tasks = repcause.TaskSource().sample(12)
        >>> x, y, relation = tasks[0]
        >>> x.shape
        (100, 8)
        >>> tasks[tasks.meta["graph"] == "G1"]
        TaskSet(2 tasks, m=100, dx=8, dy=8)
    """

    x: Array
    y: Array
    relation: Array
    meta: pd.DataFrame

    def __len__(self) -> int:
        return len(self.relation)

    def __getitem__(self, which: Any) -> Any:
        chosen = np.arange(len(self))[which]
        if chosen.ndim == 0:
            x, y = (np.asarray(side[chosen], np.float32) for side in (self.x, self.y))
            return Task(x, y, int(self.relation[chosen]))
        # A user's own may hold lists, and have a dict or nothing as its meta.
        x, y, relation = (
            [each[n] for n in chosen] if isinstance(each, list) else each[chosen]
            for each in (self.x, self.y, self.relation)
        )
        meta = pd.DataFrame(self.meta).reset_index(drop=True).reindex(chosen)
        return TaskSet(x, y, relation, meta.reset_index(drop=True))

    def to_dataset(self) -> Any:
        """A `datasets.Dataset` with the columns id, x, y, relation and those of `meta`."""
        from datasets import Dataset

        table = task_table(self.x, self.y, self.relation, self.meta)
        return Dataset(with_features(table, RELATION_NAMES))

    def __repr__(self) -> str:
        if getattr(self.x, "ndim", 1) != 3:
            return f"TaskSet({len(self)} tasks of their own sizes)"
        tasks, rows, dx = self.x.shape
        return f"TaskSet({tasks} tasks, m={rows}, dx={dx}, dy={self.y.shape[2]})"


def standardise(values: Array) -> Array:
    """Give every column of (..., m, d) mean 0 and variance 1; a constant column becomes zeros."""
    done, axis = np.empty_like(values, np.float32, subok=False), 0 if values.ndim > 2 else -1
    count = max(1, min(values.size // VALUES_AT_ONCE, values.shape[axis]))
    pieces = (np.array_split(each, count, axis) for each in (values, done))
    for piece, place in zip(*pieces, strict=True):
        place[:] = _standardised(piece)
    return done


def _standardised(values: Array) -> Array:
    # Subtracting a row first makes a constant column exactly zero, whatever its size.
    centred = np.subtract(values, values[..., :1, :], dtype=np.float64)
    centred -= centred.mean(axis=-2, keepdims=True)
    spread = np.sqrt((centred**2).sum(axis=-2, keepdims=True) / max(values.shape[-2] - 1, 1))
    return np.divide(centred, np.where(spread > 0, spread, 1.0), out=centred)


def originals(graphs: Iterable[str]) -> tuple[str, ...]:
    """The graphs that have to be drawn to get these."""
    return tuple(sorted({ORIGINALS.get(graph, graph) for graph in graphs}))


def without_mirrors(table: pa.Table) -> pa.Table:
    return table.filter(~pc.field("graph").isin(list(ORIGINALS)))


def with_mirrors(table: pa.Table, graphs: Iterable[str] = GRAPHS) -> pa.Table:
    """The rows of `graphs`, from splits or representations that hold only their originals."""
    parts = []
    for graph in sorted(set(graphs)):
        rows = table.filter(pc.field("graph") == ORIGINALS.get(graph, graph))
        parts.append(_swapped(rows, graph) if graph in ORIGINALS else rows)
    return pa.concat_tables(parts)


def _swapped(rows: pa.Table, graph: str) -> pa.Table:
    columns = {name: rows[TWINS.get(name, name)] for name in rows.column_names}
    for name in columns.keys() & {"id", "graph"}:
        columns[name] = pc.replace_substring(rows[name], ORIGINALS[graph], graph)
    for name in columns.keys() & {"relation", "entropic_relation"}:
        columns[name] = pa.array(SWAPPED_RELATIONS).take(rows[name])
    return pa.table(columns)
