"""A method's stored answers beside the truth, and two methods on the same questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.collect import Sheet, collect, label_among
from repcause.board.development import with_baselines
from repcause.board.document import PLACE, Document
from repcause.board.scores import ACCURACY, DIRECTION, Scorer, difference, rounded
from repcause.board.standings import Combined, Standings, View, combine, standings_of
from repcause.intervals import Estimate
from repcause.storing.folder import OutputFolder
from repcause.storing.result_files import exam_of, read_provenances
from repcause.storing.results import PROBABILITY_COLUMNS
from repcause.tracks.pairs import NOTE
from repcause.tracks.suites import SUITES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.store import cache, catalog, parquet
from repcause_datasets.tasks import Array, Relation

# What a question needs only in order to be asked or resampled.
INTERNAL = ["task", "start", "unit", "stratum"]
# Zero in these columns means that the task is not cut, or that all tasks are alike.
SIZES = ["rows", "dx", "dy"]

Line = dict[str, Any]  # of the table that `repcause.compare` returns


def _sheets_of(folder: str | Path, *names: str | Path) -> tuple[list[Sheet], list[str]]:
    """The sheets that all these methods are on, with them alone, and the methods' labels."""
    if not all(isinstance(name, str | Path) for name in names):
        raise InvalidInput("Give a method by its name, as scores.csv has it.")
    out = OutputFolder(Path(folder))
    by_folder: dict[Path, list[Path]] = {}
    for file in out.require_results():
        by_folder.setdefault(file.parent, []).append(file)
    own = {read_provenances(files[0])[0].method: files for files in by_folder.values()}
    # Any method's results on development draws bring the shipped baselines along.
    exams = {file: exam_of(file) for files in own.values() for file in files}
    on_draws = [file for file, exam in exams.items() if exam and catalog.is_dev(exam[2])]
    shipped = [m for each in with_baselines(collect(out, on_draws).sheets) for m in each.records]
    labels = [label_among(sorted({*own, *shipped}), str(name)) for name in names]
    files = sorted({*on_draws, *(file for label in labels for file in own.get(label, []))})
    return [
        replace(sheet, records={label: sheet.records[label] for label in labels})
        for sheet in with_baselines(collect(out, files).sheets)
        if sheet.records.keys() >= set(labels)
    ], labels


def read_predictions(method: str | Path, folder: str | Path) -> pd.DataFrame:
    sheets, (label,) = _sheets_of(folder, method)
    frames = [frame for sheet in sheets for frame in _answers(_with_metadata(sheet), label)]
    return pd.concat(frames, ignore_index=True)


def _with_metadata(sheet: Sheet) -> Sheet:
    """A folder's key lacks most columns of a user's dataset, but this machine may have them."""
    _, name, version, is_quick = sheet.exam
    if not (version.startswith(catalog.LOCAL) and cache.path_of(name, version).exists()):
        return sheet
    key = parquet.answer_key(cache.read(name, version, version.removeprefix(catalog.LOCAL)).table)
    return replace(sheet, questions=sheet.track.questions(key.to_pandas(), is_quick))


def _answers(sheet: Sheet, label: str) -> Iterator[pd.DataFrame]:
    """A table for each of the method's jobs, with one line a question."""
    questions, correct = sheet.questions, sheet.marks(label).correct
    unused = [name for name in SIZES if not questions[name].any()]
    known = questions.drop(columns=[*INTERNAL, *unused])
    asks_for_direction = sheet.marker.asks_for_direction
    for result in sheet.records[label].results(sheet.exam):
        at, seed = sheet.marker.positions(result), result.provenance.seed
        arrow = np.select(
            [result.lean > 0, result.lean < 0], [Relation.X_CAUSES_Y, Relation.Y_CAUSES_X]
        )
        asked = known.iloc[at].reset_index(drop=True)
        answers = pd.DataFrame(
            {"track": sheet.track.name, "dataset": sheet.dataset, "version": sheet.version}
            | {"seed": seed, "id": asked.pop("id"), "relation": asked.pop("relation").astype(int)}
            | {"predicted": arrow if asks_for_direction else result.predicted.astype(int)}
            | {"correct": correct[seed, at]}
            | dict(zip(PROBABILITY_COLUMNS, result.probabilities.T, strict=True))
        )
        taken = {*answers, *asked}
        notes = {n: n.removeprefix(NOTE) for n in asked if n.removeprefix(NOTE) not in taken}
        yield answers.join(asked.rename(columns=notes))


