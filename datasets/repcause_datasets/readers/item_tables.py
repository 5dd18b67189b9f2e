"""A user's table of items: one row each, with a file's name or a text, or with attributes."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.headers import (
    FILES,
    HEAD_ROWS,
    TEXT_HEADER,
    as_text,
    is_file_name,
    is_nested,
)
from repcause_datasets.readers.tables import Table, read_table
from repcause_datasets.readers.text_files import say_skipped
from repcause_datasets.terminal import say

USUAL_NAMES = {
    "image": r"(image|img|file)?[ _]?(|name|path)|(image|img)[ _]?id",
    "sound": r"(sound|audio|file)?[ _]?(|name|path)",
    "text": TEXT_HEADER.pattern,
}


def read_items(path: Path, column: str = "", rows: int = 0) -> Table:
    """Each cell as it was written. Empty rows are skipped, unless they complete the `rows`."""
    table = read_table(path, [column] if column else [])
    cells = table.cells
    if cells.index.name == "line" and cells.shape[1] > 1:
        is_header = (cells.astype(object) == list(cells.columns)).all(axis=1)
        again = list(cells.index[is_header])
        if any(is_file_name(as_text(cell).strip()) for cell in cells.iloc[0]):
            say_skipped(path, again, "it repeats the header")  # as after joining several lists
            table = replace(table, cells=cells[~is_header])
        elif again:
            say(f"Line {again[0]} of {path} repeats the header, and counts as a row.")
    return table.of_length(rows)


def column_named(cells: pd.DataFrame, name: str) -> pd.Series:
    """Each of its cells as a text."""
    column = cells[Table("the table", cells).find(name)].astype(object)
    are_nested = list(map(is_nested, column))
    _refuse_rows(column, are_nested, "a list or a record", "Give each one plain value.")
    return column.map(as_text)


def kind_of(column: pd.Series) -> str:
    """ "image" or "sound" if most of the first cells name such a file, else "text"."""
    first = [as_text(cell).strip() for cell in column.head(HEAD_ROWS)]
    shares = {kind: np.mean([bool(FILES[kind].fullmatch(c)) for c in first]) for kind in FILES}
    return next((kind for kind, share in shares.items() if share > 0.5), "text")


def item_column(cells: pd.DataFrame, kind: str, name: str | None) -> pd.Series:
    """The items of this kind: in the column that the user names, or in the only one that fits."""
    if not name and (name := only_column(cells, kind)) is None:
        raise InvalidInput(
            f"The model takes {kind}s. Say which column has them with --column; the table's "
            f"header names {', '.join(repr(name[:40]) for name in cells)}. "
            "If that is an item, add a header line."
        )
    column = column_named(cells, name)
    if (found := kind_of(column)) not in (kind, "text"):
        raise InvalidInput(
            f"The model takes {kind}s, and the column {column.name!r} names {found} files."
        )
    is_empty = [not cell.strip() for cell in column]
    _refuse_rows(column, is_empty, "nothing", "Fill in or remove each.")
    return column if kind == "text" else column.str.strip().str.replace("\\", "/")


def only_column(cells: pd.DataFrame, kind: str) -> str | None:
    fitting = [name for name in cells if kind_of(cells[name]) == kind]
    usual = [n for n in fitting or cells if n and re.fullmatch(USUAL_NAMES[kind], n, re.IGNORECASE)]
    # Any column holds text, and a lone one's name may be the first text of a file with no header.
    found = usual if usual or kind == "text" else fitting
    return str(found[0]) if len(found) == 1 else None


def _refuse_rows(column: pd.Series, is_faulty: list[bool], fault: str, advice: str) -> None:
    if any(is_faulty):
        at = is_faulty.index(True)
        line = f", on line {column.index[at]}," if column.index.name == "line" else ""
        raise InvalidInput(
            f"Row {at + 1:,} of the data{line} has {fault} in the column {column.name!r} "
            f"({sum(is_faulty):,} such rows in all). {advice}"
        )
