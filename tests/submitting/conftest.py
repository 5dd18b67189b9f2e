from dataclasses import replace

import pytest

from repcause.submitting import audit
from repcause_datasets.store import catalog


@pytest.fixture
def requiring(monkeypatch):
    """Makes one dataset and two seeds enough."""

    def require(name, seeds=2):
        entries = [replace(e, is_required=e.name == name) for e in catalog.entries()]
        monkeypatch.setattr(catalog, "entries", lambda: entries)
        monkeypatch.setattr(audit, "SEEDS", seeds)
        return ["--dataset", name, "--seeds", seeds, "--out", "leaderboard"]

    return require
