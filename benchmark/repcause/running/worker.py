"""The process of one job: it carries out the order in its folder, and leaves the outcome there."""

import os
import pickle
import platform
import random
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from repcause.plugins.code import OWN_PACKAGES, Code, installed_code, logic_hash
from repcause.plugins.loader import checked_defaults, construct, import_class
from repcause.protocol import CausalMethod
from repcause.running.blindfold import forbid_reading
from repcause.running.contract import Watch, answer, examine
from repcause.running.exchange import (
    CANNOT_WRITE,
    ORDER_FILE,
    Order,
    Outcome,
    log_failure,
    write_outcome,
)
from repcause.running.observer import Observer
from repcause.running.readings import without_secrets
from repcause_datasets.errors import InvalidInput

# From a class to the method, and its settings with the defaults filled in.
Maker = Callable[[type], tuple[CausalMethod, dict[str, Any]]]
LIBRARIES = {
    "repcause": "repcause",
    "numpy": "numpy",
    "scipy": "scipy",
    "torch": "torch",
    "sklearn": "scikit-learn",
}


def carry_out(folder: Path) -> None:
    with (folder / ORDER_FILE).open("rb") as file:
        order: Order = pickle.load(file)
    (folder / ORDER_FILE).unlink()  # it holds a copy of the method's weights
    observer = Observer(folder, order.out)
    try:
        if order.hidden:
            forbid_reading(order.hidden, folder)
        outcome = _work(order, observer)
    except Exception as error:
        outcome = Outcome(log_failure(error))
    if missed := ", ".join(sorted(observer.missed)[:3]):
        outcome.advice = (
            f"It looked for {missed}, which a job's own working folder lacks. "
            "To read yours, name it in a setting, or give its absolute path."
        )
    try:
        if order.keep and Path(order.out).is_dir():  # a cluster's worker may not have it
            outcome.left_files = observer.workplace.keep(Path(order.keep))
    except OSError as error:
        print(f"Its files could not be moved to {order.keep}: {error}")
    try:
        write_outcome(outcome, folder)
    except OSError:
        os._exit(CANNOT_WRITE)
    os._exit(0)  # A thread that the method left running must not hold the job open.


def _work(order: Order, observer: Observer) -> Outcome:
    if order.purpose == "readings":
        return Outcome(readings={of: observer.outside.state(of) for of in order.subjects})
    code, given, watch = order.code, order.settings | order.offered, Watch(order.fit.families)

    def make(cls: type) -> tuple[CausalMethod, dict[str, Any]]:
        observer.note_defaults(cls, given)
        return construct(cls, order.settings, order.offered)

    if code.installed:
        _require_the_same_source(code)
    observer.move_in(code, order.settings)
    is_ours = observer.package in OWN_PACKAGES
    if not is_ours:
        observer.start()
    if order.purpose == "settings":
        outcome = _try_settings(code, order.settings)
    elif order.purpose == "contract":
        outcome = Outcome(findings=examine(lambda: make(import_class(code))[0], order.fit, watch))
    else:
        outcome = _predict(order, make)
    readings = observer.finish()
    if not is_ours:
        outcome.readings, outcome.doubtful = readings
        outcome.resolved_settings = without_secrets(outcome, given)
    outcome.trespasses = sorted(watch.trespasses)
    outcome.libraries = {"python": platform.python_version()} | {
        package: version(package) for module, package in LIBRARIES.items() if module in sys.modules
    }
    outcome.hardware = _hardware(outcome.resolved_settings.get("device", "cpu"))
    return outcome


def _require_the_same_source(code: Code) -> None:
    here = installed_code(code.module, code.class_name).files
    edited = [name for name, data in here.items() if data != code.files.get(name)]
    if any(logic_hash(n, here[n]) != logic_hash(n, code.files.get(n, b"")) for n in edited):
        raise InvalidInput(
            f"The source of {code.module} on {platform.node()} differs from the one that the "
            "run started with. Install the same version everywhere."
        )


def _try_settings(code: Code, settings: dict[str, Any]) -> Outcome:
    cls = import_class(code)
    try:
        checked_defaults(cls, settings)
    except InvalidInput as error:
        return Outcome(str(error), fails_every_job=True)
    return Outcome()


def _predict(order: Order, make: Maker) -> Outcome:
    fit = order.fit
    try:
        _seed_global_generators(fit.seed)
        cls = import_class(order.code)
        _seed_global_generators(fit.seed)  # again, as the import may have brought torch
        started = _cpu_seconds()
        method, resolved = make(cls)
    except Exception as error:
        return Outcome(f"cannot be set up: {log_failure(error)}", fails_every_job=True)
    method.fit(fit.source(), fit.seed)
    outcome = Outcome(resolved_settings=resolved, fit_cpu_seconds=_cpu_seconds() - started)
    for number, sides in enumerate(order.inputs):
        x, y = (side.astype(np.float32) for side in sides)
        # So that one dataset's answers do not depend on which others the job was given.
        _seed_global_generators(fit.seed)
        started = _cpu_seconds()
        chances, is_reduced = answer(method, x, y, fit.dim)
        outcome.probabilities.append(chances)
        outcome.reduced += [number] if is_reduced else []
        outcome.predict_cpu_seconds.append(_cpu_seconds() - started)
    return outcome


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


if __name__ == "__main__":
    carry_out(Path(sys.argv[1]))
