"""Finds the rows that show the same item, which a probe must not be both fitted and judged on."""

from collections.abc import Iterable

import numpy as np

from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

SKETCH_WIDTH, NEIGHBOURS = 8, 8
ROUNDING = 1e-3  # of the sketch's spread; a model rounds one item differently in each batch
LARGEST_SHARE = 0.1  # of the rows; a vector that is commoner is a category, and no item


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
