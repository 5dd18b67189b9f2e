"""Reads the Tübingen cause-effect pairs, and any folder that is laid out like them."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers import tables, upstream
from repcause_datasets.readers.task_checks import MAX_COLUMNS, checked_tasks
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, Relation

REPOSITORY = "https://github.com/AlexImmer/loci"
COMMIT = "35933b2b38470c817f114c1d31308f41f39e4a99"
FOLDER, META_FILE = "data/Tuebingen", "pairmeta.txt"
MAX_ROWS = 1000
# The pairs that its README gives one source, and that share a weight of 1: one unit of evidence.
SOURCES = (
    [1, 2, 3, 4, 20, 21],
    range(5, 12),
    [12, 17],
    [13, 14, 15, 16, 54],
    range(22, 25),
    range(25, 33),
    range(33, 38),
    range(38, 42),
    [42, 77],
    [43, 44, 45, 46, 52],
    [49, 50, 51, 55],
    [*range(56, 65), 73, 74, 75],
    range(65, 68),
    range(78, 81),
    range(81, 84),
    range(89, 93),
    range(94, 97),
    [97, 98, 102, 103, 104],
    [101, 105],
)


def read_checkout(path: Path) -> pa.Table:
    """Each pair with up to 1,000 rows, drawn at random: the files are often sorted."""
    pairs = read_folder(path)
    for at, name in enumerate(pairs["id"]):
        rows = stream("tuebingen", name).permutation(len(pairs["x"][at]))[:MAX_ROWS]
        pairs["x"][at], pairs["y"][at] = pairs["x"][at][rows], pairs["y"][at][rows]
    source_of = {_name(number): _name(source[0]) for source in SOURCES for number in source}
    groups = [source_of.get(name, name) for name in pairs["id"]]
    return checked_tasks(pairs | {"group": groups}, str(path))


def download() -> pa.Table:
    with upstream.checked_out("tuebingen", REPOSITORY, COMMIT, f"/{FOLDER}/") as folder:
        return read_checkout(folder)


def read_folder(path: Path) -> dict[str, Any]:
    """x is whichever of cause and effect comes first in a pair's file."""
    files = _files(path)
    pairs: dict[str, Any] = {name: [] for name in ("id", "x", "y", "relation", "weight")}
    for line in tables.read_positions(files[META_FILE], list(range(6)), refuses_index=False):
        name = _name(int(line[0]))
        cause, effect = _spans(line[1:5], f"{files[META_FILE]}, {name}")
        file = files.get(f"{name}.txt") or files.get(f"pair{int(line[0])}.txt")
        if file is None:
            raise InvalidInput(f"{files[META_FILE]} lists {name}, but {name}.txt is missing.")
        first, second = sorted([cause, effect])
        values = tables.read_positions(file, first + second, refuses_index=True)
        pairs["id"].append(name)
        pairs["x"].append(values[:, : len(first)])
        pairs["y"].append(values[:, len(first) :])
        relation = Relation.X_CAUSES_Y if first is cause else Relation.Y_CAUSES_X
        pairs["relation"].append(int(relation))
        pairs["weight"].append(line[5])
    return pairs


def _files(path: Path) -> dict[str, Path]:
    """By lower-case name. `path` is the folder, its pairmeta.txt, or a clone that holds it."""
    for folder in (path if path.is_dir() else path.parent, path / FOLDER):
        if META_FILE in (files := {file.name.lower(): file for file in folder.glob("*")}):
            return files
    raise InvalidInput(f"{path} holds no {META_FILE}, and no {FOLDER}/{META_FILE}.")


def _spans(bounds: Array, where: str) -> tuple[list[int], list[int]]:
    """The positions of the cause and the effect, from their first and last columns."""
    if (bounds % 1 == 0).all() and 1 <= bounds.min() <= bounds.max() <= 2 * MAX_COLUMNS:
        cause, effect = (list(range(a - 1, b)) for a, b in bounds.astype(int).reshape(2, 2))
        if cause and effect and not np.intersect1d(cause, effect).size:
            return cause, effect
    raise InvalidInput(
        f"{where}: give the first and last column of the cause, then those of the effect. "
        "They count from 1 and may not overlap."
    )


def _name(number: int) -> str:
    return f"pair{number:04d}"
