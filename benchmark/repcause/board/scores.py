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
        self.scores: list[Score] = []
        self.averages: Averages = {ACCURACY: {}, DIRECTION: {}}
        # For every slice that one of a method's seeds answered whole.
        self.estimates: dict[str, dict[Slice, Estimate]] = {}

        units, strata = (questions[name].to_numpy() for name in ("unit", "stratum"))
        bootstrap = TaskBootstrap(units, strata, stream("bootstrap", sheet.dataset))
        labels = list(sheet.records)
        step = min(METHODS_AT_ONCE, max(1, ANSWERS_AT_ONCE // len(questions)))
        for start in range(0, len(labels), step):
            batch = {label: sheet.marks(label) for label in labels[start : start + step]}
            answered = {label: self._answered(marks) for label, marks in batch.items()}
            asked = [(right, s.weights) for own in answered.values() for s, right in own.items()]
            estimates = iter(bootstrap.estimates(asked))
            for label, marks in batch.items():
                self._add(label, marks, {part: next(estimates) for part in answered[label]})

    def metric_of(self, part: Slice) -> str:
        return DIRECTION if part is self.arrows else ACCURACY

    def _answered(self, marks: Marks) -> dict[Slice, Array]:
        found = {s: whole_seeds(marks.correct.compress(s.weights > 0, 1)) for s in self.slices}
        found[self.arrows] = whole_seeds(marks.direction).compress(self.arrows.weights > 0, 1)
        return {part: right for part, right in found.items() if right.size}

    def _add(self, label: str, marks: Marks, estimates: dict[Slice, Estimate]) -> None:
        """The resamples of a method's seeds do not depend on who else is on the sheet."""
        rngs = {
            ACCURACY: stream("bootstrap", self.sheet.dataset, label),
            DIRECTION: stream("direction", self.sheet.dataset, label),
        }
        own = {s: each.with_seeds(rngs[self.metric_of(s)]) for s, each in estimates.items()}
        self.estimates[label] = own
        for part, estimate in own.items():
            self.scores += self._of_slice(label, marks, part, estimate)
            if part.name == AVERAGE and marks.is_complete:
                self.averages[self.metric_of(part)][label] = estimate
        self.scores += self._others(label, marks)

    def _of_slice(
        self, label: str, marks: Marks, part: Slice, estimate: Estimate
    ) -> Iterator[Score]:
        track, seeds = self.sheet.track, len(estimate.by_seed)
        bounds = bounds_of(estimate, track.has_few_units)
        if part is self.arrows:
            yield Score(label, AVERAGE, DIRECTION, rounded(estimate.value), seeds, *bounds)
            return
        yield (score := Score(label, part.name, track.metric, estimate.value, seeds, *bounds))
        means = {"seed": estimate.by_seed}
        if track.spread_over not in means:
            groups = self._groups_in[part]
            correct = whole_seeds(marks.correct.compress(part.weights > 0, 1)).mean(axis=0)
            means[track.spread_over] = np.bincount(groups, correct) / np.bincount(groups)
        for over, values in means.items():
            if len(values) > 1:
                yield Score(label, part.name, f"{over}_std", rounded(values.std(ddof=1)), seeds)
        if part.name == AVERAGE and track.metric != ACCURACY:
            yield score._replace(metric=ACCURACY)

    @cached_property
    def _groups_in(self) -> dict[Slice, Array]:
        """For each slice's questions, the number of the group that the track's spread is over."""
        groups = self.sheet.questions[self.sheet.track.spread_over].to_numpy()
        return {part: pd.factorize(groups[part.weights > 0])[0] for part in self.slices}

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


def bounds_of(estimate: Estimate, has_few_units: bool = False) -> tuple[float, float]:
    if has_few_units:
        low, high = few_units_interval(estimate.value, estimate.draws, estimate.units)
    else:
        low, high = interval(estimate.draws.clip(0, 1))
    return rounded(low), rounded(high)


def rounded(value: float | np.floating) -> float:
    return round(float(value), DIGITS) + 0.0  # never -0.0
