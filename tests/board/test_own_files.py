"""A folder of results replaces nothing of a user's, and publishes no more than it shows."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import repcause
from plugins import LEARNED, results_in, submission
from repcause.board.collect import collect
from repcause.board.document import read_document
from repcause.board.status import mark_reproduced
from repcause.storing.folder import GENERATED, OutputFolder, is_generated
from repcause_datasets.store.parquet import content_hash

REPOSITORY = Path(__file__).parents[2]
UNSIGNED = {"Date": None, "Creator": None}
NAMES = [
    *("README.md", "scores.csv", "index.html", ".lock", "pages/methods.md"),
    *("pages/lofo.md", "figures/task.svg", "pages/datasets.html", "pages/paper.html"),
]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def write(path, text="mine = 1\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize("name", [*NAMES, "figures"])
def test_a_run_refuses_to_replace_a_users_file_before_any_job(command, name):
    write(name)
    ran = command("run", "constant", "--dataset", "shapes-representations@2", "--out", ".")
    assert (ran.status, f"did not write {name}," in ran.err) == (1, True)
    assert contents(".") == {Path(name): b"mine = 1\n"}


@pytest.mark.parametrize("name", [*NAMES, "pages/method-best.html"])
def test_each_file_among_ours_is_judged_on_its_own(command, board, name):
    write(board / name)
    before = contents(board)
    assert f"did not write leaderboard/{name}," in command("leaderboard").err
    assert contents(board) == before


def test_a_mark_replaces_only_earlier_marks(board):
    out = OutputFolder(board)
    for label, record in collect(out).records.items():
        mark_reproduced(out, label, record)
    assert set(read_document(out).status.values()) == {"reproduced"}
    write(board / "reproduced.toml")
    with pytest.raises(repcause.RepcauseError, match=r"did not write .*reproduced\.toml"):
        mark_reproduced(out, label, record)


def test_scores_that_a_user_saved_are_theirs(tmp_path):
    shutil.copy(REPOSITORY / "leaderboard/scores.csv", tmp_path)
    with pytest.raises(repcause.RepcauseError, match=r"did not write .*scores\.csv"):
        OutputFolder(tmp_path).prepare()


def test_only_our_own_left_overs_are_deleted_and_other_files_are_no_results(
    command, board, monkeypatch
):
    theirs = ["pages/notes.md", "figures/lofo-mine.svg", "results/mine/table.parquet"]
    theirs += ["pages/datasets.md", "figures/lofo-synthetic-1.svg"]  # names that we once wrote
    theirs += [file.with_name(f"._{file.name}") for file in contents(board)]
    for name in theirs:
        write(board / name)
    write(board / "pages/earlier.md", GENERATED)
    write(board / "pages/my-copy.md", GENERATED)
    pd.DataFrame({"a": [1]}).to_parquet(board / "results/best/analysis.parquet")
    monkeypatch.setenv("HOME", str(board.parent))
    for arguments in (["~/leaderboard"], ["~/leaderboard", "--check"]):
        assert command("leaderboard", *arguments).status == 0
    assert command("compare", "best", "close", "--leaderboard", "~/leaderboard").status == 0
    assert {(board / name).read_text() for name in theirs} == {"mine = 1\n"}
    assert [(board / f"pages/{n}.md").exists() for n in ("earlier", "my-copy")] == [False, True]
    assert not Path("~").exists()


def test_a_gone_methods_page_goes_but_not_a_users_copy_of_it(command, board):
    page = board / "pages/method-best.html"
    copy = Path(shutil.copy(page, board / "pages/method-best-in-may.html"))
    write(theirs := board / "pages/method-mine.html")
    write(old := board / "figures/lofo-synthetic-1.svg", f"<svg/>{GENERATED}")
    shutil.rmtree(board / "results/best")
    assert command("leaderboard").status == 0
    assert [path.exists() for path in (page, old, copy, theirs)] == [False, False, True, True]


def test_figures_without_the_mark_are_ours_only_as_earlier_releases_drew_them(tmp_path):
    from matplotlib.figure import Figure

    OutputFolder(REPOSITORY / "leaderboard").require_ours()
    Figure(figsize=(8.5, 2)).savefig(old := tmp_path / "old.svg", metadata=UNSIGNED)
    Figure(figsize=(8.5, 2)).savefig(theirs := tmp_path / "theirs.svg")
    assert (is_generated(old), is_generated(theirs)) == (True, False)


def patients(count):
    x, y = np.random.RandomState(0).randn(2, count, 30, 1)
    columns = {
        "patient": [f"secret-{n * 7 % count}" for n in range(count)],
        "group": [f"secret-family-{n * 5 % 17}" for n in range(count)],
        "hospital": ["secret"] * count,
        "site": ["north", "south"] * (count // 2),
    }
    return {"x": x, "y": y, "relation": np.ones(count, int), **columns}


@pytest.fixture
def run_on(command, tmp_path, in_this_process):
    fit = "self.weights = np.random.RandomState(seed).randn(8, 3)"
    method = submission(tmp_path, fit=fit, predict=LEARNED)

    def run(count, seeds, out):
        np.savez("tasks.npz", **patients(count))
        assert command("data", "import", f"of{count}", "tasks.npz").status == 0
        ran = command("run", method, "--dataset", f"of{count}", "--seeds", seeds, "--out", out)
        assert ran.status == 0, ran.err
        return pd.read_csv(f"{out}/scores.csv")

    return run


def leaks(folder):
    def text(file):
        if file.suffix != ".parquet":
            return file.read_text()
        return f"{pq.read_table(file).to_pydict()} {pq.read_metadata(file).metadata}"

    return [file.name for file in contents(folder) if "secret" in text(file)]


@pytest.fixture
def as_before(monkeypatch):
    """Runs as the releases that kept whole keys did."""

    def run(run_on, *arguments):
        with monkeypatch.context() as patch:
            for module in ("running.exams", "storing.folder"):
                patch.setattr(f"repcause.{module}.publishable", lambda key: key)
            return run_on(*arguments)

    return run


@pytest.mark.parametrize("count", [10, 34])
def test_a_key_names_nobody_and_no_score_moves(run_on, as_before, count):
    old, new = as_before(run_on, count, 2, "old"), run_on(count, 2, "new")
    assert (bool(leaks("old")), leaks("new")) == (True, [])
    assert "site=north" in set(new["slice"])
    old, new = (each.query("metric != 'cpu_seconds'").drop(columns="slice") for each in (old, new))
    pd.testing.assert_frame_equal(old, new, check_exact=True)
    answers = repcause.predictions("mine", "new").query("seed == 0 and not is_swapped")
    assert list(answers["patient"]) == patients(count)["patient"]


@pytest.mark.parametrize("fate", ["kept", "lost", "stopped"])
def test_an_old_key_is_scrubbed_and_its_folder_takes_new_runs(command, run_on, as_before, fate):
    as_before(run_on, 34, 1, "old")
    (key,), before = Path("old/results/_keys").iterdir(), Path("old/scores.csv").read_text()
    whole = key.read_bytes()
    if fate == "lost":
        key.unlink()
    else:
        assert command("leaderboard", "old").status == 0
        assert (Path("old/scores.csv").read_text(), leaks("old")) == (before, [])
    if fate == "stopped":  # after the results were rewritten, and before the key was
        key.write_bytes(whole)
        assert command("leaderboard", "old", "--check").status == 0
    assert set(run_on(34, 2, "old")["seeds"]) == {2}
    named = {result.provenance.key_hash for result in results_in("old")}
    assert (named, leaks("old")) == ({content_hash(pq.read_table(key))}, [])


def test_scrubbing_does_not_make_an_edited_key_valid(run_on, as_before):
    as_before(run_on, 34, 1, "old")
    (key,) = Path("old/results/_keys").iterdir()
    pq.write_table(pq.read_table(key).set_column(1, "relation", [[2] * 34]), key)
    OutputFolder(Path("old")).prepare()
    with pytest.raises(repcause.RepcauseError, match="answer key"):
        read_document(OutputFolder(Path("old")))
