"""Fetches a method's large weights from the Hugging Face Hub, and keeps them by their hash."""

import hashlib

from repcause.plugins.about import Weights
from repcause_datasets.errors import DamagedData
from repcause_datasets.files import atomic, home


def fetch_weights(weights: Weights) -> bytes:
    cached = home() / "weights" / weights.sha256
    if cached.exists() and _sha256(content := cached.read_bytes()) == weights.sha256:
        return content
    from repcause_datasets.store.hub import Repository

    content = Repository(weights.repository, "model").download(weights.file, weights.commit)
    if (found := _sha256(content)) != weights.sha256:
        raise DamagedData(
            f"{weights.file} in {weights.repository} has the SHA-256 {found}, "
            f"but the method's metadata says {weights.sha256}."
        )
    with atomic(cached) as scratch:
        scratch.write_bytes(content)
    return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
