"""Chooses the rows, reads a labelled side through a probe, and cleans the columns."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from repcause.inference.pairing import MIN_ROWS
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.labels import parse_labels
from repcause_datasets.representations.probes import fit_probe, item_numbers, split_rows
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, standardise

BLOCK = 2_000_000  # values at a time, so that no step needs a copy of a whole side
Y_WEIGHT = 0x9E3779B97F4A7C15  # large and odd, so that no two pairs of small numbers sum alike
KEY_SHARE = 0.9
LEAST_KINDS = 10
GAP = 10  # a wild value lies this many times farther from the median than the next value does
MOST_WILD = 0.1  # of a column's cells
MOST_CODES = 0.02  # different wild values for each ordinary cell; more are a cluster of their own
LEAST_ORDINARY = 10
MAX_FITTED, MAX_JUDGED = 5000, 10_000
ROWS_A_CLASS = 15
LEAST_GAIN = 0.05  # of a probe's accuracy over always naming the commonest class


def original_rows(x: Array, y: Array, among: Array) -> Array:
    """Those of these rows that are no copy of an earlier one.

    Discrete rows also repeat by chance, and those repeats are data.
    """
    x_keys, y_keys = (_row_hashes(values, np.float64)[among] for values in (x, y))
    keys = x_keys + Y_WEIGHT * y_keys
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    names_items = max(len(np.unique(x_keys)), len(np.unique(y_keys))) >= KEY_SHARE * len(first)
    if names_items and len(first) >= MIN_ROWS:
        return among[np.sort(first)]
    # Many counts with a common divisor are no accident: the whole table was repeated.
    times = np.gcd.reduce(counts)
    if len(first) >= LEAST_KINDS and len(among) // times >= MIN_ROWS:
        return among[np.sort(np.argsort(keys, kind="stable")[::times])]
    return among


def chosen_rows(x: Array, y: Array, given: Array, most: int, notes: list[str]) -> Array:
    """Up to `most` originals of the given rows, in a random order set by their values."""
    among = original_rows(x, y, given)
    if copies := len(given) - len(among):
        notes.append(f"Dropped the copies of other rows: {copies:,} of {len(given):,}.")
    if len(among) > most:
        notes.append(f"Drew {most:,} of the {len(among):,} rows at random.")
    keys = _row_hashes(x, np.float32) + _row_hashes(y, np.float32)
    by_value = among[np.argsort(keys[among], kind="stable")]
    return by_value[stream("infer").permutation(len(among))[:most]]


def _row_hashes(values: Array, precision: type) -> Array:
    """In integers, as a sum of floats can depend on where its row lies in memory."""
    words = values.shape[1] * np.dtype(precision).itemsize // 4
    multipliers = stream("row hash").randint(2**63, size=words, dtype=np.uint64) * 2 + 1
    blocks = np.array_split(values, values.size // BLOCK + 1)
    with np.errstate(over="ignore"):
        bits = (np.ascontiguousarray(block, precision).view(np.uint32) for block in blocks)
        return np.concatenate([(block * multipliers).sum(axis=1) for block in bits])


def column_blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(BLOCK // rows, 1)
    return (slice(first, first + step) for first in range(0, columns, step))


def cleaned(side: str, given: Array, rows: Array, notes: list[str]) -> Array:
    """These rows: clipped, standardised, and without the columns that never vary."""
    live, width, wild = np.empty((len(rows), given.shape[1]), np.float32), 0, 0
    for columns in column_blocks(*live.shape):
        values, count = clipped(given[rows, columns])
        largest = np.abs(values, dtype=np.float64).max(axis=0)
        scaled = standardise(values / np.where(largest > 0, largest, 1))
        scaled = scaled[:, scaled.any(axis=0)]
        live[:, width : width + scaled.shape[1]] = scaled
        width, wild = width + scaled.shape[1], wild + count
    if wild:
        notes.append(f"Clipped the wild outliers of {side}: {wild:,} of {live.size:,} values.")
    if not width:
        raise InvalidInput(f"{side} is constant in the {len(rows):,} rows drawn from it.")
    if dead := given.shape[1] - width:
        notes.append(f"Dropped the constant columns of {side}: {dead} of {given.shape[1]}.")
    return live[:, :width]


def clipped(values: Array) -> tuple[Array, int]:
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
    if np.mean(distances >= distances.max() / GAP) > MOST_WILD:  # as usual, and quick to see
        return np.zeros(len(column), bool)
    # The cells at the median, such as a sparse column's zeros, say nothing of its scale.
    levels, counts = np.unique(distances[distances > 0], return_counts=True)
    ordinary, codes = counts.cumsum()[:-1], np.arange(len(levels))[:0:-1]
    are_few = (counts.sum() - ordinary <= MOST_WILD * len(column)) & (ordinary >= LEAST_ORDINARY)
    is_gap = are_few & (codes <= 2 + MOST_CODES * ordinary) & (levels[1:] / GAP > levels[:-1])
    return np.asarray(distances > levels[:-1][is_gap].min(initial=np.inf))


def through_probes(
    x: Array, y: Array, labels: Mapping[str, Array], notes: list[str]
) -> tuple[Array, Array, list[str], dict[str, Array]]:
    """A third of the rows fit the probes. Returns the others, any doubts and the classes' sizes."""
    classes = {side: classes_of(given, f"{side}_labels", notes) for side, given in labels.items()}
    rows, count = _fitted_first(x, y, classes, notes)
    sides, doubts, sizes = {"x": x, "y": y}, [], {}
    for side, given in sides.items():
        if side not in classes:
            sides[side] = given[rows[count:]]
            continue
        fitted, judged = np.split(classes[side][rows], [count])
        if len(np.unique(fitted)) < 2:
            raise InvalidInput(f"{side}_labels has too few rows outside its commonest class.")
        values = np.empty((len(rows), given.shape[1]), np.result_type(given, np.float32))
        for columns in column_blocks(*values.shape):
            values[:, columns] = clipped(given[rows, columns])[0]
        probe = fit_probe(values[:count], fitted)
        blocks = np.array_split(values[count:], values.size // BLOCK + 1)
        sides[side] = np.concatenate([probe.outputs(block) for block in blocks])
        accuracy = np.mean(np.concatenate([probe.classify(block) for block in blocks]) == judged)
        notes.append(
            f"Read {side} through a probe of its {len(probe.classes)} classes, fitted on {count:,} "
            f"rows and {accuracy:.0%} accurate on the others."
        )
        sizes[side] = np.bincount(judged)
        if accuracy < sizes[side].max() / len(judged) + LEAST_GAIN:
            doubts.append(f"the probe of {side} is hardly better than guessing its labels")
    return sides["x"], sides["y"], doubts, sizes


def classes_of(labels: Array, name: str, notes: list[str]) -> Array:
    """Their numbers, and -1 for a row without a label."""
    classes = parse_labels(labels, name, notes)
    codes, names = pd.factorize(classes.mask(classes == ""), sort=True)
    if not 2 <= len(names) <= max(len(labels) // ROWS_A_CLASS, 2):
        raise InvalidInput(
            f"{name} has {len(names):,} different values. A probe needs at least two classes, "
            f"and about {ROWS_A_CLASS} rows for each."
        )
    return np.asarray(codes)


def _fitted_first(
    x: Array, y: Array, classes: dict[str, Array], notes: list[str]
) -> tuple[Array, int]:
    """The rows that have every label, and how many of them, from the first, fit the probes."""
    too_few = InvalidInput(f"With labels, {MIN_ROWS * 3 // 2} different labelled rows are needed.")
    rows = np.flatnonzero(np.min(list(classes.values()), axis=0) >= 0)
    if len(rows) < MIN_ROWS:
        raise too_few
    rows = chosen_rows(x, y, rows, MAX_FITTED + MAX_JUDGED, notes)
    probed = ({"x": x, "y": y}[side][rows] for side in classes)
    most_classes = max(codes.max() + 1 for codes in classes.values())
    items = item_numbers(probed, len(rows), most_classes, notes)
    fitted, judged = split_rows(np.arange(len(rows)), items)
    if len(judged) < MIN_ROWS:
        raise too_few
    return np.append(rows[fitted], np.sort(rows[judged])), len(fitted)
