"""Measure speed and memory. Use an idle machine."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from repcause.running.isolation import ENVIRONMENT

ROOT = Path(__file__).parents[1]
REPCAUSE = ["-P", "-m", "repcause"]
IMAGE_MODEL = "timm/resnet18.a1_in1k"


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
    for recipe in ("synthetic", "paper", "probes"):
        setup = f"source = repcause.TaskSource({recipe!r})"
        time_statement(f"Draw 1,000 {recipe} tasks", setup, "source.sample(1000, source.rows)")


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
    recipe = Path("Makefile").read_text().replace("\\\n", "")
    arguments = recipe.partition("/repcause ")[2].splitlines()[0].split()
    measure("make run", *REPCAUSE, *arguments, "--out", scratch)


def leaderboard(scratch: Path) -> None:
    ours = shutil.copytree("leaderboard", scratch / "ours")
    measure("Leaderboard, ours", *REPCAUSE, "leaderboard", ours)
    name, copies = "nearest-neighbours", scratch / "copies"
    for number in range(1, 201):
        # A name of the same length can be swapped in the files' bytes, whatever their format.
        other = f"copy{number}".ljust(len(name), "x")
        for file in shutil.copytree(ours / "results" / name, copies / "results" / other).iterdir():
            file.write_bytes(file.read_bytes().replace(name.encode(), other.encode()))
        if number in (20, 200):
            measure(
                f"Leaderboard, {number} methods of five seeds", *REPCAUSE, "leaderboard", copies
            )


def tests(_: Path) -> None:
    recipe = Path("Makefile").read_text().partition("\ntest:")[2].partition("/pytest ")[2]
    measure("make test", "-P", "-m", "pytest", *shlex.split(recipe.splitlines()[0]))


def infer(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    for rows in (10_000, 100_000):
        cause = rng.uniform(-2, 2, (rows, 6))
        for side, latent in (("x", cause), ("y", np.cos(cause @ rng.normal(size=(6, 6))))):
            wide = latent @ rng.normal(size=(6, 512)) + 0.1 * rng.normal(size=(rows, 512))
            np.save(scratch / f"{side}.npy", wide.astype(np.float32))
        measure(f"infer, {rows:,} × 512", *REPCAUSE, "infer", scratch / "x.npy", scratch / "y.npy")


def embed(scratch: Path) -> None:
    """Against a loop that does nothing but read, transform and run the same model."""
    import timm
    import torch
    from PIL import Image

    from repcause_datasets.embedding import embed_table

    rng, files = np.random.default_rng(0), [scratch / f"{number}.jpg" for number in range(640)]
    for file in files:
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).resize(
            (256, 256)
        ).save(file)
    (scratch / "items.csv").write_text("\n".join(["image", *(file.name for file in files)]))
    timm.create_model(f"hf-hub:{IMAGE_MODEL}", pretrained=True)  # so that neither downloads it

    started = time.process_time()
    model = timm.create_model(f"hf-hub:{IMAGE_MODEL}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.inference_mode():
        for at in range(0, len(files), 16):
            model(torch.stack([transform(Image.open(file)) for file in files[at : at + 16]]))
    bare = time.process_time() - started
    embed_table(IMAGE_MODEL, scratch / "items.csv", scratch / "items.safetensors")
    ours = time.process_time() - started - bare
    print(f"Embed {len(files)} images: {ours:.1f} CPU s; a bare loop: {bare:.1f} CPU s")


def layers(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    a, b = rng.integers(10, size=3000), rng.integers(6, size=3000)
    signal = rng.normal(size=(10, 768))[a] + rng.normal(size=(6, 768))[b]
    np.savez(
        scratch / "e.npz", *(s * signal + rng.normal(size=signal.shape) for s in (0.05, 0.15, 0.3))
    )
    np.savetxt(scratch / "items.csv", np.column_stack([a, b]), "%d", ",", header="a,b", comments="")
    files = "--embeddings", scratch / "e.npz", "--attributes", scratch / "items.csv"
    measure(
        "study layers", *REPCAUSE, "study", "layers", *files, "--pair", "a", "b", "--out", scratch
    )


BENCHMARKS: dict[str, Callable[[Path], None]] = {
    function.__name__: function
    for function in (
        generator,
        load,
        reci,
        ncinet,
        harness,
        quick,
        leaderboard,
        infer,
        embed,
        layers,
        tests,
    )
}


def run_in(checkout: Path, name: str) -> None:
    """In a process of its own, as a child's peak of memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_run_in, checkout, name).result()


def _run_in(checkout: Path, name: str) -> None:
    """With that checkout's code, and an empty cache."""
    folders = [str(checkout / part) for part in ("baselines", "benchmark", "datasets")]
    with TemporaryDirectory() as scratch, TemporaryDirectory() as cache, chdir(checkout):
        os.environ.update(PYTHONPATH=os.pathsep.join(folders), REPCAUSE_HOME=cache)
        BENCHMARKS[name](Path(scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--beside", metavar="COMMIT", help="measure that commit too")
    options = parser.parse_args()
    if not BENCHMARKS.keys() >= set(options.names):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    with TemporaryDirectory() as other:
        if options.beside:
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", options.beside])
            subprocess.run(["tar", "-x", "-C", other], input=archive, check=True)
            subprocess.run([sys.executable, "-m", "compileall", "-q", other], check=True)
        for name in options.names or BENCHMARKS:
            if options.beside and name != "embed":  # which runs in the script's own process
                print(f"At {options.beside}:", flush=True)
                run_in(Path(other), name)
                print("Now:", flush=True)
            run_in(ROOT, name)


if __name__ == "__main__":
    main()
