"""Jobs, and which of them a record lacks. A job is one fit, with every exam that asks for it."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from repcause.plugins.finding import Plugin
from repcause.running.blindfold import CHECKOUT
from repcause.running.exams import Exam
from repcause.running.exchange import Fit, Order, Outcome, Purpose
from repcause.running.readings import sealed_readings
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.results import Provenance, Result
from repcause_datasets.terminal import say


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


def plan(recorder: Recorder, exams: Sequence[Exam], seeds: int) -> tuple[list[Job], list[Result]]:
    """The jobs still to do, and the superseded results that make others needless."""
    plugin = recorder.plugin
    wanted = _wanted(plugin, exams, seeds)
    missing = _missing(recorder, wanted)
    recalled: dict[tuple[Exam, Fit], Result] = {}
    for exam in dict.fromkeys(exam for exam, _ in missing):
        fits = [fit for each, fit in missing if each is exam]
        keys = [exam.cache_key(fit, plugin.code.hash, plugin.settings) for fit in fits]
        for result in recorder.superseded(exam.id, exam.dataset.hash, keys):
            if recorder.still_holds(result.provenance):
                recalled |= {
                    (exam, fit): result for fit in fits if _answers(result.provenance, exam, fit)
                }
    jobs = jobs_for(plugin, [each for each in missing if each not in recalled])
    return [replace(job, out=recorder.out) for job in jobs], list(recalled.values())


def lost_some(recorder: Recorder, exams: Sequence[Exam], seeds: int) -> bool:
    """Whether a change outside has cost it any of the results that were asked for."""
    if not recorder.changes:
        return False
    usable = {of.place for of in recorder.usable()}
    return any(
        exam.place(fit) not in usable for exam, fit in _wanted(recorder.plugin, exams, seeds)
    )


def _wanted(plugin: Plugin, exams: Sequence[Exam], seeds: int) -> list[tuple[Exam, Fit]]:
    own = _exams_for(plugin, exams)
    return [(exam, fit) for seed in range(seeds) for exam in own for fit in exam.fits(seed)]


def _exams_for(plugin: Plugin, exams: Sequence[Exam]) -> list[Exam]:
    """A control may make sense on only some of them."""
    own = [twin for exam in exams if (twin := exam.disclosing(plugin.about.given))]
    if not own:
        say(f"Skipping {plugin.label}: it reads classes, which none of these datasets holds.")
    if not plugin.about.needs_held_out:
        return own
    skipped = [exam for exam in own if not any(fit.held_out for fit in exam.fits(0))]
    if names := ", ".join(exam.dataset.label for exam in skipped):
        say(f"Skipping {plugin.label} on {names}: it needs a held-out family, and there is none.")
    return [exam for exam in own if exam not in skipped]


def _answers(of: Provenance, exam: Exam, fit: Fit) -> bool:
    """The key alone would not tell two datasets with the same content apart."""
    is_there = of.place == exam.place(fit)
    return is_there and of.cache_key == exam.cache_key(fit, of.source_hash, of.settings)


def _missing(recorder: Recorder, wanted: list[tuple[Exam, Fit]]) -> list[tuple[Exam, Fit]]:
    label, stored = recorder.plugin.label, recorder.record.provenances
    usable = {of.place: of for of in recorder.usable()}
    missing = [
        (exam, fit)
        for exam, fit in wanted
        if exam.place(fit) not in usable or not _answers(usable[exam.place(fit)], exam, fit)
    ]
    places = {exam.place(fit) for exam, fit in missing}
    outdated = sum(of.place not in usable or of.place in places for of in stored)
    for damage in recorder.damage():
        say(damage)
    if outdated and recorder.is_protected:
        say(f"{label}: {outdated} recorded results are outdated; --refresh replaces them.")
        return []
    if recorder.is_protected and recorder.damage():
        return []
    if outdated and missing:
        say(f"{label}: {outdated} results are outdated, and make way for new ones.")
    return missing


@cache
def _commit() -> str:
    """The commit of the checkout that repcause runs from; empty for an installed wheel."""
    if not (CHECKOUT / ".git").exists():
        return ""
    command = ["git", "-C", str(CHECKOUT), "describe", "--always", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
