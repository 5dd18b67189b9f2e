"""The shape of the source, as docs/architecture.md describes it."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import repcause

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(file.relative_to(ROOT / folder).with_suffix("").parts): file.read_bytes()
    for folder in ("baselines", "benchmark", "datasets")
    for file in (ROOT / folder).rglob("*.py")
}
# From the bottom up. Each may import from its own floor and from those below.
FLOORS_OF_DATASETS = [
    {"__init__", "arrow", "errors", "reduction", "seeds", "tasks", "terminal"},
    {"files", "store"},
    {"readers", "recipe", "recipes", "representations", "synthetic"},
    {"embedding", "managing"},
]


parsed = cache(ast.parse)


def imported_names(source):
    """Also those imported inside a function."""
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def imports(sources):
    """Each importing module with each imported one, both as lists of folders and a name."""
    for module, source in sources.items():
        for name in imported_names(source):
            holder = name.rpartition(".")[0]
            candidates = (name, f"{name}.__init__", holder, f"{holder}.__init__")
            if imported := next((each for each in candidates if each in sources), None):
                yield module.split("."), imported.split(".")


def imports_by_folder(sources):
    """For each folder, which of the folders and modules directly in it import which."""
    graphs = defaultdict(lambda: defaultdict(set))
    for importer, imported in imports(sources):
        if importer != imported:
            depth = next(n for n, part in enumerate(importer) if part != imported[n])
            graphs[".".join(importer[:depth])][importer[depth]].add(imported[depth])
    return graphs


def circles(sources):
    """One for each folder that has any. A circle of modules is also one in some folder."""
    found = {}
    for folder, graph in imports_by_folder(sources).items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found[folder] = error.args[1]
    return found


def reached_from(package, but=()):
    modules = [name for name in SOURCES if name.startswith(f"{package}.") and name not in but]
    names = {name for module in modules for name in imported_names(SOURCES[module])}
    return {n for n in names if n.startswith("repcause") and not n.startswith(f"{package}.")}


def test_packages_import_only_downwards():
    assert not reached_from("repcause_datasets")
    assert not any(name.startswith("repcause_baselines") for name in reached_from("repcause"))
    public = {f"repcause.{name}" for name in repcause.__all__}
    for_pretraining = [
        f"repcause_baselines.janus.pretraining.{name}" for name in ("layers", "simulator")
    ]
    assert set() < reached_from("repcause_baselines", but=for_pretraining) <= public
    assert not any(name.startswith("repcause.running") for name in reached_from("repcause.board"))


def test_folders_and_modules_form_no_circle():
    assert circles(SOURCES) == {}


@pytest.mark.parametrize(
    ("way_back", "folder", "circle"),
    [
        ("from top.high import idle", "top", {"high", "low"}),
        ("def late():\n    from top.high.idle import thing", "top", {"high", "low"}),
        ("import top.loose", "top", {"high", "low", "loose"}),
        ("from top.low import thing", "top.low", {"__init__", "inner"}),
    ],
)
def test_a_circle_is_found_at_any_depth(way_back, folder, circle):
    sources = {
        "top.loose": "from top.high import idle",
        "top.high.idle": "",
        "top.high.user": "from top.low import thing",
        "top.low.__init__": "from top.low.inner.used import thing",
        "top.low.inner.used": "",
    }
    assert not circles(sources)
    found = circles(sources | {"top.low.inner.new": way_back})
    assert {where: set(nodes) for where, nodes in found.items()} == {folder: circle}


def test_the_parts_of_repcause_datasets_import_from_no_higher_floor():
    floor = {part: number for number, parts in enumerate(FLOORS_OF_DATASETS) for part in parts}
    parts = {name.split(".")[1] for name in SOURCES if name.startswith("repcause_datasets.")}
    assert parts == floor.keys()
    graph = imports_by_folder(SOURCES)["repcause_datasets"]
    upwards = [(part, used) for part in graph for used in graph[part] if floor[used] > floor[part]]
    assert upwards == []
