"""Reads the 3,000 test tasks that the paper's authors released."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.readers import matrices
from repcause_datasets.readers.outside import downloads
from repcause_datasets.recipe import task_ids
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.synthetic import FAMILIES
from repcause_datasets.tasks import GRAPHS, Array, TaskSet

REPOSITORY = "human-analysis/causal-relations-between-representations"
COMMIT = "113ecd6f728d6ad83ca474ec85446555cc6db1d4"
TASKS_A_FAMILY, ROWS, DIM = 600, 100, 8
GRAPH_OF_CASE = ("G1", "G2", "G3", "G6", "G4", "G5")


def make(path: Path | None) -> pa.Table:
    """From a clone of the authors' repository, its NCINet folder, or NCINet/data."""
    if path is None:
        with downloads.checked_out("paper", REPOSITORY, COMMIT, "/NCINet/data/val_data_") as clone:
            return make(clone)
    candidates = (path / "NCINet" / "data", path / "data", path)
    data = next((folder for folder in candidates if any(folder.glob("val_data_*"))), None)
    if data is None:
        raise InvalidInput(
            f"{path} holds no NCINet/data/val_data_0. Give a clone of github.com/{REPOSITORY}."
        )
    values, graphs = [], []
    for index in range(len(FAMILIES)):
        folder = data / f"val_data_{index}"
        graphs += _read_graphs(folder / "config.csv")
        values += [
            _read_numbers(folder / f"{task:05d}.csv", (ROWS, 2 * DIM + 1))
            for task in range(TASKS_A_FAMILY)
        ]
    pairs = np.stack(values)
    families = np.repeat(FAMILIES, TASKS_A_FAMILY).tolist()
    meta = pd.DataFrame({"id": task_ids(families), "family": families, "graph": graphs})
    relation = np.array([GRAPHS[graph].relation for graph in graphs])
    if (wrong := np.flatnonzero((pairs[:, :, -1] != relation[:, None]).any(axis=1))).size:
        index, task = divmod(int(wrong[0]), TASKS_A_FAMILY)
        file = data / f"val_data_{index}" / f"{task:05d}.csv"
        raise DamagedData(f"The label in {file} disagrees with the config.csv beside it.")
    tasks = TaskSet(pairs[:, :, :DIM], pairs[:, :, DIM:-1], relation, meta)
    return table_from_tasks(tasks, np.float32)


def _read_graphs(file: Path) -> list[str]:
    cases = _read_numbers(file, (TASKS_A_FAMILY, 2))[:, 1]
    if not np.isin(cases, range(len(GRAPH_OF_CASE))).all():
        raise DamagedData(f"{file} is damaged: its second column must hold the cases 0 to 5.")
    return [GRAPH_OF_CASE[int(case)] for case in cases]


def _read_numbers(file: Path, shape: tuple[int, int]) -> Array:
    if not file.is_file():
        raise DamagedData(f"The checkout is incomplete: {file} is missing.")
    try:
        values = matrices.read_matrix(file).astype(np.float32)
    except InvalidInput as error:
        raise DamagedData(f"The checkout is damaged. {error}") from error
    if values.shape != shape:
        raise DamagedData(f"{file} is damaged: its shape is {values.shape}, not {shape}.")
    return values
