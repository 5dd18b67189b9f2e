"""Prepares the two sides of a task: tamed, in an order set by their values, and reduced."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from scipy.linalg import eigh

from repcause_baselines.numerics.arrays import TINY, Array, standardise

MAX_DIM = 16
MOST_COMPONENTS, ROWS_A_COMPONENT = 128, 12
# A value this many times as far out as the next is wild, unless the side's tails are heavy. In a
# tail of index 1, the logarithm of that ratio exceeds TAIL_GAPS once in 20,000 columns.
WIDEST_GAP, TAIL_GAPS = 10, 10
# Turns of a row's phase for one standard deviation of its size. With more, rounding would matter.
TURNS = 2
GOLDEN_TURN = (5**0.5 - 1) / 2
# A row near the border of two folds fades out of both, so that crossing it changes nothing.
FOLDS, BORDER = 4, 0.02
# Relative to the mean variance: weaker components are not blown up to full size.
RIDGE = 0.3
# What a side's own variance counts for, beside the squared correlations that it shares.
OWN_SHARE = 0.2
CHANCE_SHARE = 0.8  # of the largest squared correlation that chance gives


@dataclass(frozen=True)
class Side:
    """The arrays are (tasks, rows, columns), and centred."""

    components: Array  # the leading ones, in the units of the standardised columns
    width: int
    white: Array  # the components, with even variances and rows of even length
    shared: Array  # the directions of `white` that count the most, each as large as it counts
    values: Array  # a narrow side's own columns, or a wide one's shared directions; standardised
    correlations: Array  # (tasks, directions), on rows that did not find them


def tamed(values: Array) -> Array:
    """Closes the gaps that set wild cells apart from their column, and leaves heavy tails alone."""
    columns = np.array(values.mT, np.float64, order="C")
    centre = np.median(columns, axis=2, keepdims=True)
    distances = np.abs(columns - centre)
    ordered = np.sort(distances, axis=2)
    # Within the nearer nine tenths a gap is part of the data, as between a class and the others.
    tail = ordered[..., -(values.shape[1] // 10 + 2) :]
    gaps = np.diff(np.log(tail + TINY * tail[..., -1:] + 1e-300)) * (tail[..., :-1] > 0)
    tail_index = (gaps.sum(axis=2) - gaps.max(axis=2)).mean(axis=1) / np.log(tail.shape[2])
    widest = np.maximum(np.log(WIDEST_GAP), TAIL_GAPS * tail_index)[:, None, None]
    # A gap shrinks by twice its excess, so that no small change of a cell makes a large one.
    cuts = np.minimum(2 * (gaps - widest).clip(min=0), gaps)
    for task, column, place in np.argwhere(cuts):
        beyond = distances[task, column] >= tail[task, column, place + 1]
        own, middle = columns[task, column], centre[task, column]
        own[beyond] = middle + (own[beyond] - middle) * np.exp(-cuts[task, column, place])
    return columns.mT


def sides_of(x: Array, y: Array) -> tuple[Side, Side]:
    """Each step is one function of "this side" and "the other", so that a swap changes no bit."""
    x, y = standardise(x), standardise(y)
    phases = _phases(_sizes(x) + _sizes(y))
    order = np.arange(len(x))[:, None], np.argsort(phases, axis=1)
    x, y, phases = x[order], y[order], phases[order]
    of_x, of_y = _components(x), _components(y)
    a, b = _evened(of_x), _evened(of_y)
    return _side(x, of_x, a, b, phases), _side(y, of_y, b, a, phases)


def _sizes(values: Array) -> Array:
    return np.log1p(values**2).sum(axis=2)


def _phases(sizes: Array) -> Array:
    """From 0 to 1. Any stretch of them is a fair sample of rows, and rounding hardly moves one."""
    by_size = np.argsort(sizes, axis=1)
    ordered = np.take_along_axis(standardise(sizes), by_size, axis=1)
    place = np.arange(sizes.shape[1])
    is_new = np.diff(ordered, prepend=-np.inf) > 1e-9
    equals_before = place - np.maximum.accumulate(np.where(is_new, place, 0), axis=1)
    phases = (TURNS * ordered + GOLDEN_TURN * (equals_before + 1)) % 1
    return np.take_along_axis(phases, np.argsort(by_size, axis=1), axis=1)


def _components(values: Array) -> Array:
    _, rows, width = values.shape
    count = min(width, rows, np.clip(rows // 3, MAX_DIM, MOST_COMPONENTS))

    def leading(matrix: Array) -> Array:
        # Both products have the same spectrum, so the smaller one serves.
        square = matrix.T @ matrix if width <= rows else matrix @ matrix.T
        sizes, axes = eigh(square, subset_by_index=[len(square) - count, len(square) - 1])
        return matrix @ axes if width <= rows else axes * np.sqrt(sizes.clip(min=0))

    if count == width:
        return values @ np.linalg.eigh(values.mT @ values)[1]
    return np.stack([leading(matrix) for matrix in values.astype(np.float32)], dtype=np.float64)


def _evened(components: Array) -> Array:
    components = components[..., -max(components.shape[1] // ROWS_A_COMPONENT, MAX_DIM) :]
    variances = (components**2).mean(axis=1, keepdims=True)
    white = components / np.sqrt(variances + RIDGE * variances.mean(axis=2, keepdims=True) + TINY)
    unit = white / np.sqrt((white**2).mean(axis=2, keepdims=True) + 0.1)
    return unit - unit.mean(axis=1, keepdims=True)


def _side(columns: Array, components: Array, white: Array, other: Array, phases: Array) -> Side:
    _, rows, dim = white.shape
    correlations = _held_out_correlations(white, other, phases)
    # What the sides seem to share counts only if it holds on rows that did not find it.
    holds = (np.sqrt(rows) * correlations[:, 0] - 2).clip(0, 3) / 3
    variances = (components[..., -dim:] ** 2).mean(axis=1, keepdims=True)
    own = variances / (variances.max(axis=2, keepdims=True) + TINY) * np.eye(dim)
    own *= OWN_SHARE * min(8 / dim, 1) ** 2  # among many components, most are not about the other
    worth, axes = np.linalg.eigh(holds[:, None, None] ** 2 * _beyond_chance(white, other) + own)
    shared = white @ (axes * np.sqrt(worth.clip(min=0))[:, None])[..., : -MAX_DIM - 1 : -1]
    # An axis has no sign of its own; the skew gives it one.
    shared *= np.where((shared**2 * shared).sum(axis=1, keepdims=True) < 0, -1, 1)
    width = columns.shape[2]
    values = columns if width <= MAX_DIM else _mixed(shared)
    return Side(components, width, white, shared, values, correlations)


def _beyond_chance(white: Array, other: Array) -> Array:
    """A matrix over the components: each direction's squared correlation, less that of chance."""
    rows = white.shape[1]
    cross = white.mT @ other / rows
    squares, axes = np.linalg.eigh(cross @ cross.mT)
    a, b = (np.square(side).mean(axis=1) + TINY for side in (white, other))
    usual_a, usual_b = (np.average(each, axis=1, weights=each) for each in (a, b))
    # Where the singular values of independent sides end, as for any random matrix.
    edge = (np.sqrt(a.sum(axis=1) * usual_b) + np.sqrt(b.sum(axis=1) * usual_a)) ** 2 / rows
    beyond = (squares - CHANCE_SHARE * edge[:, None]).clip(min=0) / (usual_a * usual_b)[:, None]
    return (axes * beyond[:, None]) @ axes.mT


