"""Bootstrap intervals over tasks and seeds, and ranks that respect them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause.intervals import interval, widening, wilson_interval
from repcause_datasets.tasks import Array

DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over seeds and tasks, with what it takes to resample both."""

    value: float
    task_deviations: Array
    by_seed: Array

    def draws(self, rng: RandomState) -> Array:
        over_seeds = seed_deviations(self.by_seed, rng, len(self.task_deviations))
        return self.value + self.task_deviations + over_seeds


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Of several tables. One fit may answer two of them, so their seeds are resampled together."""
    seeds = min(len(each.by_seed) for each in estimates)
    return Estimate(
        math.fsum(each.value for each in estimates) / len(estimates),
        np.mean([each.task_deviations for each in estimates], axis=0),
        np.mean([each.by_seed[:seeds] for each in estimates], axis=0),
    )


class TaskBootstrap:
    """Resamples units within their strata. All methods share the draws, which pairs them."""

    def __init__(self, unit: Array, stratum: Array, rng: RandomState, draws: int = DRAWS) -> None:
        self._unit, names = pd.factorize(unit)
        stratum_of_unit = pd.Series(stratum).groupby(self._unit).first()
        self._excess = np.zeros((draws, len(names)))
        for members in stratum_of_unit.groupby(stratum_of_unit).indices.values():
            if (size := len(members)) > 1:
                # Drawing one unit fewer than there are removes the bootstrap's narrowness.
                counts = rng.multinomial(size - 1, np.full(size, 1 / size), draws)
                self._excess[:, members] = counts * size / (size - 1) - 1
        self._excess *= widening(len(names) - stratum_of_unit.nunique())

    def estimate(self, marks: Array, weights: Array) -> Estimate:
        """The weighted mean of (seeds, questions) marks, given for the questions with a weight."""
        return self.estimates([(marks, weights)])[0]

    def estimates(self, slices: Sequence[tuple[Array, Array]]) -> list[Estimate]:
        """For several pairs of marks and weights, in one pass over the draws."""
        values, by_seed, shares = [], [], np.zeros((len(slices), self._excess.shape[1]))
        for by_unit, (marks, weights) in zip(shares, slices, strict=True):
            inside = weights > 0
            each = weights[inside]
            values.append(_exact_mean(marks, each))
            by_seed.append(marks @ each / each.sum())
            excess = (marks.mean(axis=0) - values[-1]) * (each / each.sum())
            by_unit[:] = np.bincount(self._unit[inside], excess, len(by_unit))
        return list(map(Estimate, values, shares @ self._excess.T, by_seed))

    def effective_units(self, weights: Array) -> float:
        """How many equally weighted units would be worth as much (Kish)."""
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


def gap_interval(first: Array, second: Array) -> tuple[float, float]:
    """From the draws of two shares. Widened draws can pass what such a difference can be."""
    return interval((first - second).clip(-1, 1))


def shared_ranks(values: Mapping[str, float], draws: Mapping[str, Array]) -> dict[str, int]:
    """Best first. A method shares its group's rank until it is separably behind the leader."""
    ranks: dict[str, int] = {}
    leader = None
    for place, name in enumerate(sorted(values, key=lambda name: (-values[name], name)), start=1):
        if leader is None or gap_interval(draws[leader], draws[name])[0] > 1e-12:
            leader, rank = name, place
        ranks[name] = rank
    return ranks
