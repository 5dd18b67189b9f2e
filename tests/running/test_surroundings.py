"""Jobs and commands in surroundings other than the usual ones."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import repcause
from plugins import FIVE_JOBS, LEARNED, LEARNED_FIT, ONE_JOB, claim, results_in, submission
from repcause.board.build import rebuild
from repcause.board.document import read_document
from repcause.plugins.finding import find
from repcause.running import isolation
from repcause.running.exchange import TRIAL_FIT
from repcause.running.job import Job
from repcause.running.runner import Clock
from repcause.storing.migrate import have_the_same_answers
from repcause.storing.result_files import read_results
from repcause_datasets.errors import DamagedData
from repcause_datasets.managing import loading

USES_A_POOL = """
import multiprocessing
with multiprocessing.get_context("{}").Pool(1) as pool:
    assert pool.map(Method, [7])[0].level == 7
"""


@pytest.mark.parametrize("start", ["spawn", "forkserver"])
def test_a_method_may_use_a_process_pool(command, tmp_path, start):
    method = submission(tmp_path, fit=USES_A_POOL.format(start))
    assert command("run", method, *ONE_JOB, "--timeout", 60).status == 0


def test_a_long_temporary_folder_leaves_room_for_sockets(tmp_path, monkeypatch):
    (long := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))
    method = submission(
        tmp_path, fit=USES_A_POOL.format("forkserver") + "print(os.environ['TMPDIR'])"
    )
    with closing(isolation.Launchers(is_blindfolded=False)) as launchers:
        outcome = launchers.run(Job(find(method), TRIAL_FIT).order("cpu", 60), bool)
    assert outcome.failure == ""
    assert not list(long.iterdir())
    assert not Path(outcome.log.splitlines()[0]).parent.is_symlink()


def test_no_job_sees_what_an_earlier_one_did_to_its_process(command, tmp_path):
    fit = """
    assert not hasattr(np, "mark") and "MARK" not in os.environ
    np.mark = os.environ["MARK"] = "1"
    """
    assert command("run", submission(tmp_path, fit=fit), *FIVE_JOBS, "--jobs", 1).status == 0


def test_a_job_that_starts_python_anew_as_on_macos_answers_alike(command, tmp_path, monkeypatch):
    method = submission(
        tmp_path, fit=f"{LEARNED_FIT}; print(len(__import__('sys').argv))", predict=LEARNED
    )
    command("run", method, *ONE_JOB, "--out", "forked")
    monkeypatch.setattr(isolation, "STARTS_AFRESH", True)
    command("run", method, *ONE_JOB, "--out", "anew")
    assert next(Path("anew").rglob("*.log")).read_text().endswith("\n2\n")  # a launcher has three
    (forked,), (anew,) = (results_in(f"{out}/results") for out in ("forked", "anew"))
    assert have_the_same_answers(forked, anew)


def test_half_a_character_in_an_error_fails_only_its_job(command, tmp_path):
    ran = command("run", submission(tmp_path, fit="raise ValueError('bad \\udc80')"), *ONE_JOB)
    assert (ran.status, r"FAILED: ValueError: bad \udc80" in ran.err) == (1, True)


def test_a_log_takes_no_disk_while_its_job_runs(command, tmp_path):
    fit = """
    print("x" * 5_000_000, "the end")
    folder = os.environ["TMPDIR"]
    assert all(os.path.getsize(f"{folder}/{name}") < 4_000_000 for name in os.listdir(folder))
    """
    assert command("run", submission(tmp_path, fit=fit), *ONE_JOB).status == 0
    log = next(Path("runs").rglob("*.log")).read_text()
    assert (len(log.partition("\n")[2]), log[-8:]) == (isolation.LOG_BYTES, "the end\n")


def test_a_killed_run_leaves_no_job_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    kills_the_run = "import psutil; psutil.Process().parent().parent().kill(); time.sleep(60)"
    method = submission(tmp_path, fit=kills_the_run)
    arguments = [sys.executable, "-m", "repcause", "run", method, *ONE_JOB]
    ran = subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)})
    assert ran.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 30
    while any(scratch.glob("repcause-job-*")) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(scratch.glob("repcause-job-*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "level=0.01,1"], "is no number, list or truth value"),
        (["--set", "level=1", "--set", "level=2"], "gives level twice"),
        (["--device", "cuda:99"], "cannot be used"),
    ],
)
def test_a_mistaken_option_is_reported_once(command, tmp_path, options, message):
    ran = command("run", submission(tmp_path), *FIVE_JOBS, *options)
    assert (ran.status, ran.err.count(message)) == (1, 1)


def test_results_of_another_device_are_mentioned(command, tmp_path, monkeypatch):
    method = submission(tmp_path)
    (method / "method.py").write_text(
        (method / "method.py").read_text().replace("level=1.0", "level=1.0, device=''")
    )
    command("run", method, *ONE_JOB)
    assert "from the device cpu are kept" in command("run", method, *ONE_JOB, "--device", "mps").err


def test_the_time_left_waits_for_every_method_and_keeps_them_apart():
    class Job:
        def __init__(self, label):
            self.plugin, self.fit = SimpleNamespace(label=label), SimpleNamespace(recipe="any")

    quick, slow = ([Job(label) for _ in range(4)] for label in ("quick", "slow"))
    clock = Clock(quick + slow, slots=1)
    assert clock.finish(quick[0], 1) == ""
    assert clock.finish(slow[0], 599) == ", about 30 min left"


def test_no_flipped_bit_changes_a_result_unnoticed(tmp_path):
    file = claim(tmp_path, "reci", 0.6, quick=True).result_files()[0]
    whole, original, rng = read_results(file), file.read_bytes(), np.random.RandomState(0)
    for bit in rng.randint(8 * len(original), size=300):
        damaged = bytearray(original)
        damaged[bit // 8] ^= 1 << bit % 8
        file.write_bytes(damaged)
        try:
            found = read_results(file)
        except repcause.RepcauseError:
            continue
        for one, other in zip(found, whole, strict=True):
            np.testing.assert_array_equal(one.probabilities, other.probabilities)


def test_emptied_metadata_does_not_rank_a_control(tmp_path):
    out = claim(tmp_path / "out", submission(tmp_path, toml="division = 'control'"), 0.9)
    (out.folder_of("mine") / "method.toml").write_text("")
    with pytest.raises(DamagedData, match="was of the control one"):
        read_document(out)


def test_control_characters_never_reach_the_page(tmp_path):
    method = submission(tmp_path, toml='description = "a\\u0000b\\u202ec\\u001b[2J"')
    rebuild(claim(tmp_path / "out", method, 0.5))
    assert "a\ufffdb\ufffdc\ufffd" in (tmp_path / "out/pages/methods.md").read_text()


def test_a_cache_that_cannot_be_written_is_named_and_a_recipe_still_loads(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path / "file"))
    assert len(loading.load("synthetic-long")) == 600
    assert "Not a directory. Set REPCAUSE_HOME" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("writer", "place"),
    [
        ("pickle.dump", "repcause-job-"),
        ("pyarrow.parquet.ParquetWriter.write_table", "runs/quick/results"),
    ],
)
def test_a_full_disk_is_named(command, monkeypatch, writer, place):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "Write failed")

    monkeypatch.setattr(writer, full)
    message = command("run", "constant", *ONE_JOB).err
    assert place in message
    assert "No space left on device" in message


def test_an_ascii_terminal_gets_plain_signs():
    arguments = [sys.executable, "-m", "repcause", "data", "show", "shapes-splits"]
    shown = subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"X<-Z->Y" in shown


def test_a_socks_proxy_is_named():
    proxies = dict.fromkeys(["ALL_PROXY", "HTTP_PROXY", "http_proxy"], "socks5://127.0.0.1:9")
    environment = proxies | {"HF_ENDPOINT": "http://127.0.0.1:9", "NO_PROXY": "", "no_proxy": ""}
    arguments = [sys.executable, "-m", "repcause", "data", "pull", "--repo", "lab/data"]
    ran = subprocess.run(arguments, env=os.environ | environment, capture_output=True, text=True)
    assert "Traceback" not in ran.stderr
    assert "SOCKS" in ran.stderr or "Check the network" in ran.stderr
