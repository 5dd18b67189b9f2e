"""The functions from parents to an effect, in both recipes.

A mechanism takes one or two parents, each (n, m, d), and draws fresh parameters for each of
the n tasks. The order of the draws is part of every frozen dataset's hash.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import RandomState

from repcause_datasets.synthetic.splines import pchip
from repcause_datasets.tasks import Array

Mechanism = Callable[[RandomState, Sequence[Array]], Array]
MAX_NOISE = 0.1


def noise(rng: RandomState, shape: tuple[int, ...]) -> Array:
    return rng.uniform(0, MAX_NOISE, (shape[0], 1, 1)) * rng.standard_normal(shape)


def with_noise(function: Mechanism) -> Mechanism:
    def mechanism(rng: RandomState, parents: Sequence[Array]) -> Array:
        effect = function(rng, parents)
        return effect + noise(rng, effect.shape)

    return mechanism


def linear(rng: RandomState, parents: Sequence[Array]) -> Array:
    """xA"""
    inputs = np.concatenate(parents, axis=2)
    return inputs @ rng.standard_normal((len(inputs), inputs.shape[2], parents[0].shape[2]))


def hadamard(rng: RandomState, parents: Sequence[Array]) -> Array:
    """(x⊙x)A + xB"""
    return linear(rng, [parent**2 for parent in parents]) + linear(rng, parents)


def paper_hadamard(rng: RandomState, parents: Sequence[Array]) -> Array:
    """(XXᵀ)A + XB over a task's whole matrix X, which is linear in each row."""
    tasks, rows, dim = parents[0].shape
    a = rng.standard_normal((tasks, rows, dim))
    b = rng.standard_normal((tasks, dim, dim))
    return np.sum([parent @ (parent.mT @ a + b) for parent in parents], axis=0)


def bilinear(rng: RandomState, parents: Sequence[Array]) -> Array:
    """xᵀW_k x with W ~ N(0, 1)"""
    return _quadratic_forms(parents, rng.standard_normal)


def paper_bilinear(rng: RandomState, parents: Sequence[Array]) -> Array:
    """xᵀW_k x with W ~ U(±1/√inputs)"""
    return _quadratic_forms(parents, lambda shape: _small_uniform(rng, shape[1], shape))


def spline(rng: RandomState, parents: Sequence[Array]) -> Array:
    """One curve applied to every coordinate of every parent, straight beyond its end knots."""
    return _curves(rng, parents, straight_ends=True)


def paper_spline(rng: RandomState, parents: Sequence[Array]) -> Array:
    """The same curve, cubic beyond its end knots."""
    return _curves(rng, parents, straight_ends=False)


def network(rng: RandomState, parents: Sequence[Array]) -> Array:
    """1 to 3 hidden ReLU layers of 8 to 20 units, with N(0, 1) weights and biases."""
    inputs = np.concatenate(parents, axis=2)
    effect = np.empty_like(parents[0])
    for task, rows in enumerate(inputs):
        hidden = rng.randint(8, 21, size=rng.randint(1, 4))
        sizes = pairwise([rows.shape[1], *hidden, effect.shape[2]])
        layers = [rng.standard_normal((fan_in + 1, fan_out)) for fan_in, fan_out in sizes]
        effect[task] = _forward(rows, layers)
    return effect


def paper_network(rng: RandomState, parents: Sequence[Array]) -> Array:
    """The parents and one noise column through two hidden ReLU layers of 10 units."""
    tasks, rows, dim = parents[0].shape
    inputs = np.concatenate([*parents, noise(rng, (tasks, rows, 1))], axis=2)
    layers = [
        _small_uniform(rng, fan_in, (tasks, fan_in + 1, fan_out))
        for fan_in, fan_out in pairwise([inputs.shape[2], 10, 10, dim])
    ]
    return _forward(inputs, layers)


def _small_uniform(rng: RandomState, fan_in: int, shape: tuple[int, ...]) -> Array:
    return rng.uniform(-1, 1, shape) / np.sqrt(fan_in)


def _forward(values: Array, layers: Sequence[Array]) -> Array:
    """The last row of each layer is its bias."""
    for depth, layer in enumerate(layers):
        if depth > 0:
            values = np.maximum(values, 0)
        values = values @ layer[..., :-1, :] + layer[..., -1:, :]
    return values


def _quadratic_forms(parents: Sequence[Array], draw: Callable[[tuple[int, ...]], Array]) -> Array:
    inputs = np.concatenate(parents, axis=2)
    tasks, _, width = inputs.shape
    effect = np.empty_like(parents[0])
    for output in range(effect.shape[2]):
        form = draw((tasks, width, width))
        effect[:, :, output] = np.einsum("nmi,nmi->nm", inputs @ form, inputs)
    return effect


def _curves(rng: RandomState, parents: Sequence[Array], *, straight_ends: bool) -> Array:
    inputs = np.stack(parents, axis=1)
    knot_counts = rng.randint(5, 20, size=len(inputs))
    effect = np.empty_like(parents[0])
    for count in np.unique(knot_counts):
        tasks = np.flatnonzero(knot_counts == count)
        knots = np.sort(rng.standard_normal((len(tasks), count)))
        heights = rng.standard_normal((len(tasks), count))
        effect[tasks] = pchip(knots, heights, inputs[tasks], straight_ends=straight_ends).sum(1)
    return effect
