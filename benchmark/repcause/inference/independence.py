"""Are x and y dependent at all? One permutation test, on three views of each side.

The test is exact because a side's views follow from its own values alone, in whatever order
its rows come. Anything chosen by position would single out the same rows on both sides.
"""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from repcause_datasets.reduction import reduce
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, standardise

COMPONENTS = 48
LANDMARKS = 48
PERMUTATIONS = 199
STRETCHES = 4  # shifted as a whole, a series that runs in cycles would often match itself
SIGNIFICANCE = 0.01
# Relative to the strongest direction: much weaker ones would only add noise to the statistic.
RIDGE = 0.003
LEAST_RIDGE = 1e-5  # weaker directions than this are rounding
LEAST_WEIGHT = 0.1  # a lighter direction adds nothing to the statistic but time
WEIGHTS = (1, 0.9, 0.5)  # of the views: the lighter one is, the less power it takes from the others


def sketch(values: Array) -> Array:
    """The leading components of the columns' ranks, which no outlier can dominate."""
    return reduce(_ranks(values), COMPONENTS)


def _ranks(values: Array) -> Array:
    """Standardised, with ties averaged. Those of pandas and SciPy take twice as long."""
    ranks = np.empty(values.shape[::-1], np.float32)
    for column, place in zip(values.T, ranks, strict=True):
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        centred = (counts.cumsum() - counts / 2)[level] - len(column) / 2
        place[:] = centred / (centred.std(ddof=1) or 1)
    return ranks.T


def independence_p_value(sides: Sequence[Array], sketches: Sequence[Array]) -> float:
    """For independent items. The smallest possible value is 0.005."""
    # Tables of few classes look alike, so one fixed draw of orders would err on them all alike.
    rng = stream("independence", sum(zlib.crc32((values > 0).tobytes()) for values in sides))
    return _p_value(sides, sketches, (rng.permutation(len(sides[0])) for _ in range(PERMUTATIONS)))


def series_p_value(x: Array, y: Array) -> float:
    """For two series: do they turn together more than when stretches are shifted in time?

    Second differences remove the drift that makes any two random walks look related.
    """
    rng, stretches = stream("shifts"), np.array_split(np.arange(len(x) - 2), STRETCHES)
    shifted = ([np.roll(s, rng.randint(len(s))) for s in stretches] for _ in range(PERMUTATIONS))
    turns = [sketch(np.diff(values, 2, axis=0)) for values in (x, y)]
    return _p_value(turns, turns, map(np.concatenate, shifted))


def _p_value(sides: Sequence[Array], sketches: Sequence[Array], orders: Iterable[Array]) -> float:
    # The same side is shuffled whichever of the two is called x.
    kept, moved = sorted(map(_views, sides, sketches), key=lambda views: np.linalg.norm(views[0]))
    statistics = [
        [np.linalg.norm(a.T @ b[order]) for a, b in zip(kept, moved, strict=True)]
        for order in (np.arange(len(sides[0])), *orders)
    ]
    # The given order is scaled together with the others, which keeps the test exact.
    scores = (standardise(np.array(statistics)) * WEIGHTS).max(axis=1)
    return float(np.mean(scores >= scores[0] - 1e-3))


def _views(values: Array, sketched: Array) -> list[Array]:
    """For a dependence in the strong components, in the weak ones, and thinly in all columns."""
    curved = features(sketched)
    strong = _whitened(curved, max(RIDGE, curved.shape[1] / len(curved)))
    weak = _whitened(reduce(values, COMPONENTS), LEAST_RIDGE)
    weak /= np.linalg.norm(weak, axis=1, keepdims=True) + 1e-4  # so that no outlier dominates
    lengths = np.einsum("ij,ij->i", values, values)
    return [strong, weak - weak.mean(axis=0), _ranks(lengths[:, None])]


def features(values: Array) -> Array:
    """The columns, and each row's likeness to some landmark rows; both blocks of equal weight."""
    along_a_line = np.argsort(values @ stream("landmarks").standard_normal(values.shape[1]))
    spaced = np.linspace(0, len(values) - 1, min(LANDMARKS, len(values) // 4)).astype(int)
    blocks = [values, likeness(values, values[along_a_line[spaced]])]
    centred = [block - block.mean(axis=0) for block in blocks]
    return np.hstack([block / (np.linalg.norm(block) or 1) for block in centred])


def likeness(values: Array, landmarks: Array, sharpness: float = 1) -> Array:
    squares = (values**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1)
    return np.asarray(np.exp(-sharpness * (squares - 2 * values @ landmarks.T) / values.shape[1]))


def _whitened(columns: Array, ridge: float) -> Array:
    scores, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    weights = sizes / np.sqrt(sizes**2 + ridge * sizes[0] ** 2 + 1e-12)
    return np.ascontiguousarray((scores * weights)[:, weights > LEAST_WEIGHT])
