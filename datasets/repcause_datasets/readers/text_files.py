"""The one route from a text file to its cells, each as text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import fsspec
import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers import headers
from repcause_datasets.readers.headers import HEAD_ROWS, Line, filled, is_number, trimmed
from repcause_datasets.terminal import say

MAX_BYTES, BLOCK_BYTES = 2_000_000_000, 1 << 20
MAX_CELLS, BATCH_CELLS = 250_000_000, 1_000_000
# In order of preference: between semicolons or tabs, a comma is a decimal mark.
SEPARATORS, NO_SEPARATOR = "\t;,|", "\x1f"
# A spreadsheet's error values, such as #DIV/0! and #N/A, are cells and not comments.
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
END_OF_TITLE = re.compile(r'[\s",;|]*|(#|sep=).*\s*')

csv.field_size_limit(MAX_BYTES)


def read_lines(path: Path) -> list[str]:
    """Unpacked and decoded, each with its own ending."""
    if not (content := _content(path)):
        raise InvalidInput(f"{path} is empty.")
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", str(decoded.original_encoding)
    if "\0" in text:
        raise InvalidInput(f"{path} is neither Parquet nor CSV: it holds a NUL.")
    if not encoding.startswith("utf") or decoded.contains_replacement_characters:
        if not content.decode(errors="ignore").isascii():
            line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
            raise InvalidInput(
                f"{path}, line {line}: a byte is not UTF-8, though other letters of the file are. "
                "Mend that line or, if the file is in Windows-1252, save it again as UTF-8."
            )
        if encoding != "windows-1252":
            raise InvalidInput(f"{path} is in an unknown encoding. Save it again as UTF-8.")
        say(f"Read {path} as {encoding}, because it is not UTF-8.")
    del content, decoded  # each is as large as the file
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _content(path: Path) -> bytes:
    unpack = fsspec.compression.compr[fsspec.utils.infer_compression(path.name)]
    try:
        with path.open("rb") as packed, unpack(packed, mode="r") as file:
            blocks = iter(lambda: file.read(BLOCK_BYTES), b"")
            content = b"".join(islice(blocks, MAX_BYTES // BLOCK_BYTES + 1))
    except Exception as error:  # each kind of compression has errors of its own
        raise InvalidInput(f"{path} cannot be read: {error}") from error
    check_size(path, size=len(content))
    return content


def check_size(path: Path, cells: int = 0, size: int = 0) -> None:
    if cells > MAX_CELLS or size > MAX_BYTES:
        limit = f"{MAX_CELLS:,} values" if cells else f"{MAX_BYTES / 1e9:g} GB"
        raise InvalidInput(f"{path} holds more than {limit}. Use fewer rows.")


@dataclass(frozen=True)
class Text:
    """Lines, and how they are cut into cells. A line that is skipped is blanked."""

    path: Path
    lines: list[str]
    separator: str
    has_quoting: bool = True

    def split(self, lines: list[str], keeps_spaces: bool = False, strict: bool = False) -> Any:
        if self.separator == " ":  # tabs may align the columns too
            lines = [line.strip() if '"' in line else " ".join(line.split()) for line in lines]
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
            skipinitialspace=not keeps_spaces,
            strict=strict,
        )

    def rows(self, first: int = 1, count: int | None = None) -> Iterator[Line]:
        """Of `count` lines, from the line of this number."""
        lines = self.lines[first - 1 :][:count]
        reader, done = self.split(lines), 0
        for cells in reader:
            yield Line(first + done, "".join(lines[done : reader.line_num]), cells)
            done = reader.line_num

    def head(self) -> list[Line]:
        """The first rows that hold anything, without the spaces around their cells."""
        first = next((at for at, line in enumerate(self.lines, 1) if line.strip()), 1)
        rows = (row for row in self.rows(first, 100 * HEAD_ROWS) if any(map(str.strip, row.cells)))
        return [r._replace(cells=list(map(str.strip, r.cells))) for r in islice(rows, HEAD_ROWS)]


def read_text(
    path: Path, wanted: re.Pattern[str], of_numbers: bool
) -> tuple[pd.DataFrame, list[str], list[int]]:
    """The cells under their line numbers, any names of the columns, and the lines of empty rows.

    `wanted` is a name that the header may have. Only a table of numbers has comments.
    """
    check_size(path, size=path.stat().st_size)
    written = read_lines(path)
    lines = ["" if of_numbers and COMMENT.match(line) else line for line in written]
    titles, separator = _header_with(wanted, Text(path, lines, "")) or (0, "")
    lines[:titles] = [""] * titles
    text = _checked_for_quotes(Text(path, lines, separator or _separator(path, lines, of_numbers)))
    if not (head := text.head()):
        raise InvalidInput(f"{path} is empty.")
    usual = mode(len(row.cells) for row in reversed(head))
    # A separator at the end of every line opens no column.
    width = max(len(trimmed(row.cells)) for row in head if len(row.cells) == usual)
    start = 1 if separator else headers.find_header(path, head, width, of_numbers)
    if start >= len(head):
        raise InvalidInput(f"{path} holds no rows of data.")
    if start:
        above = head[start - 1]
        names = headers.column_names(path, above, head[start:], width, of_numbers)
    else:  # numpy.savetxt writes its header as a comment
        above = Line(head[0].number - 1, "", [])
        comment = written[above.number - 1].strip("# \r\n") if above.number else ""
        names = [name.strip() for name in next(text.split([comment]))]
        names = names if len(names) == width and filled(names) else []
    if of_numbers and len(names) != 2 and _has_one_number_a_line(text, head[start:]):
        text, width = replace(text, separator=NO_SEPARATOR), 1
        names = above.cells if len(above.cells) == 1 else []
    below = range(above.number + 1, len(lines) + 1)
    comments = [n for n in below if not lines[n - 1] and _is_whole_row(text, written[n - 1], width)]
    say_skipped(path, comments if width > 1 else [], "it starts with #")
    skipped = range(1, above.number + (0 if names else 1))
    titled = [n for n in skipped if not END_OF_TITLE.fullmatch(written[n - 1])]
    say_skipped(path, titled, "it is a title")
    is_padded = above.text.count(f"{text.separator} ") == above.text.count(text.separator) > 0
    keeps_spaces = not (of_numbers or is_padded or text.separator == " ")
    cells, empty = _cells(text, above, width, keeps_spaces)
    return cells, names, empty


def _header_with(name: re.Pattern[str], text: Text) -> tuple[int, str] | None:
    """The count of lines above a header that has this name, and its separator.

    Texts may hold any sign, so such a header is surer than the rows below it.
    """
    lines = text.lines[: headers.MAX_TITLE_ROWS]
    if of_r := re.match(r'"[\w.]+"\r?\n"1"([ \t,;])', "".join(lines[:2])):
        return 0, of_r[1]  # R writes row names, and no name above them
    for at, line in enumerate(lines):
        if at == 0 or END_OF_TITLE.fullmatch(lines[at - 1]):
            space = " " if line.startswith('"') else ""  # as R writes; a bare name may hold one
            for separator in NO_SEPARATOR + SEPARATORS + space:
                cells = next(replace(text, separator=separator).split([line]))
                if any(name.fullmatch(cell.strip(" ")) for cell in cells):
                    return at, separator
    return None


def _separator(path: Path, lines: list[str], of_numbers: bool) -> str:
    """The one that cuts the most rows into equally many cells; failing that, white space."""
    start = "".join(islice(filter(str.strip, lines), HEAD_ROWS))
    heads = {each: Text(path, lines, each).head() for each in SEPARATORS if each in start}
    shares = {" ": 0.0}
    for separator, head in heads.items():
        counts = [len(row.cells) for row in head]
        if counts and (usual := mode(reversed(counts))) > 1:
            shares[separator] = counts.count(usual) / len(counts)
    separator = max(shares, key=lambda each: shares[each])
    if of_numbers and separator != "\t":
        return separator
    rows = [row.cells for row in heads.get(separator) or Text(path, lines, " ").head()]
    if of_numbers:  # Tübingen's files mix tabs with spaces, and repeat them
        words = [cell.split() for cells in rows for cell in cells]
        is_mixed = any(len(each) > 1 and all(map(is_number, each)) for each in words)
        is_ragged = len({len(cells) for cells in rows if any(map(is_number, cells))}) > 1
        return " " if is_mixed or is_ragged else separator
    is_ragged = len({len(cells) for cells in rows[2:]}) > 1
    if not rows or separator != " ":
        return NO_SEPARATOR if is_ragged and len(rows[0]) == 1 else separator
    has_one_name = len(rows[0]) == 1 and not is_number(rows[0][0])  # CelebA counts its rows there
    names_texts = any(map(headers.TEXT_HEADER.fullmatch, rows[0]))  # which hold spaces themselves
    is_lone = is_ragged or has_one_name or names_texts or len(rows[-1]) == 1
    return NO_SEPARATOR if is_lone else " "


def _checked_for_quotes(text: Text) -> Text:
    """In a file that was joined by hand, quotation marks are part of the texts."""
    if not any('"' in line for line in text.lines):
        return text
    reader, number = text.split([line.rstrip(" \r\n") for line in text.lines], strict=True), 1
    try:
        for _ in reader:
            number = reader.line_num + 1
    except csv.Error as error:
        found = f"{text.path}, line {number}: a quotation mark does not enclose a whole cell."
        if '\\"' in text.lines[number - 1] and text.lines[0].startswith('"'):
            raise InvalidInput(f"{found} In R, save the table with write.csv.") from error
        edge = re.escape(text.separator)
        quoted = re.compile(rf'(^|{edge})"([^"]|"")*"({edge}|\s*$)')
        if other := next((at for at, line in enumerate(text.lines, 1) if quoted.search(line)), 0):
            raise InvalidInput(
                f"{found} Those of line {other} do, so they may be quoting or part of the text. "
                "Mend the first, or save the table as Parquet or JSON Lines."
            ) from error
        say(f"{found} So each line is read as one row, with its quotation marks.")
        return replace(text, has_quoting=False)
    return text


def _has_one_number_a_line(text: Text, rows: list[Line]) -> bool:
    """Whether the commas mark the decimals of a lone column."""
    lines = [row.text.strip() for row in rows]
    could_be = all(re.fullmatch(r"(?i)-?\d+(,\d+(e[-+]?\d+)?)?", line) for line in lines)
    if text.separator != "," or not could_be:
        return False
    if any(re.search(r"^-0,|,0\d", line) for line in lines):  # no whole number is written so
        return True
    raise InvalidInput(
        f"{text.path}, line {rows[0].number}: {lines[0]} could be one number or two. "
        "Write decimal points, or add a header that names both columns."
    )


def _cells(
    text: Text, above: Line, width: int, keeps_spaces: bool
) -> tuple[pd.DataFrame, list[int]]:
    """In Arrow's arrays, which take little more memory than the file."""
    first = above.number + above.text.rstrip().count("\n") + 1
    check_size(text.path, len(text.lines) * width)
    batch, batches, numbers, empty, joined = [], [], [], [], []
    for row in text.rows(first):
        number, written, cells = row
        is_lone_cell = '"' in written or (keeps_spaces and number < len(text.lines))
        if not any(map(str.strip, cells)) and not (width == 1 and is_lone_cell and cells):
            if written.strip("\r\n") or (width == 1 and written):
                empty.append(number)
            continue
        if len(cells) < width or filled(cells[width:]):
            raise InvalidInput(
                f"{text.path}, line {number}, column {min(len(cells), width) + 1}: "
                f"this row has {len(cells)} cells and the others have {width}."
            )
        if written.endswith("\r") and above.text.endswith("\n"):
            raise InvalidInput(
                f"{text.path}, line {number}: a carriage return may end the row or be part of a "
                "text. Save the table as Parquet or JSON Lines."
            )
        if "\n" in written[:-1]:
            joined.append(row)
        if keeps_spaces and len(exact := next(text.split([written], True))) == len(cells):
            cells = exact  # else a space pads a quoted cell
        numbers.append(number)
        batch.append(cells[:width])
        if len(batch) * width >= BATCH_CELLS:
            batches.append(_columns(batch))
            batch = []
    _check_joined_lines(text, joined, width)
    table = pa.concat_tables([*batches, _columns(batch)] if batch else batches)
    cells = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(pd.Index(numbers, name="line"))
    return cells, [number for number in empty if width > 1 or number < numbers[-1]]


