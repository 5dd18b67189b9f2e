"""A linear probe, by shrunk linear discriminant analysis, and the rows that it is fitted on.

Rows that show the same item stay together: a probe must not be both fitted and judged on one.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

WIDTH = 8

SKETCH_WIDTH, NEIGHBOURS = 8, 8
ROUNDING = 1e-3  # of the sketch's spread; a model rounds one item differently in each batch
LARGEST_SHARE = 0.1  # of the rows; a vector that is commoner is a category, and no item


@dataclass(frozen=True, eq=False)
class Probe:
    """`axes` has one column for each direction in which the classes differ, strongest first.

    Along each, the items of one class have a spread of about 1.
    """

    classes: Array
    mean: Array
    axes: Array
    centres: Array
    log_priors: Array

    def outputs(self, vectors: Array) -> Array:
        """(n, WIDTH); fewer columns if there are at most `WIDTH` classes, or fewer inputs."""
        return (vectors - self.mean) @ self.axes[:, :WIDTH]

    def classify(self, vectors: Array) -> Array:
        """The likeliest class of each vector, judged by its outputs alone."""
        outputs = self.outputs(vectors)
        centres = self.centres[:, : outputs.shape[1]]
        scores = outputs @ centres.T - (centres**2).sum(axis=1) / 2 + self.log_priors
        return self.classes[scores.argmax(axis=1)]


def split_rows(order: Array, items: Array, every: int | None = None) -> tuple[Array, Array]:
    """The rows of `order` that fit a probe, and the others. Rows of one item stay together.

    The first third of the items fit it, or one in `every` if the order is sorted by class.
    """
    turn, distinct = pd.factorize(items[order])
    is_fitted = turn % every == 0 if every else turn < len(distinct) // 3
    return order[is_fitted], order[~is_fitted]


def fit_probe(vectors: Array, labels: Array) -> Probe:
    """Fit on (n, d) vectors and their n labels, of at least two classes; d may exceed n."""
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    mean = vectors.mean(axis=0, dtype=np.float64)
    scaled = vectors - mean  # and from here in place, as the vectors may be wide
    spread = scaled.std(axis=0)
    # A constant column keeps a rounding error's spread, which must not be blown up.
    spread[np.ptp(vectors, axis=0) == 0] = np.inf
    scaled /= spread
    centres = np.stack([scaled[codes == code].mean(axis=0) for code in range(len(classes))])
    priors = counts / len(codes)
    weighted = centres * np.sqrt(priors)[:, None]
    scaled -= centres[codes]
    directions = _solve_shrunk(scaled, weighted.T)
    strengths, turn = np.linalg.eigh(weighted @ directions)
    count = min(len(classes) - 1, vectors.shape[1])
    kept = slice(None, -count - 1, -1)  # the strongest come last
    axes = directions @ turn[:, kept] / np.sqrt(strengths[kept].clip(1e-12))
    # An axis has no sign of its own; its farthest class gives it one.
    placed = centres @ axes
    signs = np.sign(placed[np.abs(placed).argmax(axis=0), np.arange(axes.shape[1])])
    return Probe(classes, mean, axes * signs / spread[:, None], placed * signs, np.log(priors))


def _solve_shrunk(residuals: Array, targets: Array) -> Array:
    """Solve with the residuals' covariance, shrunk as Ledoit and Wolf (2004) do."""
    rows, columns = residuals.shape
    # Both products have the same spectrum, so the smaller one serves.
    square = (residuals.T @ residuals if columns <= rows else residuals @ residuals.T) / rows
    level = max(np.trace(square) / columns, 1e-9)
    size = (square**2).sum()
    noise = (((residuals**2).sum(axis=1) ** 2).mean() - size) / rows
    shrinkage = np.clip(noise / max(size - columns * level**2, 1e-18), 1e-4, 1)
    ridge = shrinkage * level
    shrunk = (1 - shrinkage) * square + ridge * np.eye(len(square))
    if columns <= rows:
        return np.linalg.solve(shrunk, targets)
    explained = residuals.T @ np.linalg.solve(shrunk, residuals @ targets)  # Woodbury's identity
    return (targets - (1 - shrinkage) / rows * explained) / ridge


def item_numbers(matrices: Iterable[Array], rows: int, classes: int, notes: list[str]) -> Array:
    """One number for all rows that are copies in any of the matrices. Says so in `notes`.

    A matrix with no more different rows than there are `classes` stands for those, not for items.
    """
    own = items = np.arange(rows)
    is_entangled = False
    for vectors in matrices:
        first = _first_copy(vectors)
        if len(np.unique(first)) <= classes:
            continue
        is_category = np.bincount(first)[first] > LARGEST_SHARE * rows
        first[is_category] = own[is_category]
        joined = _first_linked(rows, starts=np.append(own, own), ends=np.append(items, first))
        if np.bincount(joined).max() > rows / 3:
            is_entangled = True
        else:
            items = joined
    if copies := rows - len(np.unique(items)):
        notes.append(
            f"Kept copies together when choosing the probes' rows: {copies:,} of {rows:,}."
        )
    if is_entangled:
        notes.append(
            "Too many rows share a vector to keep all together, which flatters the probes."
        )
    return items


def _first_copy(vectors: Array) -> Array:
    """For each row, the first that equals it; up to rounding, if chance cannot come that close."""
    from scipy.spatial import KDTree

    is_wide = vectors.shape[1] >= SKETCH_WIDTH
    points = _sketch(vectors) if is_wide else vectors
    points, first, inverse = np.unique(points, axis=0, return_index=True, return_inverse=True)
    if not is_wide:
        return first[inverse]
    distances, near = KDTree(points).query(points, NEIGHBOURS, distance_upper_bound=ROUNDING)
    point, rank = np.nonzero(np.isfinite(distances))
    linked = _first_linked(len(vectors), starts=first[point], ends=first[near[point, rank]])
    return linked[first[inverse]]


def _sketch(vectors: Array) -> Array:
    """Random projections with a spread of about 1, which no one column or outlier dominates."""
    ranges = vectors.max(axis=0).astype(float) - vectors.min(axis=0)
    scales = np.maximum(ranges, np.median(ranges) or ranges.max() or 1)
    directions = stream("copies").standard_normal((len(scales), SKETCH_WIDTH)) / scales[:, None]
    points = vectors @ directions.astype(np.result_type(vectors, np.float32))
    return points / (np.median(np.abs(points - np.median(points, axis=0))) or 1)


def _first_linked(rows: int, starts: Array, ends: Array) -> Array:
    """For each row, the first that a chain of these links leads to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(rows, rows))
    _, groups = connected_components(links, directed=False)
    return np.unique(groups, return_index=True)[1][groups]
