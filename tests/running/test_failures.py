import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import repcause
from plugins import FIVE_JOBS, ONE_JOB, results_in, submission
from repcause.protocol import checked_probabilities

SPAWN_AND_HANG = """
import subprocess
child = subprocess.Popen(["sleep", "300"])
open(f"{os.environ['SIGNS']}/{os.getpid()}-{child.pid}.pids", "w").close()
time.sleep(300)
"""


@pytest.fixture(autouse=True)
def signs(tmp_path, monkeypatch):
    """A folder through which a test and its jobs give each other signs."""
    monkeypatch.setenv("SIGNS", str(tmp_path))


def is_there(name):
    """In a way that the cache does not see."""
    return f"os.access(os.environ['SIGNS'] + '/{name}', os.F_OK)"


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def all_ended(folder):
    pids = {int(pid) for file in folder.glob("*.pids") for pid in file.stem.split("-")}
    assert pids
    alive = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
    return not pids & alive


def test_each_kind_of_failure_is_named_and_the_run_goes_on(command, tmp_path):
    broken = {
        "raises": ({"fit": "print('last words'); 1 / 0"}, "ZeroDivisionError"),
        "segfaults": ({"fit": "import ctypes; ctypes.string_at(0)"}, "signal 11"),
        "exits": ({"fit": "os._exit(0)"}, "exited with status 0"),
        "quits": ({"fit": "raise SystemExit(3)"}, "exited with status 3"),
        "parricide": ({"fit": "os.kill(os.getppid(), 9); time.sleep(300)"}, "lost the process"),
        "unparsable": ({"fit": "def def"}, "SyntaxError"),
        "nonsense": ({"predict": "return np.ones((len(x), 3))"}, "do not sum to one"),
    }
    folders = [submission(tmp_path, name, **code) for name, (code, _) in broken.items()]
    ran = command("run", *folders, submission(tmp_path, "sound"), *ONE_JOB, "--out", "out")

    assert ran.status == 1
    for name, (_, cause) in broken.items():
        assert any(f"] {name} " in line and cause in line for line in ran.err.splitlines())
    log = next(tmp_path.glob("out/logs/raises-*.log")).read_text()
    assert "last words" in log
    assert 'File "method.py"' in log
    assert set(pd.read_csv("out/scores.csv")["method"]) == {"sound"}


def test_a_failed_job_is_not_cached_and_leaves_its_method_unranked(command, tmp_path):
    method = submission(tmp_path, fit=f"assert 'nn' in source.families or {is_there('mended')}")
    assert command("run", method, *FIVE_JOBS, "--out", "out").status == 1
    scores = pd.read_csv("out/scores.csv")
    assert set(scores["slice"]) == {"linear", "hadamard", "bilinear", "spline"}
    assert "incomplete" in (tmp_path / "out/README.md").read_text()

    (tmp_path / "mended").touch()
    ran = command("run", method, *FIVE_JOBS, "--out", "out")
    assert (ran.status, "Running 1 job" in ran.err) == (0, True)
    assert "rank" in set(pd.read_csv("out/scores.csv")["metric"])
    assert not list(tmp_path.glob("out/logs/*"))


def test_a_hanging_job_times_out(command, tmp_path):
    ran = command("run", submission(tmp_path, fit="time.sleep(300)"), *ONE_JOB, "--timeout", 1)
    assert ran.status == 1
    assert "timed out after 1 s" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_keeps_what_finished(tmp_path, interruption):
    methods = submission(tmp_path, "fast"), submission(tmp_path, "slow", fit=SPAWN_AND_HANG)
    run = subprocess.Popen(
        [sys.executable, "-m", "repcause", "run", *methods, *ONE_JOB, "--jobs", "1"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        # Tests that a shell started in the background would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert eventually(lambda: list(tmp_path.glob("*.pids")))
    run.send_signal(interruption)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert eventually(lambda: all_ended(tmp_path))
    assert len(list(tmp_path.glob("runs/quick/results/fast/*.parquet"))) == 1


def test_evaluate_returns_scores_and_raises_for_a_failure(tmp_path):
    options = {"dataset": "shapes-representations", "quick": True, "out": tmp_path / "out"}
    file = submission(tmp_path) / "method.py"
    (file.parent / "submission.toml").unlink()
    scores = repcause.evaluate(f"{file}:Method", **options)
    assert scores.query("slice == 'average' and metric == 'consistency'")["value"].item() == 1 / 3
    with pytest.raises(repcause.RepcauseError, match="Did you mean 'level'"):
        repcause.evaluate(f"{file}:Method", settings={"levl": 2}, **options)
    file.write_text(file.read_text().replace("= level", "= 1 / level"))
    with pytest.raises(repcause.RepcauseError, match="Jobs failed: 1 of Method"):
        repcause.evaluate(f"{file}:Method", settings={"level": 0}, **options)
    assert "ZeroDivisionError" in next(tmp_path.glob("out/logs/*")).read_text()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "real numbers"),
        ([["a", "b", "c"]] * 2, "real numbers"),
        ([[1, 0, 0], [1]], "NumPy array"),
        (np.array([1, 2]), r"shape \(2,\), not \(2, 3\)"),
        ([[1, 0, 0], [np.nan, 0, 1]], "not finite for 1 of 2"),
        ([[2, -1, 0]] * 2, "negative"),
    ],
)
def test_nonsense_is_explained(answer, message):
    with pytest.raises(ValueError, match=message):
        checked_probabilities(answer, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recy"], "Did you mean 'reci'"),
        (["no/such.py:Class"], "neither a submission folder nor a Python file"),
        (["reci", "--track", "lofoo"], "Did you mean 'lofo'"),
        (["reci", "--dataset", "synthetik"], "Did you mean 'synthetic'"),
        (["reci", "--dataset", "synthetic", "--track", "samples"], "belongs to the lofo track"),
        (["reci", "--dataset", "shapes-splits"], "No track runs on"),
        (["reci", "--seeds", 0], "seeds must be"),
        (["reci", "--set", "degree"], "KEY=VALUE"),
        (["reci", "--set", "quick=true"], "use --quick"),
        (["reci", *FIVE_JOBS, "--out", "README.md/out"], "Cannot write to"),
        (["reci", *FIVE_JOBS, "--out", "."], "would be overwritten"),
    ],
)
def test_a_mistake_gets_one_message(command, tmp_path, arguments, message):
    (tmp_path / "README.md").write_text("my project")
    ran = command("run", *arguments)
    assert ran.status == 1
    assert message in ran.err
    assert len(ran.err.splitlines()) == 1
    assert (tmp_path / "README.md").read_text() == "my project"


