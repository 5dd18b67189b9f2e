"""Where jobs run: on this machine, or on the workers of a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from repcause.running.isolation import run_isolated
from repcause.running.job import Job, Outcome
from repcause_datasets.errors import InvalidInput

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Executor:
    """`run(job, timeout, cancelled)` blocks, and may be called from `slots` threads at once."""

    run: Callable[[Job, float, Callable[[], bool]], Outcome]
    slots: int


@contextmanager
def executor(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        yield Executor(run_isolated, usable or os.cpu_count() or 1)
    else:
        with _cluster(scheduler) as cluster:
            yield cluster


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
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

    def run(job: Job, timeout: float, cancelled: Callable[[], bool]) -> Outcome:
        future = client.submit(_run_on_worker, job, timeout, pure=False)
        try:
            while not cancelled():
                with suppress(TimeoutError):
                    return future.result(timeout=0.2)
        except Exception as error:
            return Outcome(f"the cluster could not run it: {error!r}")
        return Outcome("cancelled")

    with client, warnings.catch_warnings():
        # Arrays travel with their job on purpose: the scheduler can then rerun it anywhere.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield Executor(run, sum(client.nthreads().values()))


def _run_on_worker(job: Job, timeout: float) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return run_isolated(job, timeout, lambda: task.state == "cancelled")
