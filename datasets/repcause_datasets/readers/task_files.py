"""Reads a user's own tasks: from an .npz file, a Parquet file, or a folder like Tübingen's."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from repcause_datasets.arrow import plain_values
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers import matrices
from repcause_datasets.readers.task_checks import MAX_COLUMNS, MAX_VALUES, checked_tasks
from repcause_datasets.store.parquet import read_parquet
from repcause_datasets.tasks import Array, Relation
from repcause_datasets.terminal import say

NUMBERED = re.compile(r"([xy])_(\d+)", re.IGNORECASE)
META_FILE = "pairmeta.txt"
MAX_BYTES = 8 * MAX_VALUES


def read_tasks(path: Path) -> pa.Table:
    if path.is_dir() or path.name.lower() == META_FILE:
        columns = read_folder(path)
    elif path.suffix.lower() == ".npz":
        columns = _npz_columns(path)
    elif path.suffix.lower() in (".parquet", ".pq"):
        columns = _parquet_columns(path)
    else:
        raise InvalidInput(
            f"Cannot take tasks from {path}. Give an .npz or .parquet file with x, y and relation, "
            f"or a folder with a {META_FILE}. A table of images and their attributes "
            "needs a name that ends in -attributes."
        )
    return checked_tasks(columns, str(path))


def read_folder(path: Path) -> dict[str, Any]:
    """x is whichever of cause and effect comes first in a pair's file."""
    files = _files(path)
    pairs: dict[str, Any] = {name: [] for name in ("id", "x", "y", "relation", "weight")}
    for line in matrices.read_positions(files[META_FILE], list(range(6)), refuses_index=False):
        name = pair_name(int(line[0]))
        cause, effect = _spans(line[1:5], f"{files[META_FILE]}, {name}")
        file = files.get(f"{name}.txt") or files.get(f"pair{int(line[0])}.txt")
        if file is None:
            raise InvalidInput(f"{files[META_FILE]} lists {name}, but {name}.txt is missing.")
        first, second = sorted([cause, effect])
        values = matrices.read_positions(file, first + second, refuses_index=True)
        pairs["id"].append(name)
        pairs["x"].append(values[:, : len(first)])
        pairs["y"].append(values[:, len(first) :])
        relation = Relation.X_CAUSES_Y if first is cause else Relation.Y_CAUSES_X
        pairs["relation"].append(int(relation))
        pairs["weight"].append(line[5])
    return pairs


def _files(path: Path) -> dict[str, Path]:
    """By lower-case name. `path` is the folder or its pairmeta.txt."""
    folder = path if path.is_dir() else path.parent
    if META_FILE not in (files := {file.name.lower(): file for file in folder.glob("*")}):
        raise InvalidInput(f"{folder} holds no {META_FILE}.")
    return files


def _spans(bounds: Array, where: str) -> tuple[list[int], list[int]]:
    """The positions of the cause and the effect, from their first and last columns."""
    if (bounds % 1 == 0).all() and 1 <= bounds.min() <= bounds.max() <= 2 * MAX_COLUMNS:
        cause, effect = (list(range(a - 1, b)) for a, b in bounds.astype(int).reshape(2, 2))
        if cause and effect and not np.intersect1d(cause, effect).size:
            return cause, effect
    raise InvalidInput(
        f"{where}: give the first and last column of the cause, then those of the effect. "
        "They count from 1 and may not overlap."
    )


def pair_name(number: int) -> str:
    return f"pair{number:04d}"


def _npz_columns(path: Path) -> dict[str, Any]:
    """Tasks of different sizes are the arrays x_0, y_0, x_1, y_1 and so on."""
    columns: dict[str, Any] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InvalidInput(f"it holds more than {MAX_BYTES / 1e9:.0f} GB.")
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                columns[name] = _array(archive, member, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read as .npz: {error}") from error
    numbered = {(m[1].lower(), int(m[2])): m[0] for m in map(NUMBERED.fullmatch, columns) if m}
    numbers = sorted({number for _, number in numbered})
    if numbers and not {"x", "y"} & {name.lower() for name in columns}:
        for side, number in ((side, number) for number in numbers for side in "xy"):
            if (side, number) not in numbered:
                raise InvalidInput(f"{path}, task {number}: the array {side}_{number} is missing.")
            columns.setdefault(side, []).append(columns.pop(numbered[side, number]))
        if "id" not in map(str.lower, columns):
            columns["id"] = [f"task-{number}" for number in numbers]
    return columns


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Any:
    try:
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise ValueError(
            f"{name} holds Python objects, which would have to be unpickled. Save texts with "
            ".astype(str), and tasks of different sizes as x_0, y_0, x_1, y_1 and so on."
        ) from error


def _parquet_columns(path: Path) -> dict[str, Any]:
    table = read_parquet(path)
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    if len(names) < table.num_columns:
        say("Leaving out pandas' unnamed index. To name the tasks by it, call it id.")
    return {name: _column(table, name) for name in names}


def _column(table: pa.Table, name: str) -> Any:
    column = table[name]
    if isinstance(column.type, pa.FixedShapeTensorType):
        return column.combine_chunks().to_numpy_ndarray()
    return column.to_numpy() if name.strip().lower() in ("x", "y") else plain_values(table, name)
