"""Runs parts of a method's row again, where the frozen files and the claims cannot be read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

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


@dataclass
class Reruns:
    plugin: Plugin
    runner: Runner
    results: dict[tuple[Exam, Fit], Result] = field(default_factory=dict)
    trespasses: set[str] = field(default_factory=set)

    def exam_behind(self, table: Table) -> Exam:
        entry = catalog.describe(table.dataset, table.version)
        exam = Exam(table.track, loading.fetch(entry.label), recipe=entry.recipe)
        return exam.disclosing(self.plugin.about.given) or exam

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
