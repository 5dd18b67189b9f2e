"""Prepares the two sides of a task: tamed, in an order set by their values, cut and reduced."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from repcause_baselines.numerics.arrays import Array, standardise

MAX_DIM = 16
MAX_BLOCKS = 8
# How far an outlier may lie beyond the other values, in units of their range.
REACH = 5
# A cosine this fast makes values that lie close together unrelated.
SCRAMBLING = 1000
SPARE_AXES, ITERATIONS = 16, 3


@dataclass(frozen=True)
class Side:
    """Both arrays are (tasks, rows, columns) and standardised. They differ only if it is wide."""

    full: Array
    values: Array

    @classmethod
    def of(cls, values: Array) -> "Side":
        full = standardise(values)
        return cls(full, _reduced(full) if full.shape[2] > MAX_DIM else full)


def blocks(x: Array, y: Array, most_rows: int) -> Iterator[tuple[Side, Side]]:
    """Disjoint blocks of equally many rows, which no order of rows or of columns changes."""
    x, y = _tamed(x), _tamed(y)
    tasks, rows, _ = x.shape
    by_value = np.argsort(_row_keys(x) + _row_keys(y), axis=1)
    # Sorting puts equal rows together, and a fixed shuffle parts them again.
    order = by_value[:, RandomState(0).permutation(rows)]
    count = max(round(rows / most_rows), 1)
    size, task = min(rows // count, most_rows), np.arange(tasks)[:, None]
    for start in range(0, min(count, MAX_BLOCKS) * size, size):
        chosen = order[:, start : start + size]
        yield Side.of(_by_column(x[task, chosen])), Side.of(_by_column(y[task, chosen]))


def _row_keys(values: Array) -> Array:
    """A number for each row that looks random, but follows from its values in any order."""
    scrambled = np.cos(SCRAMBLING * values)
    return scrambled.sum(axis=2)


def _tamed(values: Array) -> Array:
    ordered, few = np.sort(values, axis=1), values.shape[1] // 50 + 1
    low, high = (ordered[:, [place]].astype(np.float64) for place in (few, -1 - few))
    reach = np.where(high > low, REACH * (high - low), np.inf)
    values, ordered = (each.clip(low - reach, high + reach) - low for each in (values, ordered))
    # From the sorted values, so that not even rounding depends on the order of the rows.
    spread = ordered.std(axis=1, keepdims=True)
    return (values - ordered.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)


def _by_column(values: Array) -> Array:
    """The columns in an order that follows from their values, and not from their signs."""
    irregular_weights = np.cos(np.arange(values.shape[1]) ** 2)
    keys = irregular_weights @ values**2
    return np.take_along_axis(values, np.argsort(keys, axis=1)[:, None], axis=2)


def _reduced(full: Array) -> Array:
    """The leading components, mixed so that standardising does not blow the weakest up.

    The search starts from no row: starting both sides from the same rows makes them dependent.
    """
    rng, single = RandomState(0), full.astype(np.float32)
    mixing = np.linalg.qr(rng.randn(MAX_DIM, MAX_DIM))[0]
    axes = rng.randn(full.shape[2], MAX_DIM + SPARE_AXES).astype(np.float32)
    for _ in range(ITERATIONS):
        axes = np.linalg.qr(single.mT @ (single @ axes))[0]
    scores = (single @ axes).astype(np.float64)
    leading = scores @ np.linalg.eigh(scores.mT @ scores)[1][..., -MAX_DIM:]
    signs = np.where((leading**2 * leading).sum(axis=1, keepdims=True) < 0, -1, 1)
    return standardise(leading * signs @ mixing)
