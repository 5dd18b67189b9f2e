"""Chooses the rows and columns to look at."""

import numpy as np

from repcause.inference.inputs import MIN_ROWS
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, standardise

HASH_BLOCK = 2_000_000
Y_WEIGHT = 0x9E3779B97F4A7C15  # large and odd, so that no two pairs of small numbers sum alike
KEY_SHARE = 0.9
LEAST_KINDS = 10
GAP = 10  # a wild value lies this many times farther from the median than the next value does
MOST_WILD = 0.1  # of a column's cells
MOST_CODES = 0.02  # different wild values for each ordinary cell; more are a cluster of their own
LEAST_ORDINARY = 10


def original_rows(x: Array, y: Array) -> Array:
    """The positions of the rows that are no copy of an earlier one.

    Discrete rows also repeat by chance, and those repeats are data.
    """
    x_keys, y_keys = (_row_hashes(values, np.float64) for values in (x, y))
    keys = x_keys + Y_WEIGHT * y_keys
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    names_items = max(len(np.unique(x_keys)), len(np.unique(y_keys))) >= KEY_SHARE * len(first)
    if names_items and len(first) >= MIN_ROWS:
        return np.sort(first)
    # Many counts with a common divisor are no accident: the whole table was repeated.
    times = np.gcd.reduce(counts)
    if len(first) >= LEAST_KINDS and len(x) // times >= MIN_ROWS:
        return np.sort(np.argsort(keys, kind="stable")[::times])
    return np.arange(len(x))


def chosen_rows(x: Array, y: Array, most: int, notes: list[str]) -> Array:
    """Up to `most` originals, in a random order that follows from their values alone."""
    among = original_rows(x, y)
    if copies := len(x) - len(among):
        notes.append(f"Dropped the copies of other rows: {copies:,} of {len(x):,}.")
    if len(among) > most:
        notes.append(f"Drew {most:,} of the {len(among):,} rows at random.")
    keys = _row_hashes(x, np.float32) + _row_hashes(y, np.float32)
    by_value = among[np.argsort(keys[among], kind="stable")]
    return by_value[stream("infer").permutation(len(among))[:most]]


def _row_hashes(values: Array, precision: type) -> Array:
    """In integers, as a sum of floats can depend on where its row lies in memory."""
    words = values.shape[1] * np.dtype(precision).itemsize // 4
    multipliers = stream("row hash").randint(2**63, size=words, dtype=np.uint64) * 2 + 1
    blocks = np.array_split(values, values.size // HASH_BLOCK + 1)
    with np.errstate(over="ignore"):
        bits = (np.ascontiguousarray(block, precision).view(np.uint32) for block in blocks)
        return np.concatenate([(block * multipliers).sum(axis=1) for block in bits])


def tamed(values: Array) -> tuple[Array, int]:
    """With each wild outlier moved to the nearest ordinary value of its column, and their count."""
    columns = np.array(values.T, np.result_type(values, np.float32), order="C")
    count = 0
    for column in columns:
        if (wild := _is_wild(column)).any():
            column.clip(column[~wild].min(), column[~wild].max(), out=column)
            count += int(wild.sum())
    return np.ascontiguousarray(columns.T), count


def _is_wild(column: Array) -> Array:
    """The few values beyond a wide gap, such as -9999. A heavy tail thins out without one."""
    distances = np.abs(column - np.sort(column)[len(column) // 2])
    # The cells at the median, such as a sparse column's zeros, say nothing of its scale.
    levels, counts = np.unique(distances[distances > 0], return_counts=True)
    ordinary, codes = counts.cumsum()[:-1], np.arange(len(levels))[:0:-1]
    are_few = (counts.sum() - ordinary <= MOST_WILD * len(column)) & (ordinary >= LEAST_ORDINARY)
    is_gap = are_few & (codes <= 2 + MOST_CODES * ordinary) & (levels[1:] / GAP > levels[:-1])
    return np.asarray(distances > levels[:-1][is_gap].min(initial=np.inf))


def live_columns(values: Array) -> Array:
    """Standardised, and without the columns that never vary."""
    largest = np.abs(values, dtype=np.float64).max(axis=0)
    scaled = standardise(values / np.where(largest > 0, largest, 1))
    return scaled[:, scaled.any(axis=0)]
