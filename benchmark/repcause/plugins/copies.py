"""Imports a method from a copy of its files, so that what runs is exactly what was hashed."""

import atexit
import importlib.util
import inspect
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from repcause.plugins.code import Code, is_installed

FOLDER_PREFIX = "repcause-method-"


def load(folder: str, file: str) -> ModuleType:
    """Import a method's main file as a package that is named after its folder."""
    name, path = Path(folder).name, Path(folder, file)
    spec = importlib.util.spec_from_file_location(name, path, submodule_search_locations=[folder])
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def field_of(module: object, name: str) -> Any:
    """Empty if it has none. Unlike getattr, this never makes a lazy module import anything."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__").get(name, "") if is_module else ""


def _names_a_library(name: str) -> bool:
    if name in sys.modules:
        file = field_of(sys.modules[name], "__file__")
    else:
        file = (spec := PathFinder.find_spec(name)) and spec.origin
    return name in sys.stdlib_module_names or bool(file and is_installed(file))


class Copy:
    """The caller and each method may have a `helper`, so a copy's is visible only while it runs."""

    _visible: ClassVar["Copy | None"] = None

    def __init__(self, code: Code) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        for name, data in code.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)
        modules = [Path(name).with_suffix("").parts for name in code.files if name.endswith(".py")]
        self._names = {part for parts in modules for part in parts}
        # These take the place of an installed namesake too, as they would beside a script.
        self._helpers = {parts[0] for parts in modules if parts[1:] in ((), ("__init__",))}
        self._path = [str(self.folder)]
        self._displaced: dict[str, ModuleType] = {}
        folders = {parts[0] for parts in modules} - self._helpers
        self._hidden = {n: self._namespace(n) for n in folders if not _names_a_library(n)}
        self._helpers.discard(Path(code.module).stem)
        # A process that a method spawns must import it by name, and finds this file on its path.
        (self.folder / f"{self.folder.name}.py").write_text(
            f"from {__name__} import load\n\nload({str(self.folder)!r}, {code.module!r})\n", "utf-8"
        )
        with self._shown():
            self.module = load(str(self.folder), code.module)

    def bind(self, cls: type) -> type:
        """Have an import inside any method of the class find this copy's modules."""
        if cls.__module__ in self._hidden or self._is_own(sys.modules.get(cls.__module__)):
            for name in dir(cls):
                if inspect.isfunction(function := inspect.getattr_static(cls, name)):
                    setattr(cls, name, self._shown()(function))
        return cls

    def _namespace(self, name: str) -> ModuleType:
        """Python would prefer any module of this name to a folder with no __init__.py."""
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(self.folder / name)]
        return importlib.util.module_from_spec(spec)

    @contextmanager
    def _shown(self) -> Iterator[None]:
        previous = Copy._visible
        Copy._show_only(self)
        try:
            yield
        finally:
            Copy._show_only(previous)

    @staticmethod
    def _show_only(copy: "Copy | None") -> None:
        if Copy._visible is not copy:
            if Copy._visible:
                Copy._visible._hide()
            if copy:
                copy._show()
            Copy._visible = copy

    def _show(self) -> None:
        loose = (name for name in self._names & sys.modules.keys() if not _names_a_library(name))
        taken = self._helpers.union(loose)
        rivals = [name for name in list(sys.modules) if name.partition(".")[0] in taken]
        self._displaced = {name: sys.modules.pop(name) for name in rivals}
        sys.modules.update(self._hidden)
        sys.path[:0] = self._path

    def _hide(self) -> None:
        names = [name for name, module in list(sys.modules.items()) if self._is_own(module)]
        self._hidden = {n: sys.modules.pop(n) for n in names if not n.startswith(FOLDER_PREFIX)}
        sys.modules.update(self._displaced)
        self._path = [entry for entry in sys.path if self.folder.name in str(entry)]
        sys.path[:] = [entry for entry in sys.path if entry not in self._path]

    def _is_own(self, module: object) -> bool:
        # A folder with no __init__.py has a path and no file.
        places = (field_of(module, name) for name in ("__file__", "__path__"))
        return any(self.folder.name in str(place) for place in places)
