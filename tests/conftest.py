import os
import sys
from dataclasses import dataclass

import pytest

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path_factory.mktemp("home")))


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

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["repcause", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    return run
