"""The process of one job, and the launcher that forks a fresh copy of itself for each.

`python -m repcause.running.worker CONNECTION FOLDER` is a launcher. It never imports a method. When
its connection closes, however the run ended, it stops the job and removes its folder. With a job's
FOLDER alone, the process is that job.
"""

import inspect
import json
import os
import platform
import random
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np

from repcause.plugins.code import OWN_PACKAGES, Code, installed_code, logic_hash
from repcause.plugins.loader import Unquoted, checked_defaults, construct, import_class, instance_in
from repcause.protocol import CausalMethod
from repcause.running.contract import Watch, answer, examine
from repcause.running.exchange import (
    CANNOT_WRITE,
    Fit,
    Outcome,
    log_failure,
    read_job,
    remove_scratch,
    write_outcome,
)
from repcause.running.isolation import forbid_reading
from repcause.running.readings import ABSENT, CONFIGURATIONS, Observer, texts_in
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import Array

# From a class to the method, and its settings with the defaults filled in.
Maker = Callable[[type], tuple[CausalMethod, dict[str, Any]]]
LOG_BYTES = 100_000
LIBRARIES = {
    "repcause": "repcause",
    "numpy": "numpy",
    "scipy": "scipy",
    "torch": "torch",
    "sklearn": "scikit-learn",
}
POLL_SECONDS = 0.01


def work(
    purpose: str,
    code: Code,
    settings: dict[str, Any],
    unquoted: list[str],
    offered: dict[str, Any],
    fit: Fit,
    inputs: list[tuple[Array, Array]],
    subjects: list[str],
    observer: Observer,
) -> Outcome:
    if purpose == "readings":
        return Outcome(readings={of: observer.outside.state(of) for of in subjects})
    settings |= {name: Unquoted(settings[name]) for name in unquoted}
    if code.installed and not _is_installed_alike(code):
        raise InvalidInput(
            f"The source of {code.module} on {platform.node()} differs from the one that the "
            "run started with. Install the same version everywhere."
        )
    watch, make = Watch(fit.families), partial(construct, settings=settings, offered=offered)
    make = partial(_observed, make, settings | offered, observer)
    is_ours = code.installed and code.module.partition(".")[0] in OWN_PACKAGES
    observer.workplace.enter({} if code.installed else code.files)
    observer.package = code.module.partition(".")[0] if code.installed else ""
    observer.note_settings(list(settings.values()))
    for name, content in code.files.items():
        if name.endswith(CONFIGURATIONS) and not code.installed:
            observer.note_mentions(content)
    if not is_ours:
        observer.start()
    if purpose == "settings":
        outcome = _try_settings(code, settings)
    elif purpose == "contract":
        outcome = Outcome(findings=examine(lambda: make(import_class(code))[0], fit, watch))
    else:
        outcome = _predict(code, make, fit, inputs)
    readings = observer.finish()
    if not is_ours:
        outcome.readings, outcome.doubtful = readings
        outcome.resolved_settings = _without_secrets(outcome, settings | offered)
    outcome.trespasses = sorted(watch.trespasses)
    outcome.libraries = {"python": platform.python_version()} | {
        package: version(package) for module, package in LIBRARIES.items() if module in sys.modules
    }
    outcome.hardware = _hardware(outcome.resolved_settings.get("device", "cpu"))
    return outcome


def _observed(
    make: Maker, given: dict[str, Any], observer: Observer, cls: type
) -> tuple[CausalMethod, dict[str, Any]]:
    """Its defaults may name files too, and so may the attributes of a caller's instance."""
    parameters = inspect.signature(cls).parameters
    observer.note_settings([p.default for name, p in parameters.items() if name not in given])
    if (instance := instance_in(cls)) is not None:
        names = inspect.signature(type(instance)).parameters
        observer.note_settings([getattr(instance, name, None) for name in names])
    return make(cls)


def _without_secrets(outcome: Outcome, given: dict[str, Any]) -> dict[str, Any]:
    """A default may be made of a variable's value, or of the user's home folder."""
    readings = outcome.readings.items()
    read_a_value = any(of.startswith('["variable"') and state != ABSENT for of, state in readings)
    return {
        name: value
        for name, value in outcome.resolved_settings.items()
        if name in given or not (read_a_value or any(map(os.path.isabs, texts_in(value))))
    }


def _try_settings(code: Code, settings: dict[str, Any]) -> Outcome:
    cls = import_class(code)
    try:
        checked_defaults(cls, settings)
    except InvalidInput as error:
        return Outcome(str(error), fails_every_job=True)
    return Outcome()


