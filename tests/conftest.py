import gc
import os
import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from filelock import FileLock

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"


def pytest_collection_finish():
    gc.freeze()  # or every collection would go through all of torch and transformers


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session", autouse=True)
def drawn_once(tmp_path_factory):
    """A frozen set that a recipe draws is drawn once in the whole run, and from then on copied.

    A test's cache stays empty until it loads the set, and the copy's hash is checked as usual.
    """
    from repcause_datasets.files import home
    from repcause_datasets.managing import loading
    from repcause_datasets.store import cache

    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has a folder within the run's
        folder = folder.parent
    from_origin = loading.from_origin

    def copied_or_drawn(entry):
        if entry.origin != "recipe" or not entry.hash or not home().is_dir():
            return from_origin(entry)
        own, shared = cache.path_of(entry.name, entry.version), folder / entry.hash
        with FileLock(shared.with_suffix(".lock")):
            if not shared.exists():
                dataset = from_origin(entry)
                if own.exists():  # and the test has not filled the disk
                    shutil.copy(own, shared)
                return dataset
        own.parent.mkdir(exist_ok=True)
        shutil.copy(shared, own)
        return cache.read(entry.name, entry.version, entry.hash)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "from_origin", copied_or_drawn)
        yield from_origin


@pytest.fixture
def drawn_anew(drawn_once, monkeypatch):
    """For a test about the drawing itself."""
    monkeypatch.setattr("repcause_datasets.managing.loading.from_origin", drawn_once)


@pytest.fixture(scope="session", autouse=True)
def launched_once():
    """Every job still gets a process of its own, but the runs share what launches them."""
    from repcause.running import isolation, runner

    shared = {is_blind: isolation.Launchers(is_blind) for is_blind in (False, True)}

    def kept_open(is_blindfolded):
        return SimpleNamespace(run=shared[is_blindfolded].run, close=lambda: None)

    with pytest.MonkeyPatch.context() as patch, closing(shared[False]), closing(shared[True]):
        patch.setattr(runner, "Launchers", kept_open)
        yield


@pytest.fixture
def in_this_process(monkeypatch):
    """Jobs that answer run here, one at a time, and so see what the test has patched."""
    from repcause.running import runner, worker

    lock, apart = threading.Lock(), runner.Launchers(is_blindfolded=False)

    def run(order, cancelled):
        if order.purpose != "answers":
            return apart.run(order, cancelled)
        make = partial(worker.construct, settings=order.settings, offered=order.offered)
        with lock:
            return worker._predict(order, make)

    monkeypatch.setattr(
        runner, "Launchers", lambda **_: SimpleNamespace(run=run, close=apart.close)
    )


@pytest.fixture(scope="session", autouse=True)
def resampled_once():
    """The same units and the same generator give the same resamples, so those are kept."""
    from repcause.intervals import TaskBootstrap

    @lru_cache(maxsize=12)
    def drawn(*pickled):
        return TaskBootstrap(*map(pickle.loads, pickled))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "repcause.board.scores.TaskBootstrap", lambda *a: drawn(*map(pickle.dumps, a))
        )
        yield


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and its driver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    quiet = "disable-background-networking disable-component-update disable-sync disable-quic"
    flags = ["headless", "no-first-run", "disable-dev-shm-usage", *quiet.split()]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `repcause ...` in this process, from an empty folder."""
    from repcause.cli.main import main

    monkeypatch.chdir(tmp_path)
    # Or the command would take a SIGTERM to pytest for itself, and only this test would fail.
    monkeypatch.setattr("repcause.cli.main.signal", Mock())

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["repcause", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def git(command, monkeypatch, tmp_path):
    """Runs `git ...` in a new repository, which is the current folder."""
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)

    def run(*arguments):
        return subprocess.check_output(["git", *arguments], text=True)

    run("init", "--initial-branch=main")
    run("config", "user.name", "test")
    run("config", "user.email", "test@example.invalid")
    return run
