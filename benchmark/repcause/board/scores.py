"""The long table of scores, from which every page and figure is made."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from repcause.board.bootstrap import (
    Estimate,
    TaskBootstrap,
    few_units_interval,
    gap_interval,
    mean_of,
    shared_ranks,
)
from repcause.board.collect import Table
from repcause.board.marking import Marks, decision_curves
from repcause.intervals import interval
from repcause.tracks.track import AVERAGE, Slice
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, Relation

HEADLINE = "accuracy"  # every table's average is listed under this name too
RANKED_DIVISIONS = ("standard", "open")
# Sums of floats differ in their last digits between machines; the files must not.
DIGITS = 6
# They share one pass over the resamples. More would only take memory.
METHODS_AT_ONCE = 16


class Score(NamedTuple):
    method: str
    slice: str
    metric: str
    value: float
    seeds: int
    low: float = np.nan
    high: float = np.nan


class Scorer:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.slices = table.track.slices(table.questions)
        has_arrow = table.questions["relation"] != Relation.NONE
        self.arrows = Slice(AVERAGE, "", (table.questions["weight"] * has_arrow).to_numpy())
        units, strata = (table.questions[name].to_numpy() for name in ("unit", "stratum"))
        self.bootstrap = TaskBootstrap(units, strata, stream("bootstrap", table.dataset))
        self.averages: dict[str, Estimate] = {}  # of the methods that lack no result
        self.draws: dict[str, Array] = {}

    @cached_property
    def groups_in(self) -> dict[Slice, Array]:
        """For each slice's questions, the number of the group that the track's spread is over."""
        groups = self.table.questions[self.table.track.spread_over].to_numpy()
        return {part: pd.factorize(groups[part.weights > 0])[0] for part in self.slices}

    def scores(self, divisions: Mapping[str, str]) -> Iterator[Score]:
        labels = list(self.table.rows)
        for start in range(0, len(labels), METHODS_AT_ONCE):
            batch = {label: self.table.marks(label) for label in labels[start:][:METHODS_AT_ONCE]}
            answered = {label: self._answered(marks) for label, marks in batch.items()}
            estimates = iter(
                self.bootstrap.estimates(
                    [(right, s.weights) for own in answered.values() for s, right in own.items()]
                )
            )
            for label, marks in batch.items():
                own = {part: (right, next(estimates)) for part, right in answered[label].items()}
                direction = own.pop(self.arrows, None)
                yield from self._slices(label, own, marks.is_complete)
                if direction:
                    yield self._direction(label, direction[1])
                yield from self._others(label, marks)
        yield from _ranks(self.averages, self.draws, divisions)

    def _answered(self, marks: Marks) -> dict[Slice, Array]:
        """For each slice that a seed has answered whole, the marks of those seeds."""
        found = {s: whole_seeds(marks.correct.compress(s.weights > 0, 1)) for s in self.slices}
        found[self.arrows] = whole_seeds(marks.direction).compress(self.arrows.weights > 0, 1)
        return {part: right for part, right in found.items() if right.size}

    def _slices(
        self, label: str, measured: dict[Slice, tuple[Array, Estimate]], is_complete: bool
    ) -> Iterator[Score]:
        track, rng = self.table.track, stream("bootstrap", self.table.dataset, label)
        for part, (correct, estimate) in measured.items():
            draws = estimate.draws(rng)
            bounds = self._interval(estimate.value, draws, part)
            score = Score(label, part.name, track.metric, estimate.value, len(correct), *bounds)
            yield score
            for over, means in self._means(part, correct, estimate).items():
                if len(means) > 1:
                    spread = _rounded(means.std(ddof=1))
                    yield Score(label, part.name, f"{over}_std", spread, len(correct))
            if part.name == AVERAGE and track.metric != HEADLINE:
                yield score._replace(metric=HEADLINE)
            if part.name == AVERAGE and is_complete:
                self.averages[label], self.draws[label] = estimate, draws

    def _means(self, part: Slice, correct: Array, estimate: Estimate) -> dict[str, Array]:
        """The scores of the seeds and, if the track's spread is over those, of its groups."""
        means, over = {"seed": estimate.by_seed}, self.table.track.spread_over
        if over not in means:
            groups = self.groups_in[part]
            means[over] = np.bincount(groups, correct.mean(axis=0)) / np.bincount(groups)
        return means

    def _direction(self, label: str, estimate: Estimate) -> Score:
        """On the tasks with an arrow, how often the likelier arrow is right."""
        draws = estimate.draws(stream("direction", self.table.dataset, label))
        bounds, seeds = self._interval(estimate.value, draws, self.arrows), len(estimate.by_seed)
        return Score(label, AVERAGE, "direction", _rounded(estimate.value), seeds, *bounds)

    def _interval(self, value: float, draws: Array, part: Slice) -> tuple[float, float]:
        if not self.table.track.has_few_units:
            return _bounds(draws)
        low, high = few_units_interval(value, draws, self.bootstrap.effective_units(part.weights))
        return _rounded(low), _rounded(high)

    def _others(self, label: str, marks: Marks) -> Iterator[Score]:
        """The figures without an interval."""
        if not (seeds := len(correct := whole_seeds(marks.correct))):
            return
        weights = self.table.questions["weight"].to_numpy()
        if self.table.track.has_decision_curve:
            curves = decision_curves(correct, whole_seeds(marks.confidence), weights)
            area = np.average(curves.mean(axis=0), weights=weights)
            yield Score(label, AVERAGE, "audrc", _rounded(area), seeds)
        loss = np.average(whole_seeds(marks.log_loss).mean(axis=0), weights=weights)
        yield Score(label, AVERAGE, "log_loss", _rounded(loss), seeds)
        yield Score(label, AVERAGE, "cpu_seconds", _rounded(np.mean(marks.cpu_seconds)), seeds)


def combined_scores(
    estimates: Mapping[str, Sequence[Estimate]], divisions: Mapping[str, str]
) -> Iterator[Score]:
    """The mean of each method's tables, with its interval and its rank."""
    means = {label: mean_of(own) for label, own in estimates.items()}
    draws = {label: mean.draws(stream("combined", label)) for label, mean in means.items()}
    for label, mean in means.items():
        seeds, bounds = len(mean.by_seed), _bounds(draws[label])
        yield Score(label, AVERAGE, HEADLINE, _rounded(mean.value), seeds, *bounds)
    yield from _ranks(means, draws, divisions)


def _ranks(
    estimates: Mapping[str, Estimate], draws: Mapping[str, Array], divisions: Mapping[str, str]
) -> Iterator[Score]:
    for division in RANKED_DIVISIONS:
        values = {m: each.value for m, each in estimates.items() if divisions[m] == division}
        ranks = shared_ranks(values, draws)
        best = next(iter(ranks), "")
        for label, rank in ranks.items():
            seeds, gap = len(estimates[label].by_seed), _rounded(values[best] - values[label])
            yield Score(label, AVERAGE, "rank", rank, seeds)
            low, high = gap_interval(draws[best], draws[label])
            yield Score(label, AVERAGE, "gap", gap, seeds, _rounded(low), _rounded(high))


def whole_seeds(values: Array) -> Array:
    """The seeds that answered every one of these questions."""
    return values[~np.isnan(values).any(axis=1)]


def _bounds(draws: Array) -> tuple[float, float]:
    low, high = interval(draws.clip(0, 1))
    return _rounded(low), _rounded(high)


def _rounded(value: float | np.floating) -> float:
    return round(float(value), DIGITS) + 0.0  # never -0.0
