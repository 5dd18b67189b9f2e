"""Turns a signed score into a method, with the paper's threshold for "no relation"."""

from abc import ABC, abstractmethod

import numpy as np

from repcause_datasets.errors import InvalidInput
from repcause_datasets.recipes import TaskSource
from repcause_datasets.tasks import Array, Relation

# In all calibration tasks together: 2,400 tasks of 100 rows, or fewer longer ones.
CALIBRATION_ROWS = 240_000


class ScoreMethod(ABC):
    """Subclass this and write `score`.

    `fit` picks the most accurate threshold on tasks of the source's own length: a smaller |score|
    means no relation. It then picks the softness with the lowest log loss, which never changes
    the answer's class. `predict` returns the probabilities of none, X→Y and Y→X for each task.

    Example:
        >>> class Tails(repcause.ScoreMethod):
        ...     def score(self, x, y):  # (tasks, rows, columns) each
        ...         return np.mean(y**4, axis=(1, 2)) - np.mean(x**4, axis=(1, 2))
        >>> method, source = Tails(), repcause.TaskSource()
        >>> method.fit(source, seed=0)
        >>> tasks = source.sample(6)
        >>> method.predict(tasks.x, tasks.y).shape
        (6, 3)
    """

    _threshold: float | None = None
    _softness = 1.0

    @abstractmethod
    def score(self, x: Array, y: Array) -> Array:
        """One finite number for each task: positive for X→Y, negative for Y→X."""

    def fit(self, source: TaskSource, seed: int) -> None:
        tasks = source.sample(CALIBRATION_ROWS // source.rows, rows=source.rows)
        scores = self._checked_scores(tasks.x, tasks.y)
        threshold = _best_threshold(scores, tasks.relation)

        def log_loss(softness: float) -> float:
            chances = _probabilities(scores, threshold, softness)
            return float(-np.log(chances[np.arange(len(tasks)), tasks.relation] + 1e-12).mean())

        scale = np.abs(scores).mean() or 1.0
        self._softness = min(scale * np.logspace(-3, 2, 51), key=log_loss)
        self._threshold = threshold

    def predict(self, x: Array, y: Array) -> Array:
        if self._threshold is None:
            raise InvalidInput(f"Call fit before predict: {type(self).__name__} has no threshold.")
        return _probabilities(self._checked_scores(x, y), self._threshold, self._softness)

    def _checked_scores(self, x: Array, y: Array) -> Array:
        scores = np.asarray(self.score(x, y), dtype=np.float64)
        if scores.shape != (len(x),):
            raise InvalidInput(f"score returned shape {scores.shape}, not {(len(x),)}.")
        if bad := np.count_nonzero(~np.isfinite(scores)):
            raise InvalidInput(f"score is not finite for {bad} of {len(x)} tasks.")
        return scores


def _best_threshold(scores: Array, relation: Array) -> float:
    direction = np.where(scores > 0, Relation.X_CAUSES_Y, Relation.Y_CAUSES_X)
    gain_as_none = (relation == Relation.NONE).astype(int) - (relation == direction)
    sizes, group = np.unique(np.abs(scores), return_inverse=True)
    gains = np.concatenate([[0], np.bincount(group, gain_as_none).cumsum()])
    thresholds = np.concatenate([[0], (sizes[:-1] + sizes[1:]) / 2, sizes[-1:]])
    return float(thresholds[gains.argmax()])


def _probabilities(scores: Array, threshold: float, softness: float) -> Array:
    logits = np.column_stack([np.full_like(scores, threshold), scores, -scores]) / softness
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
