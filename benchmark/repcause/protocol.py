"""What the benchmark asks of a method."""

from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from repcause_datasets.errors import InvalidInput, RepcauseError
from repcause_datasets.recipes import TaskSource
from repcause_datasets.tasks import Array, Relation

# Loose enough for a softmax computed in half precision.
SUM_TOLERANCE = 5e-3
# How a result records the one trespass that is forbidden in the open division too.
LOADS = "loads the dataset"


@runtime_checkable
class CausalMethod(Protocol):
    """Tells whether X causes Y, Y causes X, or neither. No base class is needed.

    Its constructor's parameters are its settings, and all need defaults.

    Example:
        >>> class Undecided:
        ...     def fit(self, source, seed): ...
        ...     def predict(self, x, y):
        ...         return np.full((len(x), 3), 1 / 3)
        >>> isinstance(Undecided(), repcause.CausalMethod)
        True
    """

    def fit(self, source: TaskSource, seed: int) -> None:
        """Learn from `source`; all randomness follows from `seed`."""

    def predict(self, x: Array, y: Array) -> Array:
        """Map float32 (n, m, dx) and (n, m, dy) to (n, 3) probabilities: none, X→Y, Y→X."""


# An installed name, a submission folder, "file.py:Class", a class or an instance.
MethodSpec = str | Path | type[CausalMethod] | CausalMethod


class UnsupportedShape(RepcauseError, ValueError):
    """Raised by `predict` for dimensions that the method was not fitted on.

    A run then asks again, with wider sides reduced to the dimension of the fit.

    Example:
        >>> def predict(self, x, y):
        ...     if {x.shape[2], y.shape[2]} != {self.dim}:
        ...         raise repcause.UnsupportedShape(f"It was fitted on {self.dim} columns.")
    """


def checked_probabilities(answer: object, tasks: int) -> Array:
    """`predict`'s answer as a float64 array, or an error that says what is wrong with it."""
    try:
        values = np.asarray(answer)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"predict must return a NumPy array: {error}") from error
    if values.dtype.kind not in "biuf":
        raise InvalidInput(
            f"predict must return real numbers, not {type(answer).__name__} of {values.dtype}."
        )
    if values.shape != (tasks, len(Relation)):
        raise InvalidInput(f"predict returned shape {values.shape}, not {(tasks, len(Relation))}.")
    values = values.astype(np.float64)
    faults = {
        "are not finite": ~np.isfinite(values).all(axis=1),
        "are negative": (values < 0).any(axis=1),
        "do not sum to one": abs(np.nan_to_num(values).sum(axis=1) - 1) > SUM_TOLERANCE,
    }
    for fault, affected in faults.items():
        if affected.any():
            raise InvalidInput(
                f"predict returned probabilities that {fault} for {affected.sum()} of {tasks} "
                f"tasks, such as {values[affected][0].tolist()}."
            )
    return values / values.sum(axis=1, keepdims=True)
