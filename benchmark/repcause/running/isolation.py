"""Runs each job in a process of its own, on one thread, and leaves no process behind."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory, gettempdir, mkdtemp

from repcause.plugins.copies import FOLDER_PREFIX
from repcause.running.blindfold import package_without_secrets
from repcause.running.exchange import (
    CANNOT_WRITE,
    JobFiles,
    Outcome,
    read_outcome,
    remove_scratch,
    write_job,
)
from repcause_datasets.errors import RepcauseError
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


def require_posix() -> None:
    if os.name != "posix":
        raise RepcauseError("Methods run on Linux and macOS only. On Windows, use WSL.")


class Launchers:
    """As many launchers as there are jobs at a time.

    If `is_blindfolded`, their jobs get an empty cache, and the package without its frozen files.
    """

    def __init__(self, is_blindfolded: bool) -> None:
        require_posix()
        self.is_blindfolded = is_blindfolded
        self._idle: SimpleQueue[_Launcher] = SimpleQueue()

    def run(self, files: JobFiles, timeout: float, cancelled: Callable[[], bool]) -> Outcome:
        try:
            launcher = self._idle.get_nowait()
        except Empty:
            launcher = _Launcher(self.is_blindfolded)
        try:
            return launcher.run(files, timeout, cancelled)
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
        with writing(Path(gettempdir()), "TMPDIR"):
            self.scratch = Path(mkdtemp(prefix="repcause-job-"))
            if is_blindfolded:
                self.environment["PYTHONPATH"] = package_without_secrets(self.scratch)
        self.link = self.scratch
        if len(os.fsencode(self.scratch)) > MAX_SCRATCH_BYTES:
            with suppress(OSError):  # only a method with sockets needs it
                (link := Path("/tmp", self.scratch.name)).symlink_to(self.scratch)
                self.link = link
        self.connection, theirs = Pipe()
        module = [sys.executable, "-P", "-m", "repcause.running.launcher"]
        with theirs:
            self.process = subprocess.Popen(
                [*module, str(theirs.fileno()), self.link],
                env=os.environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def run(self, files: JobFiles, timeout: float, cancelled: Callable[[], bool]) -> Outcome:
        started = time.monotonic()
        with TemporaryDirectory(dir=self.link, ignore_cleanup_errors=True) as name:
            with writing(folder := Path(name), "TMPDIR"):
                write_job(files, folder)
            try:
                cause, log = self._wait_for(folder, timeout, cancelled)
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
        order = {"folder": str(folder), "cwd": str(Path.cwd()), "environment": environment}
        self.is_ready = False
        self.connection.send_bytes(json.dumps(order | {"afresh": STARTS_AFRESH}).encode())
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
        remove_scratch(self.link)


def _cause_of_death(status: int) -> str:
    if status < 0:
        return f"crashed with signal {-status} ({signal.strsignal(-status)})"
    if status == CANNOT_WRITE:
        return f"could not write its answers: is the disk of {gettempdir()} full? TMPDIR moves it"
    return f"exited with status {status} before it answered"
