"""A table's numbers, as a matrix. A column is left out only if it surely is no coordinate."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.headers import (
    COUNTER_NAME,
    HEAD_ROWS,
    UNNAMED,
    Ids,
    as_text,
    is_nested,
    is_number,
)
from repcause_datasets.readers.tables import Table, read_table
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

LABEL_NAME = re.compile(r"(?i)(.+[ _.-])?(labels?|class|category|target|split|fold)")
PLAIN_NUMBER = r"(?i)^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
SPELLINGS = {r"^\+": "", "^−": "-", "(?i)^true$": "1", "(?i)^false$": "0"}


def read_matrix(path: Path) -> Array:
    """Finite values of shape (rows, columns), without any header or index."""
    return matrix_of(read_table(path, of_numbers=True).of_length(), [])


def read_positions(path: Path, positions: list[int], refuses_index: bool) -> Array:
    """The numbers of the columns at these positions, from 0. Others may hold anything."""
    table = read_table(path, of_numbers=True).of_length()
    names = list(table.cells.columns)
    if max(positions) >= len(names):
        raise InvalidInput(f"{path} has no column {max(positions) + 1}: it has {len(names)}.")
    if not table.has_header and int(names[-1]) - int(names[0]) >= len(names):
        say(f"{path} has a column with no value, which is not counted among its columns.")
    is_index = any(ids.name == names[0] and ids.are_sure for ids in table.ids)
    if refuses_index and is_index and (0 in positions or UNNAMED.fullmatch(names[0])):
        raise InvalidInput(
            f"{path} starts with a column that only names the rows. Save it with index=False, or "
            "in R with row.names=FALSE, so that the columns' numbers are clear. "
            "If the column is data, give it another name."
        )
    return numbers_of(table, [names[at] for at in positions])


def matrix_of(table: Table, notes: list[str], shared: Collection[str] = ()) -> Array:
    """`shared` are the columns that name the items of another table too."""
    names = list(table.cells.columns)
    if table.is_picked:
        return numbers_of(table, names)
    vectors = _vector_columns(table.cells)
    ids = [each for each in table.ids if each.name in names]
    left_out = [each.name for each in ids if each.are_sure or each.name in shared]
    kept = vectors or [name for name in names if name not in left_out]
    if not kept:
        raise InvalidInput(f"{table.title} holds no numbers but ids. {how_to_pick(table)}")
    notes += [f"In {table.title}, {_named(name)} only names the rows." for name in left_out]
    if others := [repr(name) for name in names if vectors and name not in kept + left_out]:
        notes.append(f"In {table.title}, read the vectors alone, and left out {', '.join(others)}.")
    if len(vectors) > 1:
        notes.append(f"In {table.title}, joined the vectors of {', '.join(map(repr, vectors))}.")
    if len(kept) > 1 and not vectors:
        doubtful = [each for each in ids if each.name in kept and each.are_numbers]
        _refuse_likely_index(table, doubtful)
        notes += [
            f"In {table.title}, {_named(name)} counts as a coordinate. If it is none, leave it out."
            for name in [each.name for each in doubtful] + list(filter(LABEL_NAME.fullmatch, kept))
        ]
    return numbers_of(table, kept)


def _vector_columns(cells: pd.DataFrame) -> list[str]:
    """Beside vectors of fractions, lists of whole numbers are tokens, masks or labels."""
    first = {name: cells[name].iloc[0] for name in cells.columns[cells.dtypes == np.dtype(object)]}
    kinds = {name: _vector(cell).dtype.kind for name, cell in first.items() if is_nested(cell)}
    whole = [name for name, kind in kinds.items() if kind in "biu"]
    return [name for name, kind in kinds.items() if kind == "f"] or whole


def _vector(cell: Any) -> Array:
    """A cell of the shape (1, d), as from a loop over batches of one, is a vector too."""
    values = np.ravel(cell)
    if values.dtype != object or not values.size:
        return values
    return np.hstack([np.nan if part is None else part for part in values])


def _named(name: str) -> str:
    return f"the column {name!r}" if name else "the first column"


def _refuse_likely_index(table: Table, doubtful: list[Ids]) -> None:
    for ids in doubtful:
        is_first = not table.has_header and ids.name == table.cells.columns[0]
        is_in_text = table.cells.index.name == "line"
        if (is_first and is_in_text and ids.count_rows) or (
            COUNTER_NAME.fullmatch(ids.name) and ids.keys.is_unique
        ):
            raise InvalidInput(
                f"In {table.title}, {_named(ids.name)} may number the rows or be a measurement. "
                f"{how_to_pick(table, ids.name)}; add {ids.name} if it is a measurement."
            )


def how_to_pick(table: Table, without: str | None = None) -> str:
    if not Path(table.title).exists():
        return "Pass an array of the columns that are coordinates"
    left_out = ["", without, *(ids.name for ids in table.ids if ids.are_sure)]
    names = [name for name in table.cells if name not in left_out]
    listed = ",".join(names if len(names) <= 6 else [*names[:2], "…", names[-1]])
    return f"Name the columns that are coordinates, as in {table.title}:{listed}"


def numbers_of(table: Table, names: list[str]) -> Array:
    """Exactly as written. The first cell that holds no finite number is named."""
    cells = table.cells if names == list(table.cells.columns) else table.cells[names]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(cells.dtypes)):
        values = cells.to_numpy(np.result_type(*set(cells.dtypes)))
        if np.isfinite([values.min(), values.max()]).all():
            return np.asarray(values)
    has_commas = _has_decimal_commas(table.title, cells)
    blocks = [_block(table.title, column, has_commas) for _, column in cells.items()]
    is_faulty = np.column_stack([~np.isfinite(block).all(axis=1) for block in blocks])
    if not is_faulty.any():
        return np.hstack(blocks)
    row, at = np.unravel_index(is_faulty.argmax(), is_faulty.shape)
    cell = _vector(cells.iat[row, at])[np.isfinite(blocks[at][row]).argmin()]
    text = as_text(cell).strip()
    cause = f"{text[:40]!r} is not a finite number." if text else "the cell is empty or NaN."
    if is_faulty[:, at].all() and len(names) > 1:
        cause += f" {how_to_pick(table, without=names[at])}"
    raise InvalidInput(f"{_place(table.title, cells.iloc[:, at], int(row))}: {cause}")


def _place(title: str, column: pd.Series, row: int) -> str:
    name = column.name if str(column.name).isdecimal() else repr(column.name)
    return f"{title}, {column.index.name} {column.index[row]}, column {name}"


def _block(title: str, column: pd.Series, has_commas: bool) -> Array:
    """(rows, 1), or (rows, length) for a column of lists; NaN where a cell holds no number."""
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(float, na_value=np.nan))[:, None]
    if not is_nested(column.iloc[0]):
        texts = column if isinstance(column.dtype, pd.ArrowDtype) else column.map(as_text)
        return _parsed(pa.array(texts).cast(pa.string()), has_commas)[:, None]
    lists = list(map(_vector, column))
    lengths = np.array(list(map(len, lists)))
    if (odd := np.flatnonzero(lengths != (usual := mode(lengths)))).size:
        raise InvalidInput(
            f"{_place(title, column, odd[0])}: "
            f"this row has {lengths[odd[0]]} values and the others have {usual}."
        )
    values = np.stack(lists)
    if values.dtype.kind in "biuf":
        return values
    return _parsed(pa.array(map(as_text, values.flat), pa.string()), False).reshape(values.shape)


def _parsed(texts: pa.Array, has_commas: bool) -> Array:
    """Arrow rounds correctly in every version, as pandas does not."""
    if has_commas:  # a point there groups thousands, or is a slip: never guess which
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(texts.cast(pa.float64()))
    texts = pc.utf8_trim_whitespace(texts)
    for pattern, plain in SPELLINGS.items():
        texts = pc.replace_substring_regex(texts, pattern, plain)
    is_plain = pc.match_substring_regex(texts, PLAIN_NUMBER)
    return np.asarray(pc.if_else(is_plain, texts, None).cast(pa.float64()))


def _has_decimal_commas(title: str, cells: pd.DataFrame) -> bool:
    head = cells.head(HEAD_ROWS).to_numpy(object)
    if not any(isinstance(cell, str) and "," in cell for cell in head.flat):
        return False
    texts = {at: cell.strip() for at, cell in np.ndenumerate(head) if isinstance(cell, str)}
    commas = {at: text for at, text in texts.items() if "," in text and is_number(text)}
    if not commas or len(commas) < sum("." in text for text in texts.values()):
        return False
    if all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) for text in commas.values()):
        (row, at), text = next(iter(commas.items()))
        raise InvalidInput(
            f"{_place(title, cells.iloc[:, at], row)}: the comma in {text} could mark decimals or "
            "thousands. Save the numbers with decimal points and no grouping."
        )
    return True
