"""Measure speed and memory: `python scripts/benchmark.py [NAME...]`. Use an idle machine."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from repcause.results import read_result, write_result
from repcause.running.isolation import ENVIRONMENT

LEADERBOARD = Path(__file__).parents[1] / "leaderboard"
REPCAUSE = ["-m", "repcause"]


def measure(title: str, *arguments: object, one_thread: bool = False) -> None:
    """Run Python with these arguments, and report the whole process and its children."""
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | (ENVIRONMENT if one_thread else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed: python {' '.join(map(str, arguments))}")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{title}: {wall:.1f} s, {cpu:.1f} CPU s, {gigabytes:.2f} GB", flush=True)


def time_statement(title: str, setup: str, statement: str, repeats: int = 3) -> None:
    """The least CPU time of a few runs, on one thread and after all imports."""
    command = [sys.executable, "-m", "timeit", "-p", "-n1", f"-r{repeats}", "-usec", "-s"]
    command += [f"import repcause; {setup}", statement]
    printed = subprocess.check_output(command, env=os.environ | ENVIRONMENT, text=True)
    print(f"{title}: {printed.split(': ')[1].split()[0]} CPU s", flush=True)


def generator(_: Path) -> None:
    for recipe in ("synthetic", "paper"):
        setup = f"source = repcause.TaskSource({recipe!r})"
        time_statement(f"Draw 1,000 {recipe} tasks", setup, "source.sample(1000)")


def load(_: Path) -> None:
    time_statement("Load synthetic", "", "repcause.load('synthetic')", repeats=1)


def reci(_: Path) -> None:
    setup = "tasks, method = repcause.TaskSource().sample(1000), repcause.method('reci')"
    time_statement("RECI on 1,000 tasks", setup, "method.score(tasks.x, tasks.y)")


def ncinet(_: Path) -> None:
    fit = "import repcause as r; r.method('ncinet').fit(r.TaskSource(), 0)"
    measure("One NCINet fit", "-c", fit, one_thread=True)


def harness(scratch: Path) -> None:
    measure("constant, all tracks, five seeds", *REPCAUSE, "run", "constant", "--out", scratch)


def quick(scratch: Path) -> None:
    methods = "ncinet", "ncc", "reci", "anm", "bfit"
    measure("make run", *REPCAUSE, "run", *methods, "--quick", "--out", scratch)


def leaderboard(scratch: Path) -> None:
    measure(
        "Leaderboard, ours",
        *REPCAUSE,
        "leaderboard",
        shutil.copytree(LEADERBOARD, scratch / "ours"),
    )
    row, copies = LEADERBOARD / "results" / "nearest-neighbours", scratch / "copies"
    results = {file.name: read_result(file) for file in row.glob("*.parquet")}
    for number in range(1, 201):
        folder = copies / "results" / f"copy{number}"
        for name, result in results.items():
            result.provenance.method = folder.name
            write_result(result, folder / name)
        shutil.copy(row / "method.toml", folder)
        if number in (20, 200):
            measure(f"Leaderboard, {number} rows of five seeds", *REPCAUSE, "leaderboard", copies)


def infer(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    for rows in (10_000, 100_000):
        cause = rng.uniform(-2, 2, (rows, 6))
        for side, latent in (("x", cause), ("y", np.cos(cause @ rng.normal(size=(6, 6))))):
            wide = latent @ rng.normal(size=(6, 512)) + 0.1 * rng.normal(size=(rows, 512))
            np.save(scratch / f"{side}.npy", wide.astype(np.float32))
        measure(f"infer, {rows:,} × 512", *REPCAUSE, "infer", scratch / "x.npy", scratch / "y.npy")


BENCHMARKS: dict[str, Callable[[Path], None]] = {
    function.__name__: function
    for function in (generator, load, reci, ncinet, harness, quick, leaderboard, infer)
}

if __name__ == "__main__":
    if not BENCHMARKS.keys() >= set(sys.argv[1:]):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    for name in sys.argv[1:] or BENCHMARKS:
        with TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder))
