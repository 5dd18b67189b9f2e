"""Works out which jobs a run needs, and turns their outcomes into results."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from repcause.folder import OutputFolder
from repcause.plugins.finding import Plugin
from repcause.results import Place, Provenance, Result
from repcause.running.exams import Exam
from repcause.running.job import Fit, Job, Outcome
from repcause_datasets.recipes import recipe_named
from repcause_datasets.seeds import digest
from repcause_datasets.terminal import say


@dataclass(frozen=True)
class Part:
    """One fold of an exam for one seed: what one result file holds."""

    exam: Exam
    fold: str
    seed: int

    @property
    def fit(self) -> Fit:
        return self.exam.fit(self.fold, self.seed)

    def cache_key(self, plugin: Plugin) -> str:
        exam, fit = self.exam, self.fit
        method = plugin.code.hash, plugin.settings, exam.quick
        training = (
            fit.recipe,
            recipe_named(fit.recipe).version,
            fit.families,
            fit.dim,
            fit.seed_index,
        )
        return digest(method, training, exam.track.name, exam.track.version, exam.dataset.hash)

    @property
    def place(self) -> Place:
        track, dataset, quick = self.exam.track, self.exam.dataset, self.exam.quick
        return Place(track.label, dataset.name, dataset.version, quick, self.fold, self.seed)


@dataclass(frozen=True, eq=False)
class Assignment:
    """The client's side of a job: it keeps the ids and labels that the job must not see."""

    plugin: Plugin
    fit: Fit
    parts: list[Part]
    planned_seeds: int

    def job(self, device: str) -> Job:
        inputs = [
            part.exam.inputs(batch)
            for part in self.parts
            for batch in part.exam.batches(part.fold, part.seed)
        ]
        offered = {"device": device, "quick": self.parts[0].exam.quick}
        return Job(self.plugin.code, self.plugin.settings, offered, self.fit, inputs)

    def results(self, outcome: Outcome) -> Iterator[Result]:
        narrowed = [number in outcome.reduced for number in range(len(outcome.probabilities))]
        answers = zip(outcome.probabilities, outcome.predict_cpu_seconds, narrowed, strict=True)
        for part in self.parts:
            batches = part.exam.batches(part.fold, part.seed)
            answered, seconds, reduced = zip(*(next(answers) for _ in batches), strict=True)
            asked = np.concatenate([batch.index for batch in batches])
            chances = np.concatenate(answered)[asked.argsort()]
            ids = part.exam.questions["id"].to_numpy()[np.sort(asked)]
            provenance = self._provenance(part, outcome, sum(seconds), any(reduced))
            yield Result(provenance, ids, chances.argmax(axis=1), chances)

    def _provenance(
        self, part: Part, outcome: Outcome, predict_seconds: float, reduced: bool
    ) -> Provenance:
        exam = part.exam
        return Provenance(
            method=self.plugin.label,
            source_hash=self.plugin.code.hash,
            settings=self.plugin.settings,
            resolved_settings=outcome.resolved_settings,
            track=exam.track.name,
            track_version=exam.track.version,
            dataset=exam.dataset.name,
            version=exam.dataset.version,
            dataset_hash=exam.dataset.hash,
            key_hash=exam.key_hash,
            quick=exam.quick,
            fold=part.fold,
            seed=part.seed,
            planned_seeds=self.planned_seeds,
            cache_key=part.cache_key(self.plugin),
            commit=_commit(),
            libraries=outcome.libraries,
            hardware=outcome.hardware,
            fit_cpu_seconds=round(outcome.fit_cpu_seconds, 2),
            predict_cpu_seconds=round(predict_seconds, 2),
            trespasses=outcome.trespasses,
            reduced=reduced,
            division=self.plugin.about.division,
        )


@dataclass(eq=False)
class Plan:
    """What a run will do. Making one changes no file."""

    assignments: list[Assignment] = field(default_factory=list)
    # For each method: the superseded results that fit it again.
    recalled: list[tuple[Plugin, list[Result]]] = field(default_factory=list)


def plan(
    plugins: Sequence[Plugin], exams: Sequence[Exam], seeds: int, out: OutputFolder, refresh: bool
) -> Plan:
    """The jobs still to do, seed by seed, so that an interrupted run leaves whole seeds."""
    todo = Plan()
    for plugin in plugins:
        own = [twin for exam in exams if (twin := exam.disclosing(plugin.about.given))]
        parts = [Part(exam, f, seed) for seed in range(seeds) for exam in own for f in exam.folds]
        if not parts:
            say(f"Skipping {plugin.label}: it reads classes, which none of these datasets holds.")
        by_fit: dict[Fit, list[Part]] = {}
        recalled = []
        for part in _missing(plugin, parts, out, refresh):
            if result := out.recall(part.cache_key(plugin)):
                result.provenance.method = plugin.label
                recalled.append(result)
            else:
                by_fit.setdefault(part.fit, []).append(part)
        todo.assignments += [Assignment(plugin, fit, some, seeds) for fit, some in by_fit.items()]
        todo.recalled.append((plugin, recalled))
    # Each method's first job goes ahead, which shows early what it costs and whether it works.
    firsts = {each.plugin.label: each for each in reversed(todo.assignments)}.values()
    todo.assignments.sort(key=lambda each: (each.fit.seed_index, each not in firsts))
    return todo


def _missing(plugin: Plugin, parts: list[Part], out: OutputFolder, refresh: bool) -> list[Part]:
    stored = list(out.stored(plugin).values())
    keys = {old.cache_key for old in stored if old}
    missing = [part for part in parts if part.cache_key(plugin) not in keys]
    places = {part.place for part in missing}
    outdated = sum(
        old is None or old.variant != plugin.variant or old.place in places for old in stored
    )
    if outdated and out.holds_records and not refresh:
        say(f"{plugin.label}: {outdated} recorded results are outdated; --refresh replaces them.")
        return []
    if outdated and missing:
        say(f"{plugin.label}: {outdated} results are outdated, and make way for new ones.")
    return missing


@cache
def _commit() -> str:
    """The commit of the checkout that repcause runs from; empty for an installed wheel."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return ""
    command = ["git", "-C", str(root), "describe", "--always", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
