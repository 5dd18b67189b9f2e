"""A whole run: from what the user asked for to an up-to-date leaderboard."""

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
from repcause.running.completing import complete, raise_for_failures
from repcause.running.exams import Exam, choose_exams
from repcause.running.exchange import TRIAL_FIT
from repcause.running.job import Job
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.results import MAX_SEEDS
from repcause.tracks.track import SEEDS
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.tasks import TaskSet

MAX_VARIANTS = 100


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


def execute(request: Request, plugins: Sequence[Plugin] = (), exams: Sequence[Exam] = ()) -> Report:
    """`plugins` and `exams` stand in for the request's methods and datasets."""
    plugins, out = plugins or find_plugins(request), request.folder
    if request.settings or request.sweep:
        _refuse_unknown_settings(plugins, request.runner)
    exams = exams or choose_exams(
        request.tracks, request.datasets, quick=request.quick, dev=request.dev
    )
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
