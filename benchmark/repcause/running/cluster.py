"""Runs jobs on the workers of a Dask cluster."""

import itertools
import os
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from repcause.running.exchange import JobFiles, Outcome
from repcause.running.isolation import Launchers
from repcause_datasets.errors import InvalidInput, RepcauseError

CONNECT_SECONDS = 10
# How long a cluster may be without any worker, as while its workers restart.
PATIENCE_SECONDS = 60
RESUME = "Finished jobs are kept; the same command runs the rest."
POLL_SECONDS, POLLS_A_COUNT = 0.1, 20
# Takes a job's files, its timeout, and whether it is cancelled. It blocks, in several threads.
RunJob = Callable[[JobFiles, float, Callable[[], bool]], Outcome]


@contextmanager
def dask_cluster(address: str, device: str = "cpu") -> Iterator[tuple[RunJob, int]]:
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

    def run(files: JobFiles, timeout: float, cancelled: Callable[[], bool]) -> Outcome:
        with lock:
            load[worker := min(load, key=load.__getitem__)] += 1
        try:
            return _run_on_cluster(client, files, timeout, cancelled, [worker])
        finally:
            with lock:
                load[worker] -= 1

    return run


def _run_on_cluster(
    client: Any,
    files: JobFiles,
    timeout: float,
    cancelled: Callable[[], bool],
    workers: list[str] | None = None,
) -> Outcome:
    """Waits by polling: a timeout on `result` would cancel a fetch that is merely slow."""
    try:
        future = client.submit(
            _run_on_worker,
            files,
            timeout,
            pure=False,
            workers=workers,
            allow_other_workers=bool(workers),
        )
        staffed_at = time.monotonic()
        for poll in itertools.count(1):
            if future.done():
                return future.result()
            if cancelled():
                break
            if poll % POLLS_A_COUNT == 0:
                if client.nthreads():
                    staffed_at = time.monotonic()
                elif time.monotonic() > staffed_at + min(timeout, PATIENCE_SECONDS):
                    raise RepcauseError(f"The Dask cluster has no worker left. {RESUME}")
            time.sleep(POLL_SECONDS)
    except RepcauseError:
        raise
    except Exception as error:
        if client.status != "running" or isinstance(error, OSError | CancelledError):
            raise RepcauseError(f"The Dask scheduler is lost ({error}). {RESUME}") from error
        return Outcome(f"the cluster could not run it: {error!r}")
    return Outcome("cancelled")


def _run_on_worker(files: JobFiles, timeout: float) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(Launchers(is_blindfolded=False)) as launchers:
        return launchers.run(files, timeout, lambda: task.state == "cancelled")
