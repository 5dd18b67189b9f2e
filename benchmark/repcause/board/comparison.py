"""Two methods on the same questions: their paired differences, and what each mistakes for what."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.answers import answers_on, collect_rows
from repcause.board.bootstrap import Estimate
from repcause.board.collect import Table
from repcause.board.document import PLACE, Document, standings
from repcause.board.scores import ACCURACY, DIRECTION, Scorer, difference, rounded
from repcause.board.standings import Combined, Standings, combine
from repcause.tracks.suites import SUITES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import Array, Relation


@dataclass(frozen=True)
class Difference:
    slice: str
    metric: str
    title: str
    first: Estimate
    second: Estimate

    @property
    def figures(self) -> dict[str, float]:
        """The bounds are NaN where independent tasks are too few."""
        gap = difference(self.first, self.second)
        return {
            "a": rounded(self.first.value),
            "b": rounded(self.second.value),
            "difference": gap.pop("value"),
            **gap,
            "seeds_a": len(self.first.by_seed),
            "seeds_b": len(self.second.by_seed),
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    """On one table, or on one suite."""

    place: tuple[str, str, str]
    title: str
    labels: list[str]
    differences: list[Difference]
    table: Table | None = None


def compare_rows(
    first: str | Path, second: str | Path, folder: str | Path, datasets: Sequence[str]
) -> list[Comparison]:
    """On the datasets, or else wherever each of the two has a whole seed."""
    board, labels = collect_rows(folder, first, second)
    if labels[0] == labels[1]:
        raise InvalidInput(f"Both names mean {labels[0]}. Give two different methods.")
    shared = (Scorer(table) for table in board.tables if len(table.rows) == len(labels))
    with threadpool_limits(1, "blas"):  # its threads would only spin between small products
        scorers = {standings(scorer, board.rows): scorer for scorer in shared}
    tables = [view for view in scorers if all(map(view.cell, labels))]
    if not tables:
        raise InvalidInput(f"{' and '.join(labels)} have no table in common in {folder}.")
    combined = [view for view in combine(tables) if all(map(view.cell, labels))]
    if datasets:
        document = Document(tables, board.rows, {}, combined=combined)
        kind = "dataset on which both have results:"
        chosen = [view for spec in datasets for view in document.named(str(spec), kind)]
        tables = [view for view in tables if view in chosen]
        combined = [view for view in combined if view in chosen]
    by_suite = ([view for view in combined if view.suite is suite] for suite in SUITES)
    on_tables = [_on_table(view, scorers[view], labels) for view in tables]
    return on_tables + [_on_suite(parts, labels) for parts in by_suite if parts]


def as_frame(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        dict(zip(PLACE, comparison.place, strict=True))
        | {"slice": each.slice, "metric": each.metric}
        | each.figures
        for comparison in comparisons
        for each in comparison.differences
    )


def _on_table(view: Standings, scorer: Scorer, labels: list[str]) -> Comparison:
    first, second = (scorer.estimates[label] for label in labels)
    differences = [
        Difference(part.name, scorer.metric_of(part), part.title, first[part], second[part])
        for part in first
        if part in second and part.title
    ]
    title = f"{view.track.title}, on {view.name}"
    return Comparison(view.place, title, labels, differences, scorer.table)


def _on_suite(parts: list[Combined], labels: list[str]) -> Comparison:
    differences = [
        Difference(view.part, metric, title, *(view.averages[metric][label] for label in labels))
        for view in parts
        for metric, title in ((ACCURACY, view.title), (DIRECTION, f"{view.title}, direction alone"))
    ]
    return Comparison(
        parts[0].place, f"Version {parts[0].version} of the suite", labels, differences
    )


def confusion(table: Table, label: str) -> Array:
    """For each true relation, the shares of a method's answers."""
    answers = answers_on(table, label)
    is_whole = answers.groupby("seed")["id"].transform("size") == len(table.questions)
    answers = answers[is_whole]
    weights = np.zeros((len(Relation), len(Relation)))
    np.add.at(weights, (answers["relation"], answers["predicted"]), answers["weight"])
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, np.nan))
