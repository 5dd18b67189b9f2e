"""From what the user gave (a name, a folder, file.py:Class or an object) to a plugin or method."""

import json
import shlex
import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path

from repcause.plugins.about import About, Settings, checked_name, fetch_weights, read_about
from repcause.plugins.code import (
    METADATA_FILE,
    Code,
    folder_files,
    installed_code,
    locate,
    script_files,
)
from repcause.plugins.live import class_of, packed, shown_settings
from repcause.plugins.loader import Unquoted, construct, import_class
from repcause.protocol import CausalMethod, MethodSpec
from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.seeds import digest

GROUP = "repcause.methods"
BASELINES = "repcause_baselines."
MAIN_FILE = "method.py"
# The harness passes these itself, to a constructor that declares them.
HARNESS_SETTINGS = ("device", "quick")


@dataclass(frozen=True)
class Plugin:
    name: str
    code: Code
    about: About
    about_file: Path | None
    overrides: Settings
    unquoted: dict[str, Unquoted] = field(default_factory=dict)  # among the overrides
    spec: str = ""  # as it was typed

    @property
    def settings(self) -> Settings:
        return self.about.settings | self.overrides

    @property
    def variant(self) -> str:
        """Equal to that of the results that this code and these settings give."""
        return digest(self.code.logic_hash, self.settings)

    @cached_property
    def variants(self) -> set[str]:
        """An older result knows its code only by the exact bytes."""
        return {self.variant, digest(self.code.hash, self.settings)}

    @property
    def label(self) -> str:
        """Its name, with the settings that the user changed."""
        changed = ", ".join(f"{k}={json.dumps(v)}" for k, v in sorted(self.overrides.items()))
        return f"{self.name}({changed})" if changed else self.name

    @property
    def typed(self) -> str:
        """What names it in a command."""
        changes = (f"--set={key}={json.dumps(value)}" for key, value in self.overrides.items())
        return shlex.join([self.spec or self.name, *changes])


def _entry_points() -> EntryPoints:
    """Looking takes long, so it is done again only once a folder on the path has changed."""
    stamps = [
        (folder, Path(folder).stat().st_mtime_ns) for folder in sys.path if Path(folder).exists()
    ]
    return _look_for_entry_points(tuple(stamps))


@lru_cache(maxsize=1)
def _look_for_entry_points(_stamps: object) -> EntryPoints:
    return entry_points(group=GROUP)


def installed_names() -> list[str]:
    return sorted(_entry_points().names)


def own_modules() -> dict[str, str]:
    """The module of each method that ships with repcause."""
    modules = {entry.name: entry.module for entry in _entry_points()}
    return {name: module for name, module in modules.items() if module.startswith(BASELINES)}


def find(spec: MethodSpec, overrides: Mapping[str, object] | None = None) -> Plugin:
    if not isinstance(spec, str | Path):
        return _live(spec, _as_json(overrides))
    name, code, about_file = _resolve(spec)
    about = read_about(about_file) if about_file else About()
    files = code.files | {weights.file: fetch_weights(weights) for weights in about.weights}
    code = Code(code.module, code.class_name or about.class_name, files, code.installed)
    changed = {k: v for k, v in _as_json(overrides).items() if about.settings.get(k, ...) != v}
    unquoted = {k: v for k, v in (overrides or {}).items() if isinstance(v, Unquoted)}
    return Plugin(checked_name(name), code, about, about_file, changed, unquoted, str(spec))


def _live(method: object, overrides: Settings) -> Plugin:
    cls = class_of(method)
    installed = _installed_name(cls)
    if method is cls and installed:
        return find(installed, overrides)
    if method is not cls:
        _refuse_settings(cls, overrides)
        shown = shown_settings(method).items()
        overrides = {key: value for key, value in shown if key not in HARNESS_SETTINGS}
    if installed:  # it keeps its division, but not the label of the method as it ships
        usual = find(installed)
        name = f"{installed}-instance"
        return Plugin(name, packed(method), usual.about, usual.about_file, overrides)
    require_free_name(cls.__name__)
    parent = next(filter(None, map(_installed_name, cls.__mro__)), None)
    about = About(division=find(parent).about.division) if parent else About()
    return Plugin(checked_name(cls.__name__), packed(method), about, None, overrides)


