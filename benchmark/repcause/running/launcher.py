"""A process that has done repcause's imports, and forks a fresh copy of itself for each job.

It never imports a method. When its connection closes, however the run ended, it stops the job and
removes its folder: `python -m repcause.running.launcher CONNECTION FOLDER`.
"""

import json
import os
import signal
import sys
import tempfile
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from repcause.running import worker
from repcause.running.exchange import remove_scratch

POLL_SECONDS = 0.01


def serve(connection: Connection, scratch: str) -> dict[str, Any] | None:
    """Returns a job's order in that job's process, and None in the launcher."""
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # Arrow's allocator
    with suppress(EOFError, OSError):
        while order := json.loads(connection.recv_bytes()):
            output, inlet = os.pipe()
            if not (job := os.fork()):
                os.close(output)
                _part_from_the_launcher(connection, inlet)
                return dict(order)
            os.close(inlet)
            _watch(job, output, connection)
    remove_scratch(Path(scratch))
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
    log += (block := os.read(output, worker.LOG_BYTES))
    del log[: -worker.LOG_BYTES]
    return bool(block)


def start_job(folder: str, cwd: str, environment: dict[str, str], afresh: bool) -> None:
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # so that TMPDIR is read again
    if afresh:
        os.execv(sys.executable, [sys.executable, "-P", "-m", worker.__name__, folder])
    worker.main(Path(folder))


if __name__ == "__main__" and (order := serve(Connection(int(sys.argv[1])), sys.argv[2])):
    start_job(**order)
