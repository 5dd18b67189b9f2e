"""reproduced.toml: the rows that a maintainer ran again, each with the fingerprint it had."""

import hashlib
import json
import tomllib

import numpy as np
import pyarrow.compute as pc

from repcause.board.collect import Row
from repcause.storing.folder import OutputFolder
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text
from repcause_datasets.seeds import digest

FILE = "reproduced.toml"


def read_reproduced(out: OutputFolder) -> dict[str, str]:
    path = out.root / FILE
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}") from error


def is_reproduced(row: Row, fingerprint: str | None) -> bool:
    return fingerprint is not None and fingerprint in _fingerprints(row)


def mark_reproduced(out: OutputFolder, label: str, row: Row) -> None:
    marks = sorted((read_reproduced(out) | {label: _fingerprints(row)[0]}).items())
    write_text(out.root / FILE, "".join(f"{json.dumps(k)} = {json.dumps(v)}\n" for k, v in marks))


def _fingerprints(row: Row) -> tuple[str, str]:
    """Of the code, the settings and every answer; and of the classes alone, as older marks are."""
    classes, chances = [], []
    results = [result for table in row.files for result in row.results(table)]
    for result in sorted(results, key=lambda each: each.provenance.cache_key):
        of, order = result.provenance, pc.sort_indices(result.ids).to_numpy()
        job = of.cache_key + (of.adopted_by or "")
        classes.append((job, result.predicted[order].tobytes().hex()))
        numbers = np.column_stack([result.probabilities, result.lean])[order].astype("<f2")
        code, place = digest(of.exact_hash, of.settings), [*of.table, of.fold, of.seed]
        chances.append((code, place, hashlib.sha256(numbers.tobytes()).hexdigest()))
    return digest(classes, chances), digest(classes)