def _predict(code: Code, make: Maker, fit: Fit, inputs: list[tuple[Array, Array]]) -> Outcome:
    try:
        _seed_global_generators(fit.seed)
        cls = import_class(code)
        _seed_global_generators(fit.seed)  # again, as the import may have brought torch
        started = _cpu_seconds()
        method, resolved = make(cls)
    except Exception as error:
        return Outcome(f"cannot be set up: {log_failure(error)}", fails_every_job=True)
    method.fit(fit.source(), fit.seed)
    outcome = Outcome(resolved_settings=resolved, fit_cpu_seconds=_cpu_seconds() - started)
    for number, (x, y) in enumerate(inputs):
        # So that one dataset's answers do not depend on which others the job was given.
        _seed_global_generators(fit.seed)
        started = _cpu_seconds()
        chances, is_reduced = answer(method, x, y, fit.dim)
        outcome.probabilities.append(chances)
        outcome.reduced += [number] if is_reduced else []
        outcome.predict_cpu_seconds.append(_cpu_seconds() - started)
    return outcome


def _is_installed_alike(code: Code) -> bool:
    here = installed_code(code.module, code.class_name).files
    edited = [name for name, data in here.items() if data != code.files.get(name)]
    return all(logic_hash(n, here[n]) == logic_hash(n, code.files.get(n, b"")) for n in edited)


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _cpu_seconds() -> float:
    """Of this process and the children that it has waited for."""
    return sum(os.times()[:4])


def _hardware(device: Any) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(models, platform.processor())
    return f"{processor}, {platform.system()} {platform.machine()}, device {device}"


def carry_out(folder: Path) -> None:
    job = read_job(folder)
    observer, keep = Observer(folder, out := job.pop("out")), job.pop("keep")
    try:
        if hidden := job.pop("hidden"):
            forbid_reading(hidden, folder)
        outcome = work(**job, observer=observer)
    except Exception as error:
        outcome = Outcome(log_failure(error))
    outcome.missed = sorted(observer.missed)
    try:
        if keep and Path(out).is_dir():  # a cluster's worker may not have it
            outcome.left_files = observer.workplace.keep(Path(keep))
    except OSError as error:
        print(f"Its files could not be moved to {keep}: {error}")
    try:
        write_outcome(outcome, folder)
    except OSError:
        os._exit(CANNOT_WRITE)
    os._exit(0)  # A thread that the method left running must not hold the job open.


def serve(connection: Connection, scratch: str) -> dict[str, Any] | None:
    """Returns a job's order in that job's process, and None in the launcher."""
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # Arrow's allocator
    with suppress(EOFError, OSError):
        while order := json.loads(connection.recv_bytes()):
            output, inlet = os.pipe()
            if not (job := os.fork()):
                os.close(output)
                _part_from_the_launcher(connection, inlet)
                return dict(order)
            os.close(inlet)
            _watch(job, output, connection)
    remove_scratch(Path(scratch))
    return None


def _part_from_the_launcher(connection: Connection, inlet: int) -> None:
    os.setsid()
    os.dup2(inlet, sys.stdout.fileno())
    os.dup2(inlet, sys.stderr.fileno())
    os.close(inlet)
    connection.send_bytes(str(os.getpid()).encode())
    connection.close()


def _watch(job: int, output: int, connection: Connection) -> None:
    """Sends back how the job ended, and the end of what it printed."""
    log, sources = bytearray(), [connection.fileno(), output]
    while not (ended := os.waitpid(job, os.WNOHANG))[0]:
        ready = wait(sources, POLL_SECONDS)
        if connection.fileno() in ready:  # it has closed
            os.kill(job, signal.SIGKILL)
        if output in ready and not _keep_tail(output, log):
            sources.remove(output)
    with suppress(OSError):
        os.killpg(job, signal.SIGKILL)
    if wait([output], 0):  # once: a child that left the process group may go on printing
        _keep_tail(output, log)
    os.close(output)
    reply = [os.waitstatus_to_exitcode(ended[1]), log.decode(errors="replace")]
    connection.send_bytes(json.dumps(reply).encode())


def _keep_tail(output: int, log: bytearray) -> bool:
    log += (block := os.read(output, LOG_BYTES))
    del log[:-LOG_BYTES]
    return bool(block)


def start_job(folder: str, cwd: str, environment: dict[str, str], afresh: bool) -> None:
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # so that TMPDIR is read again
    if afresh:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "repcause.running.worker", folder])
    carry_out(Path(folder))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        carry_out(Path(sys.argv[1]))
    elif order := serve(Connection(int(sys.argv[1])), sys.argv[2]):
        start_job(**order)
