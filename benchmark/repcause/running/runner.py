"""The one runner: it carries out the jobs of runs, checks, audits and studies, here or on Dask."""

import itertools
import os
import socket
import threading
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from repcause.running.exchange import Order, Outcome
from repcause.running.isolation import Launchers
from repcause.running.job import Job
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import InvalidInput, RepcauseError
from repcause_datasets.terminal import progress, say

CONNECT_SECONDS = 10
# How long a cluster may be without any worker, as while its workers restart.
PATIENCE_SECONDS = 60
RESUME = "Finished jobs are kept; the same command runs the rest."
POLL_SECONDS, POLLS_A_COUNT = 0.1, 20
# Takes a job's order, and whether it is cancelled. It blocks, in several threads.
RunJob = Callable[[Order, Callable[[], bool]], Outcome]


@dataclass(frozen=True)
class Runner:
    at_a_time: int | None = None
    timeout: float = TIMEOUT_SECONDS
    device: str = "cpu"
    scheduler: str | None = None
    hidden: Sequence[Path] = ()  # in an audit: what its jobs must not read

    def __post_init__(self) -> None:
        if os.name != "posix":
            raise RepcauseError("Methods run on Linux and macOS only. On Windows, use WSL.")
        if (self.at_a_time is not None and self.at_a_time < 1) or not self.timeout > 0:
            raise InvalidInput("jobs and timeout must be positive.")

    def outcomes(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Of a few jobs, one by one and in silence."""
        orders = (job.order(self.device, self.timeout, self.hidden) for job in jobs)
        with self._machines() as (run_job, _):
            return [run_job(order, lambda: False) for order in orders]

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
            outcome = run_job(job.order(self.device, self.timeout, self.hidden), stop.is_set)
            if outcome.failure and stop.is_set():
                return None, ""
            is_said = job.plugin.label in hopeless  # by a job beside it
            if outcome.fails_every_job:
                hopeless.add(job.plugin.label)
            remarks = keep(job, outcome)
            return (None, "") if is_said and outcome.failure else (outcome, remarks)

        with self._machines() as (run_job, usual), progress(is_timed=False) as bar:
            slots = min(self.at_a_time or usual, len(jobs))
            say(f"Running {len(jobs)} {'job' if len(jobs) == 1 else 'jobs'}, {slots} at a time.")
            clock, counter = Clock(jobs, slots), bar.add_task("Jobs", total=len(jobs))
            pool = ThreadPoolExecutor(slots)
            try:
                pending = {pool.submit(carry_out, job): job for job in _in_order(jobs)}
                for number, future in enumerate(as_completed(pending), start=1):
                    job = pending.pop(future)
                    outcome, remarks = future.result()
                    left = clock.finish(job, outcome.wall_seconds if outcome else 0)
                    bar.update(counter, advance=1, description=f"Jobs{left}")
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

    Each method's first job goes ahead, and then its first on each recipe. Those show early whether
    it works, and what it costs.
    """
    firsts = {job.plugin.label: job for job in reversed(jobs)}.values()
    kinds = {(job.plugin.label, job.fit.recipe): job for job in reversed(jobs)}.values()
    return sorted(jobs, key=lambda job: (job.fit.seed_index, job not in firsts, job not in kinds))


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


@contextmanager
def dask_cluster(address: str, device: str) -> Iterator[tuple[RunJob, int]]:
    """What runs a job there, and for how many at a time there is room."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InvalidInput("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InvalidInput(
            f"No Dask scheduler with a worker answers at {address}: {error}"
        ) from error

    with client, warnings.catch_warnings():
        # Arrays travel with their job on purpose: the scheduler can then rerun it anywhere.
        warnings.filterwarnings("ignore", "Sending large graph")
        if device == "cpu":
            yield partial(_run_on_cluster, client), sum(client.nthreads().values())
        else:
            workers = {gpu: worker for worker, gpu in client.run(_visible_gpu).items()}
            yield _in_turns(client, list(workers.values())), len(workers)


def _visible_gpu() -> tuple[str, str]:
    return socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]


def _in_turns(client: Any, workers: list[str]) -> RunJob:
    """Each job goes to the least busy of these workers, which have a GPU each."""
    load, lock = dict.fromkeys(workers, 0), threading.Lock()

    def run(order: Order, cancelled: Callable[[], bool]) -> Outcome:
        with lock:
            load[worker := min(load, key=load.__getitem__)] += 1
        try:
            return _run_on_cluster(client, order, cancelled, [worker])
        finally:
            with lock:
                load[worker] -= 1

    return run


def _run_on_cluster(
    client: Any, order: Order, cancelled: Callable[[], bool], workers: list[str] | None = None
) -> Outcome:
    """Waits by polling: a timeout on `result` would cancel a fetch that is merely slow."""
    try:
        future = client.submit(
            _run_on_worker, order, pure=False, workers=workers, allow_other_workers=bool(workers)
        )
        staffed_at = time.monotonic()
        for poll in itertools.count(1):
            if future.done() or cancelled():
                break
            if poll % POLLS_A_COUNT == 0:
                if client.nthreads():
                    staffed_at = time.monotonic()
                elif time.monotonic() > staffed_at + min(order.timeout, PATIENCE_SECONDS):
                    raise RepcauseError(f"The Dask cluster has no worker left. {RESUME}")
            time.sleep(POLL_SECONDS)
        return future.result() if future.done() else Outcome("cancelled")
    except RepcauseError:
        raise
    except Exception as error:
        if client.status != "running" or isinstance(error, OSError | CancelledError):
            raise RepcauseError(f"The Dask scheduler is lost ({error}). {RESUME}") from error
        return Outcome(f"the cluster could not run it: {error!r}")


def _run_on_worker(order: Order) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(Launchers(is_blindfolded=False)) as launchers:
        return launchers.run(order, lambda: task.state == "cancelled")
