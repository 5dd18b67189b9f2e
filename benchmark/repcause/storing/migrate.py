"""What earlier releases stored: format 1 opens as format 2, and some results no longer hold.

Format 1 had one file for each result. A run that saves a method's results writes them in format 2.
"""

import ast
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from repcause.plugins.code import OWN_PACKAGES, Code, parsed
from repcause.storing.results import Found, Provenance, Result
from repcause_datasets.store import catalog

LONG_RECIPES = ("probes@2", "embeddings@2")  # their tasks have over 100 rows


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


def may_rest_on_short_samples(of: Provenance, code: Code) -> bool:
    """Whether its fit may have got 100 rows from `sample`, where the same code now gets more."""
    if of.samples_source_rows or code.module.partition(".")[0] in OWN_PACKAGES:
        return False  # every baseline states its rows
    entry = catalog.find_behind(of.dataset, of.version)
    is_long = of.track == "study" or (entry is not None and entry.recipe in LONG_RECIPES)
    sources = tuple(data for name, data in code.files.items() if name.endswith((".py", ".pickle")))
    if not (is_long or _may_make_a_long_source(sources, repr(of.settings))):
        return False
    return "method.pickle" in code.files or _may_leave_out_rows(sources)


@cache
def _may_make_a_long_source(sources: tuple[bytes, ...], settings: str) -> bool:
    text = b" ".join([*sources, settings.encode()])
    return b"TaskSource" in text and bool(re.search(b"probes|embeddings", text))


@cache
def _may_leave_out_rows(sources: tuple[bytes, ...]) -> bool:
    """Code that never calls `sample` may still hand its source to other code that does."""
    nodes = [node for tree in filter(None, map(parsed, sources)) for node in ast.walk(tree)]
    samples = {n for n in nodes if isinstance(n, ast.Attribute) and n.attr == "sample"}
    with_rows = {n.func for n in nodes if isinstance(n, ast.Call) and _states_rows(n)}
    fits = (n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == "fit")
    return bool(samples - with_rows) if samples else any(map(_uses_its_source, fits))


def _states_rows(call: ast.Call) -> bool:
    return len(call.args) > 1 or any(keyword.arg == "rows" for keyword in call.keywords)


def _uses_its_source(fit: ast.FunctionDef) -> bool:
    used = {node.id for node in ast.walk(fit) if isinstance(node, ast.Name)}
    return len(fit.args.args) < 2 or fit.args.args[1].arg in used
