"""Runs parts of a method's row again, where the frozen files and the claims cannot be read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from numpy.random import RandomState

from repcause.board.collect import Table
from repcause.board.marking import Marker, Marks
from repcause.plugins.finding import Plugin
from repcause.running.exams import Exam
from repcause.running.exchange import Outcome
from repcause.running.fit import Fit
from repcause.running.job import Job, jobs_for
from repcause.running.runner import Runner
from repcause.storing.results import Result
from repcause_datasets.errors import RepcauseError
from repcause_datasets.managing import loading
from repcause_datasets.store import catalog


class RerunFailed(RepcauseError):
    pass


@dataclass(frozen=True, eq=False)
class Claim:
    """A method's stored results on one table, and the exam that they are answers to."""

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
        if len(self.exam.folds) == 1:  # one seed alone could then raise the table by much
            return list(self.results)
        others = [fit for fit in self.results if fit not in self.boldest]
        return self.boldest + [others[at] for at in rng.permutation(len(others))[:1]]


@dataclass
class Reruns:
    plugin: Plugin
    runner: Runner
    results: dict[tuple[Exam, Fit], Result] = field(default_factory=dict)
    trespasses: set[str] = field(default_factory=set)

    def claim(self, table: Table) -> Claim:
        entry = catalog.describe(table.dataset, table.version)
        exam = Exam(table.track, loading.fetch(entry.label), recipe=entry.recipe)
        exam, label = exam.disclosing(self.plugin.about.given) or exam, self.plugin.label
        stored = table.rows[label].results(table.key)
        results = {exam.fit(r.provenance.fold, r.provenance.seed): r for r in stored}
        return Claim(exam, results, table.marks(label))

    def pairs(self, claim: Claim) -> list[tuple[Result, Result]]:
        """Each stored result that has run again, and its rerun."""
        again = ((old, self.results.get((claim.exam, fit))) for fit, old in claim.results.items())
        return [(old, new) for old, new in again if new]

    def run(self, wanted: Iterable[tuple[Exam, Fit]]) -> None:
        """Those that have not run yet."""
        if jobs := jobs_for(self.plugin, [each for each in wanted if each not in self.results]):
            self.runner.run(jobs, self._keep)

    def marks(self, exam: Exam, fits: Iterable[Fit]) -> Marks:
        marker = Marker(exam.questions, exam.track.asks_for_direction(exam.questions))
        return marker.mark([self.results[exam, fit] for fit in fits])

    def _keep(self, job: Job, outcome: Outcome) -> str:
        if outcome.failure:
            raise RerunFailed(f"{self.plugin.label} {job.fit.name}: {outcome.failure}")
        self.trespasses.update(outcome.trespasses)
        for exam, result in zip(job.exams, job.results(outcome), strict=True):
            self.results[exam, job.fit] = result
        return ""
