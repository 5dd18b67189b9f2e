"""Simulates classes that follow the benchmark's label mechanisms, each seen as a cluster."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

from repcause_baselines.janus.world.simulator import log_uniform
from repcause_baselines.numerics.arrays import Array
from repcause_datasets.representations.labels.label_mechanisms import MECHANISMS

# A plain map sends each cause to one effect, and errs evenly.
MECHANISM_NAMES = (*MECHANISMS, "refinement", "plain", "plain", "plain")


class Labels:
    """The tables are not balanced, and an effect is as often finer than its cause as coarser."""

    def __init__(
        self,
        rng: RandomState,
        rows: int,
        mechanism: str,
        most_classes: int = 20,
        observe: Callable[[Array, int], Array] | None = None,
    ) -> None:
        self.rng, self.rows, self.mechanism, self.most_classes = rng, rows, mechanism, most_classes
        self.observe = observe or self._as_clusters
        self.strength, self.blur = min(rng.uniform(0.6, 1.05), 1), log_uniform(rng, 0.05, 0.9)

    def sizes(self, dx: int, dy: int) -> tuple[int, int]:
        x, y = self.rng.triangular(2, 7, self.most_classes + 1, 2).astype(int)
        return (x, x) if self.rng.rand() < 0.45 else (x, y)

    def root(self, classes: int) -> Array:
        shares = self.rng.dirichlet(np.full(classes, log_uniform(self.rng, 0.7, 16)))
        return self.rng.choice(classes, self.rows, p=shares)

    def effect(self, parents: list[Array], classes: int) -> Array:
        first, *others = (self._table(max(each.max() + 1, 2), classes)[each] for each in parents)
        for other in others:
            first += self.rng.uniform(0.15, 0.5) * (other - first)
        return (first.cumsum(axis=1)[:, :-1] < self.rng.rand(self.rows, 1)).sum(axis=1)

    def _table(self, causes: int, effects: int) -> Array:
        if self.mechanism in MECHANISMS:
            return MECHANISMS[self.mechanism](self.rng, 1, causes, effects)[0]
        followed = np.eye(effects)[self.rng.randint(effects, size=causes)]
        return self.strength * followed + (1 - self.strength) / effects

    def _as_clusters(self, labels: Array, dim: int) -> Array:
        rng = self.rng
        centres = rng.randn(labels.max() + 1, dim) * min(np.sqrt(12 / dim), 1)
        points = centres[labels]
        if rng.rand() < 0.5:  # an encoder takes some items for a like class, or wavers
            alike = rng.randint(len(centres), size=(len(centres), 2))
            confused = centres[alike[labels, rng.randint(2, size=self.rows)]]
            slip = (rng.rand(self.rows, 1) < rng.uniform(0, 0.35)) * rng.rand(self.rows, 1)
            points += slip * (confused - points)
        if dim > 16:  # a whole embedding also holds much that is not the class
            sizes = rng.uniform(0, 1.5) / np.arange(1, dim + 1)[:, None] ** rng.uniform(0.5, 1)
            points += rng.randn(self.rows, dim) @ (sizes * rng.randn(dim, dim))
        confidence = 1 + self.blur * rng.randn(self.rows, 1) / 2
        return confidence * points + self.blur * rng.randn(self.rows, dim)
