"""Takes a job's readings, by hooks on Python's files, imports and environment variables."""

# Unlike pathlib, os.path raises nothing for a text that is too long to name a file.
# ruff: noqa: PTH110, PTH112, PTH113, PTH117, PTH118, PTH123, PTH207

import inspect
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from importlib.machinery import SourceFileLoader
from itertools import takewhile
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from repcause.plugins.code import Code, is_installed
from repcause.plugins.loader import instance_in
from repcause.running.readings import (
    ABSENT,
    INSTALLED,
    USUAL_PATH,
    Outside,
    stamps_at,
    subject,
    texts_in,
)
from repcause.running.workplace import Workplace
from repcause_datasets.files import home

SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
# Libraries open these in compiled code, which Python does not see.
OPENED_UNSEEN = (
    ".arrow",
    ".db",
    ".feather",
    ".h5",
    ".hdf5",
    ".onnx",
    ".parquet",
    ".safetensors",
    ".sqlite",
)
MENTIONED = re.compile(rf"[\w~./-]+(?:{'|'.join(map(re.escape, OPENED_UNSEEN))})\b")
LIKE_A_PATH = re.compile(r"[./]*\w[\w./-]*")
CONFIGURATIONS = (".cfg", ".ini", ".json", ".py", ".toml", ".yaml", ".yml")
MAX_CONFIGURATION_BYTES = 100_000
WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
# The modules that lie between the code that asks for a variable or a module, and the observer.
GO_BETWEENS = {__name__, Outside.__module__, "os", "collections.abc"}
GO_BETWEENS |= {"importlib", "importlib.util", "glob", "pathlib", "pathlib._abc", "pathlib._local"}


