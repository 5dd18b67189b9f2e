"""Turns a criterion for two categorical variables into a method for vectors."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import entr, expit, log_expit
from sklearn.linear_model import LogisticRegression

from repcause import Relation, TaskSource
from repcause_baselines.numerics.arrays import Array
from repcause_baselines.numerics.cluster_tables import cluster_tables

CALIBRATION_TASKS, CALIBRATION_ROWS = 480, 180_000
# In nats. A table with less mutual information is independent but for rounding.
LEAST_INFORMATION = 1e-6
SLOPES = np.logspace(-0.5, 2, 26)


class TableMethod(ABC):
    """The cause is the side whose clusters explain the table at the lower `cost`.

    An independent table means no relation. For the others, `fit` learns how likely a common cause
    is, and how far to trust a difference in cost. It never changes which arrow is the likelier.
    """

    def __init__(self, quick: bool = False) -> None:
        self.tasks = CALIBRATION_TASKS // 8 if quick else CALIBRATION_TASKS

    @abstractmethod
    def cost(self, joint: Array) -> Array:
        """In nats, from probabilities (tasks, causes, effects), of which rows may be empty."""

    def score(self, x: Array, y: Array) -> Array:
        """Positive for X→Y, negative for Y→X."""
        return self._read(x, y)[0]

    def fit(self, source: TaskSource, seed: int) -> None:
        tasks = source.sample(min(self.tasks, CALIBRATION_ROWS // source.rows), rows=source.rows)
        scores, information = self._read(tasks.x, tasks.y)
        none, dependent = tasks.relation == Relation.NONE, information > LEAST_INFORMATION
        # One imagined task of each kind keeps a fit on few tasks defined.
        self.none_if_independent = max((none[~dependent].sum() + 1) / (np.sum(~dependent) + 2), 0.5)
        features = _strengths(scores, information)
        self.common_cause = LogisticRegression(C=10).fit(
            np.vstack([features[dependent], features.mean(axis=0), features.mean(axis=0)]),
            np.append(none[dependent], [False, True]),
        )
        margins = np.where(tasks.relation == Relation.X_CAUSES_Y, scores, -scores)[~none]
        self.slope = max(SLOPES, key=lambda slope: log_expit(slope * margins).sum())

    def predict(self, x: Array, y: Array) -> Array:
        scores, information = self._read(x, y)
        none = self.common_cause.predict_proba(_strengths(scores, information))[:, 1]
        none[information <= LEAST_INFORMATION] = self.none_if_independent
        forward = expit(self.slope * scores)
        return np.column_stack([none, (1 - none) * forward, (1 - none) * (1 - forward)])

    def _read(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Each task's score, and the mutual information of its table."""
        counts = cluster_tables(x, y)
        joint = counts / counts.sum(axis=(1, 2), keepdims=True)
        information = entropy(joint.sum(axis=1)) + entropy(joint.sum(axis=2)) - entropy(joint)
        return self.cost(joint.mT) - self.cost(joint), information


def entropy(masses: Array) -> Array:
    """In nats, over all axes but the first."""
    return entr(masses).sum(axis=tuple(range(1, masses.ndim)))


def _strengths(scores: Array, information: Array) -> Array:
    """What a swap of x and y leaves as it is."""
    return np.column_stack([np.abs(scores), information, np.log(information + 0.05)])
