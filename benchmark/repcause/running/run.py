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
from repcause.board.document import Document
from repcause.folder import OutputFolder
from repcause.plugins.finding import HARNESS_SETTINGS, Plugin, find, installed_names
from repcause.protocol import MethodSpec
from repcause.results import MAX_SEEDS
from repcause.running.exams import Exam, choose_exams
from repcause.running.isolation import require_posix
from repcause.running.planning import plan
from repcause.running.runner import run_all
from repcause.tracks.track import SEEDS, TIMEOUT_SECONDS
from repcause_datasets.errors import InvalidInput, RepcauseError
from repcause_datasets.store import catalog
from repcause_datasets.tasks import TaskSet
from repcause_datasets.terminal import say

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
    jobs: int | None = None
    timeout: float = TIMEOUT_SECONDS
    device: str = "cpu"
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.seeds is not None and not 1 <= self.seeds <= MAX_SEEDS:
            raise InvalidInput(f"seeds must be from 1 to {MAX_SEEDS}, not {self.seeds}.")
        if (self.jobs is not None and self.jobs < 1) or not self.timeout > 0:
            raise InvalidInput("jobs and timeout must be positive.")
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
        return OutputFolder(Path(self.out or default).expanduser())


@dataclass(frozen=True, eq=False)
class Report:
    """The scores of the methods and datasets that were asked for, but for outdated ones."""

    document: Document
    failed: list[str]
    out: OutputFolder

    @property
    def scores(self) -> pd.DataFrame:
        return self.document.scores

    def raise_for_failures(self) -> None:
        if self.failed:
            counts = ", ".join(f"{n} of {label}" for label, n in Counter(self.failed).items())
            raise RepcauseError(
                f"Jobs failed: {counts}. Their logs are in {self.out.root / 'logs'}. "
                "Finished jobs are kept. Mend the cause, and run it again for the rest."
            )


def execute(request: Request, plugins: Sequence[Plugin] = (), exams: Sequence[Exam] = ()) -> Report:
    """`plugins` and `exams` stand in for the request's methods and datasets."""
    require_posix()
    plugins, out = plugins or find_plugins(request), request.folder
    exams = exams or choose_exams(
        request.tracks, request.datasets, quick=request.quick, dev=request.dev
    )
    out.prepare()
    for exam in exams:
        entry = catalog.find(exam.dataset.name, exam.dataset.version)
        if entry is None or entry.key_hash is None:
            out.save_key(exam.dataset.hash, exam.key)
    seeds = request.seeds or (1 if request.quick or request.dev else SEEDS)
    with out.locked():
        todo = plan(plugins, exams, seeds, out, request.refresh)
    for plugin, results in todo.recalled:
        _mention_other_devices(plugin, out, request.device)
        if results or (out.stored(plugin) and out.is_current(plugin)):
            out.save(plugin, results)  # which also brings the row's metadata up to date
    failed = run_all(
        todo.assignments,
        out,
        jobs=request.jobs,
        timeout=request.timeout,
        device=request.device,
        scheduler=request.scheduler,
    )
    document = rebuild(out) if out.result_files() else Document([], {}, {})
    labels = {plugin.label for plugin in plugins if out.is_current(plugin)}
    return Report(_asked_for(document, labels, exams), failed, out)


def _mention_other_devices(plugin: Plugin, out: OutputFolder, device: str) -> None:
    kept = (old for old in out.stored(plugin).values() if old and old.variant == plugin.variant)
    if others := {str(old.resolved_settings.get("device", device)) for old in kept} - {device}:
        say(
            f"{plugin.label}: its results from the device {', '.join(sorted(others))} are kept. "
            f"To compute them on {device}, choose another --out."
        )


def _asked_for(document: Document, labels: set[str], exams: Sequence[Exam]) -> Document:
    asked = [(e.track, e.dataset.name, version_label(e.dataset.version, e.quick)) for e in exams]
    tables = [
        replace(table, scores=[score for score in table.scores if score.method in labels])
        for table in document.tables
        if (table.track, table.dataset, table.version) in asked
    ]
    return replace(document, tables=[table for table in tables if table.scores])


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
