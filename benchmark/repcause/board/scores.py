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
from repcause_datasets.tasks import Array

HEADLINE = "accuracy"  # every table's average is listed under this name too
RANKED_DIVISIONS = ("standard", "open")
# Sums of floats differ in their last digits between machines; the files must not.
DIGITS = 6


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
        units, strata = (table.questions[name].to_numpy() for name in ("unit", "stratum"))
        self.bootstrap = TaskBootstrap(units, strata, stream("bootstrap", table.dataset))
        self.averages: dict[str, Estimate] = {}  # of the methods that lack no result
        self.draws: dict[str, Array] = {}

    @cached_property
    def questions_in(self) -> dict[Slice, pd.DataFrame]:
        questions = self.table.questions
        return {s: questions.assign(weight=s.weights)[s.weights > 0] for s in self.slices}

    def scores(self, divisions: Mapping[str, str]) -> Iterator[Score]:
        for label, marks in self.table.marks.items():
            yield from self._slices(label, marks)
            yield from self._direction(label, marks)
            yield from self._costs(label, marks)
        yield from _ranks(self.averages, self.draws, divisions)

    def _slices(self, label: str, marks: Marks) -> Iterator[Score]:
        track, rng = self.table.track, stream("bootstrap", self.table.dataset, label)
        whole = {part: whole_seeds(marks.correct[:, part.weights > 0]) for part in self.slices}
        answered = {part: correct for part, correct in whole.items() if len(correct)}
        if not answered:
            return
        estimates = self.bootstrap.estimates([(c, part.weights) for part, c in answered.items()])
        for (part, correct), estimate in zip(answered.items(), estimates, strict=True):
            draws = estimate.draws(rng)
            bounds = self._interval(estimate.value, draws, part)
            score = Score(label, part.name, track.metric, estimate.value, len(correct), *bounds)
            yield score
            for metric, spread in track.spreads(self.questions_in[part], correct).items():
                yield Score(label, part.name, metric, _rounded(spread), len(correct))
            if part.name == AVERAGE and track.metric != HEADLINE:
                yield score._replace(metric=HEADLINE)
            if part.name == AVERAGE and marks.is_complete:
                self.averages[label], self.draws[label] = estimate, draws

    def _direction(self, label: str, marks: Marks) -> Iterator[Score]:
        """On the tasks with an arrow, how often the likelier arrow is right."""
        questions, rng = self.table.questions, stream("direction", self.table.dataset, label)
        arrows = Slice(AVERAGE, "", (questions["weight"] * (questions["relation"] > 0)).to_numpy())
        if arrows.weights.any() and len(right := whole_seeds(marks.direction)):
            estimate = self.bootstrap.estimate(right[:, arrows.weights > 0], arrows.weights)
            bounds = self._interval(estimate.value, estimate.draws(rng), arrows)
            yield Score(label, AVERAGE, "direction", _rounded(estimate.value), len(right), *bounds)
        if self.table.track.has_decision_curve and len(correct := whole_seeds(marks.correct)):
            weights = questions["weight"].to_numpy()
            curves = decision_curves(correct, whole_seeds(marks.confidence), weights)
            area = np.average(curves.mean(axis=0), weights=weights)
            yield Score(label, AVERAGE, "audrc", _rounded(area), len(correct))

    def _interval(self, value: float, draws: Array, part: Slice) -> tuple[float, float]:
        if not self.table.track.has_few_units:
            return _bounds(draws)
        low, high = few_units_interval(value, draws, self.bootstrap.effective_units(part.weights))
        return _rounded(low), _rounded(high)

    def _costs(self, label: str, marks: Marks) -> Iterator[Score]:
        if seeds := len(losses := whole_seeds(marks.log_loss)):
            loss = np.average(losses.mean(axis=0), weights=self.table.questions["weight"])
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
