"""Marks a method's stored answers against a table's questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from repcause.storing.results import Result
from repcause_datasets.errors import DamagedData
from repcause_datasets.tasks import Array

# A confident mistake costs at most 13.8, also where float16 rounded its probability to zero.
LEAST_PROBABILITY = 1e-6
SIGN_OF_RELATION = np.array([0, 1, -1])


@dataclass(eq=False)
class Marks:
    """One method on one table. Arrays are (seeds, questions), NaN where a result is missing."""

    correct: Array
    direction: Array  # whether the likelier arrow is the true one; a tie is half right
    confidence: Array
    log_loss: Array
    cpu_seconds: list[float]

    @property
    def is_complete(self) -> bool:
        return not np.isnan(self.correct).any()


def decision_curves(correct: Array, confidence: Array, weights: Array) -> Array:
    """For each seed and question, the weighted accuracy on those that are at least as confident.

    Its weighted mean is the area under the curve of accuracy against decision rate.
    """
    curves = []
    for right, sureness in zip(correct, confidence, strict=True):
        _, level = np.unique(-sureness, return_inverse=True)
        earned, asked = (np.bincount(level, each).cumsum() for each in (right * weights, weights))
        curves.append((earned / np.where(asked > 0, asked, 1))[level])
    return np.array(curves)


class Marker:
    def __init__(self, questions: pd.DataFrame, asks_for_direction: bool) -> None:
        self.asks_for_direction = asks_for_direction
        self.relation = questions["relation"].to_numpy()
        self.folds = {
            fold: (pa.array(part["id"].tolist(), pa.string()), part.index.to_numpy())
            for fold, part in questions.groupby("fold")
        }

    def mark(self, results: Sequence[Result], failed_seeds: Sequence[int] = ()) -> Marks:
        """A seed that was planned, or that failed, is expected: without it there is no rank."""
        origins = [result.provenance for result in results]
        last = max(*failed_seeds, 0, *(max(of.seed, of.planned_seeds - 1) for of in origins))
        marks = np.full((4, last + 1, len(self.relation)), np.nan)
        for result in results:
            positions = self.positions(result)
            for kind, values in zip(marks, self._marks(result, positions), strict=True):
                kind[result.provenance.seed, positions] = values
        correct, direction, confidence, log_loss = marks
        return Marks(correct, direction, confidence, log_loss, [of.cpu_seconds for of in origins])

    def _marks(self, result: Result, positions: Array) -> list[Array]:
        truth = self.relation[positions]
        lean_to_truth = result.lean * SIGN_OF_RELATION[truth]
        direction = (1 + np.sign(lean_to_truth)) / 2
        if self.asks_for_direction:
            correct, confidence, chance = direction, abs(result.lean), expit(lean_to_truth)
        else:
            correct, confidence = result.predicted == truth, result.probabilities.max(axis=1)
            chance = result.probabilities[np.arange(len(truth)), truth]
        return [correct, direction, confidence, -np.log(np.maximum(chance, LEAST_PROBABILITY))]

    def positions(self, result: Result) -> Array:
        """For each of its answers, the number of the question."""
        if result.provenance.fold not in self.folds:
            raise DamagedData(f"{result.file} is of an unknown fold, {result.provenance.fold}.")
        ids, positions = self.folds[result.provenance.fold]
        if result.ids.equals(ids):
            return positions
        found = pc.index_in(result.ids, ids)
        if found.null_count:
            unknown = result.ids.filter(found.is_null())[0].as_py()
            raise DamagedData(f"{result.file} has the unknown task id {unknown!r}.")
        counts = np.bincount(found.to_numpy(), minlength=len(ids))
        for fault, affected in (("doubles", counts > 1), ("is missing", counts == 0)):
            if affected.any():
                task = ids[affected.argmax()].as_py()
                raise DamagedData(f"{result.file} {fault} the task id {task!r}.")
        return positions[found.to_numpy()]
