"""Random streams named by their purpose, so that no two purposes share one."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """SHA-256 of JSON values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def stream(purpose: str, *parts: object) -> np.random.RandomState:
    """A generator of NumPy's frozen `RandomState` kind, seeded with all 256 bits of the name."""
    return np.random.RandomState(np.frombuffer(bytes.fromhex(digest(purpose, *parts)), "<u4"))
