"""Where repcause keeps things, and how it writes them."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from repcause_datasets.errors import CannotWrite


def home() -> Path:
    """The cache folder; `REPCAUSE_HOME` moves it."""
    return typed_path(os.environ.get("REPCAUSE_HOME") or user_cache_path("repcause"))


def typed_path(path: str | Path) -> Path:
    """With ~ expanded as a shell would: `Path.expanduser` fails on a file named ~draft.npz."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def file_hash(path: Path) -> str:
    """The SHA-256 of its bytes. Names, sizes and times can be the same for other content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block completes."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    with writing(path, "REPCAUSE_HOME" if path.is_relative_to(home()) else ""):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            if scratch.exists():
                scratch.unlink()


@contextmanager
def writing(path: Path, variable: str = "") -> Iterator[None]:
    """Name the place and the cause of a failure, and the environment variable that moves it."""
    try:
        yield
    except CannotWrite:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else f"the disk may be full ({error})"
        advice = f" Set {variable} to another folder." if variable else ""
        raise CannotWrite(f"Cannot write to {path}: {cause}.{advice}") from error


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
