"""A method's code: which files belong to it, and their hashes. Nothing here imports a method.

The logic hash is of what Python source does, which no comment, docstring or formatting changes.
Results store it, so it must be the same on every Python and in every release. `ast.dump` is not.
"""

import ast
import hashlib
import importlib.util
import os
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

from repcause_datasets.errors import InvalidInput
from repcause_datasets.seeds import digest

METADATA_FILE = "submission.toml"
MAX_MEGABYTES = 200
OWN_PACKAGES = ("repcause", "repcause_baselines", "repcause_datasets")
# A subclass's answers depend on this file too. The logic with the hash below answers as it
# always has, so it adds nothing to a method's hashes, and stored results stay current.
SCORE_METHOD = Path(__file__).parents[1] / "score_method.py"
FIRST_CALIBRATION = "bca80f8a174f77df429fa9fa35120238af94a5d2ba6bc3db9de26c878233ad31"
WEIGHT_SUFFIXES = (
    ".bin",
    ".h5",
    ".joblib",
    ".npy",
    ".npz",
    ".onnx",
    ".pkl",
    ".pt",
    ".pth",
    ".safetensors",
)
DATA_SUFFIXES = (*WEIGHT_SUFFIXES, ".csv", ".json", ".parquet", ".tsv", ".txt", ".yaml", ".yml")
_STANDARD_AND_OWN = [sysconfig.get_path("stdlib")] + [
    folder
    for spec in filter(None, map(importlib.util.find_spec, OWN_PACKAGES))
    for folder in spec.submodule_search_locations or []
]
# The `u` before a string, and what a name is used for, which its place says already.
IDLE_FIELDS = ("kind", "ctx")


@dataclass(frozen=True)
class Code:
    """`module` is an import name if `installed`, else the name of one of `files`."""

    module: str
    class_name: str
    files: dict[str, bytes] = field(repr=False)
    installed: bool = False
    # What the logic hash takes in place of some of the files.
    logic_files: dict[str, bytes] = field(default_factory=dict, repr=False)

    @cached_property
    def hash(self) -> str:
        """Of its exact bytes."""
        hashes = {name: sha256(data) for name, data in self.files.items()}
        return digest(self.class_name, hashes, *self._calibration())

    @cached_property
    def logic_hash(self) -> str:
        """The same after an edit of comments, docstrings or formatting."""
        files = self.files | self.logic_files
        hashes = {name: logic_hash(name, data) for name, data in files.items()}
        return digest("logic", self.class_name, hashes, *self._calibration())

    def _calibration(self) -> list[str]:
        sources = (logic_of(data) for name, data in self.files.items() if name.endswith(".py"))
        calibration = logic_hash(SCORE_METHOD.name, SCORE_METHOD.read_bytes())
        if calibration != FIRST_CALIBRATION and any(b"ScoreMethod" in text for text in sources):
            return [calibration]
        return []


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def folder_files(folder: Path) -> dict[str, bytes]:
    """Every file of a submission but its metadata, hidden files and Python's caches."""
    return _read(folder, (p for p in _walk(folder) if p != folder / METADATA_FILE))


def script_files(script: Path) -> dict[str, bytes]:
    """A file, the modules beside it that it imports, and the data files that they name."""
    return _read(script.parent, _closure(script, script.parent, package=None))


def installed_code(module: str, class_name: str) -> Code:
    """A module, what it imports from its own package, and the data files that they name."""
    root, file = locate(module)
    return Code(module, class_name, module_files(root, file), installed=True)


def module_files(root: Path, file: Path) -> dict[str, bytes]:
    package = file.relative_to(root).with_suffix("").parts[0]
    return _read(root, _closure(file, root, package))


def locate(module: str) -> tuple[Path, Path]:
    """The import root and the file of an installed module."""
    top = importlib.util.find_spec(module.partition(".")[0])
    places = (top.submodule_search_locations or [str(top.origin)]) if top else []
    for root in (Path(place).parent for place in places):
        for file in _candidates(root.joinpath(*module.split("."))):
            return root, file
    raise InvalidInput(f"The module {module} is not installed here.")


