"""Every dataset is one Arrow table, stored as Parquet and identified by a hash of its content."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike

from repcause_datasets.arrow import column_array, is_ragged, ragged, task_table
from repcause_datasets.errors import DamagedData
from repcause_datasets.files import atomic
from repcause_datasets.tasks import Array, TaskSet

ARRAY_COLUMNS = ["x", "y"]
ROW_GROUP_BYTES = 8_000_000  # the Hub's viewer loads a whole row group to show one row
MAX_GROUP_ROWS = 10**6


def content_hash(table: pa.Table) -> str:
    """SHA-256 of the columns' names, types, shapes and values, however a file encoded them."""
    state = hashlib.sha256()
    for name in table.column_names:
        values = column_array(table, name)
        if is_ragged(table[name].type):
            for matrix in values:
                _absorb(state, name, matrix)
        else:
            _absorb(state, name, values)
    return state.hexdigest()


def _absorb(state: "hashlib._Hash", name: str, values: Array) -> None:
    is_text = values.dtype == object
    kind = "text" if is_text else values.dtype.name
    state.update(json.dumps([name, kind, values.shape]).encode())
    if is_text:
        state.update(json.dumps(values.tolist(), default=repr).encode())
    else:
        state.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)


def table_from_tasks(tasks: TaskSet, precision: DTypeLike) -> pa.Table:
    x, y = tasks.x.astype(precision), tasks.y.astype(precision)
    return task_table(x, y, tasks.relation, tasks.meta)


def table_from_text(frame: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(column).cast(pa.string()) for name, column in frame.items()})


def tasks_from_table(table: pa.Table) -> TaskSet:
    x, y = (_single_precision(side) for side in sides(table))
    meta = table.drop_columns([*ARRAY_COLUMNS, "relation"]).to_pandas()
    return TaskSet(x, y, column_array(table, "relation").copy(), meta)


def sides(table: pa.Table) -> list[Array]:
    """x and y: of the shape (tasks, rows, columns) or, if tasks differ, one matrix for each."""
    both = [column_array(table, name) for name in ARRAY_COLUMNS]
    if both[0].dtype == object and all(len({m.shape for m in side}) == 1 for side in both):
        return [np.stack(list(side)) for side in both]
    return both


def _single_precision(side: Array) -> Array:
    if side.dtype == object:
        return ragged([matrix.astype(np.float32) for matrix in side])
    return side.astype(np.float32)


def holds_tasks(table: pa.Table) -> bool:
    return "x" in table.column_names and pa.types.is_nested(table["x"].type)


def answer_key(table: pa.Table) -> pa.Table:
    """Everything but the arrays."""
    return table.drop_columns(ARRAY_COLUMNS)


def read_parquet(path: Path) -> pa.Table:
    with opened(path) as file:
        return file.read(use_threads=False)  # threads cost a small file more than they save


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    """With its pages' checksums verified as they are read."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DamagedData(f"{path} is not a readable Parquet file ({error}).") from error


def write_parquet(table: pa.Table, path: Path) -> None:
    text = [field.name for field in table.schema if pa.types.is_string(field.type)]
    rows_that_fit = len(table) * ROW_GROUP_BYTES // (table.nbytes + 1)  # a table may have no bytes
    rows = min(max(rows_that_fit, 1), MAX_GROUP_ROWS)
    with atomic(path) as scratch:
        pq.write_table(table, scratch, rows, compression="zstd", use_dictionary=text)
