"""Reads and checks tasks of any sizes: an .npz or Parquet file, or a folder like Tübingen's."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from repcause_datasets.arrow import class_names, ragged, task_table
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers import matrices
from repcause_datasets.readers.headers import as_text
from repcause_datasets.store.parquet import read_parquet
from repcause_datasets.tasks import Array, Relation, TaskSet
from repcause_datasets.terminal import say

NEEDED = ("x", "y", "relation")
MEASURED = ("rows", "dx", "dy")
MIN_ROWS = 10
MAX_TASKS, MAX_COLUMNS, MAX_VALUES = 100_000, 4096, 250_000_000
SPELLINGS = {
    Relation.NONE: ("0", "0.0", "none", "independent", "confounded", "commoncause"),
    Relation.X_CAUSES_Y: ("1", "1.0", "xcausesy", "x->y", "y<-x", "->", "xtoy"),
    Relation.Y_CAUSES_X: ("2", "2.0", "ycausesx", "y->x", "x<-y", "<-", "ytox"),
}
RELATION_OF = {text: relation for relation, texts in SPELLINGS.items() for text in texts}
WRAP = "Even a single task goes into lists: x=[x], y=[y], relation=[relation]."
PLAIN_SPELLING = str.maketrans({"→": "->", "←": "<-", " ": None, "_": None})

NUMBERED = re.compile(r"([xy])_(\d+)", re.IGNORECASE)
META_FILE = "pairmeta.txt"
MAX_BYTES = 8 * MAX_VALUES
PICKLED = (
    "it holds Python objects, which would have to be unpickled. Save texts with .astype(str), "
    "and tasks of different sizes as x_0, y_0, x_1, y_1 and so on."
)


def checked_task_set(tasks: TaskSet) -> pa.Table:
    meta = {} if tasks.meta is None else dict(tasks.meta)
    return checked_tasks(meta | {name: getattr(tasks, name) for name in NEEDED}, "The TaskSet")


def checked_tasks(given: Mapping[Any, Any], where: str) -> pa.Table:
    """`given` has x, y, relation and any other columns, each with one entry a task."""
    columns = _columns(given, where)
    count = len(columns["relation"])
    ids = _texts(columns.pop("id", [f"task-{n}" for n in range(count)]))
    if twice := [each for each, times in Counter(ids).items() if times > 1]:
        raise InvalidInput(f"{where}: two tasks have the id {twice[0]!r}.")
    places = [f"{where}, task {each!r}" for each in ids]
    relation = np.array(list(map(_relation, columns.pop("relation"), places)))
    x, y = _sides(columns.pop("x"), columns.pop("y"), places)
    weights = list(map(_weight, columns.pop("weight", np.ones(count)), places))
    if not any(weights):
        raise InvalidInput(f"{where}: every task has the weight 0.")
    groups = _texts(columns.pop("group", ids))
    meta = {
        "id": ids,
        "weight": weights,
        "group": [group or own for group, own in zip(groups, ids, strict=True)],
        "rows": [len(matrix) for matrix in x],
        "dx": [matrix.shape[1] for matrix in x],
        "dy": [matrix.shape[1] for matrix in y],
    }
    return task_table(x, y, relation, pd.DataFrame(meta | _notes(columns, meta)))


def _columns(given: Mapping[Any, Any], where: str) -> dict[str, Any]:
    """By lower-case name."""
    columns = {str(name).strip().lower(): values for name, values in given.items()}
    if len(columns) < len(given):
        raise InvalidInput(f"{where} has two names that differ only in case. Rename one.")
    for name in NEEDED:
        if name not in columns:
            raise InvalidInput(f"{where} has no {name}. It has: {', '.join(columns) or 'nothing'}.")
    for name in ("weight", "group"):
        if f"{name}s" in columns and name not in columns:
            raise InvalidInput(f"{where} has {name}s. Name it {name}, or it would only be a slice.")
    counts = {n: _count(columns[n]) for n in (*NEEDED, "id", "weight", "group") if n in columns}
    if counts["x"] and np.isscalar(next(iter(columns["x"]))):
        raise InvalidInput(f"{where}: an entry of x is one number, and not a task's rows. {WRAP}")
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        hint = f" {WRAP}" if counts["relation"] <= 1 else ""
        raise InvalidInput(
            f"{where} needs one entry for each task in every array, but {listed}.{hint}"
        )
    if not 1 <= counts["x"] <= MAX_TASKS:
        raise InvalidInput(f"{where} has {counts['x']:,} tasks; it needs 1 to {MAX_TASKS:,}.")
    return columns


def _count(values: Any) -> int:
    is_single = getattr(values, "ndim", 1) == 0 or np.isscalar(values)
    return 0 if is_single else len(values)


def _relation(given: object, place: str) -> int:
    text = _text(given)
    if (relation := RELATION_OF.get(text.lower().translate(PLAIN_SPELLING))) is None:
        fault = f"unknown relation {text[:40]!r}" if text else "its relation is missing"
        raise InvalidInput(f"{place}: {fault}. Use 0 or none, 1 or x_causes_y, 2 or y_causes_x.")
    return int(relation)


def _weight(given: Any, place: str) -> float:
    try:
        weight = float(_text(given))  # pandas rounds otherwise in some versions
    except ValueError:
        weight = np.nan
    if not 0 <= weight < np.inf:
        raise InvalidInput(f"{place}: its weight is {_text(given)!r}, not a number of 0 or more.")
    return weight


def _sides(xs: Any, ys: Any, places: list[str]) -> tuple[Array, Array]:
    """In float32 if that loses nothing, so that a dataset's hash follows from its values alone."""
    matrices, values = [], 0
    for given_x, given_y, place in zip(xs, ys, places, strict=True):
        x, y = _matrix(given_x, f"{place}: x"), _matrix(given_y, f"{place}: y")
        if len(x) != len(y):
            raise InvalidInput(f"{place}: x has {len(x):,} rows and y has {len(y):,}.")
        if (values := values + x.size + y.size) > MAX_VALUES:
            raise InvalidInput(f"{place}: the tasks up to here exceed {MAX_VALUES:,} values.")
        matrices += [x, y]
    is_single = all((matrix.astype(np.float32) == matrix).all() for matrix in matrices)
    matrices = [matrix.astype(np.float32 if is_single else np.float64) for matrix in matrices]
    return ragged(matrices[::2]), ragged(matrices[1::2])


