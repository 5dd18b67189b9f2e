"""A file's lines of text, unpacked and decoded."""

import io
from pathlib import Path

import fsspec
from bs4 import UnicodeDammit

from repcause_datasets.errors import InvalidInput
from repcause_datasets.terminal import say

MAX_BYTES = 2_000_000_000


def read_lines(path: Path, keeps_line_ends: bool = False) -> list[str]:
    """Each ends in a line feed, or with `keeps_line_ends` as it was written."""
    encoded = io.BytesIO(_text(path).encode())  # a StringIO would take four bytes a character
    return list(io.TextIOWrapper(encoded, "utf-8", newline="" if keeps_line_ends else None))


def _text(path: Path) -> str:
    decoded = UnicodeDammit(_content(path), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text:  # pandas would end the cell there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InvalidInput(f"{path} is neither Parquet nor CSV (line {line} holds a NUL).")
    if decoded.contains_replacement_characters:
        say(f"Read {path} with \ufffd for the bytes that are no text. Save it again as UTF-8.")
    elif decoded.original_encoding != "utf-8":
        say(
            f"Read {path} as {decoded.original_encoding}, because it is not valid UTF-8. "
            "If it was meant to be, its accents are now garbled: save it again as UTF-8."
        )
    return text


def _content(path: Path) -> bytes:
    """Unpacked if the name ends in .gz, .bz2, .xz or .zip."""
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
    if not data:
        raise InvalidInput(f"{path} is empty.")
    return bytes(data)
