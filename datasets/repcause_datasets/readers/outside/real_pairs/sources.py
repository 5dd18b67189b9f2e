"""Reads `sources.toml`, and makes each source's cause and effect from its files."""

import tomllib
import warnings
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from packaging.version import Version
from pydantic import BaseModel, ConfigDict

from repcause_datasets.errors import DamagedData
from repcause_datasets.readers.outside.real_pairs import arithmetic, preparing
from repcause_datasets.readers.outside.real_pairs.preparing import DAY, HOUR
from repcause_datasets.readers.outside.real_pairs.views import varying
from repcause_datasets.tasks import Array

# From 3.1 on, pandas parses floats exactly by default, and deprecates the option.
EXACT_FLOATS = {"float_precision": "round_trip"} if Version(pd.__version__) < Version("3.1") else {}


class Source(BaseModel):
    """An entry of `sources.toml`. The steps from `read` on are taken in this order."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    study: str  # by default the name; sources of one study share its weight
    field: str
    cause: Literal["set", "natural"]
    what: str
    why: str  # the direction is certain
    caveat: str = ""
    credit: str
    licence: str
    repository: str  # on GitHub
    commit: str
    files: dict[str, str]  # the SHA-256 of each path

    read: dict[str, Any] = {}  # options of `pandas.read_csv`, for text files
    read_file: dict[str, dict[str, Any]] = {}  # other options, for the file of that name
    prepare: str = "side_by_side"  # the function in `preparing` that makes one table of the files
    wind: tuple[str, str] | None = None  # speed and degrees, which add the columns east and north
    x: list[str]  # columns, or ranges as FIRST..LAST; a column of text becomes one-hot
    y: list[str]
    time: str | None = None  # a column; if given, rows become means of blocks from midnight on
    time_format: str = "ISO8601"  # unless the column holds seconds since 1970
    block_hours: int = 24
    min_values: int = 1  # that a column needs in a block
    every: int = 1  # keeps every nth row; after that, incomplete rows are dropped
    shape: tuple[int, int, int]  # the rows, and the varying columns of x and of y, that result


@cache
def all_sources() -> list[Source]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return [Source(**{"name": name, "study": name} | entry) for name, entry in entries.items()]


def sides(source: Source, files: list[Path]) -> tuple[Array, Array]:
    """The cause and the effect, from files that have passed their checks."""
    contents = [_read(file, source.read_file.get(file.name, source.read)) for file in files]
    table = getattr(preparing, source.prepare)(*contents)
    table = table.rename(columns=str).reset_index(drop=True)
    if source.wind:
        table = preparing.with_wind(table, *source.wind)
    both = pd.concat({"x": _numbers(table, source.x), "y": _numbers(table, source.y)}, axis=1)
    if source.time:
        seconds = preparing.seconds(table[source.time], source.time_format)
        block = (seconds - seconds.min() // DAY * DAY) // (source.block_hours * HOUR)
        both = arithmetic.means(both, block, source.min_values).reindex(range(block.max() + 1))
    both = both.iloc[:: source.every].dropna()
    x, y = varying(both["x"].to_numpy()), varying(both["y"].to_numpy())
    if (shape := (*x.shape, y.shape[1])) != source.shape:
        raise DamagedData(f"The source {source.name} has the shape {shape}, not {source.shape}.")
    return x, y


def _numbers(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns = []
    for name in names:
        first, _, last = name.partition("..")
        for _, column in table.loc[:, first : last or first].items():
            if pd.api.types.is_numeric_dtype(column):
                columns.append(column.astype(float))
            else:
                is_known = column.notna()
                for value in sorted(set(column[is_known])):
                    columns.append((column == value).astype(float).where(is_known))
    return pd.concat(columns, axis=1, ignore_index=True)


def _read(file: Path, options: dict[str, Any]) -> Any:
    """None of these readers runs code from a file."""
    if file.suffix in (".rda", ".RData"):
        import rdata

        # It warns of each R class that it leaves as plain values, such as dates.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            (only,) = rdata.read_rda(file).values()
        return only
    if file.suffix == ".h5":
        import h5py

        with h5py.File(file) as stored:
            names: list[str] = []
            stored.visit(names.append)
            return {n: stored[n][()] for n in names if isinstance(stored[n], h5py.Dataset)}
    if file.suffix == ".npy":
        return np.load(file, allow_pickle=False)
    if file.suffix == ".xlsx":
        return pd.read_excel(file, engine="openpyxl")
    return pd.read_csv(file, low_memory=False, **EXACT_FLOATS, **options)
