"""Control: what an experimenter's grid gives away, as seen from one side at a time."""

import numpy as np

from repcause import ScoreMethod
from repcause_baselines.numerics.arrays import Array, in_batches, standardise

# A smaller difference is rounding, as between two orders of the same values, and casts no vote.
TIE = 1e-9


class OneSide(ScoreMethod):
    """The cause has lighter tails, fewer distinct values and less correlated columns.

    Each of the three is a vote, and none depends on how the rows pair up.
    """

    def score(self, x: Array, y: Array) -> Array:
        return in_batches(_votes, x, y, 10_000 // x.shape[1])


def _votes(x: Array, y: Array) -> Array:
    gaps = _statistics(y) - _statistics(x)
    return (np.sign(gaps) * (np.abs(gaps) > TIE)).sum(axis=0)


def _statistics(side: Array) -> Array:
    """The mean log kurtosis, log count of values, and squared correlation (0 for one column)."""
    _, rows, dim = side.shape
    values = standardise(side)
    kurtosis = ((values**2) ** 2).mean(axis=1)
    distinct = 1 + (np.diff(np.sort(side, axis=1), axis=1) != 0).sum(axis=1)
    correlations = np.triu(values.mT @ values / rows, 1)
    return np.array(
        [
            np.log(kurtosis + 0.01).mean(axis=1),
            np.log(distinct).mean(axis=1),
            (correlations**2).sum(axis=(1, 2)) / max(dim * (dim - 1) / 2, 1),
        ]
    )
