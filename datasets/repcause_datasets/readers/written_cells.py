"""A text file's cells exactly as they were written: with their spaces, quotes and line breaks."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.cells import with_names
from repcause_datasets.readers.decoding import read_lines
from repcause_datasets.readers.headers import (
    MAX_TITLE_ROWS,
    first_record,
    names_above,
    unequal_header,
)
from repcause_datasets.readers.layout import (
    NO_SEPARATOR,
    SEPARATORS,
    TextTable,
    loose_reader,
    say_skipped,
)
from repcause_datasets.terminal import say

TEXT_HEADER = re.compile("text|sentence|caption", re.IGNORECASE)
LONE_HEADER = re.compile(r'"?[^\W\d]\w*"?|[^,;\t]+\.[A-Za-z]\w{1,3}')  # one word, or a file's name
END_OF_TITLE = re.compile(r'[\s",;|]*|(#|sep=).*\s*')
ROW_NAME = re.compile(r'\s*("|[^\s,;|]*\d|[^\s,;|]+\.\w)')  # quoted, numbered, or a file's name


def written_cells(
    path: Path, is_data: Callable[[list[str]], bool]
) -> tuple[pd.DataFrame, list[int]]:
    """The rows under their line numbers, and the lines between them whose cells are all empty.

    `is_data` recognises the first row of a file that has no header.
    """
    lines = read_lines(path, keeps_line_ends=True)
    titles, separator = _header_of_texts(lines) or (0, _separator(path, lines))
    skipped = [at for at, line in enumerate(lines[:titles], start=1) if line.strip(' "\r\n\t,;|')]
    say_skipped(path, skipped, "it is a title")
    lines[:titles] = [""] * titles
    text = TextTable(path, _quoted_well(path, lines, separator), separator)
    start = first_record(text, lambda _: False)
    names = names_above(text, start)
    if is_data(names):
        start = first_record(text, is_data)
        names = names_above(text, start)
    text.check_rows(start)
    header_at = max(start - 1, 0)
    say_skipped(path, [row.line for row in text.rows[:header_at]], "it is above the header")
    is_one_name_short = any(names) and len(text.head[header_at]) < text.width
    if is_one_name_short and not all(ROW_NAME.match(row.text) for row in text.rows[start:]):
        raise unequal_header(text, start)
    index = pd.Index([row.line for row in text.rows[start:]], name="line")
    cells = pd.DataFrame(_cells(text, start), index, dtype=str)
    if text.width > 1 and len(again := index[(cells == names).all(axis=1)]):
        say(f"Line {again[0]} of {path} repeats the header, and counts as a row.")
    return with_names(path, cells, names), text.empty_lines(start)


def _header_of_texts(lines: list[str]) -> tuple[int, str] | None:
    """The count of lines above a header that names a column of texts, and its separator.

    Texts may hold any sign, so such a header is surer than the rows below it.
    """
    for at, line in enumerate(lines[:MAX_TITLE_ROWS]):
        if at == 0 or END_OF_TITLE.fullmatch(lines[at - 1]):
            for separator in NO_SEPARATOR + SEPARATORS:
                names = (name.strip(' "\r\n') for name in line.split(separator))
                if any(map(TEXT_HEADER.fullmatch, names)):
                    return at, separator
    return None


def _separator(path: Path, lines: list[str]) -> str:
    text = TextTable(path, lines)
    first, is_spaced = text.rows[0].text.strip(" \r\n"), text.separator == " "
    if "\t" in first and is_spaced:  # a quote that is left open hides the tabs below it
        return "\t"
    if len({len(cells) for cells in text.head[2:]}) > 1:
        is_one_column = is_spaced or len(text.head[0]) == 1
    else:
        names_texts = any(map(TEXT_HEADER.fullmatch, first.split()))
        has_bare_texts = names_texts and '"' not in text.rows[-1].text
        has_one_name = LONE_HEADER.fullmatch(first) or text.width == 1
        is_one_column = is_spaced and bool(has_one_name or has_bare_texts)
    return NO_SEPARATOR if is_one_column else text.separator


def _quoted_well(path: Path, lines: list[str], separator: str) -> list[str]:
    """In a file that was joined by hand, quotation marks are part of the texts."""
    reader, line = loose_reader(lines, separator, strict=separator != " "), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        say(
            f"{path}, line {line}: a quotation mark does not enclose a whole cell. "
            "So each line is read as one row, with its quotation marks."
        )
        return [_quoted(line, separator) for line in lines]
    return lines


def _quoted(line: str, separator: str) -> str:
    cells = line.rstrip("\r\n").replace('"', '""').split(separator)
    return separator.join(f'"{cell}"' if cell.strip() else cell for cell in cells) + "\n"


def _cells(text: TextTable, start: int) -> list[list[str]]:
    """Spaces are padding only where the header has them after its separators too."""
    first, separator = text.rows[max(start - 1, 0)].text, text.separator
    is_padded = separator == " " or f"{separator} " in first
    rows = []
    for line, written, _ in text.rows[start:]:
        if written.endswith("\r") and first.endswith("\n"):
            raise InvalidInput(
                f"{text.path}, line {line}: a carriage return may end the row or be part of a "
                "text. Save the table as Parquet or JSON Lines."
            )
        bare = written.strip().replace("\t", " ") if separator == " " else written
        try:
            cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=is_padded))
        except csv.Error as error:
            raise InvalidInput(f"{text.path}, line {line}: is a quote left open?") from error
        text.check_width(line, len(cells), cells[text.width :])
        rows.append(cells[: text.width])
    return rows