class Observer:
    """From `start` until the process ends, it notes each subject's state when it is first read.

    What a setting, a variable or a configuration names, it also brings into the working folder.
    """

    def __init__(self, scratch: Path, out: str) -> None:
        self.outside, self.scratch, self.out = Outside(), os.path.realpath(scratch), out
        self.workplace = Workplace(scratch)
        self.missed: set[str] = set()  # what the job looked for, and only the caller's folder has
        self.package = ""  # the method's own, even if that is installed
        self._ignored = [self.scratch, os.path.realpath(home() / "datasets"), *SYSTEM_FOLDERS]
        self._states: dict[str, str] = {}
        self._named: dict[str, object] = {}  # the texts in settings, with their files' stamps
        self._opened: dict[str, str] = {}  # the texts that were opened to read, with their files
        self._written: set[str] = set()
        self._listed: set[str] = set()
        self._thread = threading.local()

    def move_in(self, code: Code, settings: Mapping[str, object]) -> None:
        """Enters the working folder, with the method's files and what they or its settings name."""
        own_files = {} if code.installed else code.files
        self.package = code.module.partition(".")[0] if code.installed else ""
        self.workplace.enter(own_files)
        self._note_settings(list(settings.values()))
        for name, content in own_files.items():
            if name.endswith(CONFIGURATIONS):
                self._note_mentions(content)

    def start(self) -> None:
        sys.addaudithook(self._notice)
        sys.meta_path.insert(0, self)
        environ, notes = type(os.environ), self._note_variable
        _before(environ, "__getitem__", lambda _, name: notes("variable", os.fsdecode(name)))
        _before(environ, "__iter__", lambda _: notes("variables"))
        for name in ("exists", "isfile", "isdir"):
            _before(os.path, name, self._note_test)
        for name in ("exists", "is_file", "is_dir"):
            _before(Path, name, self._note_test)
        cached = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            """Python's cached bytecode misses an edit within the same second."""
            if not self._is_outside(loader.path):
                return cached(loader, name)
            self._note("path", self._lasting(loader.path))
            self._note_mentions(loader.get_data(loader.path))
            return loader.source_to_code(loader.get_data(loader.path), loader.path)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]

    def note_defaults(self, cls: type, given: Collection[str]) -> None:
        """Its defaults may name files too, and so may the attributes of a caller's instance."""
        parameters = inspect.signature(cls).parameters
        self._note_settings([p.default for name, p in parameters.items() if name not in given])
        if (instance := instance_in(cls)) is not None:
            names = inspect.signature(type(instance)).parameters
            self._note_settings([getattr(instance, name, None) for name in names])

    def _note_settings(self, settings: object) -> None:
        for text in texts_in(settings):
            place = self.outside.place(text)
            if not text or "\0" in text or _is_within(place, self.scratch):
                continue
            if _is_within(self.outside.cwd, place) or _is_within(self.out, place):
                self._note_weights_in(text)  # such as ".", which the run itself writes into
            else:
                self._named[text] = stamps_at(place)
                self._note("path", text)
            self._note_weights_at(os.path.expandvars(text))
            self._provide(os.path.expandvars(text))

    def _note_mentions(self, content: bytes) -> None:
        """Code or a configuration may name a file that only compiled code then opens."""
        for text in MENTIONED.findall(content.decode(errors="ignore")):
            self._note_weights_at(text)

    def finish(self) -> tuple[dict[str, str], list[str]]:
        """The readings, without the job's own output, and the subjects that may yet be that."""
        self._thread.is_busy, doubtful = True, []
        places = {text: self.outside.place(text) for text in self._named}
        for text, file in self._opened.items():
            if file in self._written:
                is_named = any(_is_within(file, place) for place in places.values())
                if is_named and self._states.get(subject("path", text)) != ABSENT:
                    doubtful.append(subject("path", text))
                else:
                    self._states.pop(subject("path", text), None)
        for text, place in places.items():
            if text in self._opened:
                continue
            if any(_is_within(file, place) for file in self._written):
                del self._states[subject("path", text)]
                self._note_weights_in(text)
            elif stamps_at(place) != self._named[text]:
                doubtful.append(subject("path", text))
        for folder in self._listed:
            place = self.outside.place(folder)
            own = {Path(file).suffix for file in self._written if _is_within(file, place)}
            self._note("listing", folder, *sorted(own))
        for of in [of for of in self._states if of.startswith('["exists"')]:
            is_own = self._states[of] == "False" and os.path.exists(
                self.workplace.folder / json.loads(of)[1]
            )
            if is_own or self._states[of] != self.outside.state(of):  # the job has made it
                del self._states[of]
        return dict(self._states), doubtful

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Finds nothing. An import that fails counts too, as it may succeed next time."""
        if name.partition(".")[0] in sys.stdlib_module_names:
            return
        folders = list(path) if path else self._search_path()
        if path and not all(map(self._is_outside, folders)):
            return
        origin = self.outside.origin(last := name.rpartition(".")[2], folders)
        if (
            self._is_asked_by_method()
            if origin in (ABSENT, INSTALLED)
            else self._is_outside(origin)
        ):
            lasting = (folder and self._lasting(folder) for folder in folders)
            self._note("import", last, *(f for f in lasting if not _is_within(f, self.scratch)))

    def _search_path(self) -> list[str]:
        usual, now = self.outside.path, [str(folder) or "." for folder in sys.path]
        first = list(takewhile(lambda folder: folder not in usual, now))
        return [*first, USUAL_PATH, *(folder for folder in now if folder not in usual + first)]

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self._note_file(arguments[0], is_written=bool(arguments[2] & WRITING))
        elif event == "import" and arguments[1]:  # a compiled module
            self._note_file(arguments[1], is_written=False)
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
            if not is_import and self._is_about_outside(folder := os.fsdecode(arguments[0] or ".")):
                self._listed.add(self._lasting(folder))
        elif event in ("os.rename", "os.remove"):
            for name in arguments[: 2 if event == "os.rename" else 1]:
                self._note_file(name, is_written=True)

    def _note_file(self, name: Any, is_written: bool) -> None:
        text = os.fsdecode(name)
        if getattr(self._thread, "is_busy", False):
            return
        if not self._is_outside(text):
            if not is_written:
                self._note_absence(text)
            return
        file = os.path.realpath(text)
        if is_written:
            self._written.add(file)
        elif file not in self._written and not os.path.isdir(file):
            text = self._lasting(text)
            if not file.endswith(".py"):  # code is never output
                self._opened[text] = self.workplace.original(file)
            is_new = subject("path", text) not in self._states or text in self._named
            self._note("path", text)
            if is_new and file.endswith(CONFIGURATIONS):
                self._note_configuration(file)

    def _note_configuration(self, file: str) -> None:
        with self._unobserved(), suppress(OSError), open(file, "rb") as opened:
            self._note_mentions(content := opened.read(MAX_CONFIGURATION_BYTES))
            if not file.endswith(".py"):
                for word in set(LIKE_A_PATH.findall(content.decode(errors="ignore"))):
                    self._provide(word)

    def _provide(self, text: str) -> None:
        """A copy is read unobserved, so its original counts as read."""
        with self._unobserved():
            for name in self.workplace.named_by(text):
                if self.workplace.provide(name):
                    self._named.pop(name, None)  # the job cannot have written the original
                    self._note("path", name)
                    if name.endswith(CONFIGURATIONS):
                        self._note_configuration(name)

    def _lasting(self, text: str) -> str:
        """A name for it that still holds once the working folder is gone."""
        if os.path.isabs(text):
            is_lasting = self.scratch not in map(os.path.realpath, Path(text).parents)
        else:
            is_lasting = Path.cwd() == self.workplace.folder
        return text if is_lasting else self.workplace.original(text)

    def _note_absence(self, text: str) -> None:
        """Of a relative path. Once the caller's folder has it, a setting may bring it along."""
        if os.path.isabs(text) or os.path.lexists(text) or Path.cwd() != self.workplace.folder:
            return
        if os.path.lexists(self.outside.place(text)):
            self.missed.add(text)
        elif self._is_asked_by_method():
            self._note("exists", text)

    def _note_test(self, name: Any, *_: object) -> None:
        if isinstance(name, str | os.PathLike) and self._is_about_outside(os.fsdecode(name)):
            self._note("exists", self._lasting(os.fsdecode(name)))

    def _is_about_outside(self, text: str) -> bool:
        if getattr(self._thread, "is_busy", False) or not self._is_asked_by_method():
            return False
        if not (is_outside := self._is_outside(text)):
            self._note_absence(text)
        return is_outside

    def _note_weights_at(self, text: str) -> None:
        """`text` may be a file's name, with or without its suffix."""
        with self._unobserved():
            for suffix in ("", *OPENED_UNSEEN):
                place = self.outside.place(name := text + suffix)
                is_there = name.endswith(OPENED_UNSEEN) and os.path.isfile(place)
                if (
                    is_there
                    and self._is_outside(place)
                    and os.path.realpath(place) not in self._written
                ):
                    self._note("path", name)

    def _note_weights_in(self, folder: str) -> None:
        with self._unobserved():
            for name in glob("*", root_dir=self.outside.place(folder)):
                self._note_weights_at(os.path.join(folder, name))

    def _note_variable(self, *parts: str) -> None:
        if self._is_asked_by_method() and subject(*parts) not in self._states:
            self._note(*parts)
            if value := self.outside.variables.get(parts[-1]):
                self._note_weights_at(value)
                self._note_weights_in(value)
                self._provide(value)

    def _note(self, *parts: str) -> None:
        if (of := subject(*parts)) not in self._states:
            with self._unobserved():
                self._states[of] = self.outside.state(of)

    @contextmanager
    def _unobserved(self) -> Iterator[None]:
        was_busy, self._thread.is_busy = getattr(self._thread, "is_busy", False), True
        try:
            yield
        finally:
            self._thread.is_busy = was_busy

    def _is_outside(self, path: str) -> bool:
        real = self.workplace.original(path)
        is_ignored = any(f"{real}/".startswith(f"{folder}/") for folder in self._ignored)
        return not (is_ignored or is_installed(path))

    def _is_asked_by_method(self) -> bool:
        frame = sys._getframe()
        while frame.f_back and _is_go_between(frame):
            frame = frame.f_back
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        is_library = file.startswith("<frozen") or is_installed(file)
        return not is_library or module.partition(".")[0] == self.package


def _is_go_between(frame: FrameType) -> bool:
    code = frame.f_code
    is_known = frame.f_globals.get("__name__") in GO_BETWEENS or code.co_name == "expandvars"
    return is_known or code.co_filename.startswith("<frozen importlib")


def _before(owner: object, name: str, notice: Callable[..., None]) -> None:
    original = getattr(owner, name)

    def noticed(*arguments: object, **options: object) -> object:
        notice(*arguments or options.values())
        return original(*arguments, **options)

    setattr(owner, name, noticed)


def _is_within(path: str, folder: str) -> bool:
    return bool(path) and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
