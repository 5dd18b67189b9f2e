"""A job is one fit of a method, and its answers to every exam that asks that fit."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from repcause.plugins.finding import Plugin
from repcause.running.blindfold import CHECKOUT
from repcause.running.exams import Exam
from repcause.running.exchange import Fit, Order, Outcome, Purpose
from repcause.running.readings import sealed_readings
from repcause.storing.folder import OutputFolder
from repcause.storing.results import Provenance, Result


@dataclass(frozen=True, eq=False)
class Job:
    plugin: Plugin
    fit: Fit
    exams: Sequence[Exam] = ()
    quick: bool = False
    purpose: Purpose = "answers"
    subjects: Sequence[str] = ()
    out: OutputFolder | None = None  # where its results go

    @property
    def kept_folder(self) -> Path:
        """For the files that it leaves in its working folder."""
        assert self.out
        name = self.fit.name + ("-quick" if self.quick else "")
        return self.out.log_file(self.plugin.label, name).with_suffix("")

    def order(self, device: str, timeout: float, hidden: Sequence[Path] = ()) -> Order:
        return Order(
            purpose=self.purpose,
            code=self.plugin.code,
            settings=self.plugin.settings | self.plugin.unquoted,
            offered={"device": device, "quick": self.quick},
            fit=self.fit,
            inputs=[exam.inputs(batch) for exam in self.exams for batch in exam.batches(self.fit)],
            subjects=self.subjects,
            out=str(self.out.root.resolve()) if self.out else "",
            keep=str(self.kept_folder.resolve()) if self.out else "",
            hidden=hidden,
            timeout=timeout,
        )

    def results(self, outcome: Outcome, planned_seeds: int = 1) -> Iterator[Result]:
        """One for each exam, with the answers back in the order of its questions."""
        narrowed = [number in outcome.reduced for number in range(len(outcome.probabilities))]
        answers = zip(outcome.probabilities, outcome.predict_cpu_seconds, narrowed, strict=True)
        plugin, readings = self.plugin, sealed_readings(outcome)
        for exam in self.exams:
            batches = exam.batches(self.fit)
            answered, seconds, reduced = zip(*(next(answers) for _ in batches), strict=True)
            provenance = Provenance(
                method=plugin.label,
                source_hash=plugin.code.hash,
                logic_hash=plugin.code.logic_hash,
                settings=plugin.settings,
                resolved_settings=outcome.resolved_settings,
                track=exam.track.name,
                dataset=exam.dataset.name,
                version=exam.dataset.version,
                dataset_hash=exam.dataset.hash,
                key_hash=exam.key_hash,
                quick=exam.quick,
                fold=exam.fold_of(self.fit),
                seed=self.fit.seed_index,
                planned_seeds=planned_seeds,
                cache_key=exam.cache_key(self.fit, plugin.code.hash, plugin.settings),
                commit=_commit(),
                libraries=outcome.libraries,
                hardware=outcome.hardware,
                fit_cpu_seconds=round(outcome.fit_cpu_seconds, 2),
                predict_cpu_seconds=round(sum(seconds), 2),
                trespasses=outcome.trespasses,
                reduced=any(reduced),
                division=plugin.about.division,
                readings=readings,
                samples_source_rows=True,
            )
            asked = np.concatenate([batch.index for batch in batches])
            ids = exam.questions["id"].iloc[np.sort(asked)].tolist()
            yield Result.of(provenance, ids, np.concatenate(answered)[asked.argsort()])


def jobs_for(plugin: Plugin, wanted: Sequence[tuple[Exam, Fit]]) -> list[Job]:
    """One job for all exams that share a fit."""
    by_fit: dict[Fit, list[Exam]] = {}
    for exam, fit in dict.fromkeys(wanted):
        by_fit.setdefault(fit, []).append(exam)
    return [Job(plugin, fit, exams, exams[0].quick) for fit, exams in by_fit.items()]


@cache
def _commit() -> str:
    """The commit of the checkout that repcause runs from; empty for an installed wheel."""
    if not (CHECKOUT / ".git").exists():
        return ""
    command = ["git", "-C", str(CHECKOUT), "describe", "--always", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
