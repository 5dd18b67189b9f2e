"""Finds the rows and the separator of a text file, and has pandas read them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.decoding import MAX_BYTES
from repcause_datasets.terminal import say

# In order of preference: between semicolons or tabs, a comma is a decimal mark.
SEPARATORS = "\t;,|"
NO_SEPARATOR, NO_COMMENT = "\x1f", re.compile("(?!)")
HEAD_ROWS = 100

csv.field_size_limit(MAX_BYTES)


class TextRow(NamedTuple):
    line: int
    text: str
    cells: int  # counted here, because pandas fills up a short row without a word


class TextTable:
    """`rows` leaves out the comments and the `empty` rows; `head` has the first rows' cells."""

    def __init__(
        self,
        path: Path,
        lines: list[str],
        separator: str = "",
        comment: re.Pattern[str] = NO_COMMENT,
    ) -> None:
        self.comments = {at: line for at, line in enumerate(lines, start=1) if comment.match(line)}
        lines = ["" if at in self.comments else line for at, line in enumerate(lines, start=1)]
        self.path, self.separator = path, separator or _separator(lines)
        rows = list(_rows(lines, self.separator))
        self.rows = [row for row in rows if row.cells]
        self.empty = [row for row in rows if row.text and not row.cells]
        if not self.rows:
            raise InvalidInput(f"{path} is empty.")
        self.head = [self.split(row.text) for row in self.rows[:HEAD_ROWS]]
        usual = mode(map(len, reversed(self.head)))
        # A separator at the end of every line opens no column.
        self.width = max(len(trimmed(cells)) for cells in self.head if len(cells) == usual) or 1

    def split(self, text: str) -> list[str]:
        return [cell.strip() for cell in next(loose_reader(text.split("\n"), self.separator))]

    def read(self, start: int, stop: int | None = None, **options: Any) -> pd.DataFrame:
        """Rows that passed `check_rows`, under their line numbers."""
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
        return frame.iloc[:, : self.width]

    def check_rows(self, start: int) -> None:
        """Refuses, or points out, whatever may keep a line from counting as the row that it is."""
        if start >= len(self.rows):
            raise InvalidInput(f"{self.path} holds no rows of data.")
        self._check_quotes(start)
        for line, text, count in self.rows[start:]:
            if count != self.width and not self._fits(self.split(text)):
                raise InvalidInput(
                    f"{self.path}, line {line}, column {min(count, self.width) + 1}: "
                    f"this row has {count} cells and the others have {self.width}."
                )
        below = self.rows[start - 1].line if start else self.rows[0].line
        like_rows = [at for at, text in self.comments.items() if at > below and self._is_full(text)]
        if self.width > 1:
            say_skipped(self.path, like_rows, "it starts with #")

    def empty_lines(self, start: int) -> list[int]:
        """Those that may be a row whose cells are all missing, and not mere spacing."""
        header = self.rows[start - 1].line if start else 0
        last = self.rows[-1].line
        return [
            line
            for line, text, _ in self.empty
            if line > header and (text.strip("\r\n") or (self.width == 1 and line < last))
        ]

    def _check_quotes(self, start: int) -> None:
        """Two stray quotation marks join the lines between them, though each is a whole row."""
        joined = [row for row in self.rows[start:] if "\n" in row.text[:-1]]
        parts = [row.text.rstrip("\r\n").split("\n") for row in joined]
        if not parts or not all(self._is_full(p[0]) and self._is_full(p[-1]) for p in parts):
            return
        line, text, _ = joined[0]
        last = line + text.rstrip().count("\n")
        found = f"{self.path}, line {line}: a quotation mark opens a cell that runs to line {last}"
        is_lone_csv = self.width == 1 and ".csv" in self.path.name.lower()
        if self.separator != "," and not is_lone_csv:  # only CSV has a standard for quotes
            raise InvalidInput(
                f"{found}, but these lines could also be rows. "
                "Save the table as Parquet or JSON Lines, or as CSV from pandas or a spreadsheet."
            )
        say(f"{found}, so these lines count as one row.")

    def _is_full(self, line: str) -> bool:
        """Whether it would be a whole row, were its quotation marks plain text."""
        return self._fits(line.split(None if self.separator == " " else self.separator))

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.width and not filled(cells[self.width :])


def say_skipped(path: Path, lines: list[int], reason: str) -> None:
    if lines:
        others = f", and {len(lines) - 1:,} more like it" if len(lines) > 1 else ""
        say(f"Skipped line {lines[0]} of {path}, as {reason}{others}.")


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, start=1) if cell), default=0)]


def loose_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Ignores the spaces that align or pad the cells."""
    is_spaced = separator == " "
    bare = (" ".join(line.split()) if is_spaced else line.strip(" \r\n") for line in lines)
    return csv.reader(bare, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: list[str], separator: str) -> Iterator[TextRow]:
    """An empty row has 0 cells. In a lone column, "" is a cell, and so a row."""
    at, blank = 0, f" \t\r\n\xa0{separator}"
    while at < len(lines):
        text, span = lines[at], 1
        if '"' in text:  # a quoted cell may hold separators and line breaks
            reader = loose_reader((lines[n] for n in range(at, len(lines))), separator)
            cells, span = next(reader), reader.line_num
            text = "".join(lines[at : at + span])
            count = len(cells) if filled(cells) or separator not in SEPARATORS else 0
        elif text.strip(blank):
            count = len(text.split()) if separator == " " else text.count(separator) + 1
        elif separator == NO_SEPARATOR and text.strip("\r\n") and 0 < at < len(lines) - 1:
            count = 1  # pandas does not quote a text that is all spaces
        else:
            count = 0
        yield TextRow(at + 1, text, count)
        at += span


def _separator(lines: list[str]) -> str:
    """The one that cuts the most rows into equally many cells; failing that, white space."""
    shares = {" ": 0.0}
    for separator in SEPARATORS:
        of_every_row = (row.cells for row in _rows(lines, separator) if row.cells)
        counts = list(islice(of_every_row, HEAD_ROWS))
        if counts and (usual := mode(reversed(counts))) > 1:
            shares[separator] = counts.count(usual) / len(counts)
    return max(shares, key=lambda separator: shares[separator])
