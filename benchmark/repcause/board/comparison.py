"""Two methods on the same questions: their paired differences, and what each mistakes for what."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from repcause.board.answers import answers_on
from repcause.board.bootstrap import Estimate, gap_interval, mean_of
from repcause.board.collect import Board, Table
from repcause.board.scores import Scorer, whole_seeds
from repcause.tracks.suites import SUITE
from repcause.tracks.track import Slice
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, Relation

# With fewer independent units, a paired interval misses the truth too often to be shown.
LEAST_UNITS = 16


@dataclass(frozen=True)
class Difference:
    title: str
    first: Estimate
    second: Estimate
    bounds: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Comparison:
    table: Table
    seeds: list[int]
    differences: list[Difference]  # the last is of the average
    confusions: list[Array]  # of each method: for each true relation, the shares of its answers


def compare_rows(board: Board, labels: list[str]) -> Iterator[Comparison]:
    """On every table where each of the two has a whole seed."""
    for table in board.tables:
        correct = [whole_seeds(table.marks(m).correct) for m in labels if m in table.rows]
        if len(correct) == 2 and all(map(len, correct)):
            scorer, rng = Scorer(table), stream("compare", table.dataset)
            yield Comparison(
                table,
                [len(own) for own in correct],
                [_difference(scorer, part, correct, rng) for part in scorer.slices],
                [_confusion(table, label) for label in labels],
            )


def overall_difference(comparisons: list[Comparison]) -> Difference | None:
    """None unless they have every table of the overall rank."""
    by_table = {(c.table.track.label, c.table.label): c.differences[-1] for c in comparisons}
    if not by_table.keys() >= set(SUITE.tables):
        return None
    averages = [by_table[table] for table in SUITE.tables]
    first, second = mean_of([d.first for d in averages]), mean_of([d.second for d in averages])
    return Difference("Overall", first, second, paired_interval(first, second, stream("compare")))


def _difference(scorer: Scorer, part: Slice, correct: list[Array], rng: RandomState) -> Difference:
    bootstrap, inside = scorer.bootstrap, part.weights > 0
    first, second = bootstrap.estimates([(own[:, inside], part.weights) for own in correct])
    has_enough = bootstrap.effective_units(part.weights) >= LEAST_UNITS
    bounds = paired_interval(first, second, rng) if has_enough else None
    return Difference(part.title, first, second, bounds)


def paired_interval(first: Estimate, second: Estimate, rng: RandomState) -> tuple[float, float]:
    """Both come from one bootstrap, so a task that is hard for both cancels out."""
    return gap_interval(first.draws(rng), second.draws(rng))


def _confusion(table: Table, label: str) -> Array:
    answers = answers_on(table, label)
    is_whole = answers.groupby("seed")["id"].transform("size") == len(table.questions)
    answers = answers[is_whole]
    weights = np.zeros((len(Relation), len(Relation)))
    np.add.at(weights, (answers["relation"], answers["predicted"]), answers["weight"])
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, np.nan))
