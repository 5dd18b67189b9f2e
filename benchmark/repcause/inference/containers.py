"""Gets an array out of a tensor, a list or a file, without unpickling anything."""

import math
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import Matrix
from repcause_datasets.readers.frames import is_saved_dataset
from repcause_datasets.readers.tables import read_indexed
from repcause_datasets.tasks import Array

MAX_COLUMNS = 20_000
MAX_VALUES = 500_000_000
PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib", ".ckpt")
UNREAD_FORMATS = {
    "an Excel or OpenDocument workbook": (".xlsx", ".xls", ".xlsm", ".ods"),
    "a MATLAB file": (".mat",),
    "an R file": (".rds", ".rdata", ".rda"),
    "a Stata, SPSS or SAS file": (".dta", ".sav", ".sas7bdat"),
    "a JSON document, not JSON Lines": (".json",),
    "a database or an index": (".db", ".sqlite", ".duckdb", ".faiss"),
    "an archive of files": (".tar", ".tgz", ".7z", ".rar"),
    "an image": (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
    "a sound": (".wav", ".mp3", ".flac"),
    "an AnnData or Matrix Market file": (".h5ad", ".mtx"),
    "compressed with Zstandard or LZ4": (".zst", ".lz4"),
    "a file of an unread format": (".bin", ".onnx", ".gguf", ".orc", ".avro", ".nc", ".pdf"),
}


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


def split_name(spec: str) -> tuple[Path, str]:
    """FILE, or FILE:NAME for one array or column in it. Refuses a format that is not read."""
    file, key = spec, ""
    if ":" in spec and not Path(spec).exists():
        file, _, key = spec.rpartition(":")
    path = Path(file).expanduser()
    if not (path.is_file() or is_saved_dataset(path)):
        raise InvalidInput(f"{path} is {'a folder' if path.is_dir() else 'missing'}.")
    suffix = path.suffix.lower()
    if suffix in PICKLES:
        raise InvalidInput(f"{path} is a pickle, which can run code. Save it as .npy instead.")
    for kind, suffixes in UNREAD_FORMATS.items():
        if suffix in suffixes and path.is_file():
            raise InvalidInput(f"{path} is {kind} ({suffix}). Save it as .npy, Parquet or CSV.")
    return path, key


def read_file(spec: str) -> Matrix:
    path, key = split_name(spec)
    if read_array := ARRAY_READERS.get(path.suffix.lower()):
        return Matrix(read_array(path, key))
    return read_indexed(path, key)


def array_names(path: Path) -> list[str]:
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise InvalidInput(f"{path} is {'a folder' if path.is_dir() else 'missing'}.")
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                return [name.removesuffix(".npy") for name in archive.namelist()]
        with safe_open(path, framework="np") as stored:
            return list(stored.keys())
    except (SafetensorError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"{path} is no readable .npz or .safetensors file: {error}") from error


def _read_numpy(path: Path, key: str) -> Array:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            if key:
                raise InvalidInput(f"{path} has no named arrays, so drop :{key}.")
            return stored
        with stored:
            return _from_archive(path, stored, key)
    except InvalidInput:
        raise
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidInput(
            f"{path} is damaged, or holds pickled Python objects, which are never loaded."
        ) from error


def _from_archive(path: Path, stored: Any, key: str) -> Array:
    if not key and {"format", "shape", "data"} <= set(stored.files):
        from scipy.sparse import load_npz

        check_shape(stored["shape"].tolist(), path)
        return as_array(load_npz(path), str(path))
    name = _choose(path, stored.files, key)
    with stored.zip.open(f"{name}.npy") as file:
        read_header = read_array_header_1_0 if read_magic(file) == (1, 0) else read_array_header_2_0
        check_shape(read_header(file)[0], path)
    return stored[name]


def _read_safetensors(path: Path, key: str) -> Array:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="pt") as stored:
            name = _choose(path, stored.keys(), key)
            check_shape(stored.get_slice(name).get_shape(), path)
            return as_array(stored.get_tensor(name), str(path))
    except SafetensorError as error:
        raise InvalidInput(f"{path} is not a readable safetensors file: {error}") from error


def _read_hdf5(path: Path, key: str) -> Array:
    import h5py

    try:
        with h5py.File(path) as stored:
            names: list[str] = []
            stored.visit(names.append)
            arrays = [name for name in names if getattr(stored[name], "shape", None)]
            chosen = stored[_choose(path, arrays, key.removeprefix("/"))]
            check_shape(chosen.shape, path)
            return np.asarray(chosen)
    except OSError as error:
        raise InvalidInput(f"{path} is not a readable HDF5 file: {error}") from error


def _choose(path: Path, stored: Iterable[str], key: str) -> str:
    names = list(stored)
    if key in names or (not key and len(names) == 1):
        return key or names[0]
    raise InvalidInput(f"{path} holds the arrays {names}. Choose one: {path}:NAME")


ARRAY_READERS = {
    ".npy": _read_numpy,
    ".npz": _read_numpy,
    ".safetensors": _read_safetensors,
    ".h5": _read_hdf5,
    ".hdf": _read_hdf5,
    ".hdf5": _read_hdf5,
}
