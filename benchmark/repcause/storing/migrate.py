"""Turns results of format 1 into those of format 2 as they are opened.

Format 1 had one file for each result. A run that saves a method's results writes them in format 2.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from repcause.storing.results import Found, Provenance, Result


def upgraded_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Nothing says what its code's logic was, so it holds only for the very same bytes."""
    logic_hash = fields.get("logic_hash") or fields.get("source_hash")
    return fields | {"logic_hash": logic_hash, "results": fields.get("results") or [{}]}


def upgraded_columns(columns: pa.Table) -> pa.Table:
    for name, value in (("result", 0), ("lean", np.nan)):
        if name not in columns.column_names:
            columns = columns.append_column(name, pa.repeat(value, len(columns)))
    return columns


def superseded_files(folder: Path, cache_keys: Sequence[str]) -> list[Path]:
    return [folder / f"{key}.parquet" for key in cache_keys]


def without_converted(found: Found, read: Callable[[Path], list[Result]]) -> Found:
    """Those of format 2 first. A run that was stopped while it converted leaves both formats."""
    new = [(path, of) for path, of in found if of.logic_hash != of.source_hash]
    old = [(path, of) for path, of in found if of.logic_hash == of.source_hash]
    twins = {of.place: path for path, of in new}

    def is_converted(path: Path, of: Provenance) -> bool:
        candidates = read(twins[of.place]) if of.place in twins else []
        return any(have_the_same_answers(read(path)[0], other) for other in candidates)

    return new + [each for each in old if not is_converted(*each)]


def have_the_same_answers(a: Result, b: Result) -> bool:
    fields = ("ids", "predicted", "probabilities", "lean")
    is_there = a.provenance.place == b.provenance.place
    return is_there and all(np.array_equal(getattr(a, f), getattr(b, f)) for f in fields)
