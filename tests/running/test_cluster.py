import os
import signal
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster

from plugins import LEARNED, LEARNED_FIT, ONE_JOB, results_in, submission
from repcause import RepcauseError
from repcause.plugins.finding import find
from repcause.running.exchange import TRIAL_FIT
from repcause.running.job import Job
from repcause.running.runner import Runner, _run_on_cluster, dask_cluster

# The first worker to run this dies with it; the job's launcher is the worker's child.
KILLS_A_WORKER_ONCE = f"""
import helper
if os.environ.get("ON_WORKER") and not os.path.exists(os.environ["ON_WORKER"]):
    open(os.environ["ON_WORKER"], "w").close()
    import psutil; psutil.Process().parent().parent().kill()
    time.sleep(300)
{LEARNED_FIT}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler, and two worker processes that each have a folder and a cache of their own."""
    root, workers = tmp_path_factory.mktemp("cluster"), []
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        for name in "ab":
            (root / name).mkdir()
            arguments = ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
            workers.append(
                subprocess.Popen(
                    [
                        sys.executable,
                        "-m",
                        "distributed.cli.dask_worker",
                        local.scheduler_address,
                        *arguments,
                    ],
                    cwd=root / name,
                    env=os.environ
                    | {"ON_WORKER": str(root / "killed"), "REPCAUSE_HOME": "home"}
                    | {"TMPDIR": str(root / name)},
                )
            )
        local.wait_for_workers(2, timeout=60)
        yield local.scheduler_address, workers
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_answers_although_a_worker_is_killed(command, tmp_path, cluster):
    address, workers = cluster
    method = submission(tmp_path, fit=KILLS_A_WORKER_ONCE, predict=LEARNED, helper="")
    assert command("run", method, *ONE_JOB, "--out", "far", "--scheduler", address).status == 0
    assert command("run", method, *ONE_JOB, "--out", "near").status == 0
    assert [worker.poll() for worker in workers].count(-signal.SIGKILL) == 1
    (far,), (near,) = (results_in(f"{out}/results") for out in ("far", "near"))
    np.testing.assert_array_equal(far.probabilities, near.probabilities)


@pytest.mark.parametrize(("edit", "is_refused"), [(b"\nEDITED = 1", True), (b"# a word", False)])
def test_a_worker_refuses_an_installed_method_whose_source_differs(cluster, edit, is_refused):
    plugin, file = find("constant"), "repcause_baselines/controls/constant.py"
    files = plugin.code.files | {file: plugin.code.files[file] + edit}
    job = Job(replace(plugin, code=replace(plugin.code, files=files)), TRIAL_FIT)
    (outcome,) = Runner(timeout=60, scheduler=cluster[0]).outcomes([job])
    assert ("differs from the one that the run started with" in outcome.failure) == is_refused


def test_workers_that_share_a_gpu_get_one_job_at_a_time():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=2, threads_per_worker=2, processes=False, **options) as local:
        with dask_cluster(local.scheduler_address, "cpu") as (_, slots):
            assert slots == 4
        with dask_cluster(local.scheduler_address, "cuda") as (run_job, slots):
            assert slots == 1
            assert run_job(Job(find("constant"), TRIAL_FIT).order("cuda", 60), bool).failure == ""


class Client:
    """A cluster whose results take a while to fetch, as they do far away."""

    status = "running"

    def __init__(self, workers, future):
        self.nthreads, self.submit = lambda: workers, lambda *_, **__: future


def test_a_slow_fetch_is_not_cut_short():
    def result(timeout=None):
        if timeout:
            raise TimeoutError
        return "the outcome"

    future = SimpleNamespace(done=lambda: True, result=result)
    assert _run_on_cluster(Client({"a": 1}, future), None, bool) == "the outcome"


def test_a_cluster_without_workers_ends_the_run():
    with pytest.raises(RepcauseError, match="no worker left"):
        _run_on_cluster(Client({}, Future()), SimpleNamespace(timeout=0.1), bool)


def test_a_lost_scheduler_ends_the_run(monkeypatch):
    monkeypatch.setattr("repcause.running.runner.CONNECT_SECONDS", 3)
    order = Job(find("reci"), TRIAL_FIT).order("cpu", 60)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    local = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options)
    with dask_cluster(local.scheduler_address, "cpu") as (run_job, _):
        local.close()
        with pytest.raises(RepcauseError, match="scheduler is lost"):
            run_job(order, bool)
