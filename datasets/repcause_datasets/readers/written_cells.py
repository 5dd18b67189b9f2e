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
    without_repeated_header,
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
LONE_COLUMN_OF_R = re.compile(r'"[\w.]+"\r?\n"1"([ \t])')  # above its row names, no name


def written_cells(
    path: Path, is_data: Callable[[list[str]], bool], column: str
) -> tuple[pd.DataFrame, list[int]]:
    """The rows under their line numbers, and the lines between them whose cells are all empty.

    `column` is a name that the header should have. `is_data` recognises a row that is no header.
    """
    lines = read_lines(path, keeps_line_ends=True)
    if of_r := LONE_COLUMN_OF_R.match("".join(lines[:2])):
        lines[0] = f'""{of_r[1]}{lines[0]}'
    wanted = re.compile(re.escape(column.strip()), re.IGNORECASE) if column else TEXT_HEADER
    titles, separator = _header_with(wanted, lines) or (0, _separator(path, lines))
    skipped = [at for at, line in enumerate(lines[:titles], start=1) if line.strip(' "\r\n\t,;|')]
    lines[:titles] = [""] * titles
    text = TextTable(path, _quoted_well(path, lines, separator), separator)
    start = first_record(text, lambda _: False)
    if is_data(names_above(text, start)):
        start = first_record(text, is_data)
    names = names_above(text, start)
    text.check_rows(start)
    skipped += [row.line for row in text.rows[:start][:-1]]
    say_skipped(path, skipped, "it is a title")
    index = pd.Index([row.line for row in text.rows[start:]], name="line")
    cells = pd.DataFrame(_cells(text, start), index, dtype=str)
    if is_data(list(cells.iloc[0])):
        cells = without_repeated_header(path, cells, names)
    elif text.width > 1 and len(again := index[(cells == names).all(axis=1)]):
        say(f"Line {again[0]} of {path} repeats the header, and counts as a row.")
    return with_names(path, cells, names), text.empty_lines(start)


def _header_with(name: re.Pattern[str], lines: list[str]) -> tuple[int, str] | None:
    """The count of lines above a header that has this name, and its separator.

    Texts may hold any sign, so such a header is surer than the rows below it.
    """
    for at, line in enumerate(lines[:MAX_TITLE_ROWS]):
        if at == 0 or END_OF_TITLE.fullmatch(lines[at - 1]):
            space = " " if line.startswith('"') else ""  # as R writes; a bare name may hold one
            for separator in NO_SEPARATOR + SEPARATORS + space:
                names = next(loose_reader([line], separator))
                if any(name.fullmatch(cell.strip(" ")) for cell in names):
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
    reader, line = loose_reader(lines, separator, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        found = f"{path}, line {line}: a quotation mark does not enclose a whole cell."
        if lines[0].startswith('"') and '\\"' in lines[line - 1]:
            raise InvalidInput(f"{found} In R, save the table with write.csv.") from error
        say(f"{found} So each line is read as one row, with its quotation marks.")
        return [_quoted(line, separator) for line in lines]
    return lines


def _quoted(line: str, separator: str) -> str:
    cells = line.rstrip("\r\n").replace('"', '""').split(separator)
    return separator.join(f'"{cell}"' if cell.strip() else cell for cell in cells) + "\n"


def _cells(text: TextTable, start: int) -> list[list[str]]:
    """Spaces are padding only where the header has them after each of its separators too."""
    first, separator = text.rows[max(start - 1, 0)].text, text.separator
    is_padded = separator == " " or first.count(f"{separator} ") == first.count(separator) > 0
    rows = []
    for line, written, count in text.rows[start:]:
        if written.endswith("\r") and first.endswith("\n"):
            raise InvalidInput(
                f"{text.path}, line {line}: a carriage return may end the row or be part of a "
                "text. Save the table as Parquet or JSON Lines."
            )
        bare = written.strip() if separator == " " else written
        try:
            cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=is_padded))
        except csv.Error as error:
            raise InvalidInput(f"{text.path}, line {line}: is a quote left open?") from error
        is_aligned = separator == " " and '"' not in written  # perhaps with tabs
        if is_aligned or len(cells) != count:  # a space before a quoted cell is padding too
            cells = text.split(written)
        rows.append(cells[: text.width])
    return rows
