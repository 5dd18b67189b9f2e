"""The one runner: it carries out the jobs of runs, checks, audits and studies."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from repcause.running.cluster import RunJob, dask_cluster
from repcause.running.exchange import Outcome
from repcause.running.isolation import Launchers
from repcause.running.job import Job
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import InvalidInput
from repcause_datasets.terminal import progress, say


@dataclass(frozen=True)
class Runner:
    at_a_time: int | None = None
    timeout: float = TIMEOUT_SECONDS
    device: str = "cpu"
    scheduler: str | None = None
    hidden: Sequence[Path] = ()  # in an audit: what its jobs must not read

    def __post_init__(self) -> None:
        if (self.at_a_time is not None and self.at_a_time < 1) or not self.timeout > 0:
            raise InvalidInput("jobs and timeout must be positive.")

    def outcomes(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Of a few jobs, one by one and in silence."""
        with self._machines() as (run_job, _):
            return [
                run_job(job.files(self.device, self.hidden), self.timeout, lambda: False)
                for job in jobs
            ]

    def run(self, jobs: Sequence[Job], keep: Callable[[Job, Outcome], str]) -> list[str]:
        """Returns the method's label for each job that failed.

        `keep` gets each outcome as its job ends, and returns what else to say of it.
        """
        if not jobs:
            say("Nothing to run.")
            return []
        stop = threading.Event()
        failed, hopeless = [], set[str]()

        def carry_out(job: Job) -> tuple[Outcome | None, str]:
            """No outcome if the job is skipped or cancelled, or its failure is no news."""
            if job.plugin.label in hopeless:
                return None, ""
            outcome = run_job(job.files(self.device, self.hidden), self.timeout, stop.is_set)
            if outcome.failure and stop.is_set():
                return None, ""
            is_said = job.plugin.label in hopeless  # by a job beside it
            if outcome.fails_every_job:
                hopeless.add(job.plugin.label)
            remarks = keep(job, outcome)
            return (None, "") if is_said and outcome.failure else (outcome, remarks)

        with self._machines() as (run_job, usual), progress() as bar:
            slots = min(self.at_a_time or usual, len(jobs))
            say(f"Running {len(jobs)} {'job' if len(jobs) == 1 else 'jobs'}, {slots} at a time.")
            clock, counter = Clock(jobs, slots), bar.add_task("jobs", total=len(jobs))
            pool = ThreadPoolExecutor(slots)
            try:
                pending = {pool.submit(carry_out, job): job for job in _in_order(jobs)}
                for number, future in enumerate(as_completed(pending), start=1):
                    job = pending.pop(future)
                    outcome, remarks = future.result()
                    left = clock.finish(job, outcome.wall_seconds if outcome else 0)
                    bar.advance(counter)
                    if outcome:
                        say(f"[{number}/{len(jobs)}] {_headline(job, outcome, left)}{remarks}")
                    if outcome is None or outcome.failure:
                        failed.append(job.plugin.label)
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
        return failed

    @contextmanager
    def _machines(self) -> Iterator[tuple[RunJob, int]]:
        """What runs a job, and for how many at a time there is room."""
        if self.scheduler is not None:
            with dask_cluster(self.scheduler, self.device) as cluster:
                yield cluster
            return
        slots = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        if self.device != "cpu":
            from repcause_datasets.representations.encoders.training import check_device

            check_device(self.device)
            slots = 1  # the jobs would share its memory
        with closing(Launchers(is_blindfolded=bool(self.hidden))) as launchers:
            yield launchers.run, slots or 1


def _in_order(jobs: Sequence[Job]) -> list[Job]:
    """Seed by seed, so that an interrupted run leaves whole seeds.

    Each method's first job goes ahead, which shows early what it costs and whether it works.
    """
    firsts = {job.plugin.label: job for job in reversed(jobs)}.values()
    return sorted(jobs, key=lambda job: (job.fit.seed_index, job not in firsts))


def _headline(job: Job, outcome: Outcome, left: str) -> str:
    name = f"{job.plugin.label} {job.fit.name}"
    if outcome.failure:
        return f"{name} FAILED: {outcome.failure}"
    return f"{name}: {_duration(outcome.wall_seconds)}{left}"


class Clock:
    """Estimates the time left, once a job of every waiting method has ended."""

    def __init__(self, jobs: Sequence[Job], slots: int) -> None:
        self.waiting, self.slots = set(jobs), slots
        self.seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def finish(self, job: Job, seconds: float) -> str:
        self.waiting.remove(job)
        self.seconds[job.plugin.label][job.fit.recipe].append(seconds)
        kinds = Counter((other.plugin.label, other.fit.recipe) for other in self.waiting)
        if not kinds or any(label not in self.seconds for label, _ in kinds):
            return ""
        left = sum(count * self._usual(*kind) for kind, count in kinds.items())
        return f", about {_duration(left / self.slots)} left"

    def _usual(self, label: str, recipe: str) -> float:
        by_recipe = self.seconds[label]
        return mean(by_recipe.get(recipe) or map(mean, by_recipe.values()))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
