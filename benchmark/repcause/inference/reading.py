"""Makes a table of whatever a user gives as a side or as its labels, without unpickling."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic
from safetensors import SafetensorError, safe_open

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.headers import ID_NAME, MAX_TITLE_ROWS
from repcause_datasets.readers.item_tables import column_named, read_items
from repcause_datasets.readers.labels import NO_LABEL
from repcause_datasets.readers.tables import Table, from_pandas, is_saved_dataset, read_table
from repcause_datasets.readers.text_files import say_skipped
from repcause_datasets.tasks import Array

MAX_COLUMNS = 20_000
MAX_VALUES = 500_000_000
LONGEST_NAME = 60
ARRAY_FILES = (".npy", ".npz", ".safetensors", ".h5", ".hdf", ".hdf5")
PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib", ".ckpt")
UNREAD_FORMATS = {
    "an Excel or OpenDocument workbook": (".xlsx", ".xls", ".xlsm", ".ods"),
    "a MATLAB file": (".mat",),
    "an R file": (".rds", ".rdata", ".rda"),
    "a Stata, SPSS or SAS file": (".dta", ".sav", ".sas7bdat"),
    "a database or an index": (".db", ".sqlite", ".duckdb", ".faiss"),
    "an archive of files": (".tar", ".tgz", ".7z", ".rar"),
    "an image": (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
    "a sound": (".wav", ".mp3", ".flac"),
    "an AnnData or Matrix Market file": (".h5ad", ".mtx"),
    "compressed with Zstandard or LZ4": (".zst", ".lz4"),
    "a file of an unread format": (".bin", ".onnx", ".gguf", ".orc", ".avro", ".nc", ".pdf"),
}
# The shapes of a file's arrays by their names, and what reads one.
Archive = tuple[dict[str, Sequence[int]], Callable[[str], Array]]


def read_side(given: Any, side: str) -> Table:
    """From an array, a tensor, a DataFrame, FILE, FILE:ARRAY or FILE:COLUMN,COLUMN."""
    if isinstance(given, pd.DataFrame | pd.Series):
        return from_pandas(pd.DataFrame(given), side)
    if not isinstance(given, str | Path):
        return _of_array(as_array(given, side), side)
    path, key = split_spec(str(given))
    if path.suffix.lower() in ARRAY_FILES:
        return _of_array_file(path, key)
    table = read_table(path, [key, *key.split(",")] if key else [], of_numbers=True).of_length()
    if not key:
        return table
    return table.pick([key] if key in table.cells else key.split(","))


def side_names(x: Table, y: Table) -> tuple[str, str]:
    """What to call them in a sentence: by their columns, else by their files, else x and y."""
    columns = [_column_name(table) for table in (x, y)]
    files = [re.sub("^[^:]*/", "", table.title) for table in (x, y)]
    for first, second in product((columns[0], files[0], "x"), (columns[1], files[1], "y")):
        are_short = all(0 < len(name) <= LONGEST_NAME for name in (first, second))
        if are_short and first != second and first.lower() != "y" and second.lower() != "x":
            return first, second
    return "x", "y"


def _column_name(table: Table) -> str:
    """Several columns that the user picked count as one name."""
    names = [" ".join(name.split()) for name in table.cells.columns]
    are_named = table.has_header and not any(map(str.isdecimal, names))
    return " + ".join(names) if are_named and (table.is_picked or len(names) == 1) else ""


def read_labels(given: Any, name: str, rows: int) -> Table:
    """As `read_side`, but one column, which may be a list with or without a header."""
    path, key = split_spec(str(given)) if isinstance(given, str | Path) else (None, "")
    if path and path.suffix.lower() not in ARRAY_FILES:
        table = read_items(path, key, rows).pick([key]) if key else _of_list(path, rows)
    else:
        table = read_side(given, name)
    sure = [ids.name for ids in table.ids if ids.are_sure]
    if len(rest := table.cells.columns.difference(sure)) == 1 and not table.is_picked:
        table = table.pick(list(rest))
    if table.cells.shape[1] > 1:
        hint = f"Choose one: {path}:COLUMN" if path else "Give one label a row."
        raise InvalidInput(f"{table.title} has {table.cells.shape[1]} columns. {hint}")
    labels = column_named(table.cells, table.cells.columns[0])
    if hasattr(getattr(given, "features", None), "names"):  # a ClassLabel of `datasets`
        labels = labels.replace("-1", "")
    return replace(table, cells=labels.to_frame(), is_picked=True)


def _of_list(path: Path, rows: int) -> Table:
    """Its first line is a label if it recurs, and the list is else one short."""
    table = read_table(path)
    first = table.cells.columns[0]
    if table.cells.shape[1] > 1 or table.cells.index.name == "row" or ".jsonl" in path.name:
        return table
    labels = table.cells[first].str.strip()
    is_label = first in NO_LABEL or (labels == first).any()
    if is_label and rows - 1 in (len(table), len(table) + len(table.empty)):
        below = table.of_length(rows - 1).cells[first]
        return Table(table.title, pd.DataFrame({"label": [first, *below]}))
    above, below = labels.iloc[:-rows], labels.iloc[-rows:]
    if 0 < len(above) <= MAX_TITLE_ROWS and not above[above != ""].isin(below).any():
        say_skipped(path, list(above.index), "it is a title or a header")
        return Table(table.title, below.to_frame())
    return table.of_length(rows)


def split_spec(spec: str) -> tuple[Path, str]:
    """FILE, or FILE:NAME. Refuses a format that is not read."""
    path, key = Path(spec).expanduser(), ""
    ends = [at for at, sign in enumerate(spec) if sign == ":"]
    while ends and not path.exists():  # the file's name may hold a colon, and so may a column's
        at = ends.pop()
        path, key = Path(spec[:at]).expanduser(), spec[at + 1 :]
    if not (path.is_file() or is_saved_dataset(path)):
        raise InvalidInput(f"{path} is {'a folder' if path.is_dir() else 'missing'}.")
    suffix = path.suffix.lower()
    if suffix in PICKLES:
        raise InvalidInput(f"{path} is a pickle, which can run code. Save it as .npy instead.")
    for kind, suffixes in UNREAD_FORMATS.items():
        if suffix in suffixes and path.is_file():
            raise InvalidInput(f"{path} is {kind} ({suffix}). Save it as .npy, Parquet or CSV.")
    return path, key


def _of_array(values: Array, title: str) -> Table:
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim == 3 and values.shape[1] == 1:  # as from a loop over batches of one
        values = values[:, 0]
    if values.ndim != 2 or 0 in values.shape:
        raise InvalidInput(f"{title} has shape {values.shape}; give one row of numbers an item.")
    if values.dtype.kind not in "biufOUS":
        raise InvalidInput(f"{title} holds {values.dtype}, not real numbers.")
    check_shape(values.shape, title)
    rows, names = pd.RangeIndex(len(values), name="row"), list(map(str, range(values.shape[1])))
    cells = pd.DataFrame(_for_pandas(values), rows, names, copy=False)
    return Table(title, cells, has_header=False, is_picked=len(names) == 1)


def _for_pandas(values: Array) -> Array:
    kind = object if values.dtype.kind in "US" else values.dtype.newbyteorder("=")
    return values.astype(kind, copy=False)


def _of_array_file(path: Path, key: str) -> Table:
    """The file's other arrays of one value a row may name the items."""
    with _opened(path) as (shapes, read):
        name = key.removeprefix("/") or next(iter(shapes), "")
        if name not in shapes or (not key and len(shapes) > 1):
            if "" in shapes:
                raise InvalidInput(f"{path} has no named arrays, so drop :{key}.")
            raise InvalidInput(f"{path} holds the arrays {list(shapes)}. Choose one: {path}:NAME")
        check_shape(shapes[name], path)
        table = _of_array(read(name), f"{path}:{key}" if key else str(path))
        others = _arrays_beside(name, shapes)
        beside = {other.rpartition("/")[2]: _for_pandas(read(other)).ravel() for other in others}
    table = replace(table, beside=pd.DataFrame(beside))
    stated = [ids for ids in table.ids if ids.name in beside and (ids.are_sure or ids.are_names)]
    for a, b in combinations(stated, 2):
        if not a.keys.equals(b.keys) and a.keys.isin(b.keys).all():
            raise InvalidInput(
                f"{path} lists its items in one order in {a.name}, and in another in {b.name}. "
                f"Name the one that belongs to {name} after it, as {name}_ids."
            )
    return table


