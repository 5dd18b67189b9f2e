"""The tracks: which questions each asks of a dataset, and which fit answers them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from repcause_datasets.tasks import FAMILIES, GRAPHS, Array

SEEDS = 5
TIMEOUT_SECONDS = 3600.0
ROW_COUNTS = (10, 25, 50, 100, 250, 1000)
SUBSET_ROWS = 100
LAST_EPOCHS = 10
AVERAGE = "average"
# The fold of a track that holds no family out.
NO_FAMILY = "all"
QUICK_STRIDE = 5


@dataclass(frozen=True)
class Track:
    """`ask` turns a dataset's answer key into questions, one a row, with the columns:

    id, relation, fold; task, start and rows, which cut the arrays (rows 0: the task as stored);
    and unit and stratum: units are drawn independently, a fixed number in each stratum.
    """

    name: str
    version: int
    metric: str
    ask: Callable[[pd.DataFrame, bool], pd.DataFrame]
    sliced_by: tuple[str, ...]

    def questions(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        return self.ask(key.assign(task=np.arange(len(key))), quick).reset_index(drop=True)

    def slices(self, questions: pd.DataFrame) -> dict[str, Array]:
        """A mask over the questions for each slice that has any."""
        masks = {
            str(value): (questions[column] == value).to_numpy()
            for column in self.sliced_by
            for value in SLICES[column]
        }
        masks[AVERAGE] = np.ones(len(questions), dtype=bool)
        return {name: mask for name, mask in masks.items() if mask.any()}


def _lofo(key: pd.DataFrame, quick: bool) -> pd.DataFrame:
    if quick:
        key = key[key.groupby(["family", "graph"]).cumcount() % QUICK_STRIDE == 0]
    stratum = key["family"] + key["graph"]
    return key.assign(fold=key["family"], start=0, rows=0, unit=key["id"], stratum=stratum)


def _samples(key: pd.DataFrame, quick: bool) -> pd.DataFrame:
    tasks = _lofo(key, quick)
    return pd.concat(tasks.assign(id=tasks["id"] + f"/{m}", rows=m) for m in ROW_COUNTS)


def _consistency(key: pd.DataFrame, quick: bool) -> pd.DataFrame:
    key = key[key["epoch"] > key["epoch"].max() - (1 if quick else LAST_EPOCHS)]
    subsets = key.loc[key.index.repeat(key["rows"] // SUBSET_ROWS)]
    number = subsets.groupby("id").cumcount().to_numpy()
    subsets = subsets.reset_index(drop=True)
    # Epochs, subsets and the swapped graph of one label table are no independent evidence.
    stratum = subsets["graph"].replace({name: g.mirror_of or name for name, g in GRAPHS.items()})
    return subsets.assign(
        id=[f"{task}/{subset}" for task, subset in zip(subsets["id"], number, strict=True)],
        fold=NO_FAMILY,
        start=number * SUBSET_ROWS,
        rows=SUBSET_ROWS,
        unit=stratum + "/" + subsets["table"].astype(str),
        stratum=stratum,
    )


SLICES: dict[str, tuple[object, ...]] = {
    "family": FAMILIES,
    "graph": tuple(GRAPHS),
    "rows": ROW_COUNTS,
}
TRACKS = {
    track.name: track
    for track in (
        Track("lofo", 1, "accuracy", _lofo, ("family", "graph")),
        Track("samples", 1, "accuracy", _samples, ("rows",)),
        Track("consistency", 1, "consistency", _consistency, ("graph",)),
    )
}


def track_of(dataset: str) -> Track | None:
    if dataset.endswith("-representations"):
        return TRACKS["consistency"]
    name = {"synthetic": "lofo", "paper": "lofo", "synthetic-long": "samples"}.get(dataset)
    return TRACKS[name] if name else None


def recipe_of(dataset: str) -> str:
    """The recipe of the training tasks."""
    return "paper" if dataset == "paper" else "synthetic"
