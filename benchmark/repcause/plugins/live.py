"""Packs a class or an instance of the caller's own process, such as a notebook's, as code.

What is packed is what is hashed, so an edit of the class, of a function that it calls or of a
value that it reads makes new results. The pickle is made here, and never read from a user's file.
"""

import hashlib
import inspect
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from repcause.plugins.about import Settings
from repcause.plugins.code import MAX_MEGABYTES, Code, installed_code, is_installed, logic_hash
from repcause.plugins.loader import FOLDER_PREFIX, field_of
from repcause.protocol import CausalMethod
from repcause_datasets.errors import InvalidInput

UNPACK = """
import pickle
from pathlib import Path

Method = given = pickle.loads(Path(__file__).with_name("method.pickle").read_bytes())
"""
# Its settings are in the instance already, and only make its label.
AROUND_AN_INSTANCE = """
class Method:
    def __init__(self, **settings): ...
    def fit(self, source, seed): return given.fit(source, seed)
    def predict(self, x, y): return given.predict(x, y)
"""
MAX_SHOWN = 40  # characters of one setting in a method's label
CACHED_FUNCTION = type(lru_cache(len))
RANDOM_ID = re.compile("[0-9a-f]{32}")


def class_of(method: object) -> type:
    """Of a class or an instance that has what a method needs."""
    cls = method if isinstance(method, type) else type(method)
    if not isinstance(method, CausalMethod):
        raise InvalidInput(
            "A method is a name, a folder, 'file.py:Class', or a class or instance with fit and "
            f"predict. This {cls.__name__} is none of them."
        )
    return cls


def packed(method: object) -> Code:
    cls, buffer = class_of(method), io.BytesIO()
    if cls.__module__.startswith(FOLDER_PREFIX):
        raise InvalidInput(f"{cls.__name__} came from a file or folder. Give that, with settings.")
    try:
        with _own_modules_by_value():
            (pickler := _Pickler(buffer)).dump(method)
    except Exception as error:  # an object's own way to pickle may raise anything
        raise InvalidInput(
            f"{cls.__name__} cannot be sent to the process of a job: {error}. Open files and "
            "connections inside fit, or save the class in a file and give 'file.py:Class'."
        ) from error
    if buffer.tell() > MAX_MEGABYTES * 10**6:
        raise InvalidInput(f"{cls.__name__} and the values it uses exceed {MAX_MEGABYTES} MB.")
    main = UNPACK if method is cls else UNPACK + AROUND_AN_INSTANCE
    modules = pickler.modules | {base.__module__ for base in cls.__mro__}
    prints = [_fingerprints(name) for name in sorted(modules - {"__main__"})]
    exact, logic = ("\n".join(kind).encode() for kind in zip(*prints, strict=True))
    files = {"method.py": main.encode(), "method.pickle": buffer.getvalue(), "modules": exact}
    return Code("method.py", "Method", files, logic_files={"modules": logic})


def shown_settings(instance: object) -> Settings:
    """The constructor's arguments that an instance keeps by name, where they are not defaults."""
    shown = {}
    for name, parameter in inspect.signature(type(instance)).parameters.items():
        text = _as_text(getattr(instance, name, parameter.default))
        if text and len(text) <= MAX_SHOWN and text != _as_text(parameter.default):
            shown[name] = json.loads(text, parse_constant=str)
    return shown


def _as_text(value: object) -> str:
    """JSON; empty for what has none."""
    with suppress(TypeError, ValueError):
        return json.dumps(value.item() if isinstance(value, np.generic) else value)
    return ""


class _Pickler(cloudpickle.Pickler):
    """Notes the modules that the method refers to, and packs equal classes alike."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        module = obj.__name__ if isinstance(obj, ModuleType) else getattr(obj, "__module__", None)
        if isinstance(module, str):
            self.modules.add(module)
        if isinstance(obj, CACHED_FUNCTION) and (module == "__main__" or _is_loose(str(module))):
            return _cached, (obj.__wrapped__, obj.cache_parameters())  # else only its name travels
        reduced = super().reducer_override(obj)
        if not isinstance(obj, type) or reduced is NotImplemented:
            return reduced
        # A class is given a random id, with which no two processes would share a result.
        make, arguments, *rest = reduced
        plain = (None if isinstance(a, str) and RANDOM_ID.fullmatch(a) else a for a in arguments)
        return make, tuple(plain), *rest


def _cached(function: Any, parameters: Any) -> Any:
    return lru_cache(**parameters)(function)


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """A job cannot import the caller's loose modules, and their names would hide an edit."""
    listed = cloudpickle.list_registry_pickle_by_value()
    modules = [m for name, m in list(sys.modules.items()) if name not in listed and _is_loose(name)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_loose(name: str) -> bool:
    """Whether a loaded module is Python code that is neither installed nor ours."""
    module = sys.modules.get(name)
    if not isinstance(module, ModuleType) or not (file := _file_of(module)).endswith(".py"):
        return False
    return not is_installed(file) and module.__name__ == name


def _file_of(module: object) -> str:
    """For a folder with no __init__.py, where that would be."""
    inits = (f"{folder}/__init__.py" for folder in field_of(module, "__path__") or [])
    return str(field_of(module, "__file__") or next(inits, ""))


def _fingerprints(name: str) -> tuple[str, str]:
    """Installed code is packed by name alone, so its bytes and its logic are hashed here."""
    file, package = Path(_file_of(sys.modules.get(name))), sys.modules.get(name.partition(".")[0])
    if not file.is_file():
        return "", ""
    if name.startswith("repcause_baselines."):
        code = installed_code(name, "")
        return code.hash, code.logic_hash
    release = f"{name} {field_of(package, '__version__')}"
    exact = hashlib.sha256(content := file.read_bytes()).hexdigest()
    return f"{release} {exact}", f"{release} {logic_hash(file.name, content)}"
