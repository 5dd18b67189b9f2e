"""An exam is a track's questions on one dataset, with the arrays that they are asked about."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from repcause.plugins.about import Settings
from repcause.running.exchange import Fit
from repcause.storing.results import ExamId
from repcause.tracks import TRACKS, track_for
from repcause.tracks.pairs import publishable
from repcause.tracks.suites import OVERALL, SUITE
from repcause.tracks.track import Track
from repcause_datasets.arrow import column_array
from repcause_datasets.errors import DatasetUnavailable, InvalidInput, unknown
from repcause_datasets.managing import loading
from repcause_datasets.readers.own_tasks import checked_task_set
from repcause_datasets.recipes import draw_dataset, recipe_named
from repcause_datasets.seeds import digest, stream
from repcause_datasets.store import cache, catalog, parquet
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.catalog import Entry
from repcause_datasets.tasks import Array, TaskSet, standardise
from repcause_datasets.terminal import say


@dataclass(frozen=True, eq=False)
class Exam:
    track: Track
    dataset: Dataset
    quick: bool = False
    recipe: str = Entry.recipe
    is_disclosed: bool = False  # whether it shows a reference what lies behind the tasks

    def disclosing(self, what: str) -> "Exam | None":
        """For a method that is given `what`; None if this dataset has no such thing."""
        if not what:
            return self
        twin = recipe_named(self.recipe).disclosing(what)
        return replace(self, recipe=twin.label, is_disclosed=True) if twin else None

    @cached_property
    def key(self) -> pa.Table:
        """The catalog's keys are bundled whole. Any other goes into a folder of results."""
        key = parquet.answer_key(self.dataset.table)
        entry = catalog.find(self.dataset.name, self.dataset.version)
        return key if entry and entry.key_hash else publishable(key)

    @cached_property
    def key_hash(self) -> str:
        return parquet.content_hash(self.key)

    @cached_property
    def questions(self) -> pd.DataFrame:
        return self.track.questions(self.key.to_pandas(), self.quick)

    @cached_property
    def arrays(self) -> list[Array]:
        name, version, table = self.dataset.name, self.dataset.version, self.dataset.table
        if self.is_disclosed:
            entry = catalog.find_behind(name, version) or catalog.describe(name, version)
            table = draw_dataset(entry, version, self.recipe)
        return [column_array(table, side) for side in "xy"]

    @cached_property
    def folds(self) -> dict[str, tuple[tuple[str, ...], int]]:
        """The families and the dimension that each fold is fitted on."""
        recipe, dim = recipe_named(self.recipe), self.arrays[0][0].shape[1]
        folds = {f: self.track.training(recipe, f, dim) for f in self.questions["fold"].unique()}
        # A result is cached under its fit.
        assert len(set(folds.values())) == len(folds), "Each fold needs a fit of its own."
        return folds

    @property
    def id(self) -> ExamId:
        return self.track.name, self.dataset.name, self.dataset.version, self.quick

    def fit(self, fold: str, seed_index: int) -> Fit:
        return Fit(self.recipe, *self.folds[fold], seed_index)

    def fits(self, seed_index: int) -> list[Fit]:
        return [self.fit(fold, seed_index) for fold in self.folds]

    def fold_of(self, fit: Fit) -> str:
        return next(fold for fold in self.folds if self.fit(fold, fit.seed_index) == fit)

    def place(self, fit: Fit) -> tuple[ExamId, str, int]:
        return self.id, self.fold_of(fit), fit.seed_index

    def cache_key(self, fit: Fit, source_hash: str, settings: Settings) -> str:
        """Of all that the answers of a fit depend on."""
        method, version = (source_hash, settings, self.quick), recipe_named(fit.recipe).version
        training = fit.recipe, version, fit.families, fit.dim, fit.seed_index
        return digest(method, training, self.track.name, 1, self.dataset.hash)

    def batches(self, fit: Fit) -> list[pd.DataFrame]:
        """The questions of each `predict` call, shuffled so that their order tells nothing."""
        fold = self.fold_of(fit)
        rng = stream("order", self.dataset.hash, fold, fit.seed_index)
        return [batch.iloc[rng.permutation(len(batch))] for batch in self._batches[fold]]

    @cached_property
    def _batches(self) -> dict[str, list[pd.DataFrame]]:
        asked = self.questions[["fold", "task", "start", "rows", "dx", "dy", "is_swapped"]]
        return {
            fold: [batch for _, batch in of_fold.groupby(["rows", "dx", "dy"])]
            for fold, of_fold in asked.groupby("fold")
        }

    def inputs(self, batch: pd.DataFrame) -> tuple[Array, Array]:
        """Tasks that are cut to a number of rows are standardised anew."""
        rows, shown = batch["rows"].iloc[0], []
        for task, start, is_swapped in batch[["task", "start", "is_swapped"]].itertuples(False):
            sides = [side[task][start : start + rows or None] for side in self.arrays]
            shown.append(sides[::-1] if is_swapped else sides)
        stacked = map(np.stack, zip(*shown, strict=True))
        x, y = map(standardise, stacked) if rows and not self.is_disclosed else stacked
        return x, y


