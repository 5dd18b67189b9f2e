"""A dataset in other people's formats: Parquet and .npz."""

import os
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from repcause_datasets.arrow import Array, column_array, is_ragged
from repcause_datasets.errors import CannotWrite, InvalidInput
from repcause_datasets.files import atomic, file_hash, home, write_text
from repcause_datasets.store import parquet


def column_types(table: pa.Table) -> dict[str, str]:
    """Such as "text", "int64" and "float16[100, 8]"."""
    types = {}
    for name in table.column_names:
        values = column_array(table.slice(0, 1), name)
        if is_ragged(table[name].type):
            types[name] = f"{values[0].dtype.name}[rows, columns]"
            continue
        kind = "text" if values.dtype == object else values.dtype.name
        types[name] = kind + (str(list(values.shape[1:])) if values.ndim > 1 else "")
    return types


def export(table: pa.Table, path: Path) -> None:
    """It replaces only an earlier export that nobody has changed."""
    writers = {".parquet": parquet.write_parquet, ".npz": _write_npz}
    if not (write := writers.get(path.suffix.lower())):
        raise InvalidInput(f"Cannot tell a format from {path}: end it with .parquet or .npz.")
    if os.path.lexists(path) and not (path.is_file() and _receipt(path).exists()):
        raise InvalidInput(
            f"{path} exists, and is not as an export left it. Choose another name, or delete it."
        )
    write(table, path.resolve())
    with suppress(CannotWrite):  # a read-only cache is no reason to fail
        write_text(_receipt(path), "")


def _receipt(path: Path) -> Path:
    """The empty file that says that an export wrote exactly these bytes."""
    return home() / "exports" / file_hash(path)


def _write_npz(table: pa.Table, path: Path) -> None:
    # Not `np.savez`, whose own arguments would swallow a column named "file".
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, values in _arrays(table).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values.astype(str) if values.dtype == object else values)


def _arrays(table: pa.Table) -> dict[str, Array]:
    arrays = {name: column_array(table, name) for name in table.column_names}
    if "label_table" in arrays:  # NumPy would pad every empty cell to the longest
        arrays["label_table"] = arrays["label_table"][arrays["label_table"] != ""]
    if parquet.holds_tasks(table):
        for name, side in zip("xy", parquet.sides(table), strict=True):
            arrays[name] = side
            if side.dtype == object:
                arrays |= {f"{name}_{n}": matrix for n, matrix in enumerate(arrays.pop(name))}
    return arrays
