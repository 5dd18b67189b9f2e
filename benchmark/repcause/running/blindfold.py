"""Keeps the frozen tasks and their answers out of the reach of an audit's jobs."""

import ctypes
import os
import re
import shutil
import stat
import struct
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from repcause_datasets.files import home
from repcause_datasets.representations.pools import FOLDER, POOLS, file_name
from repcause_datasets.store.catalog import FROZEN

# Linux's Landlock: its three system calls, and the numbers that they take.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
READ_FILE, MOVE_BETWEEN_FOLDERS = 1 << 2, 1 << 13
PATH_BENEATH, GET_VERSION, NO_NEW_PRIVILEGES = 1, 1, 38
CHECKOUT = Path(__file__).parents[3]  # unless repcause is installed from a wheel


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


def forbid_reading(paths: Sequence[Path], scratch: Path) -> None:
    """For this process and its children, even by a full path, if the system has Landlock.

    Landlock only lists what is allowed: everything beside the ways down to these paths.
    """
    if not can_forbid_reading():
        return
    hidden = {path.resolve() for path in paths if path.exists()}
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
