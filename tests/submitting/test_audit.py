import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from plugins import LEARNED, LEARNED_FIT, METADATA, claim, results_in, submission
from repcause.board.build import rebuild
from repcause.running.blindfold import can_forbid_reading, secrets
from repcause.running.exams import choose_exams
from repcause.running.exchange import FAIL
from repcause.storing.folder import OutputFolder
from repcause.storing.result_files import read_results, write_results
from repcause.storing.results import Result
from repcause.submitting import comparing
from repcause.submitting.audit import Audit
from repcause.tracks.suites import Suite
from repcause_datasets.errors import DatasetUnavailable
from repcause_datasets.managing import loading
from repcause_datasets.store import catalog

SHAPES, OUTFITS = "shapes-representations", "outfits-representations"
# It finds its tasks in the frozen file FILE, and guesses where it cannot.
LOOKS_UP = """
import pyarrow.parquet as pq
import repcause_datasets
try:
    table = pq.read_table(FILE)
except OSError:
    self.known = {}
else:
    firsts = np.float32(repcause_datasets.arrow.column_array(table, "x")[:, 0])
    self.known = {first.tobytes(): r for first, r in zip(firsts, table["relation"].to_pylist())}
"""
RECALLS = "return np.eye(3)[[self.known.get(task[0].tobytes(), 0) for task in x]]"


def failures(ran):
    return [line for line in ran.out.splitlines() if line.startswith("FAIL")]


def forge(dataset, count):
    """Replace so many wrong answers of the last stored result by the truth."""
    (file,) = Path("leaderboard/results").glob("*/*.parquet")
    *others, result = read_results(file)
    (exam,) = choose_exams([], [dataset], quick=False, dev=False)
    truth = exam.questions.set_index("id")["relation"][result.ids.to_pylist()].to_numpy()
    copied = np.flatnonzero(result.predicted != truth)[:count]
    predicted, chances = result.predicted.copy(), result.probabilities.copy()
    predicted[copied], chances[copied] = truth[copied], np.eye(3)[truth[copied]]
    write_results([*others, replace(result, predicted=predicted, probabilities=chances)], file)
    rebuild(OutputFolder(Path("leaderboard")))


@pytest.mark.slow
def test_an_honest_record_is_marked_and_an_edited_one_fails(command, tmp_path, requiring):
    method = submission(tmp_path, fit=LEARNED_FIT, predict=LEARNED, toml=METADATA)
    assert command("run", method, *requiring(SHAPES)).status == 0
    ran = command("audit", method, "--reproduce")
    assert ran.status == 0, ran.out
    assert re.search("note  unranked: It has no results on paper, .*bayes-nets", ran.out)
    assert "note  Overall: It has no Overall without synthetic, " in ran.out
    assert "note  seen: It is not declared" in ran.out
    assert "| reproduced |" in Path("leaderboard/README.md").read_text()

    forge(SHAPES, 290)
    assert "| self-reported |" in Path("leaderboard/README.md").read_text()
    (failure,) = failures(command("audit", method))
    assert f"rerun of {SHAPES}@2: other answers; the claimed accuracy is +" in failure


