import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import repcause
from plugins import (
    FIVE_JOBS,
    LEARNED,
    LEARNED_FIT,
    ONE_JOB,
    claim,
    exams_on,
    results_in,
    submission,
)
from repcause.plugins import code
from repcause.plugins.finding import find
from repcause.running.job import plan
from repcause.storing.folder import OutputFolder
from repcause.storing.migrate import have_the_same_answers
from repcause.storing.recording import Recorder


def jobs_left(out, method, seeds=1, refresh=False, quick=False, **settings):
    recorder = Recorder(OutputFolder(out), find(method, settings), refresh)
    return len(plan(recorder, exams_on(("synthetic",), quick), seeds)[0])


def probabilities(folder):
    (result,) = results_in(folder)
    return result.probabilities


@pytest.fixture
def method(tmp_path):
    folder = submission(tmp_path, fit="import helper", toml="[settings]\nlevel = 1", helper="A = 1")
    np.save(folder / "weights.npy", np.zeros(3))
    claim(tmp_path / "out", folder, 0.5)
    return folder


@pytest.mark.parametrize(
    ("file", "text", "jobs"),
    [
        ("helper.py", "A = 2", 5),
        ("helper.py", '"""Words."""\r\n\r\nA = (\r\n    0x1  # one\r\n)', 0),
        ("weights.npy", "other weights", 5),
        ("submission.toml", "[settings]\nlevel = 2", 5),
        ("submission.toml", "authors = ['A Lab']\n[settings]\nlevel = 1", 0),
        (".DS_Store", "litter", 0),
    ],
)
def test_only_what_can_change_an_answer_recomputes(tmp_path, method, file, text, jobs):
    (method / file).write_text(text)
    assert jobs_left(tmp_path / "out", method) == jobs


def test_more_seeds_other_settings_and_quick_runs_are_other_jobs(tmp_path, method):
    out = tmp_path / "out"
    assert [jobs_left(out, method, seeds=3), jobs_left(out, method, quick=True)] == [10, 5]
    assert [jobs_left(out, method, level=2), jobs_left(out, method, level=1)] == [5, 0]


def test_moving_the_method_and_the_results_changes_nothing(tmp_path, method):
    (tmp_path / "elsewhere").mkdir()
    moved = [shutil.move(path, tmp_path / "elsewhere") for path in (tmp_path / "out", method)]
    assert jobs_left(*map(Path, moved)) == 0


def test_a_single_file_is_hashed_with_what_it_imports_and_names(tmp_path):
    (tmp_path / "one.py").write_text(
        "from lib import deep\nW = 'w.npy'\nclass A: ...\nclass B: ..."
    )
    (tmp_path / "lib").mkdir()
    for name in ("lib/__init__.py", "lib/deeper.py", "w.npy", "unrelated.py"):
        (tmp_path / name).touch()
    (tmp_path / "lib/deep.py").write_text("from . import deeper")
    a, b = (find(f"{tmp_path}/one.py:{name}").code for name in "AB")
    assert set(a.files) == {"one.py", "lib/__init__.py", "lib/deep.py", "lib/deeper.py", "w.npy"}
    assert a.hash != b.hash


def test_a_long_sentence_that_ends_like_a_data_file_names_none(tmp_path):
    (tmp_path / "one.py").write_text(f"ADVICE = '{'é' * 150} weights.npz'", "utf-8")
    assert set(find(tmp_path / "one.py").code.files) == {"one.py"}


def test_a_baseline_is_hashed_with_the_baseline_modules_that_it_imports():
    files = {Path(name).name for name in find("anm").code.files}
    assert files == {"__init__.py", "anm.py", "arrays.py", "blocks.py", "kernels.py"}


def test_a_change_of_calibration_outdates_only_subclasses_of_score_method(tmp_path, monkeypatch):
    def hashes(name):
        return find(name).variants

    before = [hashes("reci"), hashes("constant")]
    (edited := tmp_path / "score_method.py").write_bytes(code.SCORE_METHOD.read_bytes() + b"#")
    monkeypatch.setattr(code, "SCORE_METHOD", edited)
    assert [hashes("reci"), hashes("constant")] == before
    edited.write_bytes(edited.read_bytes().replace(b"240_000", b"120_000"))
    assert not hashes("reci") & before[0]
    assert hashes("constant") == before[1]


def test_a_record_never_mixes_versions_and_an_undone_edit_costs_nothing(tmp_path, method):
    out = claim(tmp_path / "out", method, 0.5, seeds=2)
    (method / "helper.py").write_text("A = 2")
    claim(out.root, method, 0.9)
    assert len(results_in(out.results)) == 5
    (method / "helper.py").write_text("A = 1")
    before = {file: file.read_bytes() for file in out.root.rglob("*.*")}
    assert jobs_left(out.root, method, seeds=2) == 0
    assert {file: file.read_bytes() for file in out.root.rglob("*.*")} == before
    repcause.evaluate(method, dataset="synthetic", seeds=2, out=out.root)
    hashes = [result.provenance.source_hash for result in results_in(out.results)]
    assert hashes == [find(method).code.hash] * 10


