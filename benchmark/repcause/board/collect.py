"""Sorts a folder's results by method and by exam, and marks them against the answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record, advising_deletion, checked_record
from repcause.storing.result_files import read_provenances
from repcause.storing.results import ExamId, Found, Provenance, Result
from repcause.tracks import TRACKS
from repcause.tracks.pairs import publishable
from repcause.tracks.track import Track
from repcause_datasets.errors import DamagedData, unknown
from repcause_datasets.store import cache, catalog, parquet
from repcause_datasets.store.cache import LOCAL
from repcause_datasets.tasks import Array

# A confident mistake costs at most 13.8, also where float16 rounded its probability to zero.
LEAST_PROBABILITY = 1e-6
SIGN_OF_RELATION = np.array([0, 1, -1])


@dataclass(eq=False)
class Marks:
    """One method on one exam. Arrays are (seeds, questions), NaN where a result is missing."""

    correct: Array
    direction: Array  # whether the likelier arrow is the true one; a tie is half right
    confidence: Array
    log_loss: Array
    cpu_seconds: list[float]

    @property
    def is_complete(self) -> bool:
        return not np.isnan(self.correct).any()


def decision_curves(correct: Array, confidence: Array, weights: Array) -> Array:
    """For each seed and question, the weighted accuracy on those that are at least as confident.

    Its weighted mean is the area under the curve of accuracy against decision rate.
    """
    curves = []
    for right, sureness in zip(correct, confidence, strict=True):
        _, level = np.unique(-sureness, return_inverse=True)
        earned, asked = (np.bincount(level, each).cumsum() for each in (right * weights, weights))
        curves.append((earned / np.where(asked > 0, asked, 1))[level])
    return np.array(curves)


class Marker:
    def __init__(self, track: Track, questions: pd.DataFrame) -> None:
        self.asks_for_direction = track.asks_for_direction(questions)
        self.relation = questions["relation"].to_numpy()
        self.folds = {
            fold: (pa.array(part["id"].tolist(), pa.string()), part.index.to_numpy())
            for fold, part in questions.groupby("fold")
        }

    def mark(self, results: Sequence[Result], failed_seeds: Sequence[int] = ()) -> Marks:
        """A seed that was planned, or that failed, is expected: without it there is no rank."""
        origins = [result.provenance for result in results]
        last = max(*failed_seeds, 0, *(max(of.seed, of.planned_seeds - 1) for of in origins))
        marks = np.full((4, last + 1, len(self.relation)), np.nan)
        for result in results:
            positions = self.positions(result)
            for kind, values in zip(marks, self._marks(result, positions), strict=True):
                kind[result.provenance.seed, positions] = values
        correct, direction, confidence, log_loss = marks
        return Marks(correct, direction, confidence, log_loss, [of.cpu_seconds for of in origins])

    def _marks(self, result: Result, positions: Array) -> list[Array]:
        truth = self.relation[positions]
        lean_to_truth = result.lean * SIGN_OF_RELATION[truth]
        direction = (1 + np.sign(lean_to_truth)) / 2
        if self.asks_for_direction:
            correct, confidence, chance = direction, abs(result.lean), expit(lean_to_truth)
        else:
            correct, confidence = result.predicted == truth, result.probabilities.max(axis=1)
            chance = result.probabilities[np.arange(len(truth)), truth]
        return [correct, direction, confidence, -np.log(np.maximum(chance, LEAST_PROBABILITY))]

    def positions(self, result: Result) -> Array:
        """For each of its answers, the number of the question."""
        if result.provenance.fold not in self.folds:
            raise DamagedData(f"{result.file} is of an unknown fold, {result.provenance.fold}.")
        ids, positions = self.folds[result.provenance.fold]
        if result.ids.equals(ids):
            return positions
        found = pc.index_in(result.ids, ids)
        if found.null_count:
            stray = result.ids.filter(found.is_null())[0].as_py()
            raise DamagedData(f"{result.file} has the unknown task id {stray!r}.")
        counts = np.bincount(found.to_numpy(), minlength=len(ids))
        for fault, affected in (("doubles", counts > 1), ("is missing", counts == 0)):
            if affected.any():
                task = ids[affected.argmax()].as_py()
                raise DamagedData(f"{result.file} {fault} the task id {task!r}.")
        return positions[found.to_numpy()]


@dataclass(eq=False)
class Sheet:
    """All methods' answers to one exam: a track on a dataset version, either full or quick."""

    exam: ExamId
    track: Track
    dataset: str
    version: str
    questions: pd.DataFrame
    records: dict[str, Record]

    @property
    def label(self) -> str:
        return f"{self.dataset}@{self.version}"

    @cached_property
    def marker(self) -> Marker:
        return Marker(self.track, self.questions)

    def marks(self, label: str) -> Marks:
        """Reads and validates a method's answers."""
        record = self.records[label]
        return self.marker.mark(record.results(self.exam), record.failed_seeds.get(self.exam, []))


