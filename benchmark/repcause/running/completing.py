"""Completes the rows of an output folder: it runs the jobs that they lack, and stores each."""

from collections import Counter
from collections.abc import Sequence

from repcause.running.exams import Exam
from repcause.running.exchange import Outcome
from repcause.running.job import Job
from repcause.running.planning import plan
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text
from repcause_datasets.store import catalog
from repcause_datasets.terminal import say


def complete(
    records: Sequence[Record], exams: Sequence[Exam], seeds: int, runner: Runner
) -> list[str]:
    """The records share one folder. Returns the method's label for each job that failed."""
    out, jobs = records[0].out, []
    out.prepare()
    for exam in exams:
        entry = catalog.find(exam.dataset.name, exam.dataset.version)
        if entry is None or entry.key_hash is None:
            out.save_key(exam.dataset.hash, exam.key)
    for record in records:
        with out.locked():
            missing, recalled = plan(record, exams, seeds)
        if recalled or record.is_sound:
            record.save(recalled)  # which also brings its files and its metadata up to date
        _mention_what_is_kept(record, runner.device)
        jobs += missing
    by_label = {record.plugin.label: record for record in records}
    # Only the results that a row holds now are replaced, and not those of a run that starts later.
    replaceable = {label: record.other_variants() for label, record in by_label.items()}

    def keep(job: Job, outcome: Outcome) -> str:
        record = by_label[job.plugin.label]
        if outcome.failure:
            for exam in job.exams:
                record.note_failure(*exam.place(job.fit))
        elif replaceable[job.plugin.label].issuperset(record.other_variants()):
            record.save(list(job.results(outcome, seeds)))
            replaceable[job.plugin.label] = set()
        else:
            with out.locked():
                record.supersede(job.results(outcome, seeds))
            return (
                f"\n    Another run has other code in this row, so this went to {out.superseded}."
            )
        return keep_log(out, job, outcome) + _warnings(job, outcome)

    return runner.run(jobs, keep)


def keep_log(out: OutputFolder, job: Job, outcome: Outcome) -> str:
    """Returns the line that points to the log of a failure."""
    log = out.log_file(job.plugin.label, job.fit.name)
    if outcome.failure:
        ending = f"{job.plugin.label} {job.fit.name} failed: {outcome.failure}"
        write_text(log, f"{outcome.log}\n{ending}\n")
        return f"\n    log: {log}"
    log.unlink(missing_ok=True)
    if outcome.log:
        write_text(log, outcome.log)
    return ""


def raise_for_failures(failed: list[str], out: OutputFolder) -> None:
    if failed:
        counts = ", ".join(f"{n} of {label}" for label, n in Counter(failed).items())
        raise RepcauseError(
            f"Jobs failed: {counts}. Their logs are in {out.root / 'logs'}. "
            "Finished jobs are kept. Mend the cause, and run it again for the rest."
        )


def _warnings(job: Job, outcome: Outcome) -> str:
    breaches = job.plugin.about.forbids(outcome.trespasses)
    return "".join(
        f"\n    WARNING: it {breach}, which is against the rules." for breach in breaches
    )


def _mention_what_is_kept(record: Record, device: str) -> None:
    plugin, kept = record.plugin, record.usable()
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
