"""Information-geometric causal inference (Daniušis et al., 2010), for vectors."""

import math

import numpy as np

from repcause import ScoreMethod
from repcause_baselines.numerics.arrays import TINY, Array, unit_range
from repcause_baselines.numerics.blocks import mean_over_blocks
from repcause_baselines.numerics.kernels import squared_distances


class IGCI(ScoreMethod):
    """A function unrelated to its input's density moves it away from the uniform distribution.

    So on the unit cube, the cause has the higher entropy a dimension.
    """

    def score(self, x: Array, y: Array) -> Array:
        if x.shape[2] == y.shape[2] == 1:
            return _spacing_entropy(x) - _spacing_entropy(y)
        return mean_over_blocks(lambda x, y: _entropy(x) - _entropy(y), x, y)


def _spacing_entropy(side: Array) -> Array:
    """The paper's estimate for single numbers, up to a constant. Ties add nothing to it."""
    gaps = np.diff(np.sort(unit_range(side)[:, :, 0]))
    return np.log(np.where(gaps > 0, gaps, 1)).sum(axis=1) / max(gaps.shape[1], 1)


def _entropy(side: Array) -> Array:
    """The Kozachenko-Leonenko estimate from nearest neighbours, in nats a dimension."""
    _, rows, dim = side.shape
    nearest = (squared_distances(unit_range(side)) + dim * np.eye(rows)).min(axis=2)
    log_ball = dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)
    constant = (math.log(rows) + np.euler_gamma + log_ball) / dim
    return np.log(nearest + TINY).mean(axis=1) / 2 + constant
