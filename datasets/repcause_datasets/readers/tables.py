"""The one reader of users' tables: text, or any format of `frames`, as categories or numbers."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import (
    INDEX_NAME,
    Matrix,
    check_size,
    find_column,
    index_note,
    is_counter,
    is_number,
    numbers_of,
    with_names,
)
from repcause_datasets.readers.decoding import read_lines
from repcause_datasets.readers.frames import frame_matrix, read_frame, typed_cells
from repcause_datasets.readers.headers import (
    first_record,
    first_sample,
    names_above,
    names_of_samples,
    without_repeated_header,
)
from repcause_datasets.readers.layout import TextTable, filled, say_skipped, trimmed
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

# A spreadsheet's error values, such as #DIV/0! and #N/A, are cells and not comments.
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
TEXT_COMMENT = re.compile(r"#\s")
BATCH_CELLS = 1_000_000


def read_cells(path: Path, is_data: Callable[[list[str]], bool]) -> pd.DataFrame:
    """Every cell as text without the spaces around it. `is_data` tells data from a header."""
    if (cells := typed_cells(path, names_classes=False)) is None:
        text = TextTable(path, read_lines(path), comment=TEXT_COMMENT)
        start = first_record(text, is_data)
        text.check_rows(start)
        cells, names = _stripped(text.read(start, dtype=str)), names_above(text, start)
        say_skipped(path, text.empty_lines(start), "its cells are empty")
        cells = without_repeated_header(path, cells, names)
        return with_names(path, cells, names).reset_index(drop=True)
    for name in [name for name in cells if pd.api.types.infer_dtype(cells[name]) != "string"]:
        say(f"Leaving out the column {name!r}: it holds lists or records.")
        del cells[name]
    return _stripped(cells).reset_index(drop=True)


def read_matrix(path: Path) -> Array:
    """Finite float64 values of shape (rows, columns), without any header or index column."""
    return read_indexed(path).values


def read_indexed(path: Path, column: str = "") -> Matrix:
    """`column` picks one, of numbers or of vectors."""
    table = read_frame(path)
    matrix = _text_matrix(path, column) if table is None else frame_matrix(path, table, column)
    if not matrix.values.size:
        raise InvalidInput(f"{path} holds no numbers.")
    return matrix


def read_positions(path: Path, positions: list[int], refuses_index: bool) -> Array:
    """The finite numbers of a text file's columns at these positions, from 0. Others may hold
    anything, and a column that counts the rows is data."""
    lines = read_lines(path)
    text = TextTable(path, lines, comment=COMMENT)
    if text.separator == "\t" and _only_aligns_with_tabs(text):
        text = TextTable(path, lines, " ", COMMENT)
    start, names = _samples(text)
    if max(positions) >= text.width:
        raise InvalidInput(f"{path} has no column {max(positions) + 1}: it has {text.width}.")
    is_shifted = _has_unnamed_index(names) or (0 in positions and 0 in _index_columns(names))
    if refuses_index and is_shifted:
        raise InvalidInput(
            f"{path} starts with a column that only names the rows. Save it with index=False, or "
            "in R with row.names=FALSE, so that the columns' numbers are clear. "
            "If the column is data, give it another name."
        )
    return _numbers(text, start, positions, [])[0]


def _stripped(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.astype(str).apply(lambda column: column.str.strip())


def _samples(text: TextTable, column: str = "") -> tuple[int, list[str]]:
    """The first row of numbers, and the columns' names if they have any."""
    check_size(text.path, len(text.rows) * text.width)
    start = first_sample(text, column)
    text.check_rows(start)
    say_skipped(text.path, text.empty_lines(start), "its cells are empty")
    return start, names_of_samples(text, start)