def _installed_name(cls: type) -> str | None:
    names = {entry.value: entry.name for entry in _entry_points()}
    return names.get(f"{cls.__module__}:{cls.__qualname__}")


def refuse_reference(spec: MethodSpec) -> None:
    name = spec if isinstance(spec, str | Path) else _installed_name(class_of(spec))
    if name and find(name).about.given:
        raise InvalidInput(f"{name} is a reference that reads classes, not vectors.")


def _refuse_settings(cls: type, settings: Mapping[str, object]) -> None:
    if settings:
        raise InvalidInput(f"An instance has its settings already. Give the class, {cls.__name__}.")


def _resolve(spec: str | Path) -> tuple[str, Code, Path | None]:
    text = str(spec)
    installed = (each for each in _entry_points() if each.name.lower() == text.lower())
    if isinstance(spec, str) and (entry := next(installed, None)):
        beside = locate(entry.module)[1].with_suffix(".toml")
        return entry.name, installed_code(entry.module, entry.attr), _if_present(beside)

    file, _, class_name = text.partition(".py:")
    path = Path(f"{file}.py" if class_name else text).expanduser().absolute()
    if not path.exists() and Path("submissions", text).is_dir():
        path = Path("submissions", text).absolute()
    if path.name in (MAIN_FILE, METADATA_FILE) and path.with_name(METADATA_FILE).exists():
        path = path.parent
    if path.is_dir():
        found = _submission(path.resolve(), class_name)
    elif path.is_file() and path.suffix == ".py":
        code = Code(path.name, class_name, script_files(path))
        found = class_name or path.stem, code, _if_present(path.with_suffix(".toml"))
    elif "/" in text or ".py" in text:
        raise InvalidInput(f"{path} is neither a submission folder nor a Python file.")
    else:
        raise unknown("method", text, installed_names())
    require_free_name(found[0])
    return found


def require_free_name(name: str) -> None:
    if name.lower() in map(str.lower, installed_names()):
        raise InvalidInput(f"{name} is the name of an installed method; give yours another.")


def _submission(folder: Path, class_name: str) -> tuple[str, Code, Path | None]:
    if not (folder / MAIN_FILE).is_file():
        raise InvalidInput(f"{folder} has no {MAIN_FILE}. `repcause new NAME` starts a submission.")
    code = Code(MAIN_FILE, class_name, folder_files(folder))
    return folder.name, code, _if_present(folder / METADATA_FILE)


def _if_present(path: Path) -> Path | None:
    return path if path.is_file() else None


def _as_json(settings: Mapping[str, object] | None) -> Settings:
    try:
        return json.loads(json.dumps(dict(settings or {}), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"Settings must be of JSON types: {error}.") from error


def build_method(spec: MethodSpec, settings: Mapping[str, object]) -> CausalMethod:
    """In this process. An instance is copied, so that a fit leaves the caller's as it was."""
    offered = {name: value for name, value in settings.items() if name in HARNESS_SETTINGS}
    changed = {name: value for name, value in settings.items() if name not in offered}
    chosen: Mapping[str, object]
    if isinstance(spec, str | Path):
        plugin = find(spec, changed)
        cls, chosen = import_class(plugin.code), plugin.settings | plugin.unquoted
    elif isinstance(spec, type):
        cls, chosen = class_of(spec), changed
    else:
        _refuse_settings(class_of(spec), settings)
        return deepcopy(spec)
    try:
        return construct(cls, chosen, offered)[0]
    except ValueError as error:  # a method refuses a setting
        raise InvalidInput(str(error)) from error
