"""A job's own working folder, so that two jobs may save a file of the same name.

It lies in a mirror of the folders above the caller's, where a path such as ../data means the same.
"""

# Unlike Path.glob, glob takes any text as a pattern.
# ruff: noqa: PTH207

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path

from repcause_datasets.files import home

MAX_COPIED_BYTES = 200 * 10**6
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
        """What a relative path starts with. It may lack its suffix, or be a pattern."""
        if not text or text.startswith(("/", "~")) or "\0" in text:
            return []
        parts = Path(os.path.normpath(text)).parts
        start = str(Path(*parts[: parts.count("..") + 1]))
        if os.path.lexists(self.origin / start):
            return [start]
        pattern = PLACEHOLDER.sub("*", start)
        if not re.search(r"\w", pattern):  # such as "{}", which is no name
            return []
        return glob(pattern, root_dir=self.origin) or glob(f"{pattern}.*", root_dir=self.origin)

    def provide(self, name: str) -> bool:
        """Whether it gave the job a copy. A folder or a large file is linked, and so shared."""
        source = Path(os.path.normpath(self.origin / name))
        with suppress(OSError):  # the method meets the same error, if it needs the file
            return self._provide(source)
        return False

    def _provide(self, source: Path, may_copy: bool = True) -> bool:
        mirror = self._mirror(source)
        is_written = mirror.is_file() and mirror.stat().st_mtime > 0
        if source in self._provided or is_written:
            return False
        self._provided.add(source)
        if mirror.is_dir():
            self._filled[mirror] = source
            for child in source.iterdir():
                self._provide(child, may_copy=False)
            return False
        mirror.unlink(missing_ok=True)  # a setting goes before a file of the method's own
        if may_copy and source.is_file() and source.stat().st_size <= MAX_COPIED_BYTES:
            os.utime(shutil.copy(source, mirror), PROVIDED)
            return True
        mirror.symlink_to(source)
        return False

    def original(self, path: str) -> str:
        """The real path of what the job means."""
        real = os.path.realpath(path)
        return str(self._filled.get(Path(real), real))

    def keep(self, destination: Path) -> bool:
        """Moves what the job wrote there. Returns whether there was anything."""
        files = (Path(folder, name) for folder, _, names in os.walk(self._root) for name in names)
        written = [f for f in files if not f.is_symlink() and f.is_file() and f.stat().st_mtime > 0]
        for file in written:
            kept = destination / os.path.relpath(file, self.folder).replace("../", "")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, kept)
        return bool(written)

    def _mirror(self, path: Path) -> Path:
        return self._root / path.relative_to(path.anchor)
