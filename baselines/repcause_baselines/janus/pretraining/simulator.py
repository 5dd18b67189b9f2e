"""A broad simulator of cause-effect pairs, on which the pretrained Janus learns.

Beyond the benchmark's families it has other functions and noise shapes, weak dependence, unequal
and scalar dimensions, and redundant coordinates.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.random import RandomState

from repcause_baselines.numerics.arrays import Array, standardise
from repcause_datasets.representations.labels.balanced import MECHANISMS

DIMENSIONS = (1, 1, 1, 2, 2, 3, 4, 5, 6, 8, 8, 8, 12, 16, 16, 32)
ACTIVATIONS: tuple[Callable[[Array], Array], ...] = (
    lambda v: np.maximum(v, 0),
    lambda v: np.logaddexp(0, 2 * v),
    lambda v: v + v**2 * v / 3,
    lambda v: np.exp(np.minimum(v, 4) / 1.5),
    np.tanh,
    np.tanh,
    np.sin,
    np.abs,
    np.square,
    lambda v: v**2 * v,
)
MONOTONE: tuple[Callable[[Array], Array], ...] = (np.tanh, np.arcsinh, *ACTIVATIONS[1:4])
# A plain map sends each cause to one effect, and errs evenly.
MECHANISM_NAMES = (*MECHANISMS, "refinement", "plain", "plain", "plain")


class World(Protocol):
    rng: RandomState

    def sizes(self, dx: int, dy: int) -> tuple[int, int]: ...
    def root(self, size: int, /) -> Array: ...
    def effect(self, parents: list[Array], size: int, /) -> Array: ...
    def observe(self, values: Array, dim: int, /) -> Array: ...


def simulate(world: World, graph: str, dx: int, dy: int) -> tuple[Array, Array]:
    """One task of graph G1, G3, G4 or G6."""
    rng = world.rng
    size_x, size_y = world.sizes(dx, dy)
    if graph == "G3":
        x, y = world.root(size_x), world.root(size_y)
    elif graph == "G1":
        x = world.root(size_x)
        y = world.effect([x], size_y)
    else:
        z = world.root(rng.choice([size_x, size_y, world.sizes(*rng.choice(DIMENSIONS, 2))[0]]))
        x = world.effect([z], size_x)
        y = world.effect([x, z] if graph == "G4" else [z], size_y)
    return world.observe(x, dx), world.observe(y, dy)


class Continuous:
    """Vectors that follow functions of their parents. Most edges of a task are of one kind."""

    def __init__(self, rng: RandomState, rows: int, embeddings: Sequence[Array] = ()) -> None:
        """`embeddings` are independent real ones, to serve as roots."""
        self.rng, self.rows, self.embeddings = rng, rows, list(embeddings)
        self.kind, self.noise_level = rng.randint(7), log_uniform(rng, 0.02, 1.2)
        self.roots_are_effects = rng.rand() < 0.4

    def sizes(self, dx: int, dy: int) -> tuple[int, int]:
        x, y = self._varying(dx), self._varying(dy)
        return (x, x) if dx == dy and self.rng.rand() < 0.6 else (x, y)

    def root(self, dim: int) -> Array:
        rng = self.rng
        if self.embeddings:
            return scaled(self.embeddings.pop()[:, :dim])
        values = self._noise(dim)
        if rng.rand() < 0.4:
            clusters = rng.randint(2, 9)
            which = rng.choice(clusters, self.rows, p=rng.dirichlet(np.full(clusters, 3.0)))
            centres = log_uniform(rng, 0.7, 5) * rng.randn(clusters, dim)
            values = centres[which] + rng.uniform(0.4, 1.6, (clusters, dim))[which] * values
        if rng.rand() < 0.4:
            values = values @ (rng.randn(dim, dim) + rng.uniform(0, 3) * np.eye(dim))
        return self.effect([scaled(values)], dim) if self.roots_are_effects else scaled(values)

    def effect(self, parents: list[Array], dim: int) -> Array:
        rng = self.rng
        weights = [1.0, log_uniform(rng, 0.3, 1.5)]
        inputs = np.hstack(
            [w * p / np.sqrt(p.shape[1]) for w, p in zip(weights, parents, strict=False)]
        )
        noise = self._noise(dim) * self.noise_level * log_uniform(rng, 0.6, 1.6)
        placement = rng.choice(["added", "scaled", "inside", "before"], p=[0.64, 0.14, 0.08, 0.14])
        if placement == "inside":
            inputs, noise = np.hstack([inputs, noise / np.sqrt(dim)]), 0.05 * noise
        signal = scaled(self._function(inputs, dim))
        if placement == "scaled":
            noise *= np.logaddexp(0, 0.5 + scaled(self._linear(inputs, dim)))
        values = scaled(signal + noise)
        return scaled(self._pick(MONOTONE)(values)) if placement == "before" else values

    def observe(self, values: Array, dim: int) -> Array:
        rng = self.rng
        if values.shape[1] == dim:
            return values
        wide = scaled(self._linear(values, dim))
        if rng.rand() < 0.4:
            wide = scaled(self._pick((ACTIVATIONS[0], np.tanh))(wide + 0.5 * rng.randn(dim)))
        return wide + log_uniform(rng, 0.002, 0.3) * rng.randn(self.rows, dim)

    def _varying(self, dim: int) -> int:
        """How many directions really vary. A wide layer has far fewer than columns."""
        if dim > max(DIMENSIONS):
            return self.rng.randint(2, 11)
        return self.rng.randint(1, dim + 1) if self.rng.rand() < 0.2 else dim

    def _function(self, inputs: Array, dim: int) -> Array:
        rng = self.rng
        kind = self.kind if rng.rand() < 0.75 else rng.randint(7)
        mixed = scaled(self._linear(inputs, dim))
        if kind == 0:
            return mixed
        if kind == 1:  # quadratic
            return rng.uniform(0, 2) * mixed + mixed * scaled(self._linear(inputs, dim))
        if kind == 2:  # one unit for each output
            return self._pick(ACTIVATIONS)(
                log_uniform(rng, 0.7, 2.5) * mixed + 0.4 * rng.randn(dim)
            )
        if kind == 3:  # a draw from a Gaussian process
            angles = log_uniform(rng, 0.4, 2.5) * inputs @ rng.randn(inputs.shape[1], 40)
            return np.cos(angles + rng.uniform(0, 2 * np.pi, 40)) @ rng.randn(40, dim)
        if kind == 4:  # a sum of curves
            return self._linear(self._pick(ACTIVATIONS)(scaled(inputs)), dim) + rng.rand() * mixed
        if kind == 5:  # each output follows one input, and the others at most a little
            own = scaled(inputs)[:, np.resize(rng.permutation(inputs.shape[1]), dim)]
            return scaled(self._pick(ACTIVATIONS)(own)) + max(rng.uniform(-0.4, 0.5), 0) * mixed
        activation = self._pick((ACTIVATIONS[0], ACTIVATIONS[1], np.tanh, np.tanh, np.sin))
        for width in rng.randint(6, 40, rng.randint(1, 4)):
            gain = log_uniform(rng, 0.8, 2.5)
            inputs = activation(gain * scaled(self._linear(inputs, width)) + 0.5 * rng.randn(width))
        return self._linear(inputs, dim)

    def _linear(self, inputs: Array, dim: int) -> Array:
        return inputs @ self.rng.randn(inputs.shape[1], dim)

    def _noise(self, dim: int) -> Array:
        rng, shape = self.rng, (self.rows, dim)
        draws = (
            lambda: rng.standard_normal(shape),
            lambda: rng.uniform(size=shape),
            lambda: rng.laplace(size=shape),
            lambda: rng.standard_t(3, shape),
            lambda: rng.exponential(size=shape),
        )
        return scaled(draws[rng.choice(len(draws), p=[0.42, 0.25, 0.13, 0.08, 0.12])]())

    def _pick(self, functions: tuple[Callable[[Array], Array], ...]) -> Callable[[Array], Array]:
        return functions[self.rng.randint(len(functions))]


class Labels:
    """Classes that follow one of the benchmark's label mechanisms, each seen as a cluster.

    The tables are not balanced, and an effect is as often finer than its cause as coarser.
    """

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


def scaled(values: Array) -> Array:
    return standardise(values[None])[0]


def log_uniform(rng: RandomState, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
