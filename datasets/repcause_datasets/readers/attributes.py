"""A table of images and their categories: a user's own, or CelebA's `list_attr_celeba.txt`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.readers.headers import FILES, is_nested
from repcause_datasets.readers.item_tables import column_named, only_column, read_items
from repcause_datasets.readers.labels import look_alike, tidied
from repcause_datasets.store.parquet import table_from_text
from repcause_datasets.terminal import say

CELEBA_MARK, CELEBA_IDENTITIES = "5_o_Clock_Shadow", "identity_CelebA.txt"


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


def read_attributes(path: Path, given: ColumnMap) -> pa.Table:
    """The columns image, identity if there is one, and each attribute, all as text."""
    cells = read_columns(path, given)
    refuse_repeats(path, cells["image"])
    if "identity" not in cells:
        spellings = [name for name in cells if name.lower() == "identity"]
        cells = cells.rename(columns=dict.fromkeys(spellings, "identity"))
    for name, classes in given.classes.items():
        if name not in cells:
            raise unknown("attribute", name, cells.columns)
        if absent := classes.keys() - set(cells[name]):
            raise unknown(f"class of {name}:", min(absent), cells[name].unique()[:20])
        cells[name] = cells[name].replace(classes)
    attributes, notes = cells.columns.difference(["image", "identity"]), list[str]()
    if len(attributes) < 2:
        raise InvalidInput(
            f"{path} needs two attributes beside its images; it has the columns "
            f"{', '.join(cells.columns)}."
        )
    for name in attributes:
        cells[name] = tidied(cells[name], name, notes)
        if alike := look_alike(cells[name]):
            notes.append(
                f"{name} has {alike}, which stay different classes. "
                "To join such, import with --map ATTRIBUTE:CODE=CLASS."
            )
    if CELEBA_MARK in cells:
        cells[attributes] = cells[attributes].replace({"-1": "no", "1": "yes"})
        _add_identities(cells, path.with_name(CELEBA_IDENTITIES))
    if "identity" not in cells:
        notes.append(
            "The table has no identity column, so one subject may be both trained and tested on. "
            "If a column names the subject, add --map identity=COLUMN."
        )
    for note in notes:
        say(note)
    return table_from_text(cells)


def _add_identities(cells: pd.DataFrame, identities: Path) -> None:
    if "identity" not in cells and identities.is_file():
        known = read_columns(identities, ColumnMap({"image": "1", "identity": "2"}))
        refuse_repeats(identities, known["image"])
        found = cells["image"].map(known.set_index("image")["identity"])
        cells.insert(1, "identity", found.fillna(""))


def read_columns(path: Path, given: ColumnMap, drops_any_counter: bool = False) -> pd.DataFrame:
    """Text columns under the names that `given` asks for, first `image`, with no index."""
    table = read_items(path)
    renamed = {table.find(column): name for name, column in given.columns.items()}
    if len(renamed) < len(given.columns):
        raise InvalidInput("--map gives one column two names.")
    counters = [
        ids.name
        for ids in table.ids
        if ids.count_rows and (ids.are_sure or drops_any_counter or not table.has_header)
    ]
    cells = pd.DataFrame()
    for name, column in table.cells.items():
        if column.dtype == object and any(map(is_nested, column)):
            say(f"Leaving out the column {name!r}: it holds lists, records or files.")
        elif name in counters and name not in renamed:
            say(f"Leaving out the column {name or '1'!r}: it only counts the rows.")
        elif (texts := column_named(table.cells, name).str.strip()).any() or name in renamed:
            cells[name] = texts.reset_index(drop=True)
        else:
            say(f"Leaving out the column {name!r}: it is empty.")
    if "image" not in given.columns:
        image = only_column(cells.drop(columns=list(renamed), errors="ignore"), "image")
        if image is None:
            raise InvalidInput(
                f"Cannot tell which column of {path} names the images: it has "
                f"{', '.join(cells.columns)}. Say so with --map image=COLUMN."
            )
        renamed[image] = "image"
    # A column that has lost its name to another keeps its place under a longer one.
    displaced = {name: f"{name}_in_file" for name in renamed.values()}
    cells = cells.rename(columns={"": "1"} | displaced | renamed)
    if len(empty := cells.index[cells["image"] == ""]):
        raise InvalidInput(f"{path}: row {empty[0] + 1:,} of the data names no image.")
    is_file = cells["image"].map(FILES["image"].fullmatch).notna()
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
