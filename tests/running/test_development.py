"""The baselines' answers on the development draws, which ship with the package."""

import numpy as np
import pytest

import repcause
from plugins import submission
from repcause.board import development
from repcause.board.collect import collect
from repcause.board.development import SHIPPED
from repcause.plugins.finding import find
from repcause.storing.recording import Recorder
from repcause.tracks.suites import SUITE
from repcause_datasets.managing import loading
from repcause_datasets.store import catalog

ON_DEV = ["--dev", "--quick", "--dataset", "synthetic"]
DRAWN = [entry for entry in map(catalog.frozen_named, SUITE.datasets) if entry.per_graph]


def test_the_shipped_answers_are_whole_and_of_todays_code():
    board = collect(SHIPPED)
    assert {"reci", "constant", "ncinet", "janus", "janus-pretrained"} <= board.records.keys()
    assert {sheet.label for sheet in board.sheets} == {f"{e.name}@{e.dev_version}" for e in DRAWN}
    for name in board.records:
        assert Recorder(SHIPPED, find(name)).is_sound, f"{name}: see docs/releasing.md."
        assert all(sheet.marks(name).is_complete for sheet in board.sheets)


@pytest.mark.slow
def test_the_shipped_answers_are_to_todays_draws():
    stored = {of.dataset_hash for r in collect(SHIPPED).records.values() for of in r.provenances}
    assert stored == {loading.development_draw(entry).hash for entry in DRAWN}


def test_a_run_and_compare_show_baselines_that_never_ran_here(command, tmp_path, monkeypatch):
    method = submission(tmp_path, predict="return np.eye(3)[[1] * len(x)]")
    printed = command("run", method, *ON_DEV).out
    own, theirs = (repcause.predictions(name, "runs/dev") for name in ("mine", "reci"))
    in_full = repcause.predictions("reci", SHIPPED.root).query("dataset == 'synthetic'")
    right = in_full.set_index("id")["correct"][own["id"]]
    assert (len(theirs), theirs["correct"].mean()) == (600, pytest.approx(right.mean()))

    table = repcause.compare("mine", "reci", "runs/dev").query("slice == 'average'")
    gap, low, high = table.query("metric == 'accuracy'").iloc[0][["difference", "low", "high"]]
    paired = own["correct"].to_numpy() - right.to_numpy()
    assert gap == pytest.approx(paired.mean(), abs=1e-5)
    assert 0 < high - low < 4 * paired.std() / np.sqrt(600)  # strata only narrow it
    (line,) = (line for line in printed.splitlines() if line.startswith("reci "))
    assert f"{100 * gap:.1f} ({100 * low:.1f} to {100 * high:.1f})" in line
    assert len(repcause.compare("constant", "reci", "runs/dev")) == len(
        repcause.compare("mine", "reci", "runs/dev")
    )

    monkeypatch.setattr(development, "_dataset_hash", id)  # as if this machine drew other tasks
    assert "Unknown method" in command("compare", "mine", "reci", "--leaderboard", "runs/dev").err
