"""Imports a method from a copy of its files, so that what runs is exactly what was hashed."""

import atexit
import importlib.util
import inspect
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from repcause.plugins.code import Code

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


class Copy:
    """Two methods may each have a `helper`, so only one copy's modules are visible at a time."""

    _visible: ClassVar["Copy | None"] = None

    def __init__(self, code: Code) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        for name, data in code.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)
        self._hidden: dict[str, ModuleType] = {}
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

    @contextmanager
    def _shown(self) -> Iterator[None]:
        previous = Copy._visible or self
        self._show()
        try:
            yield
        finally:
            previous._show()

    def _show(self) -> None:
        if Copy._visible is not self:
            if Copy._visible:
                Copy._visible._hide()
            sys.path.insert(0, str(self.folder))
            sys.modules.update(self._hidden)
            Copy._visible = self

    def _hide(self) -> None:
        names = [name for name, module in list(sys.modules.items()) if self._is_own(module)]
        self._hidden = {n: sys.modules.pop(n) for n in names if not n.startswith(FOLDER_PREFIX)}
        sys.path[:] = [entry for entry in sys.path if entry != str(self.folder)]

    def _is_own(self, module: object) -> bool:
        # A folder with no __init__.py has a path and no file.
        places = (field_of(module, name) for name in ("__file__", "__path__"))
        return any(self.folder.name in str(place) for place in places)
