"""Reads a file of annotations, and finds its columns by name, number or content."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.readers import tables
from repcause_datasets.readers.cells import INDEX_NAME, is_counter
from repcause_datasets.terminal import say

IMAGE_FILE = r"(?i).+\.(jpe?g|png|bmp|gif|webp|tiff?|p[bgp]m)"
IMAGE_NAME = re.compile(r"(image|img|file)?[ _]?(|name|path)|(image|img)[ _]?id", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnMap:
    """What the user says outright: the column of a name, and the class of a name's code."""

    columns: dict[str, str] = field(default_factory=dict)
    classes: dict[str, dict[str, str]] = field(default_factory=dict)


def parse_map(items: Iterable[str]) -> ColumnMap:
    """From texts of the forms NAME=COLUMN and NAME:CODE=CLASS; no class means no label."""
    given = ColumnMap()
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        name, _, code = (part.strip() for part in key.partition(":"))
        if not (name and equals and (value or code)):
            raise InvalidInput(f"--map takes NAME=COLUMN or NAME:CODE=CLASS, not {item!r}.")
        if code:
            given.classes.setdefault(name, {})[code] = value
        else:
            given.columns[name] = value
    return given


def read_columns(path: Path, given: ColumnMap, drops_any_counter: bool = False) -> pd.DataFrame:
    """Text columns under the names that `given` asks for, first `image`, with no index."""
    cells = tables.read_cells(path, lambda row: any(re.fullmatch(IMAGE_FILE, c) for c in row))
    renamed = {_column(cells, column): name for name, column in given.columns.items()}
    if len(renamed) < len(given.columns):
        raise InvalidInput("--map gives one column two names.")
    if "image" not in given.columns:
        renamed[_image_column(path, cells.drop(columns=list(renamed)))] = "image"
    # A column that has lost its name to another keeps its place under a longer one.
    displaced = {name: f"{name}_in_file" for name in renamed.values()}
    for name in cells.columns.drop(list(renamed)):
        is_unnamed = name.isdecimal()
        may_be_index = drops_any_counter or is_unnamed or INDEX_NAME.fullmatch(name)
        if may_be_index and _counts_rows(cells[name]):
            say(f"Leaving out the column {name!r}: it only counts the rows.")
            del cells[name]
        elif (cells[name] == "").all():
            say(f"Leaving out the column {name!r}: it is empty.")
            del cells[name]
    cells = cells.rename(columns=displaced | renamed)
    if len(empty := cells.index[cells["image"] == ""]):
        raise InvalidInput(f"{path}: row {empty[0] + 1:,} of the data names no image.")
    is_file = cells["image"].str.fullmatch(IMAGE_FILE)
    if is_file.mean() > 0.5 and not is_file.all():
        say(f"{path} lists {cells['image'][is_file.idxmin()]!r}, which looks like no image file.")
    cells["image"] = cells["image"].str.replace("\\", "/").str.removeprefix("./")
    return cells[["image", *cells.columns.drop("image")]]


def refuse_repeats(path: Path, images: pd.Series) -> None:
    if len(again := images[images.duplicated()]):
        raise InvalidInput(
            f"{path} lists {again.iloc[0]} more than once (again in row {again.index[0] + 1:,} of "
            f"the data; {len(again):,} repeats in all). Keep one row for each image."
        )


def _column(cells: pd.DataFrame, wanted: str) -> str:
    if wanted in cells:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= cells.shape[1]:
        return str(cells.columns[int(wanted) - 1])
    raise unknown("column", wanted, cells.columns)


def _image_column(path: Path, cells: pd.DataFrame) -> str:
    files = [name for name in cells if cells[name].head(100).str.fullmatch(IMAGE_FILE).mean() > 0.5]
    named = [name for name in files or cells if IMAGE_NAME.fullmatch(name)]
    if len(found := named or files) != 1:
        raise InvalidInput(
            f"Cannot tell which column of {path} names the images: it has "
            f"{', '.join(cells.columns)}. Say so with --map image=COLUMN."
        )
    return str(found[0])


def _counts_rows(column: pd.Series) -> bool:
    """Its first cells settle most cases, and spare converting a long column."""
    starts_so = list(column.head(3)) in (["0", "1", "2"], ["1", "2", "3"])
    return starts_so and is_counter(pd.to_numeric(column, errors="coerce").to_numpy())
