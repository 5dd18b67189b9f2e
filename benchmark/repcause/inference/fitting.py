"""How well one side predicts the other, on rows that the fit has not seen.

The fit is a ridge regression on the columns, their squares, and each row's likeness to some others.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from repcause.inference.independence import likeness
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

FOLDS = 5
ENOUGH_JUDGED = 1000  # rows; once that many were held out, the other folds are skipped
# Columns; of more, a sample stands for all.
MOST_SOURCES, MOST_SQUARES, MOST_TARGETS = 1024, 48, 128
LANDMARKS = 200
SCALAR_SHARPNESS = 4  # rows lie densely along a single column, so quicker curves can be followed
RIDGES = np.logspace(-7, 1, 17)  # relative to the strongest direction
FREEDOM_COST = 1.4  # at 1, generalised cross-validation now and then smooths far too little


@dataclass(frozen=True, eq=False)
class Fit:
    rows: Array  # those that were held out
    observed: Array
    predicted: Array
    explained: float  # R², against always guessing the mean


def folds_of(items: Array) -> Array:
    """Stretches of consecutive rows. All rows of one item join that of the first."""
    turn, distinct = pd.factorize(items)
    return np.asarray(turn * FOLDS // len(distinct))


def held_out_fit(target: Array, source: Array, sketch: Array, folds: Array) -> Fit:
    """Both sides are standardised, and `sketch` is that of the source."""
    observed = _some_columns(target, MOST_TARGETS)
    columns = _some_columns(source, min(MOST_SOURCES, len(source) // 2))
    squares = _some_columns(source, MOST_SQUARES) ** 2
    landmarks = sketch[: min(LANDMARKS, len(sketch) // 2)]  # the rows come in random order
    sharpness = SCALAR_SHARPNESS if sketch.shape[1] == 1 else 1
    blocks = [columns, sketch, squares, likeness(sketch, landmarks, sharpness)]
    # A block that varies less than a column does only rounds, as the squares of -1 and 1 do.
    features = np.hstack([block / max(np.linalg.norm(block.std(axis=0)), 1) for block in blocks])
    predicted, is_judged = np.zeros_like(observed), np.zeros(len(folds), bool)
    for fold in np.unique(folds):
        if is_judged.sum() < ENOUGH_JUDGED:
            held = folds == fold
            predicted[held] = _ridge(features[~held], observed[~held], features[held])
            is_judged |= held
    observed, predicted = observed[is_judged], predicted[is_judged]
    variance = observed.var(axis=0).mean()
    explained = 1 - np.mean((observed - predicted) ** 2) / variance if variance else 0
    return Fit(np.flatnonzero(is_judged), observed, predicted, float(explained))


def _some_columns(values: Array, most: int) -> Array:
    return values[:, np.sort(stream("columns").permutation(values.shape[1])[:most])]


def _ridge(features: Array, target: Array, asked: Array) -> Array:
    """Its strength is chosen by generalised cross-validation, on these rows alone."""
    centre, mean = features.mean(axis=0), target.mean(axis=0)
    features, centred = features - centre, target - mean
    sizes, axes = np.linalg.eigh((features.T @ features).astype(float))
    along = axes.T @ (features.T @ centred)
    sizes = sizes.clip(0)
    inverse = 1 / (sizes + RIDGES[:, None] * sizes[-1] + 1e-9)
    taken = (2 * inverse - sizes * inverse**2) @ (along**2).sum(axis=1)
    errors = np.sum(centred**2, dtype=float) - taken
    spare_rows = np.maximum(len(target) - 1 - FREEDOM_COST * inverse @ sizes, 1e-9)
    best = inverse[np.argmin(errors.clip(1e-9) / spare_rows**2)]
    predicted = mean + (asked - centre) @ (axes @ (best[:, None] * along))
    # One far row must not be predicted far beyond all that was seen.
    return np.asarray(predicted.clip(target.min(axis=0), target.max(axis=0)))
