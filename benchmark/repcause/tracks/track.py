"""What every track states about itself, and the pieces that tracks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from repcause_datasets.recipe import Recipe
from repcause_datasets.tasks import GRAPHS, Array

SEEDS = 5
TIMEOUT_SECONDS = 3600.0
AVERAGE = "average"
QUICK_STRIDE = 5
GRAPH_TITLES = {name: f"{name} {graph.structure}" for name, graph in GRAPHS.items()}


@dataclass(frozen=True, eq=False)
class Slice:
    """A part of the questions. `weights` has one number for each, 0 for those outside."""

    name: str
    title: str
    weights: Array
    by: str = ""  # what sets it apart from the slices beside it, such as "graph"


@dataclass(frozen=True)
class Quote:
    """Figures that others published, to stand beneath ours in the same layout."""

    title: str
    source: str
    beside: tuple[str, ...]  # the first of these datasets that has results gives our figures
    columns: dict[str, str]  # for each title our slice, where {} stands for a line's setting
    # One line a row: the name of our method, a setting if there is one, and the figures.
    lines: str


@dataclass(frozen=True)
class Fact:
    """A row of numbers about the data itself, by slice title."""

    title: str
    values: dict[str, float]
    digits: int


class Track(ABC):
    """Stored results rest on its questions, so other questions need another track."""

    name: str
    kind: str  # of the datasets that it accepts
    title: str
    caption: str
    metric = "accuracy"
    curve_axis = ""  # what the first slicing measures, if it is drawn as curves
    spread_over = "seed"  # what the deviation after a ± is over: seeds, or a column's values
    quotes: Sequence[Quote] = ()
    has_few_units = False  # whether its intervals need Wilson's form
    has_decision_curve = False  # whether to report the area under accuracy against decision rate

    @abstractmethod
    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        """One row a question. To the key's columns it adds `fold`, the fit that answers it.

        It may also set `start` and `rows`, which cut the task; `is_swapped`, which shows y as x;
        `dx` and `dy`, if the tasks' widths differ; `weight`; and `unit` and `stratum`: units are
        drawn independently, a fixed number in each stratum.
        """

    @abstractmethod
    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        """Each way to divide the questions into slices."""

    def training(self, recipe: Recipe, fold: str, dim: int) -> tuple[tuple[str, ...], int]:
        """The families and the dimension that a fold is fitted on. `dim` is the tasks' own."""
        return recipe.families, dim

    def asks_for_direction(self, questions: pd.DataFrame) -> bool:
        """Whether an answer is the likelier arrow, whatever it says of "none"."""
        return False

    def facts(self, questions: pd.DataFrame) -> list[Fact]:
        return []

    def quoted_slices(self, questions: pd.DataFrame) -> list[Slice]:
        """Those that only the layout of a quote needs."""
        return []

    def questions(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        asked = self.ask(key.assign(task=np.arange(len(key))), quick).reset_index(drop=True)
        usual: dict[str, Any] = {"start": 0, "rows": 0, "is_swapped": False, "dx": 0, "dy": 0}
        usual |= {"weight": 1.0, "unit": asked["id"], "stratum": ""}
        return asked.assign(**{name: value for name, value in usual.items() if name not in asked})

    def slices(self, questions: pd.DataFrame) -> list[Slice]:
        average = Slice(AVERAGE, "Average", questions["weight"].to_numpy())
        return [*(part for slicing in self.slicings(questions) for part in slicing), average]


def slices_by(
    questions: pd.DataFrame,
    column: str,
    title: Callable[[Any], str],
    values: Iterable[object] | None = None,
) -> list[Slice]:
    """One slice for each value: by default in the order in which the questions have them."""
    weights = questions["weight"].to_numpy()
    slices = (
        Slice(str(value), title(value), weights * (questions[column] == value).to_numpy(), column)
        for value in (questions[column].unique() if values is None else values)
    )
    return [part for part in slices if part.weights.any()]


def graph_slices(questions: pd.DataFrame) -> list[Slice]:
    return slices_by(questions, "graph", GRAPH_TITLES.__getitem__, GRAPHS)
