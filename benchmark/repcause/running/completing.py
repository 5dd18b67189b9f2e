"""Completes the records of an output folder: it runs the jobs that they lack, and stores each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from repcause.plugins.finding import Plugin
from repcause.running.exams import Exam
from repcause.running.exchange import TRIAL_FIT, Fit, Outcome
from repcause.running.job import Job, jobs_for
from repcause.running.readings import in_words, plain_subject, sealed_state
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.results import Provenance, Result
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text
from repcause_datasets.store import catalog
from repcause_datasets.terminal import say

ATTEMPTS = 3  # at a method whose files, modules or variables change while it runs
LOG_HEADING = "# The output of a job of repcause\n"


def complete(
    recorders: Sequence[Recorder], exams: Sequence[Exam], seeds: int, runner: Runner
) -> list[str]:
    """The recorders share one folder. Returns the method's label for each job that failed."""
    out = recorders[0].out
    out.prepare()
    for exam in exams:
        entry = catalog.find(exam.dataset.name, exam.dataset.version)
        if entry is None or entry.key_hash is None:
            out.save_key(exam.dataset.hash, exam.key)
    for recorder in recorders:
        recorder.require_room(exam.id for exam in exams)
        _look_outside(recorder, exams, runner)
    failed: list[str] = []
    for attempt in range(ATTEMPTS):
        jobs = _jobs_left(recorders, exams, seeds, runner.device)
        failed += _run_and_store(recorders, jobs, seeds, runner, is_repeat=attempt > 0)
        ran = {job.plugin.label for job in jobs}
        recorders = [recorder for recorder in recorders if recorder.plugin.label in ran]
        for recorder in recorders:
            _look_outside(recorder, exams, runner)
            recorder.move_out_stale()
        recorders = [
            r for r in recorders if r.plugin.label not in failed and _lost_some(r, exams, seeds)
        ]
        if not recorders:
            return failed
        news = "; ".join(f"{r.plugin.label} reads {in_words(r.changes)}" for r in recorders)
        say(f"{news}, which changed during the run. Answers from before that do not count.")
    raise RepcauseError(f"{news}, which keeps changing. Run again once it stays as it is.")


def _lost_some(recorder: Recorder, exams: Sequence[Exam], seeds: int) -> bool:
    """Whether a change outside has cost it any of the results that were asked for."""
    if not recorder.changes:
        return False
    usable = {of.place for of in recorder.usable()}
    return any(
        exam.place(fit) not in usable for exam, fit in _wanted(recorder.plugin, exams, seeds)
    )


def _look_outside(recorder: Recorder, exams: Sequence[Exam], runner: Runner) -> None:
    """A job does the looking, as only that sees the folders and variables that jobs see."""
    shelved = (r for exam in exams for r in recorder.superseded(exam.id, exam.dataset.hash, []))
    known = [*recorder.record.provenances, *(result.provenance for result in shelved)]
    subjects = {stored: plain_subject(stored) for of in known for stored in of.readings}
    states: dict[str, str] = {}
    if asked := list(filter(None, subjects.values())):
        job = Job(recorder.plugin, TRIAL_FIT, purpose="readings", subjects=asked)
        (outcome,) = replace(runner, device="cpu", timeout=TIMEOUT_SECONDS).outcomes([job])
        if outcome.failure:
            raise RepcauseError(
                f"Cannot check what {recorder.plugin.label} read: {outcome.failure}"
            )
        states = outcome.readings
    for stored, plain in subjects.items():
        recorder.present[stored] = sealed_state(states[plain]) if plain else "unknown"


def _jobs_left(
    recorders: Sequence[Recorder], exams: Sequence[Exam], seeds: int, device: str
) -> list[Job]:
    jobs = []
    for recorder in recorders:
        with recorder.out.locked():
            missing, recalled = plan(recorder, exams, seeds)
        if recalled or recorder.is_sound:
            recorder.save(recalled)  # which also brings its files and its metadata up to date
        _mention_what_is_kept(recorder, device)
        recorder.changes.clear()
        jobs += missing
    return jobs


def _run_and_store(
    recorders: Sequence[Recorder], jobs: list[Job], seeds: int, runner: Runner, is_repeat: bool
) -> list[str]:
    out = recorders[0].out
    by_label = {recorder.plugin.label: recorder for recorder in recorders}
    # Only the results that are there now are replaced, and not those of a run that starts later.
    replaceable = {label: recorder.other_variants() for label, recorder in by_label.items()}

    def keep(job: Job, outcome: Outcome) -> str:
        recorder = by_label[job.plugin.label]
        for own_output in outcome.doubtful if is_repeat else []:  # no edit comes twice like that
            outcome.readings.pop(own_output, None)
        if outcome.failure:
            for exam in job.exams:
                recorder.note_failure(*exam.place(job.fit))
        elif replaceable[job.plugin.label].issuperset(recorder.other_variants()):
            recorder.save(list(job.results(outcome, seeds)))
            replaceable[job.plugin.label] = set()
        else:
            with out.locked():
                recorder.supersede(job.results(outcome, seeds))
            return f"\n    Another run has other code here, so this went to {out.superseded}."
        return keep_log(out, job, outcome) + _remarks(job, outcome)

    return runner.run(jobs, keep)


def keep_log(out: OutputFolder, job: Job, outcome: Outcome) -> str:
    """Returns the line that points to the log of a failure."""
    log = out.log_file(job.plugin.label, job.fit.name)
    while log.exists() and not log.read_bytes().startswith(LOG_HEADING.encode()):
        log = log.with_suffix(".new.log")
    if outcome.failure:
        ending = f"{job.plugin.label} {job.fit.name} failed: {outcome.failure}"
        write_text(log, f"{LOG_HEADING}{outcome.log}\n{ending}\n")
        return f"\n    log: {log}"
    log.unlink(missing_ok=True)
    if outcome.log:
        write_text(log, LOG_HEADING + outcome.log)
    return ""


def raise_for_failures(failed: list[str], out: OutputFolder) -> None:
    if failed:
        counts = ", ".join(f"{n} of {label}" for label, n in Counter(failed).items())
        raise RepcauseError(
            f"Jobs failed: {counts}. Their logs are in {out.root / 'logs'}. "
            "Finished jobs are kept. Mend the cause, and run it again for the rest."
        )


def _remarks(job: Job, outcome: Outcome) -> str:
    breaches = job.plugin.about.forbids(outcome.trespasses)
    lines = [f"WARNING: it {breach}, which is against the rules." for breach in breaches]
    lines += [outcome.advice, f"files: {job.kept_folder}" if outcome.left_files else ""]
    return "".join(f"\n    {line}" for line in lines if line)


def _mention_what_is_kept(recorder: Recorder, device: str) -> None:
    plugin, kept = recorder.plugin, recorder.usable()
    if others := {str(of.resolved_settings.get("device", device)) for of in kept} - {device}:
        say(
            f"{plugin.label}: its results from the device {', '.join(sorted(others))} are kept. "
            f"To compute them on {device}, choose another --out."
        )
    if not plugin.code.installed and any(of.exact_hash != plugin.code.hash for of in kept):
        say(
            f"{plugin.label}: only its comments or formatting changed, so its results stand. For "
            "the audit, --refresh ties them to its files as they are now, and runs no job again."
        )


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
