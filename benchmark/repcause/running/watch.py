"""Notices when a method reaches past its source, through repcause's own functions."""

import sys
from collections.abc import Sequence
from typing import Any

from repcause.protocol import LOADS
from repcause_datasets.managing.loading import LOAD_EVENT
from repcause_datasets.source import SOURCE_EVENT


class Watch:
    """Stays on until the process ends. It catches mistakes; it is no sandbox."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self.allowed = allowed
        self.trespasses: set[str] = set()
        sys.addaudithook(self._notice)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == LOAD_EVENT:
            self.trespasses.add(f"{LOADS} {arguments[0]}")
        elif event == SOURCE_EVENT and (held_out := set(arguments[0]) - set(self.allowed)):
            families = ", ".join(sorted(held_out))
            self.trespasses.add(f"builds a source with a held-out family ({families})")
