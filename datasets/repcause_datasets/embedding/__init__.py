"""`repcause embed`: runs a model on a table's images, sounds or texts, for one array a layer.

No vector depends on chance, or on the other rows.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.linalg import norm
from PIL import ImageOps

from repcause_datasets.embedding.layer_files import LayerWriter
from repcause_datasets.errors import DamagedData, InvalidInput, cause_of
from repcause_datasets.files import file_hash, typed_path
from repcause_datasets.readers.item_tables import column_named, item_column, kind_of, read_items
from repcause_datasets.representations.encoders.models import Encoder, joined_layers
from repcause_datasets.representations.encoders.pretrained import files_of, open_encoder
from repcause_datasets.representations.items.media import (
    Sound,
    check_white,
    read_picture,
    read_sound,
    refuse_other_formats,
)
from repcause_datasets.seeds import digest
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say, steps

# Raise it whenever an item's vector changes, so that old and new vectors never share a file.
EDITION = "3"

MEND = "Mend or remove that row, and run this again: the rows before it are kept."

# Some of these get padded, whatever the tokenizer, and however long the first rows are.
UNEVEN_TEXTS = ["a", "a a", "a a a", "a a a a a a"]
# As a share of a vector's length. A GPU rounds its convolutions far more coarsely.
CPU_ROUNDING, GPU_ROUNDING = 2e-5, 5e-3


def embed_table(
    model: str,
    table: Path,
    out: Path,
    column: str | None = None,
    root: Path | None = None,
    layers: Sequence[int | str] = (),
    device: str = "cpu",
    revision: str | None = None,
    white: float | None = None,
) -> dict[str, tuple[int, int]]:
    """Write `out`, and return its arrays' shapes. `layers` are numbers, "output" or "all"."""
    if out.suffix != ".safetensors":
        raise InvalidInput(f"--out must end in .safetensors, and {out} does not.")
    cells, layers = read_items(table, column or "").cells, layers or ["all"]
    candidates = [column_named(cells, column)] if column else [cells[name] for name in cells]
    kinds = {kind_of(candidate) for candidate in candidates}
    encoder = open_encoder(
        model,
        revision,
        device=device,
        tower=next((kind for kind in ("image", "sound") if kind in kinds), "text"),
        layers=set(layers) != {"output"},
        output="output" in layers,
    )
    listed = item_column(cells, encoder.kind, column).tolist()
    items = ListedItems(encoder.kind, listed, root or table.parent, white)
    if encoder.kind == "text" and encoder.has_towers:
        items.refuse_files_among_texts()
    run = Batches(model, encoder, items)
    chosen = _chosen(layers, len(run.widths), model)
    widths = {name: run.widths[place] for name, place in chosen.items()}
    for note in encoder.cuts(listed):
        say(note)

    rows = range(len(items))
    batches = [rows[first : first + encoder.batch] for first in rows[:: encoder.batch]]
    # The Hub's cache names a model's folder for its commit.
    commit = encoder.folder.name if encoder.folder.parent.name == "snapshots" else ""
    is_local = typed_path(model).is_dir()
    weights = [file_hash(file) for file in files_of(encoder.folder)] if is_local else commit
    digests = [digest(EDITION, weights, chosen, batch) for batch in items.digests(batches)]
    made_of = {"model": model, "revision": commit, "edition": EDITION, "digest": digest(digests)}
    writer = LayerWriter(out, widths, made_of | {"white": str(white or "")})
    if not writer.is_finished():
        with writer.locked():
            say(f"Embedding {len(rows):,} {items.kind}{'s' if len(rows) > 1 else ''}.")
            if done := writer.resume(digests, encoder.batch, len(rows)):
                say(f"Resuming after row {batches[done - 1].stop:,}.")
            for at in steps(range(done, len(batches)), "Embedding"):
                vectors = run.vectors(batches[at])
                writer.add(digests[at], {name: vectors[place] for name, place in chosen.items()})
            writer.finish(len(rows))
    return {name: (len(rows), width) for name, width in widths.items()}


def _chosen(layers: Sequence[int | str], arrays: int, model: str) -> dict[str, int]:
    """Each wanted array's name, and its place among those that the encoder gives."""
    count = arrays - 1 if "output" in layers else arrays
    numbers = [number for number in layers if isinstance(number, int)]
    for number in numbers:
        if not -count <= number < count:
            raise InvalidInput(f"{model} has no layer {number}; it has 0 to {count - 1}.")
    places = range(count) if "all" in layers else sorted(number % count for number in numbers)
    chosen = {f"layer_{place}": place for place in places}
    return chosen | {"output": count} if "output" in layers else chosen


class ListedItems:
    """The items that a column lists: texts, or names of files that start from `root`.

    Refuses at once what it can tell from the cells.
    """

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


class Batches:
    """Tries a few rows alone and together, before any time is spent on the others."""

    def __init__(self, model: str, encoder: Encoder, items: ListedItems) -> None:
        self._model, self._encoder, self._items = model, encoder, items
        self._rounding = CPU_ROUNDING if encoder.usage.device == "cpu" else GPU_ROUNDING
        rows = items.telling_rows()
        tried = [items.read(row) for row in rows]
        with suppress(Exception):  # BigBird changes its attention for good at its first short text
            encoder.encode(_unlike(tried[0])[:1])
        alone = self._one_by_one(tried, rows)
        if not self._agree(alone, self._one_by_one(tried, rows)):
            raise InvalidInput(
                f"{model} cannot be used: it draws at random, so one item gets different vectors."
            )
        self.widths = [layer.shape[1] for layer in alone]
        self._keeps_apart = self._agrees_in_a_batch(tried, alone)
        if not self._keeps_apart:
            say(f"{model} gives other vectors in a batch, so it gets one item at a time.")

    def vectors(self, rows: range) -> list[Array]:
        read = [self._items.read(row) for row in rows]
        if self._keeps_apart:
            with suppress(Exception):  # alone, each item either works or shows which row it is
                return self._encoder.encode(read)
        return self._one_by_one(read, rows)

    def _one_by_one(self, read: Sequence[Any], rows: Sequence[int]) -> list[Array]:
        vectors = []
        for row, item in zip(rows, read, strict=True):
            try:
                vectors.append(self._encoder.encode([item]))
            except Exception as error:  # a forward pass raises errors of many kinds
                advice = f"\n{MEND}" if row else ""  # at the first row, the model may be at fault
                raise InvalidInput(
                    f"Row {row + 1:,} of the data cannot be embedded by {self._model}: "
                    f"{cause_of(error)}{advice}"
                ) from error
        return joined_layers(vectors)

    def _agrees_in_a_batch(self, tried: list[Any], alone: list[Array]) -> bool:
        added = _unlike(tried[0])
        try:
            expected = joined_layers([alone, *(self._encoder.encode([item]) for item in added)])
            return self._agree(expected, self._encoder.encode([*tried, *added]))
        except Exception:  # it takes items one at a time, as we have seen
            return False

    def _agree(self, first: list[Array], second: list[Array]) -> bool:
        return all(
            (norm(one - other, axis=1) <= self._rounding * norm(one, axis=1)).all()
            for one, other in zip(first, second, strict=True)
        )


def _unlike(item: Any) -> list[Any]:
    """Neighbours that would show in its vector, even if the table's first rows are all alike."""
    if isinstance(item, str):
        return UNEVEN_TEXTS
    if isinstance(item, Sound):
        return [Sound(0.5 - item.samples[::-1] / 2, item.rate)]
    return [ImageOps.invert(item), item.resize((item.width * 2, item.height))]
