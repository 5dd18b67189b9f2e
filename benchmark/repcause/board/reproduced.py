"""How far a row can be trusted, and reproduced.toml, which marks those that ran again."""

import hashlib
import json
import tomllib
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from repcause.board.collect import Row
from repcause.plugins.finding import MAIN_FILE, find, installed_names, own_modules
from repcause.storing.folder import OutputFolder
from repcause.storing.results import TableKey, table_name
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text
from repcause_datasets.seeds import digest
from repcause_datasets.store import catalog

FILE = "reproduced.toml"
OUTDATED = "outdated: its code has changed since"
BREACH = "BREAKS THE RULES"
WARNINGS = (OUTDATED, BREACH)
MAINTAINED = "run by the maintainers"


def read_reproduced(out: OutputFolder) -> dict[str, str]:
    path = out.root / FILE
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}") from error


def is_reproduced(
    marks: Mapping[str, str], label: str, row: Row, table: TableKey | None = None
) -> bool:
    """Of one table or, without one, of the whole row."""
    fingerprint = marks.get(_key(label, table))
    return fingerprint is not None and fingerprint in _fingerprints(row, table)


def mark_reproduced(out: OutputFolder, label: str, row: Row, table: TableKey | None = None) -> None:
    out.require_ours(FILE)
    marks = read_reproduced(out) | {_key(label, table): _fingerprints(row, table)[0]}
    lines = (f"{json.dumps(key)} = {json.dumps(marks[key])}\n" for key in sorted(marks))
    write_text(out.root / FILE, "".join(lines))


def _key(label: str, table: TableKey | None) -> str:
    return f"{label} on {table_name(table)}" if table else label


def _fingerprints(row: Row, only: TableKey | None) -> tuple[str, str]:
    """Of the code, the settings and every answer; and of the classes alone, as older marks are."""
    classes, chances = [], []
    results = [result for table in ([only] if only else row.files) for result in row.results(table)]
    for result in sorted(results, key=lambda each: each.provenance.cache_key):
        of, order = result.provenance, pc.sort_indices(result.ids).to_numpy()
        job = of.cache_key + (of.adopted_by or "")
        classes.append((job, result.predicted[order].tobytes().hex()))
        numbers = np.column_stack([result.probabilities, result.lean])[order].astype("<f2")
        code, place = digest(of.exact_hash, of.settings), [*of.table, of.fold, of.seed]
        chances.append((code, place, hashlib.sha256(numbers.tobytes()).hexdigest()))
    return digest(classes, chances), digest(classes)


def statuses(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    reproduced, installed = read_reproduced(out), installed_names()
    # No submission may touch the records of the methods that ship with repcause.
    maintained = own_modules() if out.holds_records else {}

    def status(label: str, row: Row) -> str:
        seen = sorted({what for result in row.provenances for what in result.trespasses})
        if breaches := row.about.forbids(seen):
            return f"{BREACH}: {breaches[0]}"
        name = label.partition("(")[0]
        if name in installed and not row.is_of(find(name).code):
            return OUTDATED
        if is_reproduced(reproduced, label, row):
            return "reproduced"
        origin = MAINTAINED if label in maintained else "self-reported"
        again = [
            catalog.name_to_copy(*table[1:3])
            for table in row.files
            if is_reproduced(reproduced, label, row, table)
        ]
        return f"{origin}; reproduced on {', '.join(again)}" if again else origin

    return {label: status(label, row) for label, row in rows.items()}


def code_paths(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    """In the repository. Only a folder of records is known to be of its code."""
    if not out.holds_records:
        return {}
    modules = own_modules()

    def path(name: str) -> str:
        if name in modules:
            return f"baselines/{modules[name].replace('.', '/')}.py"
        return f"submissions/{name}/{MAIN_FILE}"

    return {label: path(label.partition("(")[0]) for label in rows}