def _held_out_correlations(white: Array, other: Array, phases: Array) -> Array:
    """Of the leading singular pairs of the cross-covariance, each fold on the others' pairs."""
    count, (folds, within) = min(white.shape[2], other.shape[2], MAX_DIM), divmod(FOLDS * phases, 1)
    fading = (np.minimum(within, 1 - within) / FOLDS / BORDER).clip(max=1)[..., None]
    faded, a, b = fading * white, np.zeros(()), np.zeros(())
    for fold in range(FOLDS):
        is_held = (folds == fold)[..., None]
        cross = (faded * ~is_held).mT @ other
        axes = np.linalg.eigh(cross @ cross.mT)[1][..., : -count - 1 : -1]
        partners = cross.mT @ axes
        partners /= np.sqrt((partners**2).sum(axis=1, keepdims=True) + 1e-6)
        a, b = a + white @ axes * is_held, b + other @ partners * is_held
    ab, aa, bb = ((fading * product).sum(axis=1) for product in (a * b, a**2, b**2))
    return ab / np.sqrt(aa * bb + 1e-6)


def _mixed(shared: Array) -> Array:
    """Rotated first, so that standardising does not blow the weakest direction up."""
    dim = shared.shape[2]
    return standardise(shared @ np.linalg.qr(RandomState(0).randn(dim, dim))[0])
