"""Janus with the parameters that `python -m repcause_baselines.janus.pretraining` writes."""

from pathlib import Path

import numpy as np

from repcause import TaskSource
from repcause_baselines.janus.evidence import Ways, read
from repcause_baselines.janus.evidence.clusters import cluster_statistics
from repcause_baselines.janus.evidence.curves import curve_statistics
from repcause_baselines.janus.evidence.functions import function_statistics
from repcause_baselines.janus.evidence.width import width_statistics
from repcause_baselines.janus.model import Model, matrix, probabilities
from repcause_baselines.numerics.arrays import Array

PARAMETERS = Path(__file__).with_name("pretrained.npz")
EVIDENCE = (function_statistics, curve_statistics, width_statistics, cluster_statistics)
MIN_ROWS, MEMBERS = 5, 3
WIDE_FROM = 16
# Raise it whenever the statistics or the model change: parameters fit only their own.
DESIGN = 2


class PretrainedJanus:
    """Ready to predict; it ignores the source. `parameters` names another file of them."""

    def __init__(self, parameters: str = "") -> None:
        if parameters and not parameters.endswith(".npz"):
            raise ValueError("parameters must name an .npz file that the pretraining wrote")
        with np.load(parameters or PARAMETERS, allow_pickle=False) as stored:
            self.stored = dict(stored)
        if self.stored.get("design") != DESIGN:
            raise ValueError(
                f"{parameters} does not hold the parameters of this release's Janus. Write them "
                "again with: python -m repcause_baselines.janus.pretraining FOLDER"
            )
        self.models = members(self.stored)

    def fit(self, source: TaskSource, seed: int) -> None:
        pass

    def predict(self, x: Array, y: Array) -> Array:
        return self._answers(x, y, is_tame=False)[0]

    def least_probability(self, width: int) -> float:
        """From which a verdict is decided, if the wider side has that many columns."""
        return float(self.stored["wide_decided_from" if width >= WIDE_FROM else "decided_from"])

    def weigh(self, x: Array, y: Array) -> tuple[Array, Array]:
        """For rows that `infer` has prepared. Also whether each task is unlike those it knows."""
        return self._answers(x, y, is_tame=True)

    def _answers(self, x: Array, y: Array, is_tame: bool) -> tuple[Array, Array]:
        tasks, rows, _ = x.shape
        if rows < MIN_ROWS or not tasks:
            return np.full((tasks, 3), 1 / 3), np.ones(tasks, bool)
        ways = read(x, y, EVIDENCE, is_tame=is_tame)
        is_unfamiliar = stray_count(ways, self.stored["usual_range"]) > self.stored["most_strays"]
        return probabilities([model.logits(*ways) for model in self.models]), is_unfamiliar


def members(stored: dict[str, Array]) -> list[Model]:
    """The networks whose logits are averaged. Their arrays are named 0/…, 1/… and so on."""
    return [
        Model({name[2:]: values for name, values in stored.items() if name[:2] == f"{number}/"})
        for number in range(MEMBERS)
    ]


def stray_count(ways: Ways, usual_range: Array) -> Array:
    """How many of a task's statistics lie outside the range that they usually have."""
    low, high = usual_range
    values = np.stack([matrix(statistics) for statistics in ways])
    return np.asarray(((values < low) | (values > high)).sum(axis=(0, 2)))