def _matrix(given: Any, what: str) -> Array:
    try:
        is_nested = getattr(given, "dtype", None) == np.dtype(object)
        values = np.asanyarray(given.tolist() if is_nested else given)
    except ValueError as error:
        raise InvalidInput(f"{what} has rows of unequal lengths.") from error
    if values.ndim not in (1, 2):
        raise InvalidInput(
            f"{what} has the shape {values.shape}. Each task needs (rows,) or (rows, columns)."
        )
    if values.dtype.kind not in "biuf":
        raise InvalidInput(f"{what} holds something other than real numbers.")
    if len(values) < MIN_ROWS:
        raise InvalidInput(f"{what} has {len(values)} rows, and needs at least {MIN_ROWS}.")
    values = values.reshape(len(values), -1)
    if not 1 <= values.shape[1] <= MAX_COLUMNS:
        raise InvalidInput(f"{what} has {values.shape[1]:,} columns, not 1 to {MAX_COLUMNS:,}.")
    is_usable = np.ma.filled(np.abs(values) <= np.finfo(np.float32).max, False)
    if not is_usable.all():
        row, column = np.argwhere(~is_usable)[0]
        raise InvalidInput(
            f"{what}[{row}, {column}] is {values[row, column]}. "
            "Drop the rows with NaN, masked, infinite or huge values."
        )
    return np.asarray(values)


def _notes(columns: dict[str, Any], meta: dict[str, Any]) -> dict[str, Any]:
    """The other columns, to slice by: numbers stay numbers, and the rest becomes text."""
    notes: dict[str, Any] = {}
    for name, values in columns.items():
        if _count(values) != len(meta["id"]) or any(map(np.ndim, values)):
            say(f"Leaving out {name!r}: it does not hold one plain value for each task.")
        elif name not in MEASURED:
            notes[name] = _numbers_or_texts(values)
        elif list(values) != meta[name]:
            say(f"Keeping {name!r} as '{name}_in_file', as that name is for the tasks' own size.")
            notes[f"{name}_in_file"] = _numbers_or_texts(values)
    return notes


def _numbers_or_texts(values: Any) -> Any:
    numbers = np.asarray(list(values))
    is_numeric = numbers.dtype.kind in "biuf" and np.isfinite(numbers).all()
    return numbers if is_numeric else _texts(values)


def _texts(values: Any) -> list[str]:
    return list(map(_text, values))


def _text(value: Any) -> str:
    return as_text(value).strip()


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
    """x is whichever of cause and effect comes first in a pair's file.

    `path` is the folder or its pairmeta.txt.
    """
    folder = path if path.is_dir() else path.parent
    if META_FILE not in (files := {file.name.lower(): file for file in folder.glob("*")}):
        raise InvalidInput(f"{folder} holds no {META_FILE}.")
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
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InvalidInput(f"it holds more than {MAX_BYTES / 1e9:.0f} GB.")
        with np.load(path, allow_pickle=False) as arrays:
            columns: dict[str, Any] = dict(arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        cause = PICKLED if "allow_pickle" in str(error) else error
        raise InvalidInput(f"{path} cannot be read as .npz: {cause}") from error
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
    if classes := dict(enumerate(class_names(table).get(name, ()))):
        return [classes.get(code) for code in column.to_pylist()]
    return column.to_numpy() if name.strip().lower() in ("x", "y") else column.to_pylist()
