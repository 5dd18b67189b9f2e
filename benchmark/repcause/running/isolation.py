"""Runs each job in a process of its own, on one thread, and leaves no process behind.

In an audit, it also keeps the frozen tasks and their answers out of the job's reach.
"""

import ctypes
import json
import os
import re
import shutil
import signal
import stat
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory, gettempdir, mkdtemp

from repcause.plugins.loader import FOLDER_PREFIX
from repcause.running.exchange import (
    CANNOT_WRITE,
    JobFiles,
    Outcome,
    read_outcome,
    remove_scratch,
    write_job,
)
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import home, writing
from repcause_datasets.representations.pools import FOLDER, POOLS, file_name
from repcause_datasets.store.catalog import FROZEN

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
# Linux's Landlock: its three system calls, and the numbers that they take.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
READ_FILE, MOVE_BETWEEN_FOLDERS = 1 << 2, 1 << 13
PATH_BENEATH, GET_VERSION, NO_NEW_PRIVILEGES = 1, 1, 38
CHECKOUT = Path(__file__).parents[3]  # unless repcause is installed from a wheel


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
        module = [sys.executable, "-P", "-m", "repcause.running.worker"]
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


def secrets(leaderboard: Path) -> list[Path]:
    """The frozen files and all stored answers, with their copies in every checkout nearby."""
    clones = {
        clone for place in (leaderboard.resolve().parent, CHECKOUT) for clone in _clones(place)
    }
    packed = [Path("datasets", path.relative_to(FROZEN.parents[1])) for path in _packed_secrets()]
    boards = [leaderboard, *(clone / "leaderboard" for clone in clones)]
    paths = [*_packed_secrets(), home() / "datasets"]
    paths += [board / answers for board in boards for answers in ("results", "superseded")]
    paths += [clone / path for clone in clones for path in (Path(".git"), *packed)]
    return sorted({path.resolve() for path in paths})


def _packed_secrets() -> list[Path]:
    return [FROZEN, *(FOLDER / file_name(pool, "frozen") for pool in POOLS)]


def _clones(place: Path) -> list[Path]:
    """The folder itself, and the other worktrees of its repository."""
    if not (place / ".git").exists():
        return [place]
    command = ["git", "-C", str(place), "worktree", "list", "--porcelain"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return [place, *map(Path, re.findall("^worktree (.+)", listed, re.MULTILINE))]


def package_without_secrets(folder: Path) -> str:
    """Copies the package into the folder, and returns the PYTHONPATH that prefers that copy."""
    package, hidden = FROZEN.parent, _packed_secrets()
    shutil.copytree(
        package,
        folder / "packages" / package.name,
        ignore=lambda parent, names: [name for name in names if Path(parent, name) in hidden],
    )
    return os.pathsep.join(filter(None, [str(folder / "packages"), os.environ.get("PYTHONPATH")]))


def can_forbid_reading() -> bool:
    return sys.platform == "linux" and _call(CREATE_RULESET, None, 0, GET_VERSION) > 0


def forbid_reading(paths: Sequence[str], scratch: Path) -> None:
    """For this process and its children, even by a full path, if the system has Landlock.

    Landlock only lists what is allowed: everything beside the ways down to these paths.
    """
    if not can_forbid_reading():
        return
    hidden = {Path(path).resolve() for path in paths if Path(path).exists()}
    ways = {
        parent
        for path in hidden
        for parent in path.parents
        if not hidden & {parent, *parent.parents}
    }
    beside = {child for way in ways for child in way.glob("*")} - ways - hidden
    _make_room(ways, beside, scratch / "stand-ins")
    # Any rule forbids moving files, unless it says otherwise; version 1 cannot.
    can_move = _call(CREATE_RULESET, None, 0, GET_VERSION) > 1
    in_folders = READ_FILE | MOVE_BETWEEN_FOLDERS if can_move else READ_FILE
    rules = _call(CREATE_RULESET, struct.pack("=Q", in_folders), 8, 0)
    for allowed in beside:
        try:
            opened = os.open(allowed, os.O_PATH | os.O_NOFOLLOW)
        except OSError:  # gone meanwhile, or closed to us anyway
            continue
        rights = in_folders if stat.S_ISDIR(os.fstat(opened).st_mode) else READ_FILE
        _call(ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    ctypes.CDLL(None).prctl(NO_NEW_PRIVILEGES, *map(ctypes.c_long, (1, 0, 0, 0)))
    if _call(RESTRICT_SELF, rules, 0):
        raise OSError(ctypes.get_errno(), "The frozen files could not be hidden.")


def _make_room(ways: set[Path], beside: set[Path], root: Path) -> None:
    """Nothing new can be read in a folder on the way, such as ~/.cache.

    So each gets a stand-in with links to what it holds, and the job is pointed to those.
    """

    def stand_in(path: Path) -> Path:
        return root / path.relative_to(path.anchor)

    for way in ways:
        stand_in(way).mkdir(parents=True, exist_ok=True)
    for path in beside:
        stand_in(path).symlink_to(path)
    for name, value in ({"HOME": str(Path.home())} | dict(os.environ)).items():
        if value.startswith("/") and os.pathsep not in value:
            path = Path(os.path.realpath(value))
            nearest_folder = next(filter(os.path.exists, [path, *path.parents]))
            if nearest_folder in ways:
                os.environ[name] = str(stand_in(path))


def _call(*arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return int(ctypes.CDLL(None, use_errno=True).syscall(*wide))
