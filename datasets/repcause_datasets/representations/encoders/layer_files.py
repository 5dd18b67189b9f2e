"""Writes a safetensors file of layers a batch at a time, and picks up where a stopped run was."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import atomic, writing
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

FLOAT_BYTES = 4


class LayerWriter:
    """Until `finish`, a folder beside the file has each layer's rows and a line for each batch."""

    def __init__(self, out: Path, widths: Mapping[str, int]) -> None:
        self._out, self._widths = out, widths
        self._folder = out.with_name(f"{out.name}.partial")
        self._journal = self._folder / "batches"

    @contextmanager
    def locked(self) -> Iterator[Self]:
        """The lock lies beside the rows, so that a run needs no other place to write to."""
        with writing(self._out):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(self._folder / "lock", timeout=0):
                    yield self
            except Timeout as error:
                raise InvalidInput(f"Another run is writing {self._out}.") from error

    def resume(self, digests: Sequence[str], batch: int, rows: int) -> int:
        """Keep the leading batches that were written under these digests, and count them."""
        for name in ("batches", *self._widths):
            (self._folder / name).touch()
        written = self._journal.read_bytes().split()
        stored = min(
            (self._folder / name).stat().st_size // (width * FLOAT_BYTES)
            for name, width in self._widths.items()
        )
        done = 0
        for found, wanted in zip(written, digests, strict=False):
            if found != wanted.encode() or min((done + 1) * batch, rows) > stored:
                break
            done += 1
        if written and not done:
            say(
                f"Starting again: {self._folder} was left by an earlier release, or by a run with "
                "another model, other items or other layers."
            )
        self._journal.write_text("".join(f"{each}\n" for each in digests[:done]))
        for name, width in self._widths.items():
            with (self._folder / name).open("r+b") as file:
                file.truncate(min(done * batch, rows) * width * FLOAT_BYTES)
        return done

    def add(self, digest: str, layers: Mapping[str, Array]) -> None:
        for name, values in layers.items():
            with (self._folder / name).open("ab") as file:
                file.write(values.astype("<f4").tobytes())
        with self._journal.open("a") as file:
            file.write(f"{digest}\n")

    def finish(self, rows: int, metadata: Mapping[str, str]) -> None:
        """The header is ours because the library writes only what is in memory."""
        header: dict[str, object] = {"__metadata__": metadata}
        end = 0
        for name, width in self._widths.items():
            start, end = end, end + rows * width * FLOAT_BYTES
            header[name] = {"dtype": "F32", "shape": [rows, width], "data_offsets": [start, end]}
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        with atomic(self._out) as scratch, scratch.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for name in self._widths:
                with (self._folder / name).open("rb") as layer:
                    shutil.copyfileobj(layer, file)
        shutil.rmtree(self._folder)