def test_records_are_replaced_only_on_request(tmp_path, method, capsys):
    out = tmp_path / "out"
    (out / "RECORDS").touch()
    (method / "helper.py").write_text("A = 2")
    assert jobs_left(out, method, seeds=2) == 0
    assert "5 recorded results are outdated" in capsys.readouterr().err
    assert jobs_left(out, method, refresh=True) == 5


def test_a_truncated_file_is_computed_again_and_no_other(tmp_path, method):
    claim(tmp_path / "out", method, 0.5, quick=True)
    os.truncate(tmp_path / "out/results/mine/lofo-synthetic@1.parquet", 500)
    assert [jobs_left(tmp_path / "out", method, quick=quick) for quick in (False, True)] == [5, 0]
    claim(tmp_path / "out", method, 0.5)
    assert len(results_in(tmp_path / "out/results")) == 10


def test_order_workers_and_a_neighbour_that_reseeds_change_no_answer(command, tmp_path):
    fit = f"{LEARNED_FIT}; self.weights += np.random.rand(3)"
    method = submission(tmp_path, fit=fit, predict=LEARNED)
    vandal = submission(tmp_path, "vandal", fit="np.random.seed(1); import random; random.seed(1)")
    assert command("run", method, vandal, *ONE_JOB, "--out", "a", "--jobs", 2).status == 0
    assert command("run", vandal, method, *ONE_JOB, "--out", "b", "--jobs", 1).status == 0
    first, second = (probabilities(tmp_path / out / "results/mine") for out in "ab")
    np.testing.assert_array_equal(first, second)
    assert first.std() > 0.01


def test_two_runs_into_one_folder_leave_it_whole(command, tmp_path):
    shared, own = submission(tmp_path, "shared"), submission(tmp_path, "own")
    options = {"dataset": "shapes-representations", "quick": True, "out": tmp_path / "out"}
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda methods: repcause.evaluate(methods, **options), [shared, [shared, own]])
        )
    assert len(OutputFolder(tmp_path / "out").result_files()) == 2
    assert command("leaderboard", "out", "--check").status == 0


def test_runs_that_store_into_one_file_at_once_lose_nothing(tmp_path, method):
    results = results_in(claim(tmp_path / "source", method, 0.5, seeds=4).results)
    out = OutputFolder(tmp_path / "target")
    out.prepare()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda result: Recorder(out, find(method)).save([result]), results))
    assert len(out.result_files()) == 1
    stored = results_in(out.results)
    assert len(stored) == 20
    assert all(map(have_the_same_answers, stored, results))


def test_a_run_leaves_the_record_to_a_later_run_of_edited_code(command, tmp_path, monkeypatch):
    method, save = submission(tmp_path), Recorder.save

    def save_and_start_another_run(recorder, results):
        save(recorder, results)
        monkeypatch.setattr(Recorder, "save", save)
        claim(recorder.out.root, submission(tmp_path, fit="1 + 1"), 0.5, quick=True)

    monkeypatch.setattr(Recorder, "save", save_and_start_another_run)
    ran = command("run", method, *FIVE_JOBS, "--jobs", 1)
    assert ran.err.count("Another run has other code here") == 4
    variants = [result.provenance.variant for result in results_in("runs/quick/results")]
    assert variants == [find(method).variant] * 5
    assert "Nothing to run" in command("run", submission(tmp_path), *FIVE_JOBS).err


def test_a_dataset_under_two_names_gets_two_tables(command, tmp_path):
    x, y = np.random.RandomState(0).randn(2, 4, 30, 1)
    np.savez("tasks.npz", x=x, y=y, relation=[0, 0, 0, 1])
    method = submission(tmp_path, "idea")

    def run(name):
        ran = command("run", method, "--dataset", name, "--seeds", 1)
        assert (ran.status, f"pairs on {name}@" in ran.out) == (0, True)

    for name in ("mine", "other"):
        command("data", "import", name, "tasks.npz")
        run(name)
    # Nor does one stand in for the other when it returns from superseded/.
    for fit in ("1 + 1", "pass"):
        submission(tmp_path, "idea", fit=fit)
        run("other")
    assert [r.provenance.dataset for r in results_in("runs/full/results")] == ["other"]
    run("mine")


def test_a_namesake_does_not_inherit_a_records_metadata(tmp_path):
    claim(tmp_path / "out", submission(tmp_path / "a", toml="division = 'control'"), 0.5)
    other = submission(tmp_path / "b", helper="")
    (other / "submission.toml").unlink()
    claim(tmp_path / "out", other, 0.5)
    assert 'division = "standard"' in (tmp_path / "out/results/mine/method.toml").read_text()
