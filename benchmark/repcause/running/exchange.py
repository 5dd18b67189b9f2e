"""What passes between a run and a job's process, as JSON and arrays: never as a pickle."""

import json
import shutil
import traceback
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from repcause.plugins.code import Code
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text
from repcause_datasets.recipes import TaskSource, recipe_named
from repcause_datasets.seeds import digest
from repcause_datasets.synthetic import SYNTHETIC
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import printable

CANNOT_WRITE = 74  # a worker's exit status; EX_IOERR
# All that a job's process gets, by file name. It holds no ids and no labels.
JobFiles = dict[str, bytes | Array]
PASS, FAIL, NOTE = "pass", "FAIL", "note"


@dataclass(frozen=True)
class Fit:
    """What a method is trained on, and with which seed."""

    recipe: str
    families: tuple[str, ...]
    dim: int
    seed_index: int

    @property
    def seed(self) -> int:
        """Depends on neither the method, the order of jobs nor the number of workers."""
        return int(digest(self.recipe, self.families, self.dim, self.seed_index)[:7], 16)

    @property
    def held_out(self) -> tuple[str, ...]:
        return tuple(f for f in recipe_named(self.recipe).families if f not in self.families)

    @property
    def name(self) -> str:
        without = "".join(f"-without-{family}" for family in self.held_out)
        return f"{self.recipe}{without}-d{self.dim}-seed{self.seed_index}"

    def source(self) -> TaskSource:
        return TaskSource(self.recipe, self.families, self.dim, self.seed)


# For a job that tries a method out.
TRIAL_FIT = Fit(SYNTHETIC.name, SYNTHETIC.families[:3], SYNTHETIC.dim, seed_index=0)


class Finding(NamedTuple):
    verdict: str
    requirement: str
    explanation: str = ""

    def __str__(self) -> str:
        explanation = self.explanation and f": {self.explanation}"
        return printable(f"{self.verdict}  {self.requirement}{explanation}")


def verdict(requirement: str, fault: str) -> Finding:
    """A pass if there is no fault."""
    return Finding(FAIL if fault else PASS, requirement, fault)


@dataclass(eq=False)
class Outcome:
    failure: str = ""
    fails_every_job: bool = False
    log: str = ""
    wall_seconds: float = 0.0
    probabilities: list[Array] = field(default_factory=list)
    fit_cpu_seconds: float = 0.0
    predict_cpu_seconds: list[float] = field(default_factory=list)
    reduced: list[int] = field(default_factory=list)  # the inputs that had to be narrowed
    resolved_settings: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    hardware: str = ""
    # What the method reached for beyond its source.
    trespasses: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # The state of each thing that it read from outside, and those that it may have written itself.
    readings: dict[str, str] = field(default_factory=dict)
    doubtful: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)  # paths that only the caller's folder has
    left_files: bool = False

    @property
    def advice(self) -> str:
        if not self.missed:
            return ""
        return (
            f"It looked for {', '.join(self.missed[:3])}, which a job's own working folder lacks. "
            "To read yours, name it in a setting, or give its absolute path."
        )


def log_failure(error: Exception) -> str:
    """Prints its traceback, which goes to the job's log, and returns one line about it."""
    traceback.print_exception(error)
    kind = "" if isinstance(error, RepcauseError) and str(error) else f"{type(error).__name__}: "
    return f"{kind}{error}"[:1000].encode(errors="backslashreplace").decode()


def pack_job(code: Code, fit: Fit, inputs: Iterable[tuple[Array, Array]], **plain: Any) -> JobFiles:
    files: JobFiles = {f"file{number}": data for number, data in enumerate(code.files.values())}
    for number, (x, y) in enumerate(inputs):
        files |= {f"x{number}.npy": x, f"y{number}.npy": y}
    listed = [code.module, code.class_name, list(code.files), code.installed]
    return files | {"job.json": json.dumps(plain | {"code": listed, "fit": asdict(fit)}).encode()}


def write_job(files: JobFiles, folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            np.save(folder / name, content)


def remove_scratch(folder: Path) -> None:
    """It may be a short link to the real one."""
    shutil.rmtree(folder.resolve(), ignore_errors=True)
    if folder.is_symlink():
        folder.unlink()


def read_job(folder: Path) -> dict[str, Any]:
    """The arguments of `pack_job`, by name."""
    fields: dict[str, Any] = json.loads((folder / "job.json").read_bytes())
    module, class_name, names, installed = fields["code"]
    files = {name: (folder / f"file{number}").read_bytes() for number, name in enumerate(names)}
    fields["code"] = Code(module, class_name, files, installed)
    fields["fit"] = Fit(**fields["fit"] | {"families": tuple(fields["fit"]["families"])})
    fields["inputs"] = [
        [np.load(folder / f"{side}{number}.npy").astype(np.float32, copy=False) for side in "xy"]
        for number in range(len(list(folder.glob("x*.npy"))))
    ]
    return fields


def write_outcome(outcome: Outcome, folder: Path) -> None:
    fields = vars(outcome) | {"probabilities": [p.tolist() for p in outcome.probabilities]}
    write_text(folder / "outcome.json", json.dumps(fields, default=repr))


def read_outcome(folder: Path) -> Outcome | None:
    if not (folder / "outcome.json").exists():
        return None
    outcome = Outcome(**json.loads((folder / "outcome.json").read_bytes()))
    outcome.probabilities = [np.array(values) for values in outcome.probabilities]
    outcome.findings = [Finding(*fields) for fields in outcome.findings]
    return outcome
