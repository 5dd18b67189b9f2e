"""Janus as a method of the standard division."""

from dataclasses import replace

import numpy as np

from repcause import Relation, TaskSet, TaskSource, UnsupportedShape
from repcause_baselines.janus.evidence.clusters import cluster_statistics
from repcause_baselines.janus.evidence.functions import function_statistics
from repcause_baselines.janus.model import Model, Training, probabilities, train
from repcause_baselines.janus.reading import EvidenceKind, joined, read
from repcause_baselines.numerics.arrays import Array

# The statistics drift with the number of rows, so each count has a model, and its share of tasks.
ROW_COUNTS = {10: 1.0, 25: 1.0, 50: 0.75, 100: 1.0, 250: 0.4}
MIN_ROWS = 3
PILOT_TASKS, PILOT_ROWS = 180, 100
# If functions get the direction of fewer arrows right, the tasks are taken for clusters.
LEAST_DIRECTION = 0.65
CLUSTER_TASKS = 2.5  # for each of `tasks`
DRAW = 300
ON_TERMS = Training()
ON_FUNCTIONS = Training(rate=0.01, penalty=1e-4)
ON_CLUSTERS = Training(hidden=48, steps=500, rate=0.01, penalty=3e-3, dropout=0.3)


class Janus:
    """Exactly antisymmetric, blind to the order of rows and columns, and of any dx, dy and m."""

    def __init__(self, tasks: int = 2400, hidden: int = 0, quick: bool = False) -> None:
        if tasks < 60 or hidden < 0:
            raise ValueError("tasks must be at least 60, and hidden must not be negative")
        self.tasks, self.hidden, self.quick = min(tasks, 120) if quick else tasks, hidden, quick
        self.evidence: EvidenceKind = function_statistics
        self.models: dict[int, Model] = {}

    def fit(self, source: TaskSource, seed: int) -> None:
        """A pilot decides whether to read the source's tasks as functions or as clusters."""
        self.evidence = function_statistics
        self.models = {PILOT_ROWS: self._trained(source, PILOT_TASKS, PILOT_ROWS, ON_TERMS, seed)}
        if self._direction_accuracy(source.sample(PILOT_TASKS, PILOT_ROWS)) < LEAST_DIRECTION:
            self.evidence, count = cluster_statistics, int(CLUSTER_TASKS * self.tasks)
            self.models = {
                source.rows: self._trained(source, count, source.rows, ON_CLUSTERS, seed)
            }
            return
        how = replace(ON_FUNCTIONS, hidden=self.hidden) if self.hidden else ON_TERMS
        self.models = {
            rows: self._trained(source, int(share * self.tasks), rows, how, seed)
            for rows, share in ROW_COUNTS.items()
        }

    def predict(self, x: Array, y: Array) -> Array:
        if not self.models:
            raise UnsupportedShape("Janus is not fitted.")
        tasks, rows, _ = x.shape
        if rows < MIN_ROWS or not tasks:
            return np.full((tasks, 3), 1 / 3)
        model = self.models[min(self.models, key=lambda count: abs(np.log(count / rows)))]
        blocks = read(x, y, [self.evidence], max(self.models))
        return probabilities([model.logits(*ways) for ways in blocks])

    def _trained(
        self, source: TaskSource, count: int, rows: int, how: Training, seed: int
    ) -> Model:
        statistics, graphs = [], []
        for done in range(0, count, DRAW):
            tasks = source.sample(min(DRAW, count - done), rows)
            statistics += read(tasks.x, tasks.y, [self.evidence], rows)
            graphs += tasks.meta["graph"].tolist()
        how = replace(how, steps=100) if self.quick else how
        return train(*joined(statistics), np.array(graphs), how, seed)

    def _direction_accuracy(self, tasks: TaskSet) -> float:
        arrows = tasks[tasks.relation != Relation.NONE]
        likelier = self.predict(arrows.x, arrows.y)[:, 1:].argmax(axis=1) + 1
        return float(np.mean(likelier == arrows.relation))
