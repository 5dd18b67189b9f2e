"""Tables that know their columns' types: Parquet, Feather and Arrow, JSON Lines, and datasets."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from repcause_datasets.arrow import class_names, plain_values
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.readers.cells import (
    INDEX_NAME,
    Matrix,
    as_text,
    check_size,
    find_column,
    index_note,
    numbers_of,
    refuse_twins,
    with_names,
)
from repcause_datasets.readers.json_lines import is_json_lines, read_records
from repcause_datasets.store.parquet import read_parquet
from repcause_datasets.terminal import say

NUMERIC_TYPE = re.compile(r"u?int|(half)?float|double|decimal|bool")
WHOLE_TYPE = re.compile(r"u?int|bool")


def read_frame(path: Path) -> pa.Table | None:
    """None for plain text. The -1 with which `datasets` marks a missing class becomes null."""
    if not (path.is_file() or is_saved_dataset(path)):
        raise InvalidInput(f"{path} is {'not a file' if path.exists() else 'missing'}.")
    try:
        table = _saved_dataset(path) if path.is_dir() else _file(path)
    except (pa.ArrowException, KeyError, FileNotFoundError) as error:
        raise DamagedData(f"{path} cannot be read: {error}") from error
    if table is None:
        return None
    refuse_twins(path, table.column_names)
    for name in class_names(table):
        codes = pc.if_else(pc.less(table[name], 0), None, table[name])
        table = table.set_column(table.column_names.index(name), name, codes)
    return table


def typed_cells(path: Path, names_classes: bool) -> pd.DataFrame | None:
    """Each cell as text, unless it is a list or a record. None for plain text."""
    if is_json_lines(path):
        values = read_records(path, parse_float=str)
    elif (table := read_frame(path)) is None:
        return None
    else:
        for name in (field.name for field in table.schema if "bytes: binary" in str(field.type)):
            say(f"Leaving out the column {name!r}: it holds files, and not their names.")
            table = table.drop_columns(name)
        if not names_classes:
            table = table.replace_schema_metadata()
        columns = {name: plain_values(table, name) for name in table.column_names}
        values = pd.DataFrame(columns, pd.RangeIndex(1, len(table) + 1, name="row"), dtype=object)
    cells = values.map(lambda cell: cell if isinstance(cell, list | dict) else as_text(cell))
    return with_names(path, cells, list(cells.columns))


def is_saved_dataset(path: Path) -> bool:
    return (path / "state.json").is_file() or (path / "dataset_dict.json").is_file()


def _file(path: Path) -> pa.Table | None:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        about = pq.read_metadata(path)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(path, sum(g.column(n).num_values for g in groups for n in range(g.num_columns)))
        return read_parquet(path)
    if start == b"ARRO":
        return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    if start == b"\xff\xff\xff\xff":
        return pa.ipc.open_stream(pa.memory_map(str(path))).read_all()
    return _json_table(path) if is_json_lines(path) else None


def _json_table(path: Path) -> pa.Table:
    columns = {}
    for name, cells in read_records(path).items():
        try:
            columns[name] = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # of mixed types, so no column of numbers
            columns[name] = pa.array(cells.map(as_text))
    return pa.table(columns)


def _saved_dataset(path: Path) -> pa.Table:
    from datasets import load_from_disk

    if isinstance(dataset := load_from_disk(str(path)), dict):
        raise InvalidInput(f"{path} has the splits {', '.join(dataset)}. Give the folder of one.")
    features = dataset.features.arrow_schema.metadata  # without pandas' note, which may be stale
    return dataset.with_format("arrow")[:].replace_schema_metadata(features)


def frame_matrix(path: Path, table: pa.Table, column: str) -> Matrix:
    """The named `column`; else the columns of vectors, if there are any; else all but an index."""
    names = table.column_names
    lists = [field.name for field in table.schema if _is_list(field.type)]
    for name in lists:
        table = table.set_column(names.index(name), name, _unwrapped(table[name]))
    kinds = {f.name: str(getattr(f.type, "value_type", f.type)) for f in table.schema}
    vectors = [name for name in lists if NUMERIC_TYPE.match(kinds[name])]
    # Beside vectors of fractions, lists of whole numbers are tokens, masks or labels.
    vectors = [name for name in vectors if not WHOLE_TYPE.match(kinds[name])] or vectors
    indexes, row_names = _index(table, vectors)
    if column:
        kept, notes = [names[find_column(names, column)]], []
    else:
        kept = vectors or [name for name in names if name not in indexes]
        notes = _notes(names, indexes, vectors)
    frame = table.select(kept).to_pandas(ignore_metadata=True).set_axis(range(1, len(table) + 1))
    for name in kept:
        if len(frame) and not NUMERIC_TYPE.match(kinds[name]):
            row = pd.to_numeric(frame[name].astype(str), errors="coerce").isna().argmax() + 1
            raise InvalidInput(
                f"{path}, row {row}, column {name!r}: it holds {kinds[name]}, not numbers. "
                "If this column only names the rows, call it id."
            )
    width = sum(getattr(cell, "size", 1) for cell in frame.head(1).values.flat)
    check_size(path, len(frame) * width)
    values = numbers_of(f"{path}, row", frame, ".")
    return Matrix(values, row_names, [] if set(kept) & set(vectors) else kept, notes)


def _index(table: pa.Table, vectors: list[str]) -> tuple[list[str], list[str]]:
    """The columns that only name the rows, and the rows' names."""
    of_pandas = (table.schema.pandas_metadata or {}).get("index_columns", [])
    others = [name for name in table.column_names if name not in vectors]
    indexes = [n for n in others if not n or INDEX_NAME.fullmatch(n) or n in of_pandas]
    if indexes:
        return indexes, list(map(str, table[indexes[0]].to_pylist()))
    for counted in (each for each in of_pandas if isinstance(each, dict)):
        if len(rows := range(counted["start"], counted["stop"], counted["step"])) == len(table):
            return [], list(map(str, rows))
    return [], []


def _notes(names: list[str], indexes: list[str], vectors: list[str]) -> list[str]:
    notes = [index_note(name) for name in indexes]
    beside = ", ".join(repr(name) for name in names if name not in indexes + vectors)
    if vectors and beside:
        notes.append(f"read the vectors alone, and left out {beside}")
    if len(vectors) > 1:
        notes.append(f"joined the vectors of {', '.join(map(repr, vectors))}; FILE:NAME picks one")
    return notes


def _is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_type") and not pa.types.is_dictionary(kind)


def _unwrapped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells of the shape (1, d), as from a loop over batches of one, become vectors."""
    is_nested = pa.types.is_nested(column.type) and _is_list(column.type.value_type)
    if is_nested and pc.list_value_length(column).unique().to_pylist() == [1]:
        return pc.list_flatten(column)
    return column
