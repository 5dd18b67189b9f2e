"""A user's table of items: one row each, with a file's name or a text, or with attributes."""

import re
from pathlib import Path

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import find_column
from repcause_datasets.readers.class_labels import NO_LABEL
from repcause_datasets.readers.columns import IMAGE_FILE
from repcause_datasets.readers.frames import is_saved_dataset, typed_cells
from repcause_datasets.readers.headers import MAX_TITLE_ROWS
from repcause_datasets.readers.json_lines import is_json_lines
from repcause_datasets.readers.layout import say_skipped
from repcause_datasets.readers.written_cells import TEXT_HEADER, written_cells

FILES = {"image": IMAGE_FILE, "sound": r"(?i).+\.(wav|flac|ogg|opus|mp3|m4a|aiff?)"}
USUAL_NAMES = {
    "image": r"(image|img|file)?[ _]?(|name|path)",
    "sound": r"(sound|audio|file)?[ _]?(|name|path)",
    "text": TEXT_HEADER.pattern,
}


def read_item_table(path: Path, column: str = "", rows: int = 0) -> pd.DataFrame:
    """Each cell as it was written, under the number of its line or, in Parquet, of its row.

    `column` helps to find the header. Empty rows are skipped, unless they complete the `rows`.
    """
    return _fitted(path, *_read(path, column), rows)


def read_label_list(path: Path, rows: int) -> list[str]:
    """A lone column. Its first line is a label if it recurs, and the list is else one short."""
    cells, empty = _read(path)
    if cells.shape[1] > 1:
        raise InvalidInput(f"{path} has {cells.shape[1]} columns. Choose one: {path}:COLUMN")
    first = cells.columns[0]
    labels = column_named(cells, first)
    if cells.index.name == "row" or is_json_lines(path):  # these formats name their columns
        return list(labels)
    recurs = (labels.str.strip().str.lower() == first.lower()).any()
    is_label = recurs or first.lower() in NO_LABEL
    if is_label and rows - 1 in (len(cells), len(cells) + len(empty)):
        return [first, *_fitted(path, cells, empty, rows - 1)[first]]
    surplus, below = labels.iloc[:-rows], labels.iloc[-rows:]
    is_title = 0 < len(surplus) <= MAX_TITLE_ROWS and not surplus[surplus != ""].isin(below).any()
    if is_title and surplus.iloc[-1]:
        say_skipped(path, list(surplus.index), "it is a title or a header")
        return list(below)
    return list(_fitted(path, cells, empty, rows)[first])


def _read(path: Path, column: str = "") -> tuple[pd.DataFrame, list[int]]:
    if path.suffix.lower() == ".json":
        raise InvalidInput(f"{path} is a JSON document. Save it as .jsonl, with one item a line.")
    if path.is_dir() and not is_saved_dataset(path):
        raise InvalidInput(f"{path} is a folder. Give a table that lists its files, one a row.")
    cells = typed_cells(path, names_classes=True)
    return written_cells(path, _names_a_file, column) if cells is None else (cells, [])


def _fitted(path: Path, cells: pd.DataFrame, empty: list[int], rows: int) -> pd.DataFrame:
    if empty and len(cells) + len(empty) == rows:
        return cells.reindex(sorted([*cells.index, *empty]), fill_value="")
    say_skipped(path, empty, "its cells are empty")
    return cells


def kind_of(column: pd.Series) -> str:
    """ "image" or "sound" if most of the first cells name such a file, else "text"."""
    first = column.head(100).astype(str).str.strip()
    shares = {kind: first.str.fullmatch(pattern).mean() for kind, pattern in FILES.items()}
    return next((kind for kind, share in shares.items() if share > 0.5), "text")


def column_named(table: pd.DataFrame, name: str) -> pd.Series:
    """By its exact name or, failing that, in any letter case. Each of its cells is a text."""
    column = table.iloc[:, find_column(list(table.columns), name)]
    is_nested = [not isinstance(cell, str) for cell in column]
    _refuse_rows(column, is_nested, "a list or a record", "Give each one plain value.")
    return column


def _refuse_rows(column: pd.Series, is_faulty: list[bool], fault: str, advice: str) -> None:
    if any(is_faulty):
        at = is_faulty.index(True)
        line = f", on line {column.index[at]}," if column.index.name == "line" else ""
        raise InvalidInput(
            f"Row {at + 1:,} of the data{line} has {fault} in the column {column.name!r} "
            f"({sum(is_faulty):,} such rows in all). {advice}"
        )


def item_column(table: pd.DataFrame, kind: str, name: str | None) -> pd.Series:
    """The items of this kind: in the column that the user names, or in the only one that fits."""
    column = column_named(table, name or _only_column(table, kind))
    if (found := kind_of(column)) not in (kind, "text"):
        raise InvalidInput(
            f"The model takes {kind}s, and the column {column.name!r} names {found} files."
        )
    is_empty = [not cell.strip() for cell in column]
    _refuse_rows(column, is_empty, "nothing", "Fill in or remove each.")
    return column if kind == "text" else column.str.strip().str.replace("\\", "/")


def _only_column(table: pd.DataFrame, kind: str) -> str:
    fitting = [name for name in table if kind_of(table[name]) == kind]
    usual = [name for name in fitting if re.fullmatch(USUAL_NAMES[kind], name, re.IGNORECASE)]
    # Any column holds text, and a lone one's name may be the first text of a file with no header.
    if len(found := usual if usual or kind == "text" else fitting) != 1:
        raise InvalidInput(
            f"The model takes {kind}s. Say which column has them with --column; the table's "
            f"header names {', '.join(repr(name[:40]) for name in table)}. "
            "If that is an item, add a header line."
        )
    return found[0]


def _names_a_file(cells: list[str]) -> bool:
    return any(re.fullmatch(pattern, cell) for cell in cells for pattern in FILES.values())
