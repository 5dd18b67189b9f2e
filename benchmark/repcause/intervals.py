"""The two kinds of 95% interval: from resampled draws, and for a share of a count."""

import numpy as np
from scipy.special import ndtri, stdtrit

from repcause_datasets.tasks import Array

TAILS = (0.025, 0.975)
NORMAL_QUANTILE = float(ndtri(TAILS[1]))


def interval(draws: Array) -> tuple[float, float]:
    """NumPy's quantiles, which take several times as long."""
    low, high = np.interp(np.multiply(TAILS, len(draws) - 1), np.arange(len(draws)), np.sort(draws))
    return float(low), float(high)


def widening(degrees_of_freedom: int) -> float:
    """Student's t over the normal quantile: a spread estimated from few values is uncertain."""
    return float(stdtrit(max(degrees_of_freedom, 1), TAILS[1]) / NORMAL_QUANTILE)


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    pull = NORMAL_QUANTILE**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(float(centre - reach), 0.0), min(float(centre + reach), 1.0)
