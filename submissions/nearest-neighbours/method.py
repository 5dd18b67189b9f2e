"""A function keeps neighbours together: rows with similar causes have similar effects.

The reverse need not hold, since many causes may share one effect.
"""

import numpy as np

from repcause import ScoreMethod


class NearestNeighbours(ScoreMethod):
    def __init__(self, neighbours: int = 1) -> None:
        self.neighbours = neighbours

    def score(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        pairs = ((_distances(a), _distances(b)) for a, b in zip(x, y, strict=True))
        return np.array([self._scatter(b, a) - self._scatter(a, b) for a, b in pairs])

    def _scatter(self, cause: np.ndarray, effect: np.ndarray) -> float:
        """The log distance between the effects of neighbouring causes."""
        count = min(self.neighbours, len(cause) - 1)
        nearest = np.argpartition(cause, count - 1, axis=1)[:, :count]
        return float(np.log(np.take_along_axis(effect, nearest, axis=1) + 1e-6).mean())


def _distances(rows: np.ndarray) -> np.ndarray:
    """Squared, on columns scaled to the unit interval; a row is never its own neighbour."""
    rows = rows.astype(float) / (np.ptp(rows, axis=0) + 1e-9)
    norms = (rows**2).sum(axis=1)
    distances = np.maximum(norms[:, None] + norms - 2 * rows @ rows.T, 0) / rows.shape[1]
    np.fill_diagonal(distances, np.inf)
    return distances
