"""Writes a safetensors file of layers a batch at a time, and picks up where a stopped run was."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import writing
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

FLOAT_BYTES = 4
# What a run puts into its folder, and what safetensors, macOS and NFS add to that.
OWN_FILES = re.compile(r"lock|batches|whole|output|layer_\d+|\.(tmp|_|DS_Store|nfs).*")


class LayerWriter:
    """Until `finish`, a folder beside the file has each layer's rows and a line for each batch."""

    def __init__(self, out: Path, widths: Mapping[str, int], made_of: dict[str, str]) -> None:
        self._out, self._widths, self._made_of = out, widths, made_of
        self._folder = out.with_name(f"{out.name}.partial")
        self._journal = self._folder / "batches"

    def is_finished(self) -> bool:
        """Whether this very file is there already. Any other in its place is refused."""
        if not os.path.lexists(self._out):
            return False
        try:
            with safe_open(self._out, framework="np") as stored:
                found = stored.metadata() or {}
        except (SafetensorError, OSError):
            found = {}
        if found.get("digest") == self._made_of["digest"]:
            return True
        origin = "was not made from this model, these items, these layers and this --white"
        if "digest" in found and found.get("edition") != self._made_of["edition"]:
            origin = "was made by an earlier release, whose vectors may differ from today's"
        raise InvalidInput(f"{self._out} exists, and {origin}. Delete it, or choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock lies beside the rows, so that a run needs no other place to write to."""
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            if not all(OWN_FILES.fullmatch(file.name) for file in self._folder.iterdir()):
                raise InvalidInput(
                    f"{self._folder} has files that `embed` did not write, and it needs that "
                    "folder for its work. Move it, or choose another --out."
                )
            try:
                with FileLock(self._folder / "lock", timeout=0):
                    yield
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
                "another model, other items, other layers or another --white."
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

    def finish(self, rows: int) -> None:
        """The layers are mapped and not read, so the file may be larger than the memory."""
        layers: dict[str, Array] = {
            name: np.memmap(self._folder / name, "<f4", "r", shape=(rows, width))
            for name, width in self._widths.items()
        }
        whole = self._folder / "whole"
        try:
            save_file(layers, whole, self._made_of)
        except SafetensorError as error:
            raise OSError(error) from error
        shutil.copymode(self._journal, whole)  # the library lets only the owner read it
        if not self.is_finished():  # someone may have taken the name in the meantime
            whole.replace(self._out)
        shutil.rmtree(self._folder, ignore_errors=True)  # NFS keeps files that are still open
