"""Tasks like an exam's that a method cannot have memorised."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause.running.exams import Exam
from repcause_datasets.arrow import column_array, ragged
from repcause_datasets.managing.loading import as_development_draw
from repcause_datasets.recipes import recipe_named
from repcause_datasets.seeds import digest, stream
from repcause_datasets.store import catalog
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.tasks import Array


@dataclass(frozen=True, eq=False)
class Disguised(Exam):
    """The same questions about other subsets of rows, with columns shuffled and signs flipped."""

    @cached_property
    def questions(self) -> pd.DataFrame:
        asked = self.track.questions(self.key.to_pandas(), self.quick)
        is_whole = not asked["start"].any()  # then a subset must leave some rows out
        return asked.assign(rows=asked["rows"] - asked["rows"] // 10) if is_whole else asked

    @cached_property
    def arrays(self) -> list[Array]:
        rng, xs, ys = stream("disguise", self.dataset.hash), [], []
        for x, y in zip(*(column_array(self.dataset.table, side) for side in "xy"), strict=True):
            rows = rng.permutation(len(x))
            xs.append(_turned(rng, x[rows]))
            ys.append(_turned(rng, y[rows]))
        return [ragged(xs), ragged(ys)]


def unseen_like(exam: Exam, rng: RandomState) -> Exam:
    """A fresh draw if a recipe makes such tasks, and else the tasks in disguise."""
    entry = catalog.describe(exam.dataset.name, exam.dataset.version)
    if entry.per_graph:
        tasks = recipe_named(entry.recipe).test_set(rng, entry.per_graph, entry.task_rows)
        return replace(
            exam, dataset=as_development_draw(entry, table_from_tasks(tasks, np.float16))
        )
    # Another hash gives the questions another order too.
    dataset = replace(exam.dataset, hash=digest(rng.bytes(16).hex()))
    return Disguised(exam.track, dataset, recipe=exam.recipe)


def _turned(rng: RandomState, side: Array) -> Array:
    width = side.shape[1]
    return side[:, rng.permutation(width)] * rng.choice([-1, 1], width).astype(side.dtype)
