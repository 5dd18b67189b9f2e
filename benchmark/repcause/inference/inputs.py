"""Turns what a user has (arrays, tensors, data frames, files) into two checked matrices."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.tables import is_counter, read_matrix
from repcause_datasets.tasks import Array

MIN_ROWS = 20
MAX_COLUMNS = 20_000
MAX_VALUES = 500_000_000
PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib")


def read_pair(x: Any, y: Any) -> tuple[Array, Array]:
    name_x, name_y = _name("x", x), _name("y", y)
    a, b = _matrix(x, name_x), _matrix(y, name_y)
    if len(a) != len(b):
        hint = " Is one of them transposed?" if len(a) == b.shape[1] or len(b) == a.shape[1] else ""
        raise InvalidInput(
            f"{name_x} has {len(a):,} rows and {name_y} has {len(b):,}, "
            f"but row i of both must describe the same item.{hint}"
        )
    if _are_reordered(x, y):
        raise InvalidInput("x and y have the same index in different orders. Pass y.loc[x.index].")
    if len(a) < MIN_ROWS:
        raise InvalidInput(
            f"Too few rows: {name_x} has {len(a)}, and at least {MIN_ROWS} are needed."
        )
    for values, name in ((a, name_x), (b, name_y)):
        if (values == values[0]).all():
            raise InvalidInput(f"{name} is constant: all its rows are the same.")
    if a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=0):
        raise InvalidInput(f"{name_x} and {name_y} are identical, so they have no direction.")
    return a, b


def _name(side: str, given: Any) -> str:
    return f"{side} ({given})" if isinstance(given, str | Path) else side


def _are_reordered(x: Any, y: Any) -> bool:
    if not all(isinstance(side, pd.DataFrame | pd.Series) for side in (x, y)):
        return False
    return not x.index.equals(y.index) and set(x.index) == set(y.index)


def _matrix(given: Any, name: str) -> Array:
    columns = None
    if isinstance(given, str | Path):
        values = _read_file(str(given))
    elif isinstance(given, pd.DataFrame | pd.Series):
        values, columns = _from_frame(pd.DataFrame(given))
    else:
        values = _from_tensor(given) if hasattr(given, "detach") else _as_array(given, name)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or 0 in values.shape:
        raise InvalidInput(f"{name} has shape {values.shape}; give one row of numbers an item.")
    if values.shape[1] > MAX_COLUMNS or values.size > MAX_VALUES:
        raise InvalidInput(
            f"{name} has shape {values.shape}; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_VALUES:,} values."
        )
    numbers = values if values.dtype.kind in "biuf" else _parse(values, name)
    if not (finite := np.isfinite(numbers)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        cell = values[row, column]
        shown = repr(str(cell)) if isinstance(cell, str) else "NaN" if pd.isna(cell) else cell
        raise InvalidInput(
            f"{name} has {shown} at row {row}, column {columns[column] if columns else column} "
            "(counting from 0). Every cell must be a finite number."
        )
    return numbers


def _parse(cells: Array, name: str) -> Array:
    """Cells that are no numbers become NaN, so that one message names them all."""
    if cells.dtype.kind not in "OUS":
        raise InvalidInput(f"{name} holds {cells.dtype}, not real numbers.")
    return (
        pd.DataFrame(cells).apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    )


def _as_array(given: Any, name: str) -> Array:
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except ValueError as error:
        raise InvalidInput(f"The rows of {name} differ in length.") from error


def _from_tensor(tensor: Any) -> Array:
    tensor = tensor.detach().cpu()
    is_half = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
    return (tensor.float() if is_half else tensor).numpy()


def _from_frame(frame: pd.DataFrame) -> tuple[Array, list[str] | None]:
    if frame.shape[1] > 1 and len(frame):
        first = frame.iloc[:, 0]
        is_named_index = str(first.name).lower() in ("unnamed: 0", "index", "id")
        if is_named_index or (first.dtype.kind in "iu" and is_counter(first.to_numpy())):
            frame = frame.iloc[:, 1:]
    if frame.shape[1] == 1 and len(frame) and np.ndim(frame.iloc[0, 0]) == 1:
        return _as_array(frame.iloc[:, 0].tolist(), f"the column {frame.columns[0]!r}"), None
    return frame.to_numpy(), [repr(name) for name in frame.columns]


def _read_file(spec: str) -> Array:
    """FILE, or FILE:NAME for one array of an .npz or .safetensors file."""
    file, _, key = (
        (spec, "", "") if Path(spec).exists() or ":" not in spec else spec.rpartition(":")
    )
    path = Path(file).expanduser()
    if not path.is_file():
        raise InvalidInput(f"{path} is {'a folder' if path.is_dir() else 'missing'}.")
    suffix = path.suffix.lower()
    if suffix in PICKLES:
        raise InvalidInput(f"{path} is a pickle, which can run code. Save it as .npy instead.")
    if suffix == ".safetensors":
        return _read_safetensors(path, key)
    return _read_numpy(path, key) if suffix in (".npy", ".npz") else read_matrix(path)


def _read_numpy(path: Path, key: str) -> Array:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            return stored[_choose(path, stored.files, key)]
    except InvalidInput:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InvalidInput(
            f"{path} is damaged, or holds pickled Python objects, which are never loaded."
        ) from error


def _read_safetensors(path: Path, key: str) -> Array:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="pt") as stored:
            return _from_tensor(stored.get_tensor(_choose(path, stored.keys(), key)))
    except SafetensorError as error:
        raise InvalidInput(f"{path} is not a readable safetensors file: {error}") from error


def _choose(path: Path, stored: Iterable[str], key: str) -> str:
    names = list(stored)
    if key in names or (not key and len(names) == 1):
        return key or names[0]
    raise InvalidInput(f"{path} holds the arrays {names}. Choose one: {path}:NAME")
