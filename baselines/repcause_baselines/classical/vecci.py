"""2G-VecCI.Full (Wahl, Ninad and Runge, 2023), with partial correlations."""

import numpy as np
from scipy.special import stdtrit

from repcause import ScoreMethod
from repcause_baselines.numerics.arrays import Array, in_batches, standardise

# Relative to a column's variance; it keeps the inverse defined for constant or repeated columns.
RIDGE = 1e-9


class VecCI(ScoreMethod):
    """Two columns of a side share an edge if they are dependent given all its other columns.

    Conditioning on the effect adds edges to the cause, and conditioning on the cause removes
    edges from the effect. The score is the difference of the two changes in edge density.
    """

    def __init__(self, alpha: float = 0.01) -> None:
        if not 0 < alpha < 1:
            raise ValueError("alpha must lie between 0 and 1")
        self.alpha = alpha

    def score(self, x: Array, y: Array) -> Array:
        return in_batches(
            lambda x, y: self._change(x, y) - self._change(y, x), x, y, 20_000 // x.shape[1]
        )

    def _change(self, side: Array, other: Array) -> Array:
        both, dim = standardise(np.dstack([side, other])), side.shape[2]
        if dim == 1 or both.shape[1] <= both.shape[2]:  # no edge, or no degree of freedom
            return np.zeros(len(side))
        return self._density(both, dim) - self._density(both[:, :, :dim], dim)

    def _density(self, values: Array, dim: int) -> Array:
        """The share of pairs among the first `dim` columns that a t-test finds an edge between."""
        _, rows, columns = values.shape
        precision = np.linalg.inv(values.mT @ values / rows + RIDGE * np.eye(columns))
        a, b = np.triu_indices(dim, k=1)
        squared_correlations = precision[:, a, b] ** 2 / (precision[:, a, a] * precision[:, b, b])
        degrees = rows - columns
        critical = stdtrit(degrees, self.alpha / 2) ** 2
        return (squared_correlations > critical / (critical + degrees)).mean(axis=1)