def _columns(rows: list[list[str]]) -> pa.Table:
    columns = (pa.array(cells, pa.string()) for cells in zip(*rows, strict=True))
    return pa.table({str(at): column for at, column in enumerate(columns)})


def _check_joined_lines(text: Text, joined: list[Line], width: int) -> None:
    """Two stray quotation marks join the lines between them, though each is a whole row."""
    parts = [row.text.rstrip("\r\n").split("\n") for row in joined]
    ends = [line for lines in parts for line in (lines[0], lines[-1])]
    if not joined or not all(_is_whole_row(text, line, width) for line in ends):
        return
    first = joined[0].number
    last = first + len(parts[0]) - 1
    found = f"{text.path}, line {first}: a quotation mark opens a cell that runs to line {last}"
    is_lone_csv = width == 1 and ".csv" in text.path.name.lower()
    if text.separator != "," and not is_lone_csv:  # only CSV has a standard for quotes
        raise InvalidInput(
            f"{found}, but these lines could also be rows. "
            "Save the table as Parquet or JSON Lines, or as CSV from pandas or a spreadsheet."
        )
    say(f"{found}, so these lines count as one row.")


def _is_whole_row(text: Text, line: str, width: int) -> bool:
    """Whether it would be, were its quotation marks plain text."""
    cells = next(replace(text, has_quoting=False).split([line]))
    return len(cells) >= width and not filled(cells[width:])


def say_skipped(path: object, lines: list[int], reason: str) -> None:
    if lines:
        others = f", and {len(lines) - 1:,} more like it" if len(lines) > 1 else ""
        say(f"Skipped line {lines[0]} of {path}, as {reason}{others}.")
