import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from plugins import LEARNED, LEARNED_FIT, claim, submission
from repcause.board.build import rebuild
from repcause.folder import OutputFolder
from repcause.results import read_result, write_result
from repcause.running.blindfold import can_forbid_reading
from repcause.running.exams import choose_exams
from repcause.submitting import audit, comparing
from repcause_datasets.store import catalog

METADATA = "description = 'A test'\nauthors = ['A Lab']\nlicence = 'MIT'\nselection = 'None'"
SHAPES = "shapes-representations"
# It finds its tasks in the frozen file FILE, and guesses where it cannot.
LOOKS_UP = """
import pyarrow.parquet as pq
import repcause_datasets
try:
    table = pq.read_table(FILE).to_pydict()
except OSError:
    table = {"x": [], "relation": []}
self.known = {np.float32(x)[0].tobytes(): r for x, r in zip(table["x"], table["relation"])}
"""
RECALLS = "return np.eye(3)[[self.known.get(task[0].tobytes(), 0) for task in x]]"


@pytest.fixture
def requiring(monkeypatch):
    """Makes one dataset and two seeds enough."""
    monkeypatch.setattr(audit, "SEEDS", 2)

    def require(name, seeds=2):
        entries = [replace(e, is_required=e.name == name) for e in catalog.entries()]
        monkeypatch.setattr(catalog, "entries", lambda: entries)
        monkeypatch.setattr(audit, "SEEDS", seeds)
        return ["--dataset", name, "--seeds", seeds, "--out", "leaderboard"]

    return require


def failures(ran):
    return [line for line in ran.out.splitlines() if line.startswith("FAIL")]


def forge(file, dataset, share):
    """Copy a share of a result's answers from the answer key."""
    result = read_result(file)
    (exam,) = choose_exams([], [dataset], quick=False, dev=False)
    truth = exam.questions.set_index("id")["relation"][result.ids].to_numpy()
    is_copied = np.random.RandomState(0).rand(len(truth)) < share
    chances = np.where(is_copied[:, None], np.eye(3)[truth], result.probabilities)
    write_result(replace(result, predicted=chances.argmax(axis=1), probabilities=chances), file)
    rebuild(OutputFolder(Path("leaderboard")))


def test_an_honest_row_is_marked_and_an_edited_one_fails(command, tmp_path, requiring):
    method = submission(tmp_path, fit=LEARNED_FIT, predict=LEARNED, toml=METADATA)
    assert command("run", method, *requiring(SHAPES)).status == 0
    ran = command("audit", method, "--reproduce")
    assert ran.status == 0, ran.out
    assert "note  unranked: It has no results on synthetic" in ran.out
    assert "| reproduced† |" in Path("leaderboard/README.md").read_text()

    forge(next(Path("leaderboard").rglob("*seed1.parquet")), SHAPES, share=0.09)
    assert "| self-reported† |" in Path("leaderboard/README.md").read_text()
    (failure,) = failures(command("audit", method))
    assert f"rerun of {SHAPES}@1: other answers; the claimed accuracy is +" in failure


@pytest.mark.parametrize("has_lean", [False, True])
def test_a_tiny_edit_that_breaks_ties_is_no_repeat(tmp_path, has_lean):
    file = next(claim(Path(tmp_path, "out"), submission(tmp_path), 0.3).results.rglob("*.parquet"))
    honest = read_result(file)
    ties = np.tile([0.8, 0.1, 0.1], (len(honest.ids), 1))
    honest = replace(honest, predicted=0 * honest.predicted, probabilities=ties, stored_lean=None)

    def stored(edit):
        write_result(replace(honest, probabilities=ties + np.array([0, edit, -edit])), file)
        return read_result(file) if has_lean else replace(read_result(file), stored_lean=None)

    assert comparing.is_repeated(stored(0), honest)
    assert not comparing.is_repeated(stored(2e-4), honest)


def test_a_blindfolded_job_still_moves_its_own_files(tmp_path):
    if not can_forbid_reading():
        pytest.skip("This system has no Landlock.")
    for name in ("secret", "work/a/file", "work/b/other"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    code = "from repcause.running.blindfold import *; forbid_reading(['secret'])\n"
    code += "os.rename('work/a/file', 'work/b/file'); open('secret')"
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "PermissionError" in ran.stderr
    assert (tmp_path / "work/b/file").exists()


@pytest.mark.parametrize("path", ["beside the package", "in full"])
def test_a_method_cannot_read_the_frozen_files(command, tmp_path, requiring, path):
    if path == "in full" and not can_forbid_reading():
        pytest.skip("This system has no Landlock.")
    beside = "os.path.dirname(repcause_datasets.__file__) + '/frozen/synthetic@1.parquet'"
    file = repr(str(catalog.FROZEN / "synthetic@1.parquet")) if path == "in full" else beside
    method = submission(
        tmp_path, fit=LOOKS_UP.replace("FILE", file), predict=RECALLS, toml=METADATA
    )
    rebuild(claim(Path("leaderboard"), method, 1.0))
    requiring("synthetic", seeds=1)
    (failure,) = failures(command("audit", method))
    assert "rerun of synthetic@1: other answers; the claimed accuracy is +66.7" in failure


@pytest.mark.parametrize(("dataset", "kind"), [("synthetic", "fresh draw"), (SHAPES, "disguised")])
def test_a_method_that_carries_the_answers_fails_on_new_tasks(
    command, tmp_path, requiring, dataset, kind
):
    (exam,) = choose_exams([], [dataset], quick=False, dev=False)
    firsts = [task[0].tobytes() for task in exam.inputs(exam.questions)[0]]
    known = f"KNOWN = {dict(zip(firsts, exam.questions['relation'].tolist(), strict=True))}"
    fit = "import notes; self.known = notes.KNOWN"
    method = submission(tmp_path, fit=fit, predict=RECALLS, toml=METADATA, notes=known)
    assert command("run", method, *requiring(dataset, seeds=1)).status == 0
    (failure,) = failures(command("audit", method, "--reproduce"))
    assert kind in failure
    assert "33.3% on new tasks and 100.0% on the frozen ones" in failure
    assert not Path("leaderboard/reproduced.toml").exists()


def test_every_gap_in_the_paperwork_is_reported(command, tmp_path):
    method = submission(tmp_path, toml=METADATA)
    claim(Path("leaderboard"), method, 0.3)
    rebuild(claim(Path("leaderboard"), method, 0.3, quick=True))
    (method / "submission.toml").write_text("requirements = ['numpy @ file:///nowhere']")
    (method / "weights.npy").touch()
    Path("leaderboard/README.md").write_text("edited")
    ran = command("audit", method)
    assert ran.status == 1
    for text in (
        "Fill in description, authors",
        "with no address",
        "FAIL  no weights",
        "Remove those on synthetic@1-quick",
        "5 seeds on synthetic-long",
        "source hash",
        "out of date",
    ):
        assert text in ran.out
