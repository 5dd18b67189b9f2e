"""Runs each job in a process of its own, on one thread, and leaves no process behind.

`python -m repcause.running.isolation CONNECTION FOLDER` is a launcher, which forks a fresh copy of
itself for each job, and never imports a method. When its connection closes, however the run ended,
it stops the job and removes its folder.
"""

import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from repcause.plugins.loader import FOLDER_PREFIX
from repcause.running import worker
from repcause.running.blindfold import package_without_secrets
from repcause.running.exchange import CANNOT_WRITE, ORDER_FILE, Order, Outcome, read_outcome
from repcause_datasets.files import writing

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
ENVIRONMENT = dict.fromkeys(THREAD_LIMITS, "1") | {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",
    # Otherwise glibc returns every large array to the kernel, which costs training a fifth.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
# The system libraries of macOS do not survive a fork, so there a job starts Python anew.
STARTS_AFRESH = sys.platform == "darwin"
# A socket's path may have 103 bytes on macOS, and a process pool adds 44 to a launcher's folder.
MAX_SCRATCH_BYTES = 55
LOG_BYTES = 100_000
POLL_SECONDS = 0.01


class Launchers:
    """As many launchers as there are jobs at a time.

    If `is_blindfolded`, their jobs get an empty cache, and the package without its frozen files.
    """

    def __init__(self, is_blindfolded: bool) -> None:
        self.is_blindfolded = is_blindfolded
        self._idle: SimpleQueue[_Launcher] = SimpleQueue()

    def run(self, order: Order, cancelled: Callable[[], bool]) -> Outcome:
        try:
            launcher = self._idle.get_nowait()
        except Empty:
            launcher = _Launcher(self.is_blindfolded)
        try:
            return launcher.run(order, cancelled)
        finally:
            if launcher.is_ready:
                self._idle.put(launcher)
            else:
                launcher.close()

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


class _Launcher:
    def __init__(self, is_blindfolded: bool) -> None:
        self.is_blindfolded, self.is_ready = is_blindfolded, True
        self.environment = dict(ENVIRONMENT)
        with writing(Path(tempfile.gettempdir()), "TMPDIR"):
            self.scratch = Path(tempfile.mkdtemp(prefix="repcause-job-"))
            if is_blindfolded:
                self.environment["PYTHONPATH"] = package_without_secrets(self.scratch)
        self.link = self.scratch
        if len(os.fsencode(self.scratch)) > MAX_SCRATCH_BYTES:
            with suppress(OSError):  # only a method with sockets needs it
                (link := Path("/tmp", self.scratch.name)).symlink_to(self.scratch)
                self.link = link
        self.connection, theirs = Pipe()
        module = [sys.executable, "-P", "-m", __name__]
        with theirs:
            self.process = subprocess.Popen(
                [*module, str(theirs.fileno()), self.link],
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def run(self, order: Order, cancelled: Callable[[], bool]) -> Outcome:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(dir=self.link, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            with writing(folder, "TMPDIR"), (folder / ORDER_FILE).open("wb") as file:
                pickle.dump(order, file)
            try:
                cause, log = self._wait_for(folder, order.timeout, cancelled)
            except (EOFError, ConnectionError):
                cause, log = "lost the process that launched it, as when memory runs out", ""
            outcome = read_outcome(folder) or Outcome(cause)
        # Tracebacks then name the method's files as its author does.
        outcome.log = re.sub(rf"{re.escape(name)}/{FOLDER_PREFIX}\w+/", "", log)
        outcome.wall_seconds = time.monotonic() - started
        return outcome

    def _wait_for(
        self, folder: Path, timeout: float, cancelled: Callable[[], bool]
    ) -> tuple[str, str]:
        """Why the job has no outcome, if it has none, and its log."""
        environment = os.environ | self.environment | {"TMPDIR": str(folder)}
        if self.is_blindfolded:
            environment["REPCAUSE_HOME"] = str(folder / "home")
        start = {"folder": str(folder), "cwd": str(Path.cwd()), "environment": environment}
        self.is_ready = False
        self.connection.send_bytes(json.dumps(start | {"afresh": STARTS_AFRESH}).encode())
        job, deadline = int(self.connection.recv_bytes()), time.monotonic() + timeout
        stopped = ""
        while not stopped and not self.connection.poll(0.1):
            if cancelled():
                stopped = "cancelled"
            elif time.monotonic() > deadline:
                stopped = f"timed out after {timeout:g} s (--timeout raises the limit)"
        with suppress(OSError):
            os.killpg(job, signal.SIGKILL)
        status, log = json.loads(self.connection.recv_bytes())
        self.is_ready = True
        return stopped or _cause_of_death(status), log

    def close(self) -> None:
        self.connection.close()
        self.process.wait()
        _remove_scratch(self.link)


def _cause_of_death(status: int) -> str:
    if status < 0:
        return f"crashed with signal {-status} ({signal.strsignal(-status)})"
    if status == CANNOT_WRITE:
        folder = tempfile.gettempdir()
        return f"could not write its answers: is the disk of {folder} full? TMPDIR moves it"
    return f"exited with status {status} before it answered"


def _remove_scratch(folder: Path) -> None:
    """It may be a short link to the real one."""
    shutil.rmtree(folder.resolve(), ignore_errors=True)
    if folder.is_symlink():
        folder.unlink()


def _serve(connection: Connection, scratch: Path) -> dict[str, Any] | None:
    """Returns how to start a job in that job's process, and None in the launcher."""
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # Arrow's allocator
    with suppress(EOFError, OSError):
        while start := json.loads(connection.recv_bytes()):
            output, inlet = os.pipe()
            if not (job := os.fork()):
                os.close(output)
                _part_from_the_launcher(connection, inlet)
                return dict(start)
            os.close(inlet)
            _watch(job, output, connection)
    _remove_scratch(scratch)
    return None


def _part_from_the_launcher(connection: Connection, inlet: int) -> None:
    os.setsid()
    os.dup2(inlet, sys.stdout.fileno())
    os.dup2(inlet, sys.stderr.fileno())
    os.close(inlet)
    connection.send_bytes(str(os.getpid()).encode())
    connection.close()


def _watch(job: int, output: int, connection: Connection) -> None:
    """Sends back how the job ended, and the end of what it printed."""
    log, sources = bytearray(), [connection.fileno(), output]
    while not (ended := os.waitpid(job, os.WNOHANG))[0]:
        ready = wait(sources, POLL_SECONDS)
        if connection.fileno() in ready:  # it has closed
            os.kill(job, signal.SIGKILL)
        if output in ready and not _keep_tail(output, log):
            sources.remove(output)
    with suppress(OSError):
        os.killpg(job, signal.SIGKILL)
    if wait([output], 0):  # once: a child that left the process group may go on printing
        _keep_tail(output, log)
    os.close(output)
    reply = [os.waitstatus_to_exitcode(ended[1]), log.decode(errors="replace")]
    connection.send_bytes(json.dumps(reply).encode())


def _keep_tail(output: int, log: bytearray) -> bool:
    log += (block := os.read(output, LOG_BYTES))
    del log[:-LOG_BYTES]
    return bool(block)


def _start_job(folder: str, cwd: str, environment: dict[str, str], afresh: bool) -> None:
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # so that TMPDIR is read again
    if afresh:
        os.execv(sys.executable, [sys.executable, "-P", "-m", worker.__name__, folder])
    worker.carry_out(Path(folder))


if __name__ == "__main__" and (start := _serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))):
    _start_job(**start)
