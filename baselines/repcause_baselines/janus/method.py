"""Janus as a method of the standard division."""

import numpy as np

from repcause import TaskSource, UnsupportedShape
from repcause_baselines.janus.evidence import joined, read
from repcause_baselines.janus.evidence.clusters import cluster_statistics
from repcause_baselines.janus.evidence.functions import function_statistics
from repcause_baselines.janus.evidence.width import width_statistics
from repcause_baselines.janus.model import (
    Model,
    Training,
    probabilities,
    read_by_linear_parts,
    train,
)
from repcause_baselines.numerics.arrays import Array

EVIDENCE = (function_statistics, width_statistics, cluster_statistics)
# The statistics drift with the number of rows. So beside the model for the source's own count, each
# of these has one, on this share of the tasks. A source of longer tasks affords fewer, or none.
ROW_COUNTS = {10: 0.4, 25: 0.4, 50: 0.4, 100: 0.4, 250: 0.25, 1000: 0.15}
LEAST_SHARE = 0.1
MIN_ROWS, MIN_TASKS, QUICK_TASKS = 3, 60, 120
# A fit takes fewer tasks if a side has more values than this, and so stays within two minutes.
USUAL_VALUES = 4000
DRAW = 300


class Janus:
    """Exactly antisymmetric, blind to the order of rows and columns, and of any dx, dy and m."""

    def __init__(self, tasks: int = 3000, hidden: int = 0, quick: bool = False) -> None:
        if tasks < MIN_TASKS or hidden < 0:
            raise ValueError(f"tasks must be at least {MIN_TASKS}, and hidden must not be negative")
        self.tasks = min(tasks, QUICK_TASKS) if quick else tasks
        self.training = Training(hidden, steps=100) if quick else Training(hidden)
        self.needed = None if hidden else read_by_linear_parts()  # a network reads them all
        self.models: dict[int, Model] = {}

    def fit(self, source: TaskSource, seed: int) -> None:
        tasks = self.tasks * min(USUAL_VALUES / (source.rows * source.dim), 1) ** (1 / 3)
        shares = {rows: share * 100 / source.rows for rows, share in ROW_COUNTS.items()}
        self.models = {
            rows: self._trained(source, max(int(share * tasks), MIN_TASKS), rows, seed)
            for rows, share in (shares | {source.rows: 1}).items()
            if share >= LEAST_SHARE
        }

    def predict(self, x: Array, y: Array) -> Array:
        if not self.models:
            raise UnsupportedShape("Janus is not fitted.")
        tasks, rows, _ = x.shape
        if rows < MIN_ROWS or not tasks:
            return np.full((tasks, 3), 1 / 3)
        model = self.models[min(self.models, key=lambda count: abs(np.log(count / rows)))]
        return probabilities([model.logits(*read(x, y, EVIDENCE, self.needed))])

    def _trained(self, source: TaskSource, count: int, rows: int, seed: int) -> Model:
        statistics, graphs = [], []
        for done in range(0, count, DRAW):
            tasks = source.sample(min(DRAW, count - done), rows)
            statistics.append(read(tasks.x, tasks.y, EVIDENCE, self.needed))
            graphs += tasks.meta["graph"].tolist()
        return train(*joined(statistics), np.array(graphs), self.training, seed)
