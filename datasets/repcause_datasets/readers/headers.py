"""Decides which row of a table is its header, and which columns name its items."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.terminal import say

NUMBER = re.compile(r"(?i)[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
MISSING = re.compile(r"(?i)[-+]?(nan|inf|infinity)|#?n/?a|null|none|#\S+[!?]")
INTEGER = re.compile(r"[-+]?\d{1,100}")
FILES = {
    "image": re.compile(r"(?i).+\.(jpe?g|png|bmp|gif|webp|tiff?|p[bgp]m)"),
    "sound": re.compile(r"(?i).+\.(wav|flac|ogg|opus|mp3|m4a|aiff?)"),
}
# What pandas and R call an index that had no name.
UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__")
COUNTER_NAME = re.compile(r"(?i)idx|index|row[ _]?(idx|index|no|number)")
ID_NAME = re.compile(
    r"(?i)(.+[ _.-])?(ids?|uuid)|(?-i:\w*[a-z](ID|Id))|(file[ _]?)(name|path)s?"
    r"|(image|img|item|sample|row|file|user|subject|patient|doc)[ _]?(id|idx|index|no|number)"
)
TEXT_HEADER = re.compile(r"(?i)text|sentence|caption")
MAX_TITLE_ROWS = 10
HEAD_ROWS = 100


class Line(NamedTuple):
    """One row of a text file. A quoted cell may take it over several lines."""

    number: int
    text: str
    cells: list[str]


def find_header(path: Path, head: list[Line], width: int, of_numbers: bool) -> int:
    """The count of rows above the data: titles, and then the header if there is one."""
    rows = [line.cells for line in head]
    if of_numbers:
        start = next((at for at, row in enumerate(rows) if _holds_numbers(row, width)), 1)
        if width == 1 and start > 1 and re.search(r"\d\W\d", rows[start - 1][0]):
            return start - 1  # a mistyped number is no header
        is_numbered = start < len(head) and _is_numbered_header(path, head, start, width)
        return start + 1 if is_numbered else start
    with_files = [at for at, row in enumerate(rows) if any(map(is_file_name, row))]
    start = min(with_files, default=len(rows))
    if with_files and start <= MAX_TITLE_ROWS and len(with_files) > (len(rows) - start) / 2:
        while start > 1 and filled(rows[start - 1]) < filled(rows[start - 2]) == width:
            start -= 1  # a row of data that lacks its file
        return start
    full = [at for at, row in enumerate(rows) if _names_in(row) >= max(width - 1, 2)]
    return full[0] + 1 if full else 1


def column_names(
    path: Path, above: Line, rows: list[Line], width: int, of_numbers: bool
) -> list[str]:
    """The names in the line above the data. There are none if it is only a title."""
    names = above.cells
    if len(names) == width - 1 and _start_with_row_names(above, rows):
        return ["", *names]  # R and CelebA leave out the first column's name
    if len(trimmed(names)) <= width <= len(names) and _names_in(names) >= min(2, width):
        return names[:width]
    if of_numbers or _names_in(names) < 2:
        return []
    raise InvalidInput(
        f"{path}, line {above.number}: the header has {len(names)} names and the rows have "
        f"{width} cells."
    )


def _start_with_row_names(header: Line, rows: list[Line]) -> bool:
    first = [row.cells[0] for row in rows]
    is_quoted = header.text.startswith('"')
    # A comma with a space after it, in each row but not in the header, is part of a text.
    cuts_texts = all(", " in row.text and '"' not in row.text for row in rows)
    if cuts_texts and ", " not in header.text:
        return False
    if not any(map(is_number, first)):
        return True
    are_numbered = all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    return are_numbered and (is_quoted or len(header.cells) > 1)  # one bare word is a title


def _names_in(cells: list[str]) -> int:
    """Beside a lone column, pandas' unnamed index counts, or the header would pass for a title."""
    return 2 if len(cells) == 2 and cells[1] else filled(cells)


def _holds_numbers(cells: list[str], width: int) -> bool:
    """A title may hold a year; a first row of data with a stray word must not pass for one."""
    has_fraction = any(NUMBER.fullmatch(cell) and not INTEGER.fullmatch(cell) for cell in cells)
    is_full = len(trimmed(cells)) == width and (has_fraction or is_number(cells[width - 1]))
    return is_full or sum(map(is_number, cells)) > filled(cells) / 2