@dataclass(frozen=True, eq=False)
class Comparison:
    """On one dataset, or on one suite."""

    title: str
    labels: list[str]
    lines: list[tuple[str, Line]]  # each with its title
    sheet: Sheet | None = None


def compare_methods(
    first: str | Path, second: str | Path, folder: str | Path, datasets: Sequence[str]
) -> list[Comparison]:
    """On the datasets, or else wherever each of the two has a whole seed."""
    sheets, labels = _sheets_of(folder, first, second)
    if labels[0] == labels[1]:
        raise InvalidInput(f"Both names mean {labels[0]}. Give two different methods.")
    with threadpool_limits(1, "blas"):  # its threads would only spin between small products
        scorers = {standings_of(each, each.sheet.records): each for each in map(Scorer, sheets)}
    views = [view for view in scorers if all(map(view.cell, labels))]
    if not views:
        raise InvalidInput(f"{' and '.join(labels)} have no dataset in common in {folder}.")
    combined = [view for view in combine(views) if all(map(view.cell, labels))]
    if datasets:
        document = Document(views, {}, {}, combined=combined)
        kind = "dataset on which both have results:"
        chosen = [view for spec in datasets for view in document.named(str(spec), kind)]
        views = [view for view in views if view in chosen]
        combined = [view for view in combined if view in chosen]
    by_suite = ([view for view in combined if view.suite is suite] for suite in SUITES)
    on_datasets = [_on_dataset(view, scorers[view], labels) for view in views]
    return on_datasets + [_on_suite(parts, labels) for parts in by_suite if parts]


def _on_dataset(view: Standings, scorer: Scorer, labels: list[str]) -> Comparison:
    first, second = (scorer.estimates[label] for label in labels)
    lines = [
        (part.title, _line(view, part.name, scorer.metric_of(part), first[part], second[part]))
        for part in first
        if part in second and part.title
    ]
    return Comparison(f"{view.track.title}, on {view.name}", labels, lines, scorer.sheet)


def _on_suite(parts: list[Combined], labels: list[str]) -> Comparison:
    lines = [
        (title, _line(view, view.part, metric, *(view.averages[metric][m] for m in labels)))
        for view in parts
        for metric, title in ((ACCURACY, view.title), (DIRECTION, f"{view.title}, direction alone"))
    ]
    return Comparison(f"Version {parts[0].version} of the suite", labels, lines)


def _line(view: View, part: str, metric: str, a: Estimate, b: Estimate) -> Line:
    gap = difference(a, b)
    return (
        dict(zip(PLACE, view.place, strict=True))
        | {"slice": part, "metric": metric, "a": rounded(a.value), "b": rounded(b.value)}
        | {"difference": gap["value"], "low": gap["low"], "high": gap["high"]}
        | {"seeds_a": len(a.by_seed), "seeds_b": len(b.by_seed)}
    )


def confusion(sheet: Sheet, label: str) -> Array:
    """For each true relation, the shares of a method's answers."""
    answers = pd.concat(_answers(sheet, label), ignore_index=True)
    is_whole = answers.groupby("seed")["id"].transform("size") == len(sheet.questions)
    answers = answers[is_whole]
    weights = np.zeros((len(Relation), len(Relation)))
    np.add.at(weights, (answers["relation"], answers["predicted"]), answers["weight"])
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, np.nan))