def _text_matrix(path: Path, column: str) -> Matrix:
    lines = read_lines(path)
    text = TextTable(path, lines, comment=TEXT_COMMENT if column else COMMENT)
    start, names = _samples(text, column)
    if len(names) != 2 and _is_one_column_with_decimal_commas(text, start):
        text = TextTable(path, lines, ";", COMMENT)
        names = names_of_samples(text, start)
    rows = [names, *text.head[start:]]
    margin = min(next((at for at, cell in enumerate(row) if cell), text.width) for row in rows)
    indexes = [at for at in _index_columns(names) if at >= margin]
    if column:
        chosen = find_column(names, column)
        values, row_names = _numbers(text, start, [chosen], [at for at in indexes if at != chosen])
        return Matrix(values, row_names, [names[chosen]])
    kept = [at for at in range(margin, text.width) if at not in indexes]
    values, row_names = _numbers(text, start, kept, indexes)
    if names:
        notes = [index_note(names[at]) for at in indexes]
        return Matrix(values, row_names, [names[at] for at in kept], notes)
    if len(kept) > 1 and is_counter(values[:, 0]):
        return Matrix(values[:, 1:], notes=[index_note("")])
    return Matrix(values)


def _numbers(
    text: TextTable, start: int, kept: list[int], indexes: list[int]
) -> tuple[Array, list[str]]:
    """The values of the kept columns, and the rows' names from the last index."""
    decimal = "," if _has_decimal_commas(text, start, kept) else "."
    step = max(1, BATCH_CELLS // text.width)
    blocks, row_names = [], list[str]()
    for row in range(start, len(text.rows), step):
        frame = text.read(row, row + step, decimal=decimal, dtype=dict.fromkeys(indexes, str))
        cells = frame[kept].set_axis([at + 1 for at in kept], axis=1)
        blocks.append(numbers_of(f"{text.path}, line", cells, decimal))
        row_names.extend(frame[indexes[-1]].str.strip() if indexes else [])
    return np.concatenate(blocks), row_names


def _index_columns(names: list[str]) -> list[int]:
    named = [at for at, name in enumerate(names) if INDEX_NAME.fullmatch(name)]
    return [0, *named] if _has_unnamed_index(names) else named


def _has_unnamed_index(names: list[str]) -> bool:
    return bool(names) and not names[0] and filled(names) == len(trimmed(names)) - 1


def _only_aligns_with_tabs(text: TextTable) -> bool:
    """Tübingen's files mix tabs with spaces, and repeat them. Elsewhere, two enclose a gap."""
    words = [cell.split() for cells in text.head for cell in cells]
    is_mixed = any(len(each) > 1 and all(map(is_number, each)) for each in words)
    is_ragged = len({len(cells) for cells in text.head if any(map(is_number, cells))}) > 1
    if is_mixed or is_ragged:
        return True
    has_empty_column = not all(map(any, zip(*map(trimmed, text.head), strict=False)))
    if has_empty_column:
        say(f"{text.path} has a column with no value, which is not counted among its columns.")
    return has_empty_column


def _is_one_column_with_decimal_commas(text: TextTable, start: int) -> bool:
    rows = [",".join(cells) for cells in text.head[start:]]
    could_be = rows and all(re.fullmatch(r"(?i)-?\d+(,\d+(e[-+]?\d+)?)?", row) for row in rows)
    if text.separator != "," or text.width != 2 or not could_be:
        return False
    if any(re.search(r"^-0,|,0\d", row) for row in rows):  # no whole number is written so
        return True
    raise InvalidInput(
        f"{text.path}, line {text.rows[start].line}: {rows[0]} could be one number or two. "
        "Write decimal points, or add a header that names both columns."
    )


def _has_decimal_commas(text: TextTable, start: int, kept: list[int]) -> bool:
    cells = [row[at] for row in text.head[start:] for at in kept if at < len(row)]
    commas = [cell for cell in cells if "," in cell]
    if not commas or len(commas) < sum("." in cell for cell in cells):
        return False
    if text.separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c) for c in commas):
        line = next(line for line, row, _ in text.rows[start:] if commas[0] in row)
        raise InvalidInput(
            f"{text.path}, line {line}: the comma in {commas[0]} could mark decimals or "
            "thousands. Save the numbers with decimal points and no grouping."
        )
    return True
