"""Signs in the data themselves that no method's answer should be trusted."""

import numpy as np
from scipy.special import chdtri

from repcause.inference.independence import features
from repcause_datasets.reduction import reduce
from repcause_datasets.tasks import Array, standardise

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


def are_even(counts: Array) -> bool:
    """Whether classes of these sizes are about equally common: a lenient chi-squared test at 1%."""
    counts = counts[counts >= STRAY * counts.mean()]
    by_chance = chdtri(len(counts) - 1, 0.01) / counts.sum()
    return len(counts) > 1 and bool(counts.var() / counts.mean() ** 2 <= EVEN_SPREAD**2 + by_chance)
