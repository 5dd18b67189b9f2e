"""Makes tasks from measurements of the Causal Chambers light tunnel, and from its true graph.

The rule was fixed before any method was scored. A group is one variable, or a whole part such as
the lamp's colours. Two groups that share no variable have an arrow if an edge joins them, and else
a common cause or neither; they are left out if the polarisers' weak effect on the third sensors
would decide that. An arrow gives two tasks each way and the others one, so the relations are
equal thirds.
"""

from itertools import combinations
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.matrices import numbers_of
from repcause_datasets.readers.outside import downloads
from repcause_datasets.readers.own_tasks import checked_tasks
from repcause_datasets.readers.tables import read_table
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Relation

REPOSITORY = "DMIRLAB-Group/CDFM"
COMMIT = "996816049ac5d36fc85e3c2b501509cbd8bc3d7f"
FOLDER, GRAPH_FILE = "tests/data/causal_chamber", "dag.csv"
MEASUREMENTS_FILE = "task_a1/uniform_reference.csv"
SHA256 = {
    GRAPH_FILE: "04af138b9df5e8b60ff8d83db2b3d234259a5e5840b4dba75c08e30f652ef844",
    MEASUREMENTS_FILE: "dabfabf99e7919941a761335c813063b243f35e0302eb53cfdf69d7c9368719f",
}

Group = tuple[str, ...]
# The parts of the device. The small LEDs are left out, as their effects are too weak to see.
PARTS: list[Group] = [
    ("red", "green", "blue"),
    ("pol_1", "pol_2"),
    ("angle_1", "angle_2"),
    ("current",),
    ("ir_1", "vis_1"),
    ("ir_2", "vis_2"),
    ("ir_3", "vis_3"),
]
VARIABLES = [name for part in PARTS for name in part]
GROUPS = list(dict.fromkeys([*((name,) for name in VARIABLES), *PARTS]))
WEAK_EDGES = {(polariser, sensor) for polariser in PARTS[1] for sensor in PARTS[-1]}
PAIRS_A_STRUCTURE, ROWS = 36, 1000
# The tasks that one pair of groups gives, so that the three relations are equally common.
TASKS = {
    "arrow": [Relation.X_CAUSES_Y, Relation.Y_CAUSES_X] * 2,
    "common cause": [Relation.NONE],
    "independent": [Relation.NONE],
}


def make(path: Path | None) -> pa.Table:
    """From a clone of the repository, or from its folder that holds the graph."""
    if path is None:
        return _tasks(_downloaded(GRAPH_FILE), _downloaded(MEASUREMENTS_FILE))
    folder = path / FOLDER if (path / FOLDER).is_dir() else path
    if not (folder / GRAPH_FILE).is_file():
        raise InvalidInput(
            f"{path} holds no {FOLDER}/{GRAPH_FILE}. Give a clone of github.com/{REPOSITORY}."
        )
    return _tasks(folder / GRAPH_FILE, folder / MEASUREMENTS_FILE)


def _downloaded(file: str) -> Path:
    url = downloads.file_url(REPOSITORY, COMMIT, f"{FOLDER}/{file}")
    return downloads.pinned_file("light-tunnel", url, SHA256[file])


def pairs_by_structure(edges: set[tuple[str, str]]) -> dict[str, list[tuple[Group, Group]]]:
    """Every two groups that share no variable, a cause first, unless a weak edge decides."""
    pairs: dict[str, list[tuple[Group, Group]]] = {structure: [] for structure in TASKS}
    for first, second in combinations(GROUPS, 2):
        if _parents(first, edges) & set(second):
            first, second = second, first
        structure = _structure(first, second, edges)
        is_plain = structure == _structure(first, second, edges - WEAK_EDGES)
        if is_plain and not set(first) & set(second):
            pairs[structure].append((first, second))
    return pairs


def _structure(first: Group, second: Group, edges: set[tuple[str, str]]) -> str:
    # The graph has two levels, so a group's parents are all its ancestors.
    if _parents(second, edges) & set(first):
        return "arrow"
    return "common cause" if _parents(first, edges) & _parents(second, edges) else "independent"


def _parents(group: Group, edges: set[tuple[str, str]]) -> set[str]:
    return {source for source, target in edges if target in group}


def _tasks(graph_file: Path, measurements_file: Path) -> pa.Table:
    edges = set(read_table(graph_file).pick(["source", "target"]).cells.itertuples(False, None))
    table = read_table(measurements_file)
    measured = pd.DataFrame(numbers_of(table, list(map(table.find, VARIABLES))), columns=VARIABLES)
    rng, tasks = stream("light tunnel"), list[dict[str, object]]()
    for structure, pairs in pairs_by_structure(edges).items():
        for chosen in rng.permutation(len(pairs))[:PAIRS_A_STRUCTURE]:
            first, second = pairs[chosen]
            for relation in TASKS[structure]:
                x, y = (second, first) if relation == Relation.Y_CAUSES_X else (first, second)
                rows = measured.iloc[rng.permutation(len(measured))[:ROWS]]
                tasks.append(
                    {
                        "id": f"{len(tasks):03d} x={'+'.join(x)} y={'+'.join(y)}",
                        "x": rows[list(x)].to_numpy("float32"),
                        "y": rows[list(y)].to_numpy("float32"),
                        "relation": int(relation),
                        "group": f"{'+'.join(first)} and {'+'.join(second)}",
                        "structure": structure,
                    }
                )
    return checked_tasks(pd.DataFrame(tasks).to_dict("list"), str(measurements_file))
