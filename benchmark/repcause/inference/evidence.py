"""What the two sides show before any method is asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtri

from repcause.inference.independence import (
    SIGNIFICANCE,
    features,
    independence_p_value,
    series_p_value,
    sketch,
)
from repcause.inference.preparing import chosen_rows, cleaned
from repcause_datasets.errors import InvalidInput
from repcause_datasets.reduction import reduce
from repcause_datasets.tasks import Array, standardise

MAX_ROWS = 10_000
TESTED_ROWS = 5000
SAME = 0.005  # standard deviations; half precision rounds by less
FEW_VALUES = 32
MOST_INDEXES = 8
LEAST_CLASS = 5  # rows; values that recur less often on average are no classes
RIDGE = 1e-4
FARTHER = 4  # rows
LEAST_MEMORY = 0.54
LEAST_DRIFT = 0.15
NEGLIGIBLE = 0.05  # of a side's variance
LEADING = 16
# Shares of variance. A wide side is judged on a sketch of it, which explains less.
DETERMINED, DETERMINED_IF_WIDE = 0.98, 0.5
PACKED_SPREAD = 60  # uniform bytes have a standard deviation of 74; quantised numbers, 30 to 50
EVEN_SPREAD = 0.1  # the standard deviation of the classes' shares over their mean, beyond chance
MOST_CLUSTERS, CLEAR_GAP = 32, 1.5  # a gap is this many times as wide as any within a cluster
LARGEST_CLUSTER = 0.9  # of the rows; beside a larger one, the others are outliers
STRAY = 0.05  # of the mean class: a smaller one, such as a misspelt label, does not count


@dataclass(frozen=True, eq=False)
class Evidence:
    sides: dict[str, Array]  # standardised, with their rows in random order
    p_value: float
    doubts: list[str]  # those that hold whatever a method answers
    notes: list[str]
    even_sides: set[str]  # whose classes are about equally common, if both sides have classes
    labelled: dict[str, int]  # the number of classes of each side that came with labels

    @property
    def dependent(self) -> bool:
        return self.p_value <= SIGNIFICANCE

    @cached_property
    def coarser_side(self) -> str:
        """The side that falls into a few classes, if the other falls into more."""
        counts = {
            s: self.labelled.get(s) or class_count(values) for s, values in self.sides.items()
        }
        side, other = sorted(counts, key=lambda side: counts[side])
        return side if 1 < counts[side] < min(counts[other], MOST_CLUSTERS // 2) else ""


def examine(
    x: Array, y: Array, notes: Iterable[str] = (), class_sizes: Mapping[str, Array] | None = None
) -> Evidence:
    """The one preparation of the rows. Without `class_sizes`, values or clusters are classes."""
    notes = list(notes)
    rows = chosen_rows(x, y, np.arange(len(x)), MAX_ROWS, notes)
    given = {"x": x, "y": y}
    sides = {side: cleaned(side, values, rows, notes) for side, values in given.items()}
    gaps = (np.abs(a - b).max() for a, b in zip(sides["x"], sides["y"], strict=True))
    if sides["x"].shape == sides["y"].shape and all(gap < SAME for gap in gaps):
        raise InvalidInput(
            "x and y are identical, up to scale and rounding: there is no direction."
        )

    doubts = [
        f"{side} may be bits packed into bytes, which numpy.unpackbits undoes"
        for side, values in given.items()
        if may_be_packed_bits(values[rows[:1000]])
    ]
    tested = [values[:TESTED_ROWS] for values in sides.values()]
    sketches = [sketch(values) for values in tested]
    in_order = [values[np.argsort(rows[:TESTED_ROWS])] for values in sketches]
    if are_series := look_like_series(*in_order):
        doubts.append("the rows look like a series in time, not like independent items")
        notes.append("Neighbouring rows are alike on both sides. If only sorted, shuffle them.")
    # A sorted column takes no steps of its own to compare.
    if are_series and not any(map(is_sorted, in_order)):
        p_value = series_p_value(*in_order)
    else:
        p_value = independence_p_value(tested, sketches)
    repeats = {side: np.unique(sides[side][:1000], axis=0, return_counts=True)[1] for side in sides}
    if p_value <= SIGNIFICANCE:
        doubts += [
            f"{side} takes only {len(counts)} values, too few to tell an arrow from a common cause"
            for side, counts in repeats.items()
            if len(counts) <= min(FEW_VALUES, len(rows) // 2)
        ]
        if determine_each_other(*sides.values(), *sketches):
            doubts.append("each side determines the other, as two views of one thing do")
    sizes = dict(class_sizes or {})
    labelled = {side: len(counts) for side, counts in sizes.items()}
    for side in sides.keys() - sizes.keys():
        is_discrete = repeats[side].mean() >= LEAST_CLASS
        sizes[side] = repeats[side] if is_discrete else cluster_sizes(sides[side][:1000])
    have_classes = all(counts.mean() >= LEAST_CLASS for counts in sizes.values())
    even_sides = {side for side, counts in sizes.items() if have_classes and are_even(counts)}
    return Evidence(sides, p_value, doubts, notes, even_sides, labelled)


def index_doubts(x: Array, y: Array) -> list[str]:
    """A shuffled index still has no gaps, and a filtered one still rises."""
    doubts = []
    for side, values in (("x", x), ("y", y)):
        head = np.sort(values[:100].astype(float), axis=0)
        are_like_ids = (head % 1 == 0).all(axis=0) & np.diff(head, axis=0).all(axis=0)
        for at in np.flatnonzero(are_like_ids)[: MOST_INDEXES if values.shape[1] > 1 else 0]:
            column = values[:, at].astype(float)
            if (np.diff(column) > 0).all() or (np.diff(np.sort(column)) == 1).all():
                doubts.append(f"column {at} of {side} (from 0) may be an index of the rows")
    return doubts


def look_like_series(x: Array, y: Array) -> bool:
    """Whether sketches in the given order are two series, and not merely sorted items.

    Sorting by a class makes a row like all of its class, not most like the next. Sorting by a
    column leaves the other side in no order, once that column is accounted for.
    """
    for one, other in ((x, y), (y, x)):
        if is_sorted(one):
            return _has_memory(other) and _drifts(unexplained(other, one))
    if _has_memory(x) and _has_memory(y):
        return True
    return _drifts(unexplained(x, y)) and _drifts(unexplained(y, x))


def is_sorted(values: Array) -> bool:
    steps = np.diff(values, axis=0)
    return bool(((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).any())


def _has_memory(values: Array) -> bool:
    """Whether a row is usually closer to the next than to one a little farther on."""
    here = values[:-FARTHER]
    later = (values[lag : lag + len(here)] for lag in (1, FARTHER))
    near, far = (((rows - here) ** 2).sum(axis=1) for rows in later)
    closer, unequal = np.sum(near < far), np.sum(near != far)
    return bool(closer > max(LEAST_MEMORY * unequal, unequal / 2 + np.sqrt(unequal)))


def _drifts(residuals: Array) -> bool:
    variance = np.mean(residuals**2)
    covariance = np.mean(residuals[1:] * residuals[:-1])
    return bool(variance > NEGLIGIBLE and covariance > LEAST_DRIFT * variance)


def unexplained(target: Array, source: Array) -> Array:
    """The leave-one-out residuals of a kernel regression of centred `target` on a sketch."""
    scores, sizes, _ = np.linalg.svd(features(source), full_matrices=False)
    kept = sizes**2 / (sizes**2 + RIDGE * sizes[0] ** 2 + 1e-12)
    fitted = (scores * kept) @ (scores.T @ target)
    leverage = scores**2 @ kept + 1 / len(target)
    return (target - fitted) / np.maximum(1 - leverage, 1e-3)[:, None]


def determine_each_other(x: Array, y: Array, sketch_x: Array, sketch_y: Array) -> bool:
    """Whether each side's sketch explains the leading components of the other."""
    least = DETERMINED_IF_WIDE if max(x.shape[1], y.shape[1]) > LEADING else DETERMINED
    for target, source in ((x, sketch_y), (y, sketch_x)):
        leading = standardise(reduce(target[: len(source)], LEADING))
        if 1 - np.mean(unexplained(leading, source) ** 2) < least:
            return False
    return True