@cache  # a process has thousands of modules
def is_installed(file: str) -> bool:
    """Whether it is part of Python, of an installed package or of repcause."""
    path = Path(file)
    is_packaged = bool({"site-packages", "dist-packages"} & set(path.parts))
    return is_packaged or any(map(path.is_relative_to, _STANDARD_AND_OWN))


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name != "__pycache__":
            yield from _walk(path) if path.is_dir() else [path]


def _read(root: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    files, size = {}, 0
    for path in paths:
        size += path.stat().st_size
        if size > MAX_MEGABYTES * 10**6:
            raise InvalidInput(
                f"The method's files in {root} exceed {MAX_MEGABYTES} MB at {path.name}. "
                f"List large weights under [[weights]] in {METADATA_FILE}."
            )
        files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def _closure(start: Path, root: Path, package: str | None) -> set[Path]:
    found, pending = set(), [start]
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            if file.suffix == ".py":
                pending += _references(file, root, package)
    return found


@lru_cache(maxsize=256)  # the baselines share most of their modules
def _imports_and_data_names(source: bytes) -> tuple[list[ast.Import | ast.ImportFrom], list[str]]:
    nodes = list(ast.walk(tree)) if (tree := parsed(source)) else []
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    return imports, [str(value) for value in constants if _names_data(value)]


def _references(file: Path, root: Path, package: str | None) -> Iterator[Path]:
    imports, data_names = _imports_and_data_names(file.read_bytes())
    importer = file.relative_to(root).parts
    for node in imports:
        for parts in _imported(node, importer):
            if package in (None, parts[0]):
                for depth in range(1, len(parts) + 1):
                    yield from _candidates(root.joinpath(*parts[:depth]))
    # Path.is_file would raise for a sentence that is too long to name a file.
    yield from filter(os.path.isfile, [file.parent / name for name in data_names])


def _imported(node: ast.Import | ast.ImportFrom, importer: tuple[str, ...]) -> list[list[str]]:
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    package = importer[: -node.level] if node.level else ()  # one step up for each dot
    module = node.module.split(".") if node.module else []
    return [[*package, *module, alias.name] for alias in node.names]


def _names_data(value: object) -> bool:
    if not isinstance(value, str) or len(value) > 200:
        return False
    path = Path(value)
    return path.suffix in DATA_SUFFIXES and not path.is_absolute() and ".." not in path.parts


def _candidates(stem: Path) -> Iterator[Path]:
    return filter(Path.is_file, [stem / "__init__.py", stem.with_name(f"{stem.name}.py")])


@lru_cache(maxsize=256)  # the baselines share most of their modules
def parsed(source: bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None  # The job that imports the file reports it, with the line.


@lru_cache(maxsize=256)
def logic_of(source: bytes) -> bytes:
    """The syntax tree as text; what is no Python stays as it is."""
    tree = parsed(source)
    return " ".join(_words(tree)).encode() if tree else source


def logic_hash(name: str, content: bytes) -> str:
    """Of a file of any kind."""
    return sha256(logic_of(content) if name.endswith(".py") else content)


def _words(tree: ast.AST) -> Iterator[str]:
    """Each node with the sizes of its fields, and then their contents."""
    pending: list[object] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            yield f"={hex(item.value) if type(item.value) is int else ascii(item.value)}"
        elif isinstance(item, ast.AST):
            yield type(item).__name__
            for name, children in _fields(item):
                yield f"{name}:{len(children)}"
                pending += children
        else:
            yield ascii(item)


def _fields(node: ast.AST) -> Iterator[tuple[str, list[object]]]:
    """Empty fields are left out, since newer Pythons add some."""
    for name, value in sorted(ast.iter_fields(node)):
        if name in IDLE_FIELDS or value is None:
            continue
        children = value if isinstance(value, list) else [value]
        if isinstance(node, ast.JoinedStr):
            children = _joined(children)
        if children := [child for child in children if not _does_nothing(child)]:
            yield name, children


def _does_nothing(node: object) -> bool:
    """A docstring, or the `pass` or `...` that takes its place."""
    is_lone_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_lone_constant or isinstance(node, ast.Pass)


def _joined(parts: list[ast.AST]) -> list[object]:
    """The texts of an f-string, which Pythons cut differently, and the values between them."""
    texts, values = [""], []
    for part in parts:
        if isinstance(part, ast.Constant):
            texts[-1] += str(part.value)
        else:
            texts.append("")
            values.append(part)
    return [*texts, *values]