def _arrays_beside(name: str, shapes: dict[str, Sequence[int]]) -> list[str]:
    """Those of one value a row, but for the ones whose group or first word is another matrix's."""

    def owner(array: str) -> str:
        return re.split("[/_]", array)[0]

    rows = shapes[name][0]
    single = [n for n, shape in shapes.items() if tuple(shape) in ((rows,), (rows, 1))]
    others = {owner(n) for n in shapes if n not in single} - {owner(name)}
    return [n for n in single if n != name and owner(n) not in others]


def array_shapes(path: Path) -> dict[str, Sequence[int]]:
    with _opened(split_spec(str(path))[0]) as (shapes, _):
        return shapes


@contextmanager
def _opened(path: Path) -> Iterator[Archive]:
    open_archive = {".npy": _numpy, ".npz": _numpy, ".safetensors": _safetensors}
    try:
        yield from open_archive.get(path.suffix.lower(), _hdf5)(path)
    except InvalidInput:
        raise
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidInput(
            f"{path} is damaged, or holds pickled Python objects, which are never loaded. "
            "Save texts with .astype(str)."
        ) from error
    except (SafetensorError, OSError) as error:
        raise InvalidInput(f"{path} cannot be read: {error}") from error


def _numpy(path: Path) -> Iterator[Archive]:
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(stored, np.ndarray):
        yield {"": stored.shape}, lambda _: stored
        return
    with stored:
        if {"format", "shape", "data"} <= set(stored.files):
            from scipy.sparse import load_npz

            yield {"": stored["shape"].tolist()}, lambda _: load_npz(path).toarray()
        else:
            yield {name: _stored_shape(stored.zip, name) for name in stored}, stored.get


