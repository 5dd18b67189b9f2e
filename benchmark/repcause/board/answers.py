"""A method's stored answers, each beside the truth and what is known of its task."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from repcause.board.collect import Board, Table, collect
from repcause.storing.folder import OutputFolder
from repcause.storing.result_files import read_provenances
from repcause.storing.results import PROBABILITY_COLUMNS
from repcause.tracks.pairs import NOTE
from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.store import cache, catalog, parquet
from repcause_datasets.tasks import Relation

# What a question needs only in order to be asked or resampled.
INTERNAL = ["task", "start", "unit", "stratum"]
# Zero in these columns means that the task is not cut, or that all tasks are alike.
SIZES = ["rows", "dx", "dy"]


def collect_rows(folder: str | Path, *names: str | Path) -> tuple[Board, list[str]]:
    """The board of these methods alone, and their labels. A submission's folder names its row."""
    if not all(isinstance(name, str | Path) for name in names):
        raise InvalidInput("Give a method as the name of its row, as scores.csv has it.")
    out = OutputFolder(Path(folder))
    by_row: dict[Path, list[Path]] = {}
    for file in out.require_results():
        by_row.setdefault(file.parent, []).append(file)
    files = {read_provenances(own[0])[0].method: own for own in by_row.values()}
    labels = [label_among(list(files), str(name)) for name in names]
    return collect(out, [file for label in set(labels) for file in files[label]]), labels


def label_among(labels: list[str], name: str) -> str:
    def plain(text: str) -> str:
        return "".join(text.lower().split())

    for wanted in (name, Path(name).name):
        if wanted in labels:
            return wanted
        if found := [label for label in labels if plain(label) == plain(wanted)]:
            return found[0]
    raise unknown("method with results here:", name, labels)


def read_predictions(method: str | Path, folder: str | Path) -> pd.DataFrame:
    board, (label,) = collect_rows(folder, method)
    frames = [answers_on(_with_metadata(table), label) for table in board.tables]
    return pd.concat(frames, ignore_index=True)


def _with_metadata(table: Table) -> Table:
    """A folder's key lacks most columns of a user's dataset, but this machine may have them."""
    _, name, version, is_quick = table.key
    if not (version.startswith(catalog.LOCAL) and cache.path_of(name, version).exists()):
        return table
    key = parquet.answer_key(cache.read(name, version, version.removeprefix(catalog.LOCAL)).table)
    return replace(table, questions=table.track.questions(key.to_pandas(), is_quick))


def answers_on(table: Table, label: str) -> pd.DataFrame:
    """One line for each question and seed."""
    return pd.concat(_by_result(table, label), ignore_index=True)


def _by_result(table: Table, label: str) -> Iterator[pd.DataFrame]:
    questions, correct = table.questions, table.marks(label).correct
    unused = [name for name in SIZES if not questions[name].any()]
    known = questions.drop(columns=[*INTERNAL, *unused])
    asks_for_direction = table.track.asks_for_direction(questions)
    for result in table.rows[label].results(table.key):
        at, seed = table.marker.positions(result), result.provenance.seed
        arrow = np.select(
            [result.lean > 0, result.lean < 0], [Relation.X_CAUSES_Y, Relation.Y_CAUSES_X]
        )
        asked = known.iloc[at].reset_index(drop=True)
        answers = pd.DataFrame(
            {"track": table.track.name, "dataset": table.dataset, "version": table.version}
            | {"seed": seed, "id": asked.pop("id"), "relation": asked.pop("relation").astype(int)}
            | {"predicted": arrow if asks_for_direction else result.predicted.astype(int)}
            | {"correct": correct[seed, at]}
            | dict(zip(PROBABILITY_COLUMNS, result.probabilities.T, strict=True))
        )
        taken = {*answers, *asked}
        notes = {n: n.removeprefix(NOTE) for n in asked if n.removeprefix(NOTE) not in taken}
        yield answers.join(asked.rename(columns=notes))
