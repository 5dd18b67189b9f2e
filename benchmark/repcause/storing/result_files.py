"""A Parquet file holds one method's results on one exam."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from repcause.plugins.about import explain
from repcause.protocol import SUM_TOLERANCE
from repcause.storing import migrate
from repcause.storing.results import PROBABILITY_COLUMNS, ExamId, Provenance, Result
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.files import atomic
from repcause_datasets.store.parquet import opened
from repcause_datasets.tasks import Array, Relation

FORMAT = 2
METADATA_KEY = b"repcause"
FILE_NAME = re.compile(
    r"(?P<track>\w[^-]*)-(?P<dataset>.+)@(?P<version>local-[0-9a-f]+|[^-]+?(?P<dev>-dev)?)"
    r"(?P<quick>-quick)?(-.+-seed\d+)?\.parquet"
)


def exam_of(path: Path) -> ExamId | None:
    """By its name, which is all that a damaged file has left. None if no run names a file so."""
    if name := FILE_NAME.fullmatch(path.name):
        return name["track"], name["dataset"], name["version"], bool(name["quick"])
    return None


def is_foreign(path: Path) -> bool:
    """Whether it is a whole Parquet file that another program wrote."""
    try:
        with opened(path) as file:
            return METADATA_KEY not in (file.metadata.metadata or {})
    except DamagedData:
        return False


def mending_command(path: Path, method: str = "") -> str:
    """What computes this result file again."""
    name, out = FILE_NAME.fullmatch(path.name), path.parent.parent.parent
    assert name is not None
    version = name["version"].removesuffix("-dev")
    options = ["--dataset", name["dataset"] + ("" if "local" in version else f"@{version}")]
    options += [f"--{flag}" for flag in ("dev", "quick") if name[flag]]
    options += ["--out", str(out), *(["--refresh"] if (out / "RECORDS").exists() else [])]
    folder, has_settings, _ = path.parent.name.partition("+")
    method = method or folder + (" --set KEY=VALUE" if has_settings else "")
    return f"repcause run {method} {shlex.join(options)}"


@contextmanager
def _with_remedy(path: Path) -> Iterator[None]:
    try:
        yield
    except DamagedData as error:
        if exam_of(path) and path.parent.parent.name == "results":
            raise DamagedData(f"{error} `{mending_command(path)}` computes it again.") from error
        raise


def write_results(results: Sequence[Result], path: Path) -> None:
    # A fold's seeds lie side by side, where compression finds what they share.
    results = sorted(results, key=lambda result: result.provenance.place)
    table = pa.concat_tables(_columns(number, result) for number, result in enumerate(results))
    encodings = dict.fromkeys([*PROBABILITY_COLUMNS, "lean"], "BYTE_STREAM_SPLIT")
    options = {
        "compression": "zstd",
        "compression_level": 9,
        "use_dictionary": ["result", "predicted"],
        "column_encoding": encodings | {"id": "DELTA_BYTE_ARRAY"},
        "write_statistics": False,
        "write_page_checksum": True,
        "store_schema": False,
    }
    with atomic(path) as scratch, pq.ParquetWriter(scratch, table.schema, **options) as writer:
        writer.write_table(table.combine_chunks())
        writer.add_key_value_metadata({METADATA_KEY: _metadata(results)})


def _columns(number: int, result: Result) -> pa.Table:
    chances = zip(PROBABILITY_COLUMNS, result.probabilities.astype(np.float16).T, strict=True)
    return pa.table(
        {
            "result": np.full(len(result.ids), number, np.int32),
            "id": result.ids,
            "predicted": result.predicted.astype(np.int8),
            **dict(chances),
            "lean": result.stored_lean.astype(np.float16),
        }
    )


def _metadata(results: Sequence[Result]) -> str:
    """What all results share stands once; `results` lists the rest."""
    fields = [result.provenance.model_dump(mode="json") for result in results]
    shared = {
        name: value
        for name, value in fields[0].items()
        if all(repr(other[name]) == repr(value) for other in fields)
    }
    own = [{name: value for name, value in each.items() if name not in shared} for each in fields]
    return json.dumps({"format": FORMAT, **shared, "results": own}, separators=(",", ":"))


def read_provenances(path: Path) -> list[Provenance]:
    """Without reading, or checking, the answers."""
    with _with_remedy(path):
        with opened(path) as file:
            metadata = file.metadata.metadata
        return _provenances(metadata, path)


def _provenances(metadata: dict[bytes, bytes], path: Path) -> list[Provenance]:
    try:
        fields = json.loads(metadata[METADATA_KEY])
        is_newer = fields["format"] > FORMAT
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedData(f"{path} is not a repcause result: it lacks the metadata.") from error
    if is_newer:
        raise InvalidInput(f"{path} has result format {fields['format']}. Upgrade repcause.")
    fields = migrate.upgraded_fields(fields)
    listed = fields.pop("results")
    try:
        provenances = [Provenance.model_validate(fields | own) for own in listed]
    except (TypeError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else "no list of results"
        raise DamagedData(f"{path} has damaged metadata: {cause}") from error
    if len({(of.method, of.exam, of.dataset_hash, of.key_hash) for of in provenances}) > 1:
        raise DamagedData(f"{path} has damaged metadata: it mixes methods, exams or datasets.")
    return provenances


def read_results(path: Path) -> list[Result]:
    with _with_remedy(path):
        return _results(path)


def _results(path: Path) -> list[Result]:
    with opened(path) as file:
        metadata = file.metadata.metadata
        table = file.read(use_threads=False)  # threads cost a small file more than they save
    provenances = _provenances(metadata, path)
    try:
        table = migrate.upgraded_columns(table)
        numbers = _numbers(table, "result")
        if (np.diff(numbers) < 0).any():
            table, numbers = table.take(numbers.argsort(kind="stable")), np.sort(numbers)
        ids = pc.cast(table["id"], pa.string()).combine_chunks()
        predicted, lean = _numbers(table, "predicted"), _numbers(table, "lean")
        chances = np.array([_numbers(table, name) for name in PROBABILITY_COLUMNS])
    except (KeyError, TypeError, ValueError, pa.ArrowException) as error:
        raise DamagedData(f"{path} lacks the columns of a result: {error}") from error
    if fault := _fault(numbers, len(provenances), predicted, chances):
        raise DamagedData(f"{path} holds {fault}.")
    edges = numbers.searchsorted(np.arange(len(provenances) + 1))
    return [
        Result(of, ids[at], predicted[at].astype(np.int8), chances.T[at], lean[at], path)
        for of, at in zip(provenances, map(slice, edges, edges[1:]), strict=True)
    ]


def _numbers(table: pa.Table, name: str) -> Array:
    return np.asarray(table[name].to_numpy(), dtype=float)


def _fault(numbers: Array, count: int, predicted: Array, chances: Array) -> str:
    distinct = numbers[np.diff(numbers, prepend=-1) != 0]  # they are sorted
    if not np.array_equal(distinct, np.arange(count)):
        return "other results than its metadata lists"
    if not ((chances >= 0).all() and (abs(chances.sum(axis=0) - 1) < SUM_TOLERANCE).all()):
        return "probabilities that are negative or do not sum to one"
    chosen = predicted == np.arange(len(Relation))[:, None]
    if ((chances * chosen).sum(axis=0) != chances.max(axis=0)).any():
        return "a predicted class that is not its most probable one"
    return ""