def choose_exams(
    tracks: Sequence[str], datasets: Sequence[str | TaskSet], *, quick: bool, dev: bool
) -> list[Exam]:
    """Exams on the datasets asked for or, without any, on the suite's that are at hand."""
    known = dict.fromkeys(track.name for track in TRACKS)
    tracks = [name.lower() for name in tracks] or list(known)
    for name in tracks:
        if name not in known:
            raise unknown("track", name, known)
    own = [checked_task_set(tasks) for tasks in datasets if isinstance(tasks, TaskSet)]
    in_memory = [cache.identified("tasks", table) for table in own]
    given = {(dataset.name, dataset.version): dataset for dataset in in_memory}
    typed = [spec for spec in datasets or [OVERALL] if not isinstance(spec, TaskSet)]
    named = [label for spec in typed for label in _datasets_behind(spec)]
    if dev:
        named = [re.sub(r"(?i)@dev$|-dev$", "", spec) for spec in named]
    chosen = []
    for name, version in dict.fromkeys([*given, *map(loading.resolve, named)]):
        entry = catalog.describe(name, version)
        recipe_named(entry.recipe)  # a retired one is refused before any copy is looked for
        dataset = given.get((name, version)) or (None if entry.kind else loading.fetch(entry.label))
        track = track_for(dataset.kind if dataset else entry.kind)
        if track is None or track.name not in tracks:
            if given or any(spec in typed and loading.resolve(spec)[0] == name for spec in named):
                raise InvalidInput(_misfit(name, track))
        elif dev and not entry.per_graph:
            say(f"Skipping {name}: it has no development draw, as no recipe draws tasks like it.")
        elif dev or entry.is_shipped:
            chosen.append((track, entry, dataset))
        elif datasets or loading.is_at_hand(entry.label):
            chosen.append((track, entry, dataset or loading.fetch(entry.label)))
        else:
            say(f"Skipping {name}: it is not on this machine (see `repcause data show {name}`).")
    if not chosen:
        raise DatasetUnavailable("No dataset is left to run on.")

    def exam(track: Track, entry: Entry, dataset: Dataset | None) -> Exam:
        if dev:
            dataset = loading.development_draw(entry)
        return Exam(track, dataset or loading.fetch(entry.label), quick, entry.recipe)

    with ThreadPoolExecutor() as pool:  # drawing a dataset takes seconds
        return list(pool.map(exam, *zip(*chosen, strict=True)))


def _datasets_behind(spec: str) -> list[str]:
    """Overall and each world stand for their datasets, unless a user's own has that name."""
    name, groups = spec.strip().lower(), {OVERALL: SUITE.datasets, **SUITE.worlds}
    return groups[name] if name in groups and name not in loading.names() else [spec]


def _misfit(name: str, track: Track | None) -> str:
    if track is None:
        return f"No track runs on {name}: it holds neither test tasks nor representations."
    return f"{name} belongs to the {track.name} track, which --track leaves out."
