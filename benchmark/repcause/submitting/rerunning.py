"""Runs a method's jobs again: on the frozen tasks, and on tasks that it cannot have memorised."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause.board.collect import Marker, Marks, Sheet
from repcause.plugins.finding import Plugin
from repcause.running.exams import Exam
from repcause.running.exchange import Fit, Outcome
from repcause.running.job import Job, jobs_for
from repcause.running.runner import Runner
from repcause.storing.results import Result
from repcause_datasets.arrow import column_array, ragged
from repcause_datasets.errors import RepcauseError
from repcause_datasets.managing import loading
from repcause_datasets.managing.loading import as_development_draw
from repcause_datasets.recipes import recipe_named
from repcause_datasets.seeds import digest, stream
from repcause_datasets.store import catalog
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.tasks import Array


class RerunFailed(RepcauseError):
    pass


@dataclass(frozen=True, eq=False)
class Claim:
    """A method's stored results on one dataset, and the exam that they are answers to."""

    exam: Exam
    results: dict[Fit, Result]
    marks: Marks

    @property
    def boldest(self) -> list[Fit]:
        """For each fold, the seed that claims most."""
        weights, folds = (self.exam.questions[name].to_numpy() for name in ("weight", "fold"))
        earned = {f: self.marks.correct @ (weights * (folds == f)) for f in self.exam.folds}
        return [self.exam.fit(fold, int(by_seed.argmax())) for fold, by_seed in earned.items()]

    def sample(self, rng: RandomState) -> list[Fit]:
        """The boldest, and one other at random, since a forger could raise all but those."""
        if len(self.exam.folds) == 1:  # one seed alone could then raise the score by much
            return list(self.results)
        others = [fit for fit in self.results if fit not in self.boldest]
        return self.boldest + [others[at] for at in rng.permutation(len(others))[:1]]


@dataclass
class Reruns:
    plugin: Plugin
    runner: Runner
    results: dict[tuple[Exam, Fit], Result] = field(default_factory=dict)
    trespasses: set[str] = field(default_factory=set)

    def claim(self, sheet: Sheet) -> Claim:
        entry = catalog.describe(sheet.dataset, sheet.version)
        exam = Exam(sheet.track, loading.fetch(entry.label), recipe=entry.recipe)
        exam, label = exam.disclosing(self.plugin.about.given) or exam, self.plugin.label
        stored = sheet.records[label].results(sheet.exam)
        results = {exam.fit(r.provenance.fold, r.provenance.seed): r for r in stored}
        return Claim(exam, results, sheet.marks(label))

    def pairs(self, claim: Claim) -> list[tuple[Result, Result]]:
        """Each stored result that has run again, and its rerun."""
        again = ((old, self.results.get((claim.exam, fit))) for fit, old in claim.results.items())
        return [(old, new) for old, new in again if new]

    def run(self, wanted: Iterable[tuple[Exam, Fit]]) -> None:
        """Those that have not run yet."""
        if jobs := jobs_for(self.plugin, [each for each in wanted if each not in self.results]):
            self.runner.run(jobs, self._keep)

    def marks(self, exam: Exam, fits: Iterable[Fit]) -> Marks:
        return Marker(exam.track, exam.questions).mark([self.results[exam, fit] for fit in fits])

    def _keep(self, job: Job, outcome: Outcome) -> str:
        if outcome.failure:
            raise RerunFailed(f"{self.plugin.label} {job.fit.name}: {outcome.failure}")
        self.trespasses.update(outcome.trespasses)
        for exam, result in zip(job.exams, job.results(outcome), strict=True):
            self.results[exam, job.fit] = result
        return ""


@dataclass(frozen=True, eq=False)
class Disguised(Exam):
    """The same questions about other subsets of rows, with columns shuffled and signs flipped."""

    @cached_property
    def questions(self) -> pd.DataFrame:
        asked = self.track.questions(self.key.to_pandas(), self.quick)
        is_whole = not asked["start"].any()  # then a subset must leave some rows out
        return asked.assign(rows=asked["rows"] - asked["rows"] // 10) if is_whole else asked

    @cached_property
    def arrays(self) -> list[Array]:
        rng, xs, ys = stream("disguise", self.dataset.hash), [], []
        for x, y in zip(*(column_array(self.dataset.table, side) for side in "xy"), strict=True):
            rows = rng.permutation(len(x))
            xs.append(_turned(rng, x[rows]))
            ys.append(_turned(rng, y[rows]))
        return [ragged(xs), ragged(ys)]


def unseen_like(exam: Exam, rng: RandomState) -> Exam:
    """A fresh draw if a recipe makes such tasks, and else the tasks in disguise."""
    entry = catalog.describe(exam.dataset.name, exam.dataset.version)
    if entry.per_graph:
        tasks = recipe_named(entry.recipe).test_set(rng, entry.per_graph, entry.task_rows)
        return replace(
            exam, dataset=as_development_draw(entry, table_from_tasks(tasks, np.float16))
        )
    # Another hash gives the questions another order too.
    dataset = replace(exam.dataset, hash=digest(rng.bytes(16).hex()))
    return Disguised(exam.track, dataset, recipe=exam.recipe)


def _turned(rng: RandomState, side: Array) -> Array:
    width = side.shape[1]
    return side[:, rng.permutation(width)] * rng.choice([-1, 1], width).astype(side.dtype)
