"""A result is one fit's answers on one exam, and where they came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from repcause.plugins.about import NAME, Settings
from repcause_datasets.seeds import digest
from repcause_datasets.tasks import RELATION_NAMES, Array

PROBABILITY_COLUMNS = [f"p_{name}" for name in RELATION_NAMES]
MAX_SEEDS = 100

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# The track, the dataset, its version, and whether the run is quick.
ExamId = tuple[str, str, str, bool]


class Provenance(BaseModel):
    method: str = Field(pattern=rf"^{NAME.pattern}(\(.*\))?$")
    source_hash: Hash  # of the bytes that ran
    logic_hash: Hash  # of the code that it holds for
    adopted_by: Hash | None = None  # a submission's bytes after an edit that left its logic
    settings: Settings
    resolved_settings: Settings
    track: Name
    track_version: Literal[1] = 1
    dataset: Name
    version: Name
    dataset_hash: Hash
    key_hash: Hash
    quick: bool
    fold: Name
    seed: int = Field(ge=0, lt=MAX_SEEDS)
    planned_seeds: int = Field(ge=1, le=MAX_SEEDS)
    cache_key: Hash
    commit: str
    libraries: dict[str, str]
    hardware: str
    fit_cpu_seconds: Seconds
    predict_cpu_seconds: Seconds
    trespasses: list[str] = []
    division: str = ""  # as its metadata said then, which shows if that is lost
    reduced: bool = False  # whether it refused some tasks' widths, and got principal components
    readings: dict[str, str] = {}  # of files, modules and variables: see running/readings.py
    samples_source_rows: bool = False  # whether `sample` drew `source.rows` by default, and not 100

    @property
    def exact_hash(self) -> str:
        """The bytes that the audit and the mark *reproduced* hold it to."""
        return self.adopted_by or self.source_hash

    @property
    def variant(self) -> str:
        return digest(self.logic_hash, self.settings)

    @property
    def variants(self) -> set[str]:
        """It belongs with every method and result that shares one of these."""
        return {self.variant, digest(self.source_hash, self.settings)}

    @property
    def exam(self) -> ExamId:
        return self.track, self.dataset, self.version, self.quick

    @property
    def place(self) -> tuple[ExamId, str, int]:
        """What no two results of one method may share."""
        return self.exam, self.fold, self.seed

    @property
    def cpu_seconds(self) -> float:
        return self.fit_cpu_seconds + self.predict_cpu_seconds


# The provenances of some results, each with the file that holds it.
Found = list[tuple[Path, Provenance]]


@dataclass(frozen=True, eq=False)
class Result:
    """Its numbers have the precision in which they are stored."""

    provenance: Provenance
    ids: pa.Array
    predicted: Array
    probabilities: Array
    stored_lean: Array  # NaN where it is not known
    file: Path | None = None

    @classmethod
    def of(cls, provenance: Provenance, ids: Sequence[str], chances: Array) -> "Result":
        predicted = chances.argmax(axis=1).astype(np.int8)
        rounded, lean = (
            each.astype(np.float16).astype(float) for each in (chances, _lean(chances))
        )
        return cls(provenance, pa.array(ids, pa.string()), predicted, rounded, lean)

    @cached_property
    def lean(self) -> Array:
        """The log odds of X→Y against Y→X: stored, as float16 chances often round to a tie."""
        lean = _lean(self.probabilities)
        return np.where(self.stored_lean * lean >= 0, self.stored_lean, lean)  # it only refines


def _lean(chances: Array) -> Array:
    forward, backward = np.log(np.maximum(chances.T[1:], 1e-300, dtype=float))
    return np.asarray(forward - backward)


def exam_name(exam: ExamId) -> str:
    track, dataset, version, is_quick = exam
    return f"{track}-{dataset}@{version}{'-quick' if is_quick else ''}"
