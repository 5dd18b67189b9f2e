"""The two recipes that simulate tasks from the paper's five families of functions.

A mechanism takes one or two parents, each (n, m, d), and draws fresh parameters for each of
the n tasks. The order of the draws is part of every frozen dataset's hash.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.recipe import Recipe
from repcause_datasets.tasks import GRAPHS, Array

Mechanism = Callable[[RandomState, Sequence[Array]], Array]
MAX_NOISE = 0.1

FAMILIES = ("linear", "hadamard", "bilinear", "spline", "nn")
COMPONENTS = 3
# Values drawn at once. It bounds memory, and it is part of the frozen datasets' hashes.
BATCH_VALUES = 200_000


def noise(rng: RandomState, shape: tuple[int, ...]) -> Array:
    return rng.uniform(0, MAX_NOISE, (shape[0], 1, 1)) * rng.standard_normal(shape)


def with_noise(function: Mechanism, rng: RandomState, parents: Sequence[Array]) -> Array:
    effect = function(rng, parents)
    return effect + noise(rng, effect.shape)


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


def pchip(knots: Array, heights: Array, points: Array, *, straight_ends: bool) -> Array:
    """Shape-preserving cubic curve i, through sorted `knots[i]` and `heights[i]`, at `points[i]`.

    Beyond its end knots a curve continues its last cubic, or with `straight_ends` its tangent.
    """
    widths = np.diff(knots)
    secants = np.diff(heights) / widths
    slopes = _slopes(widths, secants)
    square = (3 * secants - 2 * slopes[:, :-1] - slopes[:, 1:]) / widths
    cube = (slopes[:, :-1] + slopes[:, 1:] - 2 * secants) / widths**2

    # One piece starts at each knot; one more in front covers the left tail.
    left = np.s_[:, :1]
    tail = np.zeros_like(knots[left])
    start = np.hstack([knots[left], knots])
    coefficients = [
        np.hstack([tail if straight_ends else cube[left], cube, tail]),
        np.hstack([tail if straight_ends else square[left], square, tail]),
        np.hstack([slopes[left], slopes]),
        np.hstack([heights[left], heights]),
    ]
    flat = points.reshape(len(points), -1)
    passed = np.zeros(flat.shape, np.uint8)  # counts the knots to the left of each point
    for knot in (knots if straight_ends else knots[:, :-1]).T:
        passed += flat >= knot[:, None]
    # Its place among the pieces of all curves, as `take` reads an array flat.
    piece = passed + np.arange(len(flat))[:, None] * start.shape[1]

    offset = flat - start.take(piece)
    value = coefficients[0].take(piece)
    for coefficient in coefficients[1:]:
        value *= offset
        value += coefficient.take(piece)
    return value.reshape(points.shape)


def _slopes(widths: Array, secants: Array) -> Array:
    """Fritsch and Butland's slopes: a weighted harmonic mean, and zero at a turning point."""
    before, after = secants[:, :-1], secants[:, 1:]
    weight_before = 2 * widths[:, 1:] + widths[:, :-1]
    weight_after = widths[:, 1:] + 2 * widths[:, :-1]
    inner = np.divide(
        (weight_before + weight_after) * before * after,
        weight_before * after + weight_after * before,
        out=np.zeros_like(before),
        where=before * after > 0,
    )
    first = _end_slope(widths[:, 0], widths[:, 1], secants[:, 0], secants[:, 1])
    last = _end_slope(widths[:, -1], widths[:, -2], secants[:, -1], secants[:, -2])
    return np.column_stack([first, inner, last])


def _end_slope(width: Array, next_width: Array, secant: Array, next_secant: Array) -> Array:
    slope = ((2 * width + next_width) * secant - width * next_secant) / (width + next_width)
    overshoots = (secant * next_secant < 0) & (np.abs(slope) > 3 * np.abs(secant))
    return np.where(slope * secant <= 0, 0.0, np.where(overshoots, 3 * secant, slope))


@dataclass(frozen=True, kw_only=True)
class Simulation(Recipe):
    mechanisms: Mapping[str, Mechanism]
    rows_sorted_by_component: bool

    def fill(self, rng: RandomState, meta: pd.DataFrame, x: Array, y: Array) -> None:
        _, rows, dim = x.shape
        batch = max(1, BATCH_VALUES // (rows * dim))
        for (family, graph), tasks in sorted(meta.groupby(["family", "graph"]).indices.items()):
            for start in range(0, len(tasks), batch):
                part = tasks[start : start + batch]
                x[part], y[part] = _draw(self, rng, family, graph, (len(part), rows, dim))


SYNTHETIC = Simulation(
    name="synthetic",
    families=FAMILIES,
    mechanisms={
        "linear": partial(with_noise, linear),
        "hadamard": partial(with_noise, hadamard),
        "bilinear": partial(with_noise, bilinear),
        "spline": partial(with_noise, spline),
        "nn": partial(with_noise, network),
    },
    rows_sorted_by_component=False,
)
PAPER = Simulation(
    name="paper",
    families=FAMILIES,
    mechanisms={
        "linear": partial(with_noise, linear),
        "hadamard": partial(with_noise, paper_hadamard),
        "bilinear": partial(with_noise, paper_bilinear),
        "spline": paper_spline,
        "nn": paper_network,
    },
    rows_sorted_by_component=True,
)


def _draw(
    recipe: Simulation, rng: RandomState, family: str, graph: str, shape: tuple[int, int, int]
) -> tuple[Array, Array]:
    if original := GRAPHS[graph].mirror_of:
        y, x = _draw(recipe, rng, family, original, shape)
        return x, y

    def effect(*parents: Array) -> Array:
        return _normalise(recipe.mechanisms[family](rng, parents))

    def root() -> Array:
        return effect(_normalise(_mixture(rng, shape, recipe.rows_sorted_by_component)))

    if graph == "G3":
        return root(), root()
    if graph == "G1":
        x = root()
        return x, effect(x)
    confounder = root()
    x = effect(confounder)
    return x, effect(x, confounder) if graph == "G4" else effect(confounder)


def _mixture(rng: RandomState, shape: tuple[int, int, int], sort_rows: bool) -> Array:
    tasks, rows, dim = shape
    cumulative = rng.uniform(size=(tasks, 1, COMPONENTS)).cumsum(axis=2)
    position = rng.uniform(size=(tasks, rows, 1)) * cumulative[:, :, -1:]
    # The count of the components' boundaries below each position.
    component = (position >= cumulative[:, :, :-1]).sum(axis=2)
    if sort_rows:
        component.sort(axis=1)
    means = 4 * rng.standard_normal((tasks, COMPONENTS, dim))
    spreads = np.abs(1 + rng.standard_normal((tasks, COMPONENTS, dim)))
    of_row = np.arange(tasks)[:, None], component
    return means[of_row] + spreads[of_row] * rng.standard_normal(shape)


def _normalise(values: Array) -> Array:
    """The authors' standardisation: n − 1 in the variance, and 1e-5 added to the deviation."""
    rows = values.shape[1]
    ones = np.ones((1, rows))  # a product sums over rows several times faster than .sum does
    centred = values - ones @ values / rows
    centred /= np.sqrt(ones @ centred**2 / max(rows - 1, 1)) + 1e-5
    return centred
