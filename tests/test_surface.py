"""What is released: these names and arguments must keep working."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import repcause
from repcause.cli.main import app
from repcause.cli.study import studies

ROOT = Path(__file__).parents[1]
ARGUMENTS = {
    "SplitImages": "name graph table part images size white",
    "TaskSource": "recipe families dim seed",
    "compare": "a b folder dataset",
    "evaluate": "methods track dataset seeds quick dev settings refresh out jobs timeout "
    "device scheduler",
    "infer": "x y method settings x_labels y_labels report",
    "load": "name",
    "method": "spec settings",
    "predictions": "method folder",
}
CLASSES = "CausalMethod Relation RepcauseError ScoreMethod TaskSet UnsupportedShape Verdict"
STUDY_FLAGS = (
    "source images embeddings attributes map white pair method values train test size epochs dim "
    "seed strength architecture tables quick out jobs timeout device"
)
FLAGS = {
    "run": "track dataset seeds quick dev set sweep refresh out jobs timeout device scheduler",
    "leaderboard": "check latex figure dataset method metric repository",
    "compare": "leaderboard dataset",
    "methods": "",
    "new": "",
    "check": "set timeout device",
    "audit": "leaderboard reproduce set timeout",
    "infer": "method x-labels y-labels set json report",
    "embed": "out column root layers device revision white",
    "study": "",
    "data list": "",
    "data show": "task figure images white",
    "data pull": "repo",
    "data import": "map",
    "data build": "images attributes map white pair train test strength tables seed architecture "
    "dim size epochs every-epoch with-train device",
    "data pool": "",
    "data export": "",
    "data verify": "",
    "data publish": "repo private have-permission dry-run",
}


def test_the_public_names_and_arguments():
    assert sorted(repcause.__all__) == sorted([*ARGUMENTS, *CLASSES.split()])
    for name, arguments in ARGUMENTS.items():
        assert list(inspect.signature(getattr(repcause, name)).parameters) == arguments.split()


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_the_commands_and_flags():
    found = {
        name: " ".join(p.opts[0][2:] for p in command.params if p.opts[0].startswith("--"))
        for name, command in commands(get_command(app))
    }
    assert found == FLAGS
    of_studies = {
        p.opts[0][2:] for _, each in commands(get_command(studies())) for p in each.params
    }
    assert of_studies == set(STUDY_FLAGS.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "repcause", "--help"],
        ["-m", "repcause", "--version"],
        ["-m", "repcause", "data", "list"],
        ["-m", "repcause", "leaderboard", "results-format-1"],
        ["-c", "import repcause.running.isolation, repcause_baselines.classical.reci"],
    ],
)
def test_light_commands_load_no_heavy_library(arguments, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/results-format-1", tmp_path / "results-format-1")
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert ran.returncode == 0, ran.stderr[-500:]
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "repcause" in loaded
    assert not loaded & {"torch", "datasets"}
    if "repcause.running.worker" in loaded:  # every job pays for its imports
        assert not loaded & {"pydantic", "rich", "bs4", "fsspec", "scipy"}
