"""A method's status, and reproduced.toml, which marks the results that ran again."""

import hashlib
import json
import tomllib
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from repcause.plugins.finding import MAIN_FILE, find, installed_names, own_modules
from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record
from repcause.storing.results import ExamId, exam_name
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
    marks: Mapping[str, str], label: str, record: Record, exam: ExamId | None = None
) -> bool:
    """Of one exam or, without one, of the whole record."""
    fingerprint = marks.get(_key(label, exam))
    return fingerprint is not None and fingerprint in _fingerprints(record, exam)


def mark_reproduced(
    out: OutputFolder, label: str, record: Record, exam: ExamId | None = None
) -> None:
    out.require_ours(FILE)
    marks = read_reproduced(out) | {_key(label, exam): _fingerprints(record, exam)[0]}
    lines = (f"{json.dumps(key)} = {json.dumps(marks[key])}\n" for key in sorted(marks))
    write_text(out.root / FILE, "".join(lines))


def _key(label: str, exam: ExamId | None) -> str:
    return f"{label} on {exam_name(exam)}" if exam else label


def _fingerprints(record: Record, only: ExamId | None) -> tuple[str, str]:
    """Of the code, the settings and every answer; and of the classes alone, as older marks are."""
    classes, chances = [], []
    results = [
        result for exam in ([only] if only else record.files) for result in record.results(exam)
    ]
    for result in sorted(results, key=lambda each: each.provenance.cache_key):
        of, order = result.provenance, pc.sort_indices(result.ids).to_numpy()
        job = of.cache_key + (of.adopted_by or "")
        classes.append((job, result.predicted[order].tobytes().hex()))
        numbers = np.column_stack([result.probabilities, result.lean])[order].astype("<f2")
        code, place = digest(of.exact_hash, of.settings), [*of.exam, of.fold, of.seed]
        chances.append((code, place, hashlib.sha256(numbers.tobytes()).hexdigest()))
    return digest(classes, chances), digest(classes)


def statuses(out: OutputFolder, records: dict[str, Record]) -> dict[str, str]:
    reproduced, installed = read_reproduced(out), installed_names()
    # No submission may touch the records of the methods that ship with repcause.
    maintained = own_modules() if out.holds_records else {}

    def status(label: str, record: Record) -> str:
        seen = sorted({what for result in record.provenances for what in result.trespasses})
        if breaches := record.about.forbids(seen):
            return f"{BREACH}: {breaches[0]}"
        name = label.partition("(")[0]
        if name in installed and not record.is_of(find(name).code):
            return OUTDATED
        if is_reproduced(reproduced, label, record):
            return "reproduced"
        origin = MAINTAINED if label in maintained else "self-reported"
        again = [
            catalog.name_to_copy(*exam[1:3])
            for exam in record.files
            if is_reproduced(reproduced, label, record, exam)
        ]
        return f"{origin}; reproduced on {', '.join(again)}" if again else origin

    return {label: status(label, record) for label, record in records.items()}


def code_paths(out: OutputFolder, records: dict[str, Record]) -> dict[str, str]:
    """In the repository. Only a folder of records is known to be of its code."""
    if not out.holds_records:
        return {}
    modules = own_modules()

    def path(name: str) -> str:
        if name in modules:
            return f"baselines/{modules[name].replace('.', '/')}.py"
        return f"submissions/{name}/{MAIN_FILE}"

    return {label: path(label.partition("(")[0]) for label in records}
