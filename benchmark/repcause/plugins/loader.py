"""Imports a method's code into this process and constructs the method.

Unless it is installed, it runs from a copy of its files: exactly what was hashed.
"""

import atexit
import importlib
import importlib.util
import inspect
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from repcause.plugins.code import Code, is_installed
from repcause.protocol import CausalMethod
from repcause_datasets.errors import InvalidInput, unknown

LIKE_A_NUMBER = re.compile(r"[-+]?\.?\d[-+.,;:/% \dex]*[a-zA-Z]?")
FOLDER_PREFIX = "repcause-method-"


class Unquoted(str):
    """What was typed for a setting and is no value of another type: text, or else a mistake."""


def import_class(code: Code) -> type:
    if code.installed:
        return _method_class(importlib.import_module(code.module), code)
    copy = Copy(code)
    return copy.bind(_method_class(copy.module, code))


def instance_in(cls: type) -> object:
    """The caller's own instance, if this is the class that `live.packed` put around one."""
    module = vars(sys.modules.get(cls.__module__, sys))
    return module.get("given") if cls.__name__ == "Method" and "pickle" in module else None


def _method_class(module: ModuleType, code: Code) -> type:
    methods = {
        name: value
        for name, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, CausalMethod)
    }
    if code.class_name:
        if code.class_name in methods:
            return methods[code.class_name]
        raise InvalidInput(f"{code.module} has no class {code.class_name} with fit and predict.")
    own = [
        value
        for value in methods.values()
        if value.__module__ == module.__name__ and not inspect.isabstract(value)
    ]
    if len(own) != 1:
        raise InvalidInput(
            f"{code.module} defines {len(own)} classes with fit and predict (or ScoreMethod "
            'subclasses with score). Define one, or name it: class = "Name" in submission.toml.'
        )
    return own[0]


def construct(
    cls: type, settings: Mapping[str, Any], offered: Mapping[str, Any]
) -> tuple[CausalMethod, dict[str, Any]]:
    """The method, and its settings with defaults filled in.

    What is `offered` goes only to a constructor that declares it.
    """
    declared = checked_defaults(cls, settings)
    given = {name: value for name, value in offered.items() if name in declared} | dict(settings)
    resolved = declared | given
    if unset := [name for name, value in resolved.items() if value is inspect.Parameter.empty]:
        raise InvalidInput(f"Every setting of {cls.__name__} needs a default: {', '.join(unset)}.")
    plain = {name: str(v) if isinstance(v, Unquoted) else v for name, v in given.items()}
    return cls(**plain), resolved


def checked_defaults(cls: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The constructor's defaults, provided that it takes these settings."""
    parameters = inspect.signature(cls).parameters.values()
    declared = {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name in sorted(settings.keys() - declared.keys()):
            if not declared:
                raise InvalidInput(f"{cls.__name__} takes no settings, so it has no {name!r}.")
            raise unknown("setting", name, declared)
    for parameter in parameters:
        text = settings.get(parameter.name)
        if isinstance(text, Unquoted) and not _may_be_text(parameter, text):
            raise InvalidInput(
                f"{parameter.name} has the default {parameter.default!r}, and {text!r} is no "
                "number, list or truth value. If you mean text, quote it: "
                f"{parameter.name}='\"{text}\"'"
            )
    return declared


def _may_be_text(parameter: inspect.Parameter, text: str) -> bool:
    if re.match(r"(?!.*\[str).*\b(str|Path|Literal)\b", str(parameter.annotation)):
        return True
    if parameter.default is None:
        return parameter.annotation is parameter.empty and not LIKE_A_NUMBER.fullmatch(text)
    return not isinstance(parameter.default, int | float | list | tuple | dict)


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