def may_be_packed_bits(values: Array) -> bool:
    """Whether these are bytes, signed or not, that use their whole range as packed bits do."""
    low, high = float(values.min()), float(values.max())
    are_bytes = 0 <= low <= high <= 255 or -128 <= low <= high <= 127
    if not are_bytes or (values != np.rint(values)).any():
        return False
    return bool(np.median(values.std(axis=0, dtype=np.float64)) > PACKED_SPREAD)


def cluster_sizes(values: Array) -> Array:
    """Of groups of rows that clear gaps set apart. Without such gaps, each row is its own."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(reduce(values, LEADING), "single")
    heights = tree[-MOST_CLUSTERS:, 2]
    steps = heights[1:] / (heights[:-1] + 1e-9)
    if steps.max() >= CLEAR_GAP:
        sizes = np.bincount(fcluster(tree, heights[steps.argmax()], "distance"))[1:]
        if sizes.max() < LARGEST_CLUSTER * len(values):
            return sizes
    return np.ones(len(values), int)


def class_count(values: Array) -> int:
    """The number of Gaussian clusters of one shape that fits best, even if they overlap."""
    from scipy.cluster.hierarchy import fcluster, linkage

    points = reduce(values[:1000], LEADING).astype(float)
    tree, (rows, width) = linkage(points, "ward"), points.shape

    def cost(count: int) -> float:
        classes = fcluster(tree, count, "maxclust")
        within = points - pd.DataFrame(points).groupby(classes).transform("mean").to_numpy()
        spread = np.linalg.slogdet(within.T @ within / rows + RIDGE * np.eye(width))[1]
        entropy = -np.log(np.bincount(classes)[classes] / rows).mean()
        return float(rows * (spread / 2 + entropy) + count * (width + 1) * np.log(rows) / 2)

    return min(range(1, MOST_CLUSTERS + 1), key=cost)


def are_even(counts: Array) -> bool:
    """Whether classes of these sizes are about equally common: a lenient chi-squared test at 1%."""
    counts = counts[counts >= STRAY * counts.mean()]
    by_chance = chdtri(len(counts) - 1, 0.01) / counts.sum()
    return len(counts) > 1 and bool(counts.var() / counts.mean() ** 2 <= EVEN_SPREAD**2 + by_chance)
