"""Random streams named by their purpose, so that no two purposes share one."""

import hashlib
import json
import os
import sys
from multiprocessing.context import get_spawning_popen
from typing import Any
from weakref import WeakSet

import numpy as np


def digest(*parts: object) -> str:
    """SHA-256 of JSON values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def stream(purpose: str, *parts: object) -> np.random.RandomState:
    """A generator of NumPy's frozen `RandomState` kind, seeded with all 256 bits of the name."""
    return np.random.RandomState(np.frombuffer(bytes.fromhex(digest(purpose, *parts)), "<u4"))


class BranchingStream:
    """A generator whose copy in each worker of PyTorch's DataLoader goes its own way.

    It counts the processes that it is handed to. So every epoch's workers branch off elsewhere,
    and the same program draws the same again, whatever PyTorch's own seed is.
    """

    def __init__(self, rng: np.random.RandomState) -> None:
        self._rng, self.handovers, self.has_branched = rng, 0, False
        _STREAMS.add(self)

    @property
    def rng(self) -> np.random.RandomState:
        loading = sys.modules.get("torch.utils.data")
        if not self.has_branched and loading and (worker := loading.get_worker_info()):
            # One that was made inside the worker has no count, and follows PyTorch's seed.
            self._rng = stream("worker", self._rng.bytes(32).hex(), self.handovers or worker.seed)
            self.has_branched = True
        return self._rng

    def __getstate__(self) -> dict[str, Any]:
        if get_spawning_popen():
            self.handovers += 1
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _STREAMS.add(self)


def _count_a_fork() -> None:
    for each in list(_STREAMS):
        each.handovers += 1


_STREAMS: WeakSet[BranchingStream] = WeakSet()
if hasattr(os, "register_at_fork"):  # Windows only spawns
    os.register_at_fork(before=_count_a_fork)