@dataclass(eq=False)
class Board:
    sheets: list[Sheet]
    records: dict[str, Record]


def version_label(version: str, quick: bool) -> str:
    return f"{version}-quick" if quick else version


def collect(out: OutputFolder, files: Iterable[Path] | None = None) -> Board:
    """Of the whole folder, or of some of its result files."""
    found: dict[str, Found] = defaultdict(list)
    for path in out.result_files() if files is None else files:
        with advising_deletion():
            provenances = read_provenances(path)
        found[provenances[0].method] += [(path, of) for of in provenances]
    records = {label: checked_record(found[label]) for label in sorted(found)}
    exams = dict.fromkeys(exam for record in records.values() for exam in record.files)
    return Board(sorted((_sheet(out, exam, records) for exam in exams), key=_page_order), records)


def _page_order(sheet: Sheet) -> tuple[object, ...]:
    names = [entry.name for entry in catalog.entries()] + [sheet.dataset]
    is_frozen, track = sheet.version.isdecimal(), TRACKS.index(sheet.track)
    return not is_frozen, track, names.index(sheet.dataset), sheet.dataset, sheet.version


def _sheet(out: OutputFolder, exam: ExamId, records: dict[str, Record]) -> Sheet:
    records = {label: record for label, record in records.items() if exam in record.files}
    answer_keys: dict[tuple[str, str], tuple[Path, pd.DataFrame]] = {}
    for path, of in (each for record in records.values() for each in record.files[exam].items()):
        if (claim := (of.dataset_hash, of.key_hash)) not in answer_keys:
            answer_keys[claim] = path, _answer_key(out, of, path)
    by_dataset = {dataset_hash: found for (dataset_hash, _), found in answer_keys.items()}
    (first, answer_key), *others = by_dataset.values()
    if others:
        raise DamagedData(f"{first} and {others[0][0]} conflict: their datasets' hashes differ.")
    track = _track(of, path)
    questions = track.questions(answer_key, of.quick)
    return Sheet(exam, track, of.dataset, version_label(of.version, of.quick), questions, records)


def _track(of: Provenance, path: Path) -> Track:
    track = next((track for track in TRACKS if track.name == of.track), None)
    entry = catalog.find(of.dataset, of.version)
    if track is None or (entry and entry.kind != track.kind):
        raise DamagedData(
            f"{path} is of track {of.track} on {of.dataset}, "
            "which this release of repcause does not have."
        )
    return track


def _answer_key(out: OutputFolder, of: Provenance, path: Path) -> pd.DataFrame:
    entry = catalog.find(of.dataset, of.version)
    expected = entry.hash if entry else None
    if of.version.startswith(LOCAL):
        expected = of.version.removeprefix(LOCAL)
    if expected and not of.dataset_hash.startswith(expected):
        raise DamagedData(
            f"{path} has the wrong dataset hash: {of.dataset_hash[:12]}, "
            f"where {of.dataset}@{of.version} has {expected[:12]}."
        )
    if entry and entry.key_hash:
        return cache.catalog_key(entry)
    file = out.key_file(of.dataset_hash)
    if file.exists():
        key = parquet.read_parquet(file)
        if of.key_hash in map(parquet.content_hash, (key, publishable(key))):
            return key.to_pandas()
    raise DamagedData(f"{path} has the wrong dataset hash, or its answer key {file} is lost.")


def label_among(labels: list[str], name: str) -> str:
    def plain(text: str) -> str:
        return "".join(text.lower().split())

    for wanted in (name, Path(name).name):
        if wanted in labels:
            return wanted
        if found := [label for label in labels if plain(label) == plain(wanted)]:
            return found[0]
    raise unknown("method with results here:", name, labels)
