"""Finds the rows and the separator of a text file, and has pandas read them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import fsspec
import pandas as pd
from bs4 import UnicodeDammit

from repcause_datasets.errors import InvalidInput

# In order of preference: between semicolons or tabs, a comma is a decimal mark.
SEPARATORS = "\t;,|"
HEAD_ROWS = 100
MAX_BYTES = 2_000_000_000


class TextTable:
    """`rows` has the line, text and cell count of each row; `head` has the first rows' cells.

    `may_be_raw` allows for a file that was joined by hand, whose quotes are part of its texts.
    """

    def __init__(
        self, path: Path, comment: re.Pattern[str], separator: str = "", may_be_raw: bool = False
    ) -> None:
        text = UnicodeDammit(content(path), user_encodings=["utf-8", "cp1252"]).unicode_markup
        lines = ["" if comment.match(line) else line for line in io.StringIO(text, newline=None)]
        try:
            self.path, self.separator = path, separator or _separator(lines)
            if may_be_raw and self.separator != " " and not _is_quoted_well(lines, self.separator):
                lines = [_quoted(line, self.separator) for line in lines]
            self.rows = list(_rows(lines, self.separator))
            first = _reader((text for _, text, _ in self.rows[:HEAD_ROWS]), self.separator)
            self.head = [[cell.strip() for cell in cells] for cells in first]
        except csv.Error as error:
            raise InvalidInput(f"{path} is neither Parquet nor CSV ({error}).") from error
        if not self.rows:
            raise InvalidInput(f"{path} is empty.")
        usual = mode(map(len, reversed(self.head)))
        # A separator at the end of every line opens no column.
        self.width = max(len(trimmed(cells)) for cells in self.head if len(cells) == usual) or 1

    def read(
        self, start: int, stop: int | None = None, needed: int = 0, **options: Any
    ) -> pd.DataFrame:
        """Rows under their line numbers, each of exactly `width` cells, or at least `needed`."""
        if start >= len(self.rows):
            raise InvalidInput(f"{self.path} holds no rows of data.")
        lines, texts, counts = zip(*self.rows[start:stop], strict=True)
        try:
            frame = pd.read_csv(
                io.BytesIO("".join(texts).encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(max(counts)),
                na_filter=False,
                skipinitialspace=True,
                low_memory=False,
                **options,
            ).set_axis(list(lines))
        except ValueError as error:
            raise InvalidInput(f"{self.path}, line {lines[-1]}: is a quote left open?") from error
        extras = frame.iloc[:, self.width :].to_numpy(str)
        for line, count, extra in zip(lines, counts, extras, strict=True):
            if count < (needed or self.width) or (filled(extra) and not needed):
                raise InvalidInput(
                    f"{self.path}, line {line}, column {min(count, self.width) + 1}: "
                    f"this row has {count} cells and the others have {self.width}."
                )
        return frame.iloc[:, : self.width]


def content(path: Path) -> bytes:
    """A file's bytes, unpacked if its name ends in .gz, .bz2, .xz or .zip."""
    too_large = InvalidInput(f"{path} holds more than {MAX_BYTES / 1e9:g} GB. Use fewer rows.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    unpack = fsspec.compression.compr[fsspec.utils.infer_compression(path.name)]
    try:
        with path.open("rb") as packed:
            data = unpack(packed, mode="r").read(MAX_BYTES + 1)
    except Exception as error:  # each kind of compression has errors of its own
        raise InvalidInput(f"{path} cannot be read: {error}") from error
    if len(data) > MAX_BYTES:
        raise too_large
    return bytes(data)


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, start=1) if cell), default=0)]


def _reader(lines: Iterable[str], separator: str) -> Any:
    stripped = (" ".join(line.split()) if separator == " " else line.strip(" \n") for line in lines)
    return csv.reader(stripped, delimiter=separator, skipinitialspace=True)


def _is_quoted_well(lines: list[str], separator: str) -> bool:
    stripped = (line.strip(" \n") for line in lines)
    try:
        list(csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _quoted(line: str, separator: str) -> str:
    cells = line.removesuffix("\n").replace('"', '""').split(separator)
    return separator.join(f'"{cell}"' if cell.strip() else "" for cell in cells) + "\n"


def _rows(lines: list[str], separator: str) -> Iterator[tuple[int, str, int]]:
    """Cells are counted here because pandas fills up a short row without a word."""
    blank = " \t\n\xa0" if separator == " " else f' \t\n\xa0"{separator}'
    at = 0
    while at < len(lines):
        text, span = lines[at], 1
        if "\0" in text:  # pandas would end the cell there
            raise csv.Error(f"line {at + 1} holds a NUL")
        if '"' in text:  # a quoted cell may hold separators and line breaks
            reader = _reader((lines[n] for n in range(at, len(lines))), separator)
            count, span = len(next(reader)), reader.line_num
        else:
            count = len(text.split()) if separator == " " else text.count(separator) + 1
        if count and text.strip(blank):
            yield at + 1, "".join(lines[at : at + span]), count
        at += span


def _separator(lines: list[str]) -> str:
    """The one that cuts the most rows into equally many cells; failing that, white space."""
    shares = {" ": 0.0}
    for separator in SEPARATORS:
        counts = [count for _, _, count in islice(_rows(lines, separator), HEAD_ROWS)]
        if counts and (usual := mode(reversed(counts))) > 1:
            shares[separator] = counts.count(usual) / len(counts)
    return max(shares, key=lambda separator: shares[separator])
