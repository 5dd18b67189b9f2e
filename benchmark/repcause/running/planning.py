"""Works out which jobs a row lacks. Nothing here changes a file."""

from collections.abc import Sequence
from dataclasses import replace

from repcause.plugins.finding import Plugin
from repcause.running.exams import Exam
from repcause.running.fit import Fit
from repcause.running.job import Job, jobs_for
from repcause.storing.records import Record
from repcause.storing.results import Provenance, Result
from repcause_datasets.terminal import say


def plan(record: Record, exams: Sequence[Exam], seeds: int) -> tuple[list[Job], list[Result]]:
    """The jobs still to do, and the superseded results that make others needless."""
    plugin = record.plugin
    own = _exams_for(plugin, exams)
    wanted = [(exam, fit) for seed in range(seeds) for exam in own for fit in exam.fits(seed)]
    missing = _missing(record, wanted)
    recalled: dict[tuple[Exam, Fit], Result] = {}
    for exam in own:
        fits = [fit for each, fit in missing if each is exam]
        keys = [exam.cache_key(fit, plugin.code.hash, plugin.settings) for fit in fits]
        for result in record.superseded(exam.table, exam.dataset.hash, keys):
            if record.still_holds(result.provenance):
                recalled |= {
                    (exam, fit): result for fit in fits if _answers(result.provenance, exam, fit)
                }
    jobs = jobs_for(plugin, [each for each in missing if each not in recalled])
    return [replace(job, out=str(record.out.root.resolve())) for job in jobs], list(
        recalled.values()
    )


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


def _missing(record: Record, wanted: list[tuple[Exam, Fit]]) -> list[tuple[Exam, Fit]]:
    label, stored = record.plugin.label, record.provenances()
    usable = {of.place: of for of in record.usable()}
    missing = [
        (exam, fit)
        for exam, fit in wanted
        if exam.place(fit) not in usable or not _answers(usable[exam.place(fit)], exam, fit)
    ]
    places = {exam.place(fit) for exam, fit in missing}
    outdated = sum(of.place not in usable or of.place in places for of in stored)
    for damage in record.damage():
        say(damage)
    if outdated and record.is_protected:
        say(f"{label}: {outdated} recorded results are outdated; --refresh replaces them.")
        return []
    if record.is_protected and record.damage():
        return []
    if outdated and missing:
        say(f"{label}: {outdated} results are outdated, and make way for new ones.")
    return missing
