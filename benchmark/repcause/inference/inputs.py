"""Turns what a user has (arrays, tensors, data frames, files) into two checked matrices."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repcause.inference.containers import as_array, check_shape, read_file
from repcause.inference.identifiers import column_notes, without_shared_index
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import INDEX_NAME, Matrix, index_note, is_counter
from repcause_datasets.tasks import Array

MIN_ROWS = 20


def read_pair(x: Any, y: Any) -> tuple[Array, Array, list[str]]:
    """Also notes on each column that was left out, or perhaps should be."""
    title_x, title_y = _title("x", x), _title("y", y)
    a, b = _read(x, title_x), _read(y, title_y)
    rows, others = len(a.values), len(b.values)
    if rows != others:
        hint = ""
        if rows == b.values.shape[1] or others == a.values.shape[1]:
            hint = " Is one of them transposed?"
        elif abs(rows - others) == 1:
            hint = " Does one start with a header that looks like a number?"
        raise InvalidInput(
            f"{title_x} has {rows:,} rows and {title_y} has {others:,}, "
            f"but row i of both must describe the same item.{hint}"
        )
    _refuse_misaligned(a, b, title_x, title_y)
    if rows < MIN_ROWS:
        raise InvalidInput(f"Too few rows: {title_x} has {rows}; at least {MIN_ROWS} are needed.")
    for title, side in ((title_x, a), (title_y, b)):
        if (side.values == side.values[0]).all():
            raise InvalidInput(f"{title} is constant: all its rows are the same.")
    notes = [f"In {side}, {note}." for side, read in (("x", a), ("y", b)) for note in read.notes]
    a, b = without_shared_index(a, b, notes)
    return a.values, b.values, [*notes, *column_notes("x", a), *column_notes("y", b)]


def _title(side: str, given: Any) -> str:
    return f"{side} ({given})" if isinstance(given, str | Path) else side


def _refuse_misaligned(a: Matrix, b: Matrix, title_x: str, title_y: str) -> None:
    """Two indexes that share most names must agree, unless they only count from 0 and from 1."""
    shared = set(a.row_names) & set(b.row_names)
    if a.row_names == b.row_names or len(shared) <= len(a.row_names) / 2:
        return
    if all(is_counter(pd.to_numeric(side.row_names, errors="coerce")) for side in (a, b)):
        return
    row = np.argmax(np.array(a.row_names) != np.array(b.row_names))
    raise InvalidInput(
        f"The indexes list their items in different orders: row {row} is {a.row_names[row]!r} in "
        f"{title_x} and {b.row_names[row]!r} in {title_y}. Join the two on their index first."
    )


def _read(given: Any, title: str) -> Matrix:
    if isinstance(given, str | Path):
        matrix = read_file(str(given))
    elif isinstance(given, pd.DataFrame | pd.Series):
        matrix = _from_frame(pd.DataFrame(given), title)
    else:
        matrix = Matrix(as_array(given, title))
    return replace(matrix, values=checked_matrix(matrix.values, title, matrix.names))


def checked_matrix(values: Array, name: str, columns: list[str] | None = None) -> Array:
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim == 3 and values.shape[1] == 1:  # as from a loop over batches of one
        values = values[:, 0]
    if values.ndim != 2 or 0 in values.shape:
        raise InvalidInput(f"{name} has shape {values.shape}; give one row of numbers an item.")
    check_shape(values.shape, name)
    numbers = values if values.dtype.kind in "biuf" else _parse(values, name)
    if not (finite := np.isfinite(numbers)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        cell = values[row, column]
        shown = repr(str(cell)) if isinstance(cell, str) else cell
        if pd.isna(cell):
            shown = "NaN"
        where = repr(columns[column]) if columns else column
        raise InvalidInput(
            f"{name} has {shown} at row {row}, column {where} "
            "(counting from 0). Every cell must be a finite number."
        )
    return numbers


def _parse(cells: Array, name: str) -> Array:
    """Cells that are no numbers become NaN, so that one message names them all."""
    if cells.dtype.kind not in "OUS":
        raise InvalidInput(f"{name} holds {cells.dtype}, not real numbers.")
    numbers = pd.DataFrame(cells).apply(pd.to_numeric, errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)


def _from_frame(frame: pd.DataFrame, side: str) -> Matrix:
    """Columns that are named like an index are moved into it, as when a file is read."""
    is_index = np.array([bool(INDEX_NAME.fullmatch(str(name))) for name in frame.columns], bool)
    notes = []
    if is_index.any() and not is_index.all():
        notes = [index_note(str(name)) for name in frame.columns[is_index]]
        frame = frame.loc[:, ~is_index].set_axis(frame.loc[:, is_index].iloc[:, -1])
    row_names = frame.index.map(str).tolist()
    vectors = [
        name
        for name, cells in frame.head(1).items()
        if any(getattr(c, "ndim", isinstance(c, list | tuple)) for c in cells)
    ]
    if not vectors:
        return Matrix(frame.to_numpy(), row_names, list(map(str, frame.columns)), notes)
    if frame.shape[1] > 1:
        raise InvalidInput(f"{side} has vectors in {vectors[0]!r}: pass that column alone.")
    return Matrix(as_array(frame.iloc[:, 0].tolist(), side), row_names, notes=notes)