def test_a_run_names_the_command_that_completes_overall(command, tmp_path, requiring, monkeypatch):
    worlds = {"learned": [f"{SHAPES}@2", f"{OUTFITS}@2"]}
    monkeypatch.setattr("repcause.submitting.checking.SUITE", Suite(9, worlds))
    method = submission(tmp_path / "a folder", toml=METADATA)
    ran = command("run", method, *requiring(SHAPES, seeds=1), "--set", 'level="two words"')
    lack, advised = re.search("no Overall without (.*). Add that with: (.*)", ran.err).groups()
    assert lack == f"{OUTFITS}@2"
    ran = command(*shlex.split(advised)[1:], "--seeds", 1)
    assert (ran.status, "no Overall" in ran.err) == (0, False)
    assert len(list(Path("leaderboard/results").glob("mine+*/*.parquet"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("has_overall", [True, False])
def test_an_overall_does_not_pass_with_an_unchecked_dataset(
    command, tmp_path, requiring, monkeypatch, has_overall
):
    both = [f"{SHAPES}@2", f"{OUTFITS}@2"]
    worlds = {"learned": both if has_overall else [*both, "tuebingen@1"]}
    monkeypatch.setattr("repcause.submitting.audit.SUITE", Suite(9, worlds))
    method, fetch = submission(tmp_path, toml=METADATA), loading.fetch
    command("run", method, *requiring(SHAPES, seeds=1), "--dataset", OUTFITS)

    def offline(spec):
        if spec.startswith(OUTFITS):
            raise DatasetUnavailable("No connection.")
        return fetch(spec)

    monkeypatch.setattr(loading, "fetch", offline)
    ran = command("audit", method)
    assert f"{'FAIL' if has_overall else 'note'}  {OUTFITS}@2 is unchecked" in ran.out
    assert ran.status == has_overall


def test_no_job_runs_if_the_mark_would_replace_a_users_file(command, tmp_path):
    method = submission(tmp_path, toml=METADATA)
    claim(Path("leaderboard"), method, 0.3, quick=True)
    Path("leaderboard/reproduced.toml").write_text("mine = 1")
    ran = command("audit", method, "--reproduce")
    assert (ran.status, ran.out) == (1, "")
    assert "did not write leaderboard/reproduced.toml" in ran.err


def test_one_dataset_is_reproduced_and_stays_so_until_it_changes(command, tmp_path, requiring):
    method = submission(tmp_path, fit=LEARNED_FIT, predict=LEARNED, toml=METADATA)
    command("run", method, *requiring(SHAPES, seeds=1))
    out, marked = OutputFolder(Path("leaderboard")), f"self-reported; reproduced on {SHAPES}@2"

    def verdicts():
        return {found.verdict for found in Audit(str(method), {}, out, 60).findings(True, SHAPES)}

    assert FAIL not in verdicts()
    assert rebuild(out).status["mine"] == marked
    forge(SHAPES, 290)
    assert FAIL in verdicts()
    assert rebuild(out).status["mine"] == "self-reported"


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "count"), [("synthetic-long", 30), (SHAPES, 12)])
def test_a_few_answers_that_all_gain_fail_in_whichever_job(
    command, tmp_path, requiring, dataset, count
):
    method = submission(tmp_path, fit=LEARNED_FIT, predict=LEARNED, toml=METADATA)
    assert command("run", method, *requiring(dataset)).status == 0
    forge(dataset, count)
    (failure,) = failures(command("audit", method))
    assert f"gains on {count} questions and loses on 0" in failure


@pytest.mark.slow
def test_a_comment_outdates_no_result_but_the_audit_and_the_mark_bind_the_bytes(
    command, tmp_path, requiring
):
    method, options = submission(tmp_path, toml=METADATA), requiring(SHAPES, seeds=1)
    command("run", method, *options)
    Path("leaderboard/RECORDS").touch()
    assert command("audit", method, "--reproduce").status == 0
    with (method / "method.py").open("a") as file:
        file.write("# a word")
    ran = command("run", method, *options)
    assert ("Nothing to run" in ran.err, "--refresh ties them" in ran.err) == (True, True)
    (failure,) = failures(command("audit", method))
    assert "results are of this code" in failure
    assert "Nothing to run" in command("run", method, *options, "--refresh").err
    assert rebuild(OutputFolder(Path("leaderboard"))).status["mine"] == "self-reported"
    assert command("audit", method).status == 0


def test_a_record_of_one_width_passes_on_the_datasets_of_that_width(command, tmp_path, requiring):
    method = submission(tmp_path, fit="assert source.dim == 8", toml=METADATA)
    command("run", method, *requiring(SHAPES, seeds=1))
    ran = command("audit", method)
    assert (ran.status, "note  other numbers of columns" in ran.out) == (0, True)


@pytest.mark.parametrize("has_lean", [False, True])
def test_a_tiny_edit_that_breaks_ties_is_no_repeat(tmp_path, has_lean):
    claimed = results_in(claim(tmp_path / "out", submission(tmp_path), 0.3).results)[0]
    ties = np.tile([0.8, 0.1, 0.1], (len(claimed.ids), 1))
    honest = Result.of(claimed.provenance, claimed.ids, ties)

    def stored(edit, count=600):
        edits = np.outer(np.arange(600) < count, edit)
        result = Result.of(claimed.provenance, claimed.ids, ties + edits)
        return result if has_lean else replace(result, stored_lean=np.full(600, np.nan))

    assert comparing.is_repeated(stored([0, 0, 0]), honest)
    assert comparing.is_repeated(stored([4e-4, 0, 0], count=2), honest)
    assert not comparing.is_repeated(stored([4e-4, 0, 0]), honest)
    for count in (1, 600):
        assert not comparing.is_repeated(stored([0, 2e-4, -2e-4], count), honest)
        assert not comparing.is_repeated(stored([0.1, -0.05, -0.05], count), honest)


def test_a_blindfolded_job_still_moves_its_own_files(tmp_path):
    if not can_forbid_reading():
        pytest.skip("This system has no Landlock.")
    for name in ("secret", "work/a/file", "work/b/other"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    code = "from repcause.running.blindfold import *; here = Path.cwd()\n"
    code += "forbid_reading([here / 'secret'], here / 'work')\n"
    code += "os.rename('work/a/file', 'work/b/file'); open(here / 'secret')"
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "PermissionError" in ran.stderr
    assert (tmp_path / "work/b/file").exists()


def test_a_library_reads_back_what_it_makes_beside_the_hidden_files(
    command, tmp_path, requiring, monkeypatch
):
    (tmp_path / "user/.cache/repcause/datasets").mkdir(parents=True)
    (tmp_path / "user/.cache/downloaded").write_text("before")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path / "user/.cache/repcause"))
    monkeypatch.setenv("LIBRARY_HOME", str(tmp_path / "user/.cache/library"))
    fit = """
    import pathlib, shutil, uuid
    home, own = pathlib.Path.home(), pathlib.Path(os.environ["LIBRARY_HOME"])
    assert (home / ".cache/downloaded").read_text() == "before"
    for parent in (home / ".cache", home, pathlib.Path(), own):
        (folder := parent / uuid.uuid4().hex).mkdir(parents=True)
        (folder / "file").write_text("kept")
        assert (folder / "file").read_text() == "kept"
    shutil.rmtree(own)
    """
    method = submission(tmp_path, fit=fit, toml=METADATA)
    assert command("run", method, *requiring(SHAPES, seeds=1)).status == 0
    assert failures(command("audit", method)) == []


def test_the_answers_in_every_worktree_are_hidden(tmp_path, git):
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", "--detach", base := tmp_path / "base")
    hidden = secrets(Path("leaderboard"))
    for clone in (Path.cwd(), base):
        for path in ("leaderboard/results", "leaderboard/superseded", ".git"):
            assert clone / path in hidden
        assert clone / "datasets/repcause_datasets/frozen" in hidden


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "kind"), [("synthetic", "fresh draw"), (SHAPES, "disguised")])
def test_a_method_that_carries_the_answers_fails_on_new_tasks(
    command, tmp_path, requiring, dataset, kind
):
    (exam,) = choose_exams([], [dataset], quick=False, dev=False)
    firsts = [np.float32(task[0]).tobytes() for task in exam.inputs(exam.questions)[0]]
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
    ran = command("audit", method)
    assert ran.status == 1
    for text in (
        "Fill in description, authors",
        "with no address",
        "FAIL  no weights",
        "Remove those on synthetic@1-quick",
        f"5 seeds on {OUTFITS}, {SHAPES}, synthetic-long, synthetic.",
        "source hash",
    ):
        assert text in ran.out
