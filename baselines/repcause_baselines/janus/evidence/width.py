"""How strongly the sides depend, and what the reduction of a wide side drops."""

from functools import cache

import numpy as np

from repcause_baselines.janus.evidence import Offer
from repcause_baselines.janus.evidence.regression import log, moments, row_mean
from repcause_baselines.janus.sides import MAX_DIM, Side
from repcause_baselines.numerics.arrays import Array, whiten

RIDGE = 0.03
# Larger sides count as this large, so that no size is beyond those of the training.
WIDEST, LONGEST = 256, 2500


def width_statistics(x: Side, y: Side) -> tuple[Offer, Offer]:
    return _directed(x, y), _directed(y, x)


def _directed(cause: Side, effect: Side) -> Offer:
    tasks, rows, _ = cause.components.shape
    leading = cause.components[..., -MAX_DIM:]
    # An effect's leading components follow from all the cause's, and not from its leading ones.
    target = cache(lambda: whiten(effect.components[..., -MAX_DIM:], 1e-3))
    by_all = cache(lambda: _held_out_error(cause.components, target()))
    shared = cause.correlations
    return {
        "rows": lambda: np.full(tasks, np.log(min(rows, LONGEST))),
        "width": lambda: np.full(tasks, np.log(min(cause.width, WIDEST))),
        "dropped": lambda: log(1 - row_mean(leading**2).sum(axis=1) / cause.width, 0.02),
        "full_error": by_all,
        "full_gain": lambda: _held_out_error(leading, target()) - by_all(),
        "first_shared": lambda: shared[:, 0],
        "all_shared": lambda: log((shared.clip(min=0) ** 2).sum(axis=1), 0.05),
        "beyond_chance": np.arcsinh(np.sqrt(rows) * shared[:, :3].sum(axis=1) / 4),
        "excess": _excess(cause.white, effect.white),
    }


def _excess(own: Array, other: Array) -> Array:
    """How far the squared cross-covariance is beyond that of shuffled rows, in its own spreads."""
    rows, a, b = own.shape[1], moments(own), moments(other)
    cross = np.square(own.mT @ other).sum(axis=(1, 2)) / rows
    by_chance = np.einsum("nii,njj->n", a, b) * rows / (rows - 1)
    spread = np.sqrt(2 * (a**2).sum(axis=(1, 2)) * (b**2).sum(axis=(1, 2)) + 1e-9)
    return np.arcsinh((cross - by_chance) / spread / 3)


def _held_out_error(cause: Array, target: Array) -> Array:
    """Of a ridge regression that is fitted on three rows in four."""
    held, width = max(cause.shape[1] // 4, 1), cause.shape[2]
    seen, known = cause[:, held:], target[:, held:]
    weights = np.linalg.solve(seen.mT @ seen + RIDGE * width * np.eye(width), seen.mT @ known)
    misses = target[:, :held] - cause[:, :held] @ weights
    return log(row_mean(misses**2), 1e-3).mean(axis=1)
