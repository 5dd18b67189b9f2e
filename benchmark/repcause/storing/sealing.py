"""Results are published, so what they say of paths and variables is sealed with a private key.

A plain hash would give a short value away to whoever tries all short values.
"""

import hashlib
import hmac
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from repcause_datasets.errors import CannotWrite
from repcause_datasets.files import atomic, home

TAG_BYTES = 16


def tag(text: str) -> str:
    """Equal for equal texts, and of no use without the key."""
    return hmac.digest(_key(home()), text.encode(), "sha256")[:TAG_BYTES].hex()


def seal(text: str) -> str:
    """Encrypts it, and equal texts alike."""
    return tag(text) + _masked(text.encode(), tag(text)).hex()


def unseal(sealed: str) -> str | None:
    """None if another key sealed it."""
    claimed, body = sealed[: 2 * TAG_BYTES], sealed[2 * TAG_BYTES :]
    with suppress(ValueError):
        if tag(text := _masked(bytes.fromhex(body), claimed).decode()) == claimed:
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
