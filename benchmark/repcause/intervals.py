"""95% intervals: for a share of a count, and by resampling tasks and seeds. Ranks respect them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.special import ndtri, stdtrit

from repcause_datasets.tasks import Array

TAILS = (0.025, 0.975)
NORMAL_QUANTILE = float(ndtri(TAILS[1]))
DRAWS = 2000
# With fewer independent units, a paired interval misses the truth too often to be used.
LEAST_UNITS = 16
COUNTS_AT_ONCE = 2**21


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


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over seeds and tasks, with what it takes to resample both."""

    value: float
    task_deviations: Array
    by_seed: Array
    units: float  # how many equally weighted, independent ones its tasks are worth (Kish)
    seed_deviations: Array | float = 0.0

    def with_seeds(self, rng: RandomState) -> "Estimate":
        """The same, with its seeds resampled too."""
        deviations = seed_deviations(self.by_seed, rng, len(self.task_deviations))
        return replace(self, seed_deviations=deviations)

    @property
    def draws(self) -> Array:
        return self.value + self.task_deviations + self.seed_deviations


def mean_of(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Of several datasets. One fit may answer two, so their seeds are resampled together."""
    seeds = min(len(each.by_seed) for each in estimates)
    return Estimate(
        math.fsum(np.multiply([each.value for each in estimates], weights)) / math.fsum(weights),
        np.average([each.task_deviations for each in estimates], 0, weights),
        np.average([each.by_seed[:seeds] for each in estimates], 0, weights),
        min(each.units for each in estimates),
    )


class TaskBootstrap:
    """Resamples units within their strata. All methods share the draws, which pairs them."""

    def __init__(self, unit: Array, stratum: Array, rng: RandomState, draws: int = DRAWS) -> None:
        self._unit, names = pd.factorize(unit)
        stratum_of_unit = pd.Series(stratum).groupby(self._unit).first()
        # How often each draw takes each unit: about once, so a byte holds it.
        self._counts = np.ones((draws, len(names)), np.uint8)
        self._size_of_stratum = np.ones(len(names))
        count = min(draws, 1 + self._counts.size // COUNTS_AT_ONCE)
        self._pieces = np.array_split(self._counts, count)
        for members in stratum_of_unit.groupby(stratum_of_unit).indices.values():
            if (size := len(members)) > 1:
                self._size_of_stratum[members] = size
                for piece in self._pieces:
                    # Drawing one unit fewer than there are removes the bootstrap's narrowness.
                    piece[:, members] = rng.multinomial(size - 1, [1 / size] * size, len(piece))
        self._widening = widening(len(names) - stratum_of_unit.nunique())

    def estimates(self, slices: Sequence[tuple[Array, Array]]) -> list[Estimate]:
        """Weighted means of (seeds, questions) marks, which are given for those with a weight.

        Several share one pass over the draws.
        """
        values, by_seed, shares = [], [], np.zeros((len(slices), self._counts.shape[1]))
        for by_unit, (marks, weights) in zip(shares, slices, strict=True):
            inside = weights > 0
            each = weights[inside]
            values.append(_exact_mean(marks, each))
            by_seed.append(marks @ each / each.sum())
            excess = (marks.mean(axis=0) - values[-1]) * (each / each.sum())
            by_unit[:] = np.bincount(self._unit[inside], excess, len(by_unit))
        units = [self._effective_units(weights) for _, weights in slices]
        scale = self._size_of_stratum / np.maximum(self._size_of_stratum - 1, 1)
        deviations = np.hstack([shares @ (piece * scale - 1).T for piece in self._pieces])
        return list(map(Estimate, values, self._widening * deviations, by_seed, units))

    def _effective_units(self, weights: Array) -> float:
        by_unit = np.bincount(self._unit, weights)
        return float(by_unit.sum() ** 2 / (by_unit**2).sum())


def _exact_mean(marks: Array, weights: Array) -> float:
    """The same on every machine."""
    if (weights == 1).all():  # marks are halves and wholes, which add up exactly
        return float(marks.sum() / marks.size)
    each = np.broadcast_to(weights, marks.shape)
    return math.fsum((marks * each).ravel().tolist()) / math.fsum(each.ravel().tolist())


def seed_deviations(means: Array, rng: RandomState, draws: int = DRAWS) -> Array:
    """Resampled minus observed mean of the seeds' scores; zero for a single seed."""
    seeds = len(means)
    if seeds < 2:
        return np.zeros(draws)
    picks = rng.randint(seeds, size=(draws, seeds - 1))
    deviations = (means - means.mean()) * widening(seeds - 1)
    return deviations.take(picks) @ np.full(seeds - 1, 1 / (seeds - 1))


def few_units_interval(share: float, draws: Array, units: float) -> tuple[float, float]:
    """With few units, percentiles are too narrow and shrink to a point at 100%.

    This is Wilson's, for the count that would give the draws' variance (Korn and Graubard).
    """
    if not (0 < share < 1 and units > 1.5):
        return wilson_interval(share, units)
    variance = float(draws.var())
    return wilson_interval(share, share * (1 - share) / variance if variance else math.inf)


def gap_interval(first: Estimate, second: Estimate) -> tuple[float, float]:
    """Both come from one bootstrap, so a task that is hard for both cancels out."""
    if first.units < LEAST_UNITS:
        return math.nan, math.nan
    gaps = first.draws - second.draws
    return interval(gaps.clip(-1, 1))  # widened draws can pass what a gap can be


def shared_ranks(estimates: Mapping[str, Estimate]) -> dict[str, int]:
    """Best first. A method shares its group's rank until it is separably behind the leader."""
    ranks: dict[str, int] = {}
    leader, order = None, sorted(estimates, key=lambda name: (-estimates[name].value, name))
    for place, name in enumerate(order, start=1):
        if leader is None or gap_interval(leader, estimates[name])[0] > 1e-12:
            leader, rank = estimates[name], place
        ranks[name] = rank
    return ranks
