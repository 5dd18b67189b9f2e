"""The rule that turns a source into tasks. It was fixed before any method was scored on them.

- `whole`: both sides as they are, which is what a user would pass.
- `equal`: as many random columns of one side as of the other, so that width gives nothing away.
- `ranks`: the same tasks in normal scores, so that no column's own distribution does either.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from repcause_datasets.readers.outside.real_pairs import arithmetic
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

TASKS = {"whole": 1, "equal": 3, "ranks": 3}
MAX_ROWS = 1000
MAX_WIDTH = 8
MAX_COLUMNS_TO_DRAW_FROM = 64  # a wider side gives its leading components


def tasks(name: str, x: Array, y: Array) -> Iterator[tuple[str, int, Array, Array]]:
    """Each task's view, its number in that view, and its sides. Each has its own stream."""
    yield "whole", 1, *_random_rows(x, y, stream("real pairs", name, "whole"))
    for number in range(1, TASKS["equal"] + 1):
        rng = stream("real pairs", name, "equal", number)
        cause, effect = _random_rows(x, y, rng)
        width = min(cause.shape[1], effect.shape[1], MAX_WIDTH)
        cause, effect = _narrowed(cause, width, rng), _narrowed(effect, width, rng)
        yield "equal", number, cause, effect
        yield "ranks", number, _normal_scores(cause, rng), _normal_scores(effect, rng)


def varying(side: Array) -> Array:
    return side[:, np.ptp(side, axis=0) > 0]


def _random_rows(x: Array, y: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    rows = rng.permutation(len(x))[:MAX_ROWS]
    return varying(_stored(x[rows])), varying(_stored(y[rows]))


def _narrowed(side: Array, width: int, rng: np.random.RandomState) -> Array:
    if side.shape[1] > MAX_COLUMNS_TO_DRAW_FROM:
        return _stored(arithmetic.leading_components(side.astype(float), width))
    return side[:, rng.permutation(side.shape[1])[:width]]


def _normal_scores(side: Array, rng: np.random.RandomState) -> Array:
    rows = len(side)
    scores = arithmetic.rounded(ndtri((np.arange(rows) + 0.5) / rows))
    # Each column breaks its ties in an order of its own, or tied rows would become dependent.
    orders = [np.lexsort((rng.permutation(rows), column)) for column in side.T]
    return _stored(np.column_stack([scores[order.argsort()] for order in orders]))


def _stored(values: Array) -> Array:
    """Adding zero turns -0.0 into 0.0, which has other bytes."""
    return values.astype(np.float32) + np.float32(0)
