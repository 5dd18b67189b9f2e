"""A job's own working folder, so that two jobs may save a file of the same name.

It lies in a mirror of the folders above the caller's, where a path such as ../data means the same.
"""

# Unlike pathlib, os.path and glob raise nothing for a text that cannot name a file.
# ruff: noqa: PTH112, PTH207

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from itertools import chain, islice
from pathlib import Path

from repcause_datasets.files import home

MAX_COPIED_BYTES, MAX_COPIED_FILES = 200 * 10**6, 1000
PROVIDED = (0, 0)  # the times of a file that the job was given, until it writes to it
PLACEHOLDER = re.compile(r"\{[^}]*\}|%\d*[ds]")


class Workplace:
    def __init__(self, scratch: Path) -> None:
        self.origin, self._root = Path.cwd(), scratch.resolve() / "work"
        self.folder = self._mirror(self.origin)
        self._filled: dict[Path, Path] = {}  # the mirrors that show all of their original
        self._provided: set[Path] = set()

    def enter(self, own_files: Mapping[str, bytes]) -> None:
        """With a copy of the method's files."""
        os.environ["REPCAUSE_HOME"] = str(home().absolute())
        self.folder.mkdir(parents=True)
        for name, content in own_files.items():
            (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            os.utime(file, PROVIDED)
        os.chdir(self.folder)

    def named_by(self, text: str) -> list[str]:
        """The caller's files and folders behind a relative path, which may lack its suffix."""
        if not text or text.startswith(("/", "~")) or "\0" in text:
            return []
        name = os.path.normpath(text)
        if os.path.lexists(self.origin / name):
            return [name]
        pattern = PLACEHOLDER.sub("*", name)
        folder = Path(pattern.partition("*")[0] + "_").parent
        if folder.name and "*" in pattern:  # its files may be too many to copy
            return self.named_by(str(folder))
        if os.path.isdir(self.origin / folder):  # the job may mean to write there
            self._mirror(self.origin / folder).mkdir(parents=True, exist_ok=True)
        if not re.search(r"\w", pattern):  # such as "{}", which is no name
            return []
        return glob(pattern, root_dir=self.origin) or glob(f"{pattern}.*", root_dir=self.origin)

    def provide(self, name: str | Path, may_copy: bool = True) -> bool:
        """Whether it is a file, and the job got a copy. What is large is linked, and so shared."""
        source, mirror = self.origin / name, self._mirror(self.origin / name)
        is_linked = mirror.resolve() != mirror
        if is_linked or mirror in self._provided or _is_written(mirror):
            return False
        self._provided.add(mirror)
        with suppress(OSError):  # the method meets the same error, if it needs the file
            is_copied = may_copy and self._is_small(source)
            if mirror.is_dir() or (is_copied and source.is_dir()):
                mirror.mkdir(parents=True, exist_ok=True)
                self._filled[mirror] = source.resolve()
                for child in source.iterdir():
                    self.provide(child, is_copied)
                return False
            mirror.parent.mkdir(parents=True, exist_ok=True)
            mirror.unlink(missing_ok=True)  # a setting goes before a file of the method's own
            if is_copied and source.is_file():
                os.utime(shutil.copy(source, mirror), PROVIDED)
                return True
            mirror.symlink_to(source)
        return False

    def original(self, path: str) -> str:
        """The real path of what the job means."""
        real = Path(os.path.realpath(path))
        if real.parent in self._filled:
            return os.path.realpath(self._filled[real.parent] / real.name)
        return str(self._filled.get(real, real))

    def keep(self, destination: Path) -> bool:
        """Moves what the job wrote there. Returns whether there was anything."""
        files = (Path(folder, name) for folder, _, names in os.walk(self._root) for name in names)
        written = list(filter(_is_written, files))
        for file in written:
            kept = destination / os.path.relpath(file, self.folder).replace("../", "up/")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, kept)
        return bool(written)

    def _is_small(self, source: Path) -> bool:
        walk = os.walk(source, followlinks=True)
        inside = (Path(top, name) for top, folders, files in walk for name in folders + files)
        paths = list(islice(chain([source], inside), MAX_COPIED_FILES + 1))
        if len(paths) > MAX_COPIED_FILES or self._root.is_relative_to(source.resolve()):
            return False
        return sum(map(os.path.getsize, filter(os.path.isfile, paths))) <= MAX_COPIED_BYTES

    def _mirror(self, path: Path) -> Path:
        return self._root / os.path.normpath(path).lstrip("/")


def _is_written(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_mtime > 0