def test_a_failed_seed_costs_the_rank_whatever_ran_before(command, tmp_path):
    method = submission(tmp_path, fit=f"assert not {is_there('broken')}")
    assert command("run", method, *ONE_JOB).status == 0
    (tmp_path / "broken").touch()
    ran = command("run", method, *ONE_JOB, "--seeds", 2)
    assert (ran.status, "mine has no rank" in ran.out) == (1, True)
    assert "rank" not in set(pd.read_csv("runs/quick/scores.csv")["metric"])


def test_a_failure_rewrites_no_finished_result(command, tmp_path):
    method = submission(tmp_path, fit=f"assert not {is_there('fail')}")
    assert command("run", method, *ONE_JOB).status == 0
    (result,) = tmp_path.glob("runs/quick/results/mine/*.parquet")
    before = result.read_bytes()
    (tmp_path / "fail").touch()
    assert "has no rank" in command("run", method, *ONE_JOB, "--seeds", 2).out
    assert result.read_bytes() == before
    (tmp_path / "fail").unlink()
    assert "has no rank" not in command("run", method, *ONE_JOB, "--seeds", 2).out


def test_a_failed_edit_never_shows_the_old_score_as_its_own(command, tmp_path):
    assert "33.3" in command("run", submission(tmp_path), *ONE_JOB).out
    ran = command("run", submission(tmp_path, fit="1 / 0"), *ONE_JOB)
    assert (ran.status, ran.out) == (1, "")
    assert list(tmp_path.glob("runs/quick/results/mine/*.parquet"))


@pytest.mark.parametrize("option", [["--set", "degre=2"], ["--dev", "--sweep", "degre=1,2"]])
def test_a_mistyped_setting_is_refused_before_any_job(command, tmp_path, option):
    ran = command("run", "reci", *option, *FIVE_JOBS)
    assert (ran.status, "Did you mean 'degree'" in ran.err) == (1, True)
    assert (len(ran.err.splitlines()), list(tmp_path.iterdir())) == (1, [])


def test_a_method_that_cannot_be_set_up_is_reported_once(command, tmp_path):
    ran = command("run", submission(tmp_path, toml="[settings]\nlevl = 2"), *FIVE_JOBS)
    assert (ran.status, ran.err.count("Did you mean 'level'")) == (1, 1)


def test_a_stopped_run_resumes_job_by_job(command, tmp_path):
    hangs = f"if 'spline' not in source.families and not {is_there('hung')}:"
    method = submission(
        tmp_path, fit=f"{hangs} open('{tmp_path}/hung', 'w').close(); time.sleep(300)"
    )
    arguments = ["run", method, *FIVE_JOBS, "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "repcause", *arguments]) as run:
        assert eventually((tmp_path / "hung").exists)
        run.kill()
    assert len(results_in("runs/quick/results")) == 3
    assert "Running 2 jobs" in command(*arguments).err
    assert len(results_in("runs/quick/results")) == 5


def test_a_method_that_opens_a_test_set_is_marked_and_its_output_kept(command, tmp_path):
    method = submission(tmp_path, fit="print(repcause.load('synthetic'))")
    assert "against the rules" in command("run", method, *FIVE_JOBS).err
    assert "BREAKS THE RULES" in (tmp_path / "runs/quick/README.md").read_text()
    assert "TaskSet" in next(tmp_path.glob("runs/quick/logs/*")).read_text()
