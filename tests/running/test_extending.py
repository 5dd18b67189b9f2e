"""A recipe and a track are one module and one line each."""

from dataclasses import replace

import pandas as pd
import pytest

from plugins import submission
from repcause import RepcauseError
from repcause.running.exams import Exam, choose_exams
from repcause.tracks import TRACKS
from repcause_datasets.recipes import RECIPES, draw_dataset
from repcause_datasets.store import catalog, parquet
from running.toy_recipe import TOY
from running.toy_track import Glimpse

EFFECTS_ARE_SKEWED = """
    skew = lambda side: ((side - side.mean(1, keepdims=True)) ** 3).mean(1) / side.std(1) ** 3
    score = (skew(y) - skew(x)).mean(axis=1)
    return np.eye(3)[np.select([score > 0.4, score < -0.4], [1, 2])]
"""


@pytest.fixture
def register(monkeypatch, in_this_process):
    """Registers the toys in this process, where their jobs then have to run."""
    monkeypatch.setitem(RECIPES, TOY.name, TOY)
    released = list(TRACKS)
    TRACKS.append(Glimpse())

    def dataset(kind):
        entry = catalog.Entry("toy", "1", kind, "recipe", "", "MIT", "", recipe="toy", per_graph=9)
        entry = replace(entry, hash=parquet.content_hash(draw_dataset(entry, "1")))
        monkeypatch.setattr(catalog, "entries", lambda: (entry,))

    yield dataset
    TRACKS[:] = released


def test_a_new_recipe_has_its_own_families_held_out(register, command, tmp_path):
    register("tasks")
    fit = "assert (source.recipe, len(source.families), source.rows) == ('toy', 2, 30)"
    method = submission(tmp_path, fit=fit, predict=EFFECTS_ARE_SKEWED)
    assert command("run", method, "--dataset", "toy", "--seeds", 1, "--jobs", 1).status == 0
    scores = pd.read_csv("runs/full/scores.csv").query("metric == 'accuracy'")
    assert scores.set_index("slice")["value"][[*TOY.families, "average"]].min() > 0.6


def test_a_new_track_gets_a_table(register, command, tmp_path):
    register("toys")
    run = (
        "run",
        submission(tmp_path, predict=EFFECTS_ARE_SKEWED),
        "--dataset",
        "toy",
        "--seeds",
        1,
    )
    assert command(*run, "--track", "glimpse").status == 0
    page = (tmp_path / "runs/full/pages/glimpse.md").read_text()
    assert "# A glimpse" in page
    assert "| Rank | Method | SQUARE | FOURTH | SIXTH | Average |" in page


def test_a_fold_that_is_no_family_of_its_recipe_is_refused(register):
    register("tasks")
    (exam,) = choose_exams([], ["toy"], quick=False, dev=False)
    with pytest.raises(RepcauseError, match="family of the synthetic recipe: 'square'"):
        Exam(exam.track, exam.dataset, recipe="synthetic").fit("square", 0)