def _is_numbered_header(path: Path, head: list[Line], at: int, width: int) -> bool:
    """Whether the row is like pandas' default header, 0,1,2,…"""
    names = trimmed(head[at].cells)
    numbers = list(filter(is_number, names))
    first = 1 if len(numbers) > 2 and numbers[0] == "1" else 0
    is_numbered = numbers and numbers == [str(first + n) for n in range(len(numbers))]
    if not is_numbered or (at and filled(head[at - 1].cells) == width):
        return False
    if numbers != names:
        return True
    are_whole = [bool(INTEGER.fullmatch(c)) for row in head[at + 1 :] for c in trimmed(row.cells)]
    found = f"{path}, line {head[at].number}: {', '.join(names[:4])}"
    if not all(are_whole):
        if any(are_whole):
            say(f"{found} is taken for a header. If it is a row of data, add a header above it.")
        return True
    if len(names) == 1:  # classes: were their 0 a header, the other side would be a row short
        return False
    raise InvalidInput(
        f"{found} could be a header or a row of data. "
        "Give the file one header, of names that are not numbers."
    )


@dataclass(frozen=True, eq=False)
class Ids:
    """A column that may name the items."""

    name: str
    keys: pd.Index  # whole numbers, or texts in one spelling
    is_index: bool  # by the word of the format

    @property
    def are_numbers(self) -> bool:
        return isinstance(self.keys[0], int | np.integer)

    @cached_property
    def are_texts(self) -> bool:
        """If neither, they are numbers with a fraction or a gap."""
        return not self.are_numbers and not all(is_number(key) or not key for key in self.keys)

    @property
    def are_names(self) -> bool:
        """Texts that all differ and are no sentences."""
        return self.are_texts and self.keys.is_unique and not self.keys.str.contains(" ").any()

    @property
    def are_stated(self) -> bool:
        return self.is_index or _is_id_name(self.name) or is_file_name(str(self.keys[0]))

    @property
    def are_gapless(self) -> bool:
        keys = self.keys
        return self.are_numbers and keys.is_unique and keys.max() - keys.min() == len(keys) - 1

    @property
    def count_rows(self) -> bool:
        return self.are_gapless and self.keys.is_monotonic_increasing and self.keys[0] in (0, 1)

    @property
    def are_positions(self) -> bool:
        """Whether they are only what a library writes for rows that have no names."""
        return self.count_rows and bool(UNNAMED.fullmatch(self.name))

    @property
    def are_sure(self) -> bool:
        """Whether they are no measurement, whatever the other side holds."""
        if self.is_index or self.are_texts:
            return self.are_stated
        if not ID_NAME.fullmatch(self.name):  # an index may be one of prices, or a dose
            return self.are_stated and self.are_gapless and self.keys.min() == 0
        return self.are_stated and self.are_numbers and self.keys.is_unique


def id_columns(cells: pd.DataFrame, indexes: Collection[str]) -> list[Ids]:
    """The format's `indexes`, the columns that are named like ids, and those whose whole numbers
    or texts tell the rows apart."""
    found = []
    for name, column in cells.items():
        head = column.array[:HEAD_ROWS]
        is_index = name in indexes or bool(UNNAMED.fullmatch(name))
        is_named = is_index or _is_id_name(name)
        if isinstance(head[0], dict):  # as `datasets` stores an image beside its path
            fields = pd.DataFrame([cell or {} for cell in column]).drop(
                columns="bytes", errors="ignore"
            )
            found += id_columns(fields.add_prefix(f"{name}."), ())
        if is_nested(head[0]) or not (is_named or _may_be_ids(head)):
            continue
        ids = Ids(name, _keys(column), is_index)
        if is_named or (ids.keys.is_unique and ids.are_numbers) or ids.are_texts:
            found.append(ids)
    return found


def _is_id_name(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name))


def _may_be_ids(head: Iterable[object]) -> bool:
    """A column's first cells settle most cases, and spare reading all of a wide table."""
    seen = set()
    for count, cell in enumerate(head, start=1):
        text = as_text(cell).strip()
        if NUMBER.fullmatch(text) and (text in seen or _whole_number(text) is None):
            return False
        seen.add(text)
        if count > 2 * len(seen) + 10:
            return False
    return True


def _keys(column: pd.Series) -> pd.Index:
    """The same whether a file spells an id 7, 007 or 7.0."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return pd.Index(column.to_numpy())
    texts = [normalize("NFC", as_text(cell).strip()) for cell in column]
    numbers = list(map(_whole_number, texts))
    return pd.Index(texts, dtype=object) if None in numbers else pd.Index(numbers)


def _whole_number(text: str) -> int | None:
    if INTEGER.fullmatch(text):
        return int(text)
    value = float(text.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(text) else np.nan
    return int(value) if value.is_integer() else None


def as_text(value: object) -> str:
    """Empty for a missing value, which must not pass for the word "none"."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_nested(cell: object) -> bool:
    return isinstance(cell, list | tuple | dict) or bool(getattr(cell, "ndim", 0))


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


def is_file_name(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in FILES.values())


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, start=1) if cell), default=0)]
