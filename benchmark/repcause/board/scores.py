"""The scores, from which every page and figure is made."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from repcause.board.collect import Marks, Sheet, decision_curves
from repcause.intervals import (
    Estimate,
    TaskBootstrap,
    few_units_interval,
    gap_interval,
    interval,
    shared_ranks,
)
from repcause.tracks.track import AVERAGE, Slice
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, Relation

ACCURACY = "accuracy"  # every dataset's average is listed under this name, beside its track's own
DIRECTION = "direction"
# Both are ranked. This stands before the names `rank`, `gap` and `lead` in their contest.
PREFIXES = {ACCURACY: "", DIRECTION: "direction_"}
RANKED_DIVISIONS = ("standard", "open")
# The controls that get no unfair help. A lead is over the best of them.
BLIND_CONTROLS = ("constant", "marginals", "dependence", "one-side")
# Sums of floats differ in their last digits between machines; the files must not.
DIGITS = 6
# They share one pass over the resamples. More would only take memory.
METHODS_AT_ONCE, ANSWERS_AT_ONCE = 16, 200_000
MOST_SHOWN_UNITS = 50

# For accuracy and for direction, the average of each method that lacks no result.
Averages = dict[str, dict[str, Estimate]]


class Score(NamedTuple):
    method: str
    slice: str
    metric: str
    value: float
    seeds: int
    low: float = np.nan
    high: float = np.nan


class Scorer:
    """Measures one sheet, for the leaderboard and for `compare` alike."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, questions = sheet, sheet.questions
        self.slices = sheet.track.slices(questions) + sheet.track.quoted_slices(questions)
        has_arrow = questions["relation"] != Relation.NONE
        self.arrows = Slice(AVERAGE, "Direction alone", (questions["weight"] * has_arrow).values)
        self.right: dict[str, Array] = {}  # by question, as the mean of a method's seeds
        self.estimates: dict[str, dict[Slice, Estimate]] = {}  # of the methods that it has scored

    def metric_of(self, part: Slice) -> str:
        return DIRECTION if part is self.arrows else ACCURACY

    def _measured(self) -> Iterator[tuple[str, Marks, dict[Slice, Estimate]]]:
        """Each method, with an estimate for every slice that one of its seeds answered whole."""
        labels, questions = list(self.sheet.records), self.sheet.questions
        units, strata = (questions[name].to_numpy() for name in ("unit", "stratum"))
        bootstrap = TaskBootstrap(units, strata, stream("bootstrap", self.sheet.dataset))
        step = min(METHODS_AT_ONCE, max(1, ANSWERS_AT_ONCE // len(questions)))
        for start in range(0, len(labels), step):
            batch = {label: self.sheet.marks(label) for label in labels[start : start + step]}
            answered = {label: self._answered(marks) for label, marks in batch.items()}
            estimates = iter(
                bootstrap.estimates(
                    [(right, s.weights) for own in answered.values() for s, right in own.items()]
                )
            )
            for label, marks in batch.items():
                own = self._with_seeds(label, {part: next(estimates) for part in answered[label]})
                yield label, marks, own

    def scores_and_averages(self) -> tuple[list[Score], Averages]:
        scores: list[Score] = []
        averages: Averages = {ACCURACY: {}, DIRECTION: {}}
        for label, marks, own in self._measured():
            self.estimates[label] = own
            if marks.is_complete and self.sheet.questions["unit"].nunique() <= MOST_SHOWN_UNITS:
                self.right[label] = whole_seeds(marks.correct).mean(axis=0)
            for part, estimate in own.items():
                scores += self._of_slice(label, marks, part, estimate)
                if part.name == AVERAGE and marks.is_complete:
                    averages[self.metric_of(part)][label] = estimate
            scores += self._others(label, marks)
        return scores, averages

    def by_unit(self) -> pd.DataFrame:
        """The score of each method, as a column, on each unit, if those are few."""
        weights, units = self.sheet.questions["weight"], self.sheet.questions["unit"]
        sums = pd.DataFrame(self.right, weights.index).mul(weights, axis=0).groupby(units).sum()
        return sums.div(weights.groupby(units).sum(), axis=0).dropna()

    def _answered(self, marks: Marks) -> dict[Slice, Array]:
        found = {s: whole_seeds(marks.correct.compress(s.weights > 0, 1)) for s in self.slices}
        found[self.arrows] = whole_seeds(marks.direction).compress(self.arrows.weights > 0, 1)
        return {part: right for part, right in found.items() if right.size}

    def _with_seeds(self, label: str, estimates: dict[Slice, Estimate]) -> dict[Slice, Estimate]:
        """A method's resamples do not depend on who else is on the sheet."""
        dataset = self.sheet.dataset
        rngs = {
            ACCURACY: stream("bootstrap", dataset, label),
            DIRECTION: stream("direction", dataset, label),
        }
        return {s: each.with_seeds(rngs[self.metric_of(s)]) for s, each in estimates.items()}

    def _of_slice(
        self, label: str, marks: Marks, part: Slice, estimate: Estimate
    ) -> Iterator[Score]:
        track, seeds, bounds = self.sheet.track, len(estimate.by_seed), self._interval(estimate)
        if part is self.arrows:
            yield Score(label, AVERAGE, DIRECTION, rounded(estimate.value), seeds, *bounds)
            return
        yield (score := Score(label, part.name, track.metric, estimate.value, seeds, *bounds))
        for over, means in self._means(marks, part, estimate).items():
            if len(means) > 1:
                yield Score(label, part.name, f"{over}_std", rounded(means.std(ddof=1)), seeds)
        if part.name == AVERAGE and track.metric != ACCURACY:
            yield score._replace(metric=ACCURACY)

    def _means(self, marks: Marks, part: Slice, estimate: Estimate) -> dict[str, Array]:
        """The scores of the seeds and, if the track's spread is over those, of its groups."""
        means, over = {"seed": estimate.by_seed}, self.sheet.track.spread_over
        if over not in means:
            groups = self._groups_in[part]
            correct = whole_seeds(marks.correct.compress(part.weights > 0, 1)).mean(axis=0)
            means[over] = np.bincount(groups, correct) / np.bincount(groups)
        return means

    @cached_property
    def _groups_in(self) -> dict[Slice, Array]:
        """For each slice's questions, the number of the group that the track's spread is over."""
        groups = self.sheet.questions[self.sheet.track.spread_over].to_numpy()
        return {part: pd.factorize(groups[part.weights > 0])[0] for part in self.slices}

    def _interval(self, estimate: Estimate) -> tuple[float, float]:
        if not self.sheet.track.has_few_units:
            return bounds_of(estimate)
        low, high = few_units_interval(estimate.value, estimate.draws, estimate.units)
        return rounded(low), rounded(high)

    def _others(self, label: str, marks: Marks) -> Iterator[Score]:
        """The figures without an interval."""
        if not (seeds := len(correct := whole_seeds(marks.correct))):
            return
        weights = self.sheet.questions["weight"].to_numpy()
        if self.sheet.track.has_decision_curve:
            curves = decision_curves(correct, whole_seeds(marks.confidence), weights)
            area = np.average(curves.mean(axis=0), weights=weights)
            yield Score(label, AVERAGE, "audrc", rounded(area), seeds)
        loss = np.average(whole_seeds(marks.log_loss).mean(axis=0), weights=weights)
        yield Score(label, AVERAGE, "log_loss", rounded(loss), seeds)
        yield Score(label, AVERAGE, "cpu_seconds", rounded(np.mean(marks.cpu_seconds)), seeds)


def contests(averages: Averages, divisions: Mapping[str, str]) -> Iterator[Score]:
    """Each method's rank, its gap to its division's best, and its lead over the controls."""
    for metric, estimates in averages.items():
        prefix, control = PREFIXES[metric], best_control(estimates)
        for division in RANKED_DIVISIONS:
            ranks = shared_ranks({m: e for m, e in estimates.items() if divisions[m] == division})
            best = next(iter(ranks), "")
            for label, rank in ranks.items():
                own = estimates[label]
                score = Score(label, AVERAGE, f"{prefix}rank", rank, len(own.by_seed))
                yield score
                yield score._replace(metric=f"{prefix}gap", **difference(estimates[best], own))
                if control:
                    lead = difference(own, estimates[control])
                    yield score._replace(metric=f"{prefix}lead", **lead)


def best_control(estimates: Mapping[str, Estimate]) -> str | None:
    controls = [name for name in BLIND_CONTROLS if name in estimates]
    return max(controls, key=lambda name: estimates[name].value, default=None)


def difference(first: Estimate, second: Estimate) -> dict[str, Any]:
    """Its value and its paired bounds, which are NaN where units are too few."""
    low, high = gap_interval(first, second)
    return {
        "value": rounded(first.value - second.value),
        "low": rounded(low),
        "high": rounded(high),
    }


def whole_seeds(values: Array) -> Array:
    """The seeds that answered every one of these questions."""
    return values[~np.isnan(values).any(axis=1)]


def bounds_of(estimate: Estimate) -> tuple[float, float]:
    low, high = interval(estimate.draws.clip(0, 1))
    return rounded(low), rounded(high)


def rounded(value: float | np.floating) -> float:
    return round(float(value), DIGITS) + 0.0  # never -0.0
