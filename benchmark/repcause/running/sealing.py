"""Results are published, so what they say of paths and variables is sealed with a private key.

A plain hash would give a short value away to whoever tries all short values.
"""

import hashlib
import hmac
import json
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from repcause.running.exchange import Outcome
from repcause.running.readings import ABSENT, INSTALLED, USUAL_PATH, subject, texts_in
from repcause_datasets.errors import CannotWrite
from repcause_datasets.files import atomic, home

TAG_BYTES = 16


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


def plain_subject(stored: str) -> str | None:
    return stored if stored.startswith("[") else unseal(stored)


def in_words(subjects: set[str]) -> str:
    plain = (json.loads(plain_subject(stored) or '["file"]') for stored in subjects)
    return ", ".join(sorted({"the " + " ".join(parts[:2]) for parts in plain})[:3])


def _tag(text: str) -> str:
    """Equal for equal texts, and of no use without the key."""
    return hmac.digest(_key(home()), text.encode(), "sha256")[:TAG_BYTES].hex()


def seal(text: str) -> str:
    """Encrypts it, and equal texts alike."""
    return _tag(text) + _masked(text.encode(), _tag(text)).hex()


def unseal(sealed: str) -> str | None:
    """None if another key sealed it."""
    claimed, body = sealed[: 2 * TAG_BYTES], sealed[2 * TAG_BYTES :]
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
