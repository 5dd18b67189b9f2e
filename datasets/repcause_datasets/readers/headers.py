"""Finds where a text table's data starts, and the names above it."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import INDEX_NAME, NUMBER, is_number
from repcause_datasets.readers.layout import TextTable, filled, say_skipped, trimmed
from repcause_datasets.terminal import say

INTEGER = re.compile(r"[-+]?\d+")
MAX_TITLE_ROWS = 10


def first_record(text: TextTable, is_data: Callable[[list[str]], bool]) -> int:
    """The first row that `is_data` recognises, or else the one below the first full row."""
    rows, width = text.head, text.width
    full = [at for at, cells in enumerate(rows) if _names_in(cells) >= max(width - 1, 2)]
    start = next((at for at, row in enumerate(rows) if is_data(row)), full[0] + 1 if full else 1)
    # Between a header and the first row recognised, a row with a gap is data too.
    while start > 1 and filled(rows[start - 1]) < filled(rows[start - 2]) == width:
        start -= 1
    return start


def names_above(text: TextTable, start: int) -> list[str]:
    names = text.head[start - 1] if start else []
    if _names_in(names) < min(2, text.width):
        return [""] * text.width
    if len(names) == text.width - 1 and not _cuts_every_text(text, start):
        return ["", *names]  # R and CelebA leave out the first column's name
    if not len(trimmed(names)) <= text.width <= len(names):
        raise InvalidInput(
            f"{text.path}, line {text.rows[start - 1].line}: the header has "
            f"{len(names)} names and the rows have {text.width} cells."
        )
    return names[: text.width]


def _cuts_every_text(text: TextTable, start: int) -> bool:
    """A comma with a space after it, in each row but not in the header, is part of a text."""
    header, *rows = (", " in row.text and '"' not in row.text for row in text.rows[start - 1 :])
    return text.separator == "," and all(rows) and not header


def without_repeated_header(path: Path, cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Joining several files leaves their headers among the rows."""
    is_header = (cells == names).all(axis=1)
    say_skipped(path, list(cells.index[is_header]), "it repeats the header")
    return cells[~is_header]


def first_sample(text: TextTable, column: str) -> int:
    """The first row of a table of numbers. If one `column` is wanted, others may hold texts."""
    if column and not is_number(column):
        for at, cells in enumerate(text.head[:MAX_TITLE_ROWS]):
            is_header = _names_in(cells) >= min(2, text.width - 1)
            if is_header and column.strip().lower() in map(str.lower, cells):
                return at + 1
    start = _first_numbers(text.head, text.width)
    return start + 1 if _is_numbered_header(text, start) else start


def names_of_samples(text: TextTable, start: int) -> list[str]:
    """One name for each column, or none if the line above the numbers is only a title."""
    if not start:  # numpy.savetxt writes its header as a comment
        comment = text.comments.get(text.rows[0].line - 1, "").strip("# \n")
        names = text.split(comment)
        return names if len(names) == text.width else []
    names = text.head[start - 1]
    if len(names) == text.width - 1 and _starts_with_row_names(text, start):
        return ["", *names]
    return names[: text.width] if len(names) >= text.width else []


def _starts_with_row_names(text: TextTable, start: int) -> bool:
    """R writes words or different whole numbers there, and no name above them."""
    first = [cells[0] for cells in text.head[start:]]
    if not any(map(is_number, first)):
        return True
    are_numbered = all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    is_quoted = text.rows[start - 1].text.startswith('"')
    is_count = first == [str(number + 1) for number in range(len(first))]
    # Above two columns, one bare word is more likely a title than a name.
    return are_numbered and (text.width > 2 or is_quoted or is_count)


def _names_in(cells: list[str]) -> int:
    """Beside a lone column, pandas' unnamed index counts, or the header would pass for a title."""
    return 2 if len(cells) == 2 and cells[1] else filled(cells)


def _first_numbers(rows: list[list[str]], width: int) -> int:
    """A title may hold a year; a first row of data with a stray word must not pass for one."""
    for at, cells in enumerate(rows):
        has_fraction = any(NUMBER.fullmatch(c) and not INTEGER.fullmatch(c) for c in cells)
        is_full = len(trimmed(cells)) == width and (has_fraction or is_number(cells[width - 1]))
        if is_full or sum(map(is_number, cells)) > filled(cells) / 2 or not filled(cells):
            is_below_a_slip = at > 1 and re.search(r"\d\W\d", " ".join(rows[at - 1]))
            return at - 1 if is_below_a_slip and width == 1 else at
    return min(1, len(rows) - 1)


def _is_numbered_header(text: TextTable, at: int) -> bool:
    """Whether the row is like pandas' default header, 0,1,2,…"""
    names = trimmed(text.head[at]) or [""]
    after_index = names if is_number(names[0]) else names[1:]
    numbers = [name for name in after_index if not INDEX_NAME.fullmatch(name)]
    first = 1 if len(numbers) > 2 and numbers[0] == "1" else 0
    is_numbered = numbers and numbers == [str(first + n) for n in range(len(numbers))]
    if not is_numbered or (at and filled(text.head[at - 1]) == text.width):
        return False
    if numbers != names:
        return True
    are_whole = [bool(INTEGER.fullmatch(c)) for row in text.head[at + 1 :] for c in trimmed(row)]
    found = f"{text.path}, line {text.rows[at].line}: {', '.join(names[:4])}"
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
