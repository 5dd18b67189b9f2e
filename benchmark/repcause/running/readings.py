"""What a job read beside its method's code: files, modules and environment variables.

A reading is a subject and its state. A subject is a JSON list: ["path", TEXT], ["variable", NAME],
["variables"] for all their names, ["import", NAME, FOLDER, ...], ["exists", TEXT], or
["listing", FOLDER, SUFFIX, ...] for the names in a folder that have none of those suffixes.

Results are published, so what they say of paths and variables is sealed with a private key. A plain
hash would give a short value away to whoever tries all short values.
"""

# Unlike pathlib, os.path raises nothing for a text that is too long to name a file.
# ruff: noqa: PTH109, PTH110, PTH111, PTH116, PTH117, PTH118, PTH123, PTH207

import hashlib
import hmac
import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from glob import glob
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from filelock import FileLock

from repcause.plugins.code import is_installed, logic_hash
from repcause.running.exchange import Outcome
from repcause_datasets.errors import CannotWrite
from repcause_datasets.files import atomic, home
from repcause_datasets.seeds import digest

ABSENT, INSTALLED = "absent", "installed"
USUAL_PATH = ""  # among an import's folders, it stands for the sys.path that a job starts with
# Beyond this, sizes and times of change stand for the contents, which every job would read.
MAX_HASHED_BYTES = 10**9
TAG_BYTES = 16


def subject(*parts: str) -> str:
    return json.dumps(parts)


def texts_in(value: object) -> Iterator[str]:
    """Any of them may name a file, now or later."""
    if isinstance(value, str | os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, Mapping):
        yield from texts_in(list(value.items()))
    elif isinstance(value, list | tuple | set | frozenset):
        for each in value:
            yield from texts_in(each)


class Outside:
    """What a job finds around it, as it starts."""

    def __init__(self) -> None:
        self.path, self.finders, self.cwd = list(sys.path), list(sys.meta_path), os.getcwd()
        # Each job has a TMPDIR of its own.
        self.variables = {name: text for name, text in os.environ.items() if name != "TMPDIR"}

    def state(self, of: str) -> str:
        match json.loads(of):
            case ["variable", name]:
                return digest(self.variables[name]) if name in self.variables else ABSENT
            case ["variables"]:
                return digest(sorted(self.variables))
            case ["import", name, *folders]:
                return self.origin(name, folders)
            case ["path", text]:
                return _contents(self.place(text))
            case ["exists", text]:
                return str(os.access(self.place(text), os.F_OK))
            case ["listing", text, *suffixes]:
                names = glob("*", root_dir=self.place(text))
                return digest(sorted(name for name in names if Path(name).suffix not in suffixes))
        return ABSENT

    def place(self, text: str) -> str:
        return os.path.join(self.cwd, os.path.expanduser(text))

    def origin(self, name: str, folders: Sequence[str]) -> str:
        """Where an import would find the module."""
        path = [each for f in folders for each in ([self.place(f)] if f else self.path)]
        specs = (
            finder.find_spec(name, path if finder is PathFinder else None)
            for finder in (self.finders if USUAL_PATH in folders else [PathFinder])
        )
        if not (spec := next(filter(None, specs), None)):
            return ABSENT
        origin = spec.origin or next(iter(spec.submodule_search_locations or []), "")
        return origin if os.path.isabs(origin) and not is_installed(origin) else INSTALLED


def _files(place: str) -> list[str]:
    """A file, the files in a folder but hidden ones, or those that match, as in "weights/*.pt"."""
    is_pattern = "*" in place and Path(place).suffix and not os.path.exists(place)
    found, walked = glob(place) if is_pattern else [place], set()
    for folder, folders, names in os.walk(place, followlinks=True):
        walked.add(os.path.realpath(folder))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__pycache__"))
            and os.path.realpath(os.path.join(folder, name)) not in walked
        )
        found += [os.path.join(folder, name) for name in names if not name.startswith(".")]
    return sorted(filter(os.path.isfile, found))


def stamps_at(place: str) -> dict[str, tuple[int, int, int]]:
    stamps = {}
    for file in _files(place):
        with suppress(OSError):  # gone meanwhile
            status = os.stat(file)
            stamps[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return stamps


def _contents(place: str) -> str:
    stamps = stamps_at(place)
    if sum(size for size, *_ in stamps.values()) > MAX_HASHED_BYTES:
        return digest(stamps)
    hashes = {}
    for file in stamps:
        with suppress(OSError), open(file, "rb") as opened:
            hashes[os.path.relpath(file, place)] = (
                logic_hash(file, opened.read())
                if file.endswith(".py")
                else hashlib.file_digest(opened, "sha256").hexdigest()
            )
    return digest(hashes) if hashes else ABSENT


def without_secrets(outcome: Outcome, given: Mapping[str, Any]) -> dict[str, Any]:
    """A default may be made of a variable's value, or of the user's home folder."""
    readings = outcome.readings.items()
    read_a_value = any(of.startswith('["variable"') and state != ABSENT for of, state in readings)
    return {
        name: value
        for name, value in outcome.resolved_settings.items()
        if name in given or not (read_a_value or any(map(os.path.isabs, texts_in(value))))
    }


def sealed_readings(outcome: Outcome) -> dict[str, str]:
    """What gives nothing away stays plain, so that it can be checked on any machine."""
    shown = {subject("path", text) for text in texts_in(outcome.resolved_settings)}

    def is_plain(of: str) -> bool:
        kind, *rest = json.loads(of)
        return of in shown or kind.startswith("variable") or rest[1:] == [USUAL_PATH]

    readings = sorted(outcome.readings.items())
    return {of if is_plain(of) else seal(of): sealed_state(state) for of, state in readings}


def sealed_state(state: str) -> str:
    return state if state in (ABSENT, INSTALLED) else _tag(state)


def in_words(subjects: set[str]) -> str:
    plain = (json.loads(unseal(stored) or '["file"]') for stored in subjects)
    return ", ".join(sorted({"the " + " ".join(parts[:2]) for parts in plain})[:3])


def _tag(text: str) -> str:
    """Equal for equal texts, and of no use without the key."""
    return hmac.digest(_key(home()), text.encode(), "sha256")[:TAG_BYTES].hex()


def seal(text: str) -> str:
    """Encrypts it, and equal texts alike."""
    return _tag(text) + _masked(text.encode(), _tag(text)).hex()


def unseal(stored: str) -> str | None:
    """A subject, which may have been stored plain. None if another key sealed it."""
    if stored.startswith("["):
        return stored
    claimed, body = stored[: 2 * TAG_BYTES], stored[2 * TAG_BYTES :]
    with suppress(ValueError):
        if _tag(text := _masked(bytes.fromhex(body), claimed).decode()) == claimed:
            return text
    return None


def _masked(data: bytes, nonce: str) -> bytes:
    mask = hashlib.shake_256(_key(home()) + nonce.encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


@cache
def _key(folder: Path) -> bytes:
    """Where it cannot be kept, it lasts for this process, and the next one computes again."""
    file, key = folder / "private.key", secrets.token_bytes(32)
    with suppress(OSError, CannotWrite), FileLock(file.with_suffix(".lock")):
        if file.exists():
            return file.read_bytes()
        with atomic(file) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_bytes(key)
    return key
