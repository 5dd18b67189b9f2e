"""What passes between a run and a job's process.

The order goes in as a pickle. The outcome comes back as JSON, as the method may have written it.
"""

import json
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from repcause.plugins.code import Code
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text
from repcause_datasets.recipes import TaskSource, recipe_named
from repcause_datasets.seeds import digest
from repcause_datasets.synthetic import SYNTHETIC
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import printable

ORDER_FILE, OUTCOME_FILE = "order.pickle", "outcome.json"
CANNOT_WRITE = 74  # a job's exit status; EX_IOERR
# In place of answering, a job may test the method's contract, only try its settings, or look up
# the present state of what earlier jobs read.
Purpose = Literal["answers", "contract", "settings", "readings"]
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


@dataclass(frozen=True, eq=False)
class Order:
    """All that a job's process gets. It holds no ids and no labels."""

    purpose: Purpose
    code: Code
    settings: dict[str, Any]
    offered: dict[str, Any]  # to a constructor that declares them
    fit: Fit
    inputs: list[tuple[Array, Array]]
    subjects: Sequence[str]  # of the readings to look up
    out: str  # the folder of results, if it has one
    keep: str  # where the files go that it leaves in its working folder
    hidden: Sequence[Path]
    timeout: float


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
    advice: str = ""
    left_files: bool = False


def log_failure(error: Exception) -> str:
    """Prints its traceback, which goes to the job's log, and returns one line about it."""
    traceback.print_exception(error)
    kind = "" if isinstance(error, RepcauseError) and str(error) else f"{type(error).__name__}: "
    return f"{kind}{error}"[:1000].encode(errors="backslashreplace").decode()


def write_outcome(outcome: Outcome, folder: Path) -> None:
    fields = vars(outcome) | {"probabilities": [p.tolist() for p in outcome.probabilities]}
    write_text(folder / OUTCOME_FILE, json.dumps(fields, default=repr))


def read_outcome(folder: Path) -> Outcome | None:
    if not (folder / OUTCOME_FILE).exists():
        return None
    outcome = Outcome(**json.loads((folder / OUTCOME_FILE).read_bytes()))
    outcome.probabilities = [np.array(values) for values in outcome.probabilities]
    outcome.findings = [Finding(*fields) for fields in outcome.findings]
    return outcome
