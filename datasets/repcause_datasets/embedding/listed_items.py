"""The items that a column lists: texts, or the names of image or sound files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.files import file_hash, typed_path
from repcause_datasets.readers.item_tables import kind_of
from repcause_datasets.representations.items.media import (
    check_white,
    read_picture,
    read_sound,
    refuse_other_formats,
)
from repcause_datasets.seeds import digest
from repcause_datasets.terminal import steps

MEND = "Mend or remove that row, and run this again: the rows before it are kept."


class ListedItems:
    """Refuses at once what it can tell from the cells. Files' names start from `root`."""

    def __init__(self, kind: str, cells: list[str], root: Path, white: float | None) -> None:
        self.kind, self._cells, self._root, self._white = kind, cells, root, white
        self._files = [] if kind == "text" else [root / typed_path(cell) for cell in cells]
        if sidecars := [file for file in self._files if file.name.startswith("._")]:
            raise InvalidInput(
                f"{len(sidecars):,} of the table's files, such as {sidecars[0]}, are no {kind}s: "
                "macOS keeps its notes on a file under such a name. Remove those rows."
            )
        # os.path, as pathlib raises an error for a cell that is too long to be a name.
        if missing := [file for file in self._files if not os.path.isfile(file)]:  # noqa: PTH113
            raise InvalidInput(
                f"Missing: {len(missing):,} of the table's {len(cells):,} {kind} files, such as "
                f"{str(missing[0])[:300]}. Give --root the folder that the paths start from, or "
                "remove those rows."
            )
        if kind == "sound":
            refuse_other_formats(self._files)
        if kind == "image":
            check_white(self._files, white)
        elif white is not None:
            raise InvalidInput(f"--white is for images, and these items are {kind}s.")

    def refuse_files_among_texts(self) -> None:
        """Else the other rows would decide whether a model like CLIP sees a file or its name."""
        for row, cell in enumerate(self._cells):
            is_file = os.path.isfile(self._root / typed_path(cell.strip()))  # noqa: PTH113
            if is_file and kind_of(pd.Series([cell])) != "text":
                raise InvalidInput(
                    f"Row {row + 1:,} of the data names the file {cell}, and most rows do not. "
                    "The model takes both files and texts, so give it one kind at a time."
                )

    def __len__(self) -> int:
        return len(self._cells)

    def telling_rows(self) -> list[int]:
        """The first two and the longest text, on which a model's faults would show."""
        rows = range(len(self))
        longest = max(rows, key=lambda row: len(self._cells[row])) if self.kind == "text" else 0
        return sorted({*rows[:2], longest})

    def read(self, row: int) -> Any:
        with _at_row(row):
            if self.kind == "image":
                return read_picture(self._files[row], self._white)
            return read_sound(self._files[row]) if self.kind == "sound" else self._cells[row]

    def digests(self, batches: list[range]) -> list[str]:
        """One for each batch, which changes with the content of any of its items."""
        return [
            digest(self._white, [self._content(row) for row in batch])
            for batch in steps(batches, f"Checking the {self.kind}s")
        ]

    def _content(self, row: int) -> str:
        with _at_row(row):
            return self._cells[row] if self.kind == "text" else file_hash(self._files[row])


@contextmanager
def _at_row(row: int) -> Iterator[None]:
    try:
        yield
    except (DamagedData, OSError) as error:
        raise DamagedData(f"Row {row + 1:,} of the data: {error}\n{MEND}") from error
