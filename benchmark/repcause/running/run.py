"""A whole run: from what the user asked for to an up-to-date leaderboard."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path

import pandas as pd

from repcause.board.build import rebuild
from repcause.board.collect import version_label
from repcause.board.document import Document, read_document
from repcause.plugins.finding import HARNESS_SETTINGS, Plugin, find, installed_names
from repcause.protocol import MethodSpec
from repcause.running.exams import Exam, choose_exams
from repcause.running.exchange import TRIAL_FIT, Outcome
from repcause.running.job import Job, lost_some, plan
from repcause.running.readings import in_words, sealed_state, unseal
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.results import MAX_SEEDS
from repcause.tracks.track import SEEDS, TIMEOUT_SECONDS
from repcause_datasets.errors import DamagedData, InvalidInput, RepcauseError
from repcause_datasets.files import write_text
from repcause_datasets.store import catalog
from repcause_datasets.tasks import TaskSet
from repcause_datasets.terminal import say

MAX_VARIANTS = 100
ATTEMPTS = 3  # at a method whose files, modules or variables change while it runs
LOG_HEADING = "# The output of a job of repcause\n"


@dataclass(frozen=True)
class Request:
    methods: Sequence[MethodSpec] = ()
    tracks: Sequence[str] = ()
    datasets: Sequence[str | TaskSet] = ()
    seeds: int | None = None
    quick: bool = False
    dev: bool = False
    settings: Mapping[str, object] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[object]] = field(default_factory=dict)
    refresh: bool = False
    out: str | Path | None = None
    runner: Runner = field(default_factory=Runner)

    def __post_init__(self) -> None:
        if self.seeds is not None and not 1 <= self.seeds <= MAX_SEEDS:
            raise InvalidInput(f"seeds must be from 1 to {MAX_SEEDS}, not {self.seeds}.")
        if self.sweep and not self.dev:
            raise InvalidInput("--sweep needs --dev: settings are never chosen on frozen tasks.")
        if twice := sorted(self.sweep.keys() & self.settings.keys()):
            raise InvalidInput(f"{twice[0]} is given to both --set and --sweep.")
        if (count := prod(map(len, self.sweep.values()))) > MAX_VARIANTS:
            raise InvalidInput(f"This sweep has {count:,} settings; the limit is {MAX_VARIANTS}.")

    @property
    def variants(self) -> list[dict[str, object]]:
        """The settings, once for each combination of the swept values."""
        choices = (zip(self.sweep, values, strict=True) for values in product(*self.sweep.values()))
        return [{**self.settings, **dict(chosen)} for chosen in choices]

    @property
    def folder(self) -> OutputFolder:
        default = Path("runs", "dev" if self.dev else "quick" if self.quick else "full")
        return OutputFolder(Path(self.out or default))


@dataclass(frozen=True, eq=False)
class Report:
    """The datasets that were asked for. They also hold the folder's other methods."""

    document: Document
    labels: set[str]  # of the methods that were asked for, but for outdated ones
    failed: list[str]
    out: OutputFolder

    @property
    def scores(self) -> pd.DataFrame:
        """Without Overall and the worlds, so that a dataset is the same lines in every run."""
        scores = replace(self.document, combined=[]).scores
        return scores[scores["method"].isin(self.labels)].reset_index(drop=True)

    def raise_for_failures(self) -> None:
        raise_for_failures(self.failed, self.out)


def execute(request: Request, plugins: Sequence[Plugin] = ()) -> Report:
    """`plugins` stand in for the request's methods."""
    plugins, out = plugins or find_plugins(request), request.folder
    if request.settings or request.sweep:
        _refuse_unknown_settings(plugins, request.runner)
    exams = choose_exams(request.tracks, request.datasets, quick=request.quick, dev=request.dev)
    recorders = [Recorder(out, plugin, request.refresh) for plugin in plugins]
    seeds = request.seeds or (1 if request.quick or request.dev else SEEDS)
    failed = complete(recorders, exams, seeds, request.runner)
    if damage := [line for recorder in recorders for line in recorder.damage()]:
        raise DamagedData("\n".join(["Finished jobs are kept, but no page is built yet.", *damage]))
    # The pages of a folder of records are not the submitter's: they are rebuilt after the merge.
    score = read_document if out.holds_records else rebuild
    document = score(out) if out.result_files() else Document([], {}, {})
    labels = {recorder.plugin.label for recorder in recorders if recorder.is_current}
    return Report(_asked_for(document, exams), labels, failed, out)


def _refuse_unknown_settings(plugins: Sequence[Plugin], runner: Runner) -> None:
    """Only a job may import a method. Swept settings share their keys, but not their mistakes."""
    kinds = {(plugin.name, *plugin.unquoted.items()): plugin for plugin in plugins}.values()
    trials = [Job(plugin, TRIAL_FIT, purpose="settings") for plugin in kinds]
    for job, outcome in zip(trials, runner.outcomes(trials), strict=True):
        if outcome.fails_every_job:
            raise InvalidInput(f"{job.plugin.name}: {outcome.failure}")


def _asked_for(document: Document, exams: Sequence[Exam]) -> Document:
    asked = {
        (e.track.name, e.dataset.name, version_label(e.dataset.version, e.quick)) for e in exams
    }
    standings = [view for view in document.standings if view.place in asked]
    combined = [view for view in document.combined if set(view.standings) & set(standings)]
    return replace(document, standings=standings, combined=combined)


def find_plugins(request: Request) -> list[Plugin]:
    plugins: dict[str, Plugin] = {}
    for spec, settings in product(request.methods or installed_names(), request.variants):
        plugin = find(spec, settings)
        if reserved := sorted(plugin.settings.keys() & set(HARNESS_SETTINGS)):
            raise InvalidInput(f"{reserved[0]} is not a setting of a run: use --{reserved[0]}.")
        twin = plugins.setdefault(plugin.label.lower(), plugin)
        if twin.variant != plugin.variant:
            raise InvalidInput(
                f"Two different methods are named {plugin.label}; rename one. Instances are told "
                "apart by the constructor's arguments that they keep as attributes."
            )
    return list(plugins.values())


def complete(
    recorders: Sequence[Recorder], exams: Sequence[Exam], seeds: int, runner: Runner
) -> list[str]:
    """Runs and stores the jobs that one folder's records lack. Returns a label for each failure."""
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
            r for r in recorders if r.plugin.label not in failed and lost_some(r, exams, seeds)
        ]
        if not recorders:
            return failed
        news = "; ".join(f"{r.plugin.label} reads {in_words(r.changes)}" for r in recorders)
        say(f"{news}, which changed during the run. Answers from before that do not count.")
    raise RepcauseError(f"{news}, which keeps changing. Run again once it stays as it is.")


def _look_outside(recorder: Recorder, exams: Sequence[Exam], runner: Runner) -> None:
    """A job does the looking, as only that sees the folders and variables that jobs see."""
    shelved = (r for exam in exams for r in recorder.superseded(exam.id, exam.dataset.hash, []))
    known = [*recorder.record.provenances, *(result.provenance for result in shelved)]
    subjects = {stored: unseal(stored) for of in known for stored in of.readings}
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
