"""Our baselines against other people's implementations of them."""

import os
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_docs_hold_todays_agreement_with_the_references():
    if not (folder := os.environ.get("REPCAUSE_TEST_DATA")):
        pytest.skip("REPCAUSE_TEST_DATA names no folder of outside data")
    comparison = runpy.run_path(ROOT / "scripts/compare_references.py")["comparison"]
    table = comparison(Path(folder) / "mooij-simulated")
    assert (table.loc[["heci", "igci"], "Same answer"] == 100).all()
    docs = (ROOT / "docs/methods.md").read_text()
    for name in table.index.unique("Method"):
        cells = (f"{value:.0f}" for value in table.loc[name].to_numpy().ravel())
        assert f"| `{name}` | {' | '.join(cells)} |" in docs