def _stored_shape(archive: zipfile.ZipFile, name: str) -> Sequence[int]:
    with archive.open(f"{name}.npy") as file:
        read_header = read_array_header_1_0 if read_magic(file) == (1, 0) else read_array_header_2_0
        shape, _, dtype = read_header(file)
    # Pickles are never loaded. Unless they may be ids, the file's other arrays do without them.
    return () if dtype.hasobject and not ID_NAME.fullmatch(name) else shape


def _safetensors(path: Path) -> Iterator[Archive]:
    with safe_open(path, framework="pt") as stored:
        shapes = {name: stored.get_slice(name).get_shape() for name in stored.keys()}  # noqa: SIM118
        yield shapes, lambda name: as_array(stored.get_tensor(name), str(path))


def _hdf5(path: Path) -> Iterator[Archive]:
    import h5py

    with h5py.File(path) as stored:
        names: list[str] = []
        stored.visit(names.append)
        shapes = {n: stored[n].shape for n in names if getattr(stored[n], "shape", None)}
        yield shapes, lambda name: np.asarray(stored[name])


def as_array(given: Any, name: str) -> Array:
    """A masked cell becomes NaN."""
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        is_half = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
        return (tensor.float() if is_half else tensor).to_dense().numpy()
    if hasattr(given, "toarray"):
        check_shape(given.shape, name)
        return np.asarray(given.toarray())
    if np.ma.is_masked(given):
        is_text = given.dtype.kind in "US"  # an array of texts cannot hold NaN
        return np.where(given.mask, np.nan, given.data.astype(object) if is_text else given.data)
    if isinstance(given, list | tuple) and any(map(_needs_unpacking, given)):
        given = [as_array(row, name) for row in given]
    try:
        return np.asarray(given)
    except ValueError as error:
        raise InvalidInput(f"The rows of {name} differ in length.") from error


def _needs_unpacking(row: Any) -> bool:
    return hasattr(row, "detach") or isinstance(row, np.ma.MaskedArray)


def check_shape(shape: Sequence[int], name: object) -> None:
    if math.prod(shape[1:]) > MAX_COLUMNS or math.prod(shape) > MAX_VALUES:
        raise InvalidInput(
            f"{name} has shape {tuple(shape)}; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_VALUES:,} values."
        )
