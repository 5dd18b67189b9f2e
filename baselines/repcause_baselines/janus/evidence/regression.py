"""Kernel ridge regression with exact leave-one-out residuals, for many penalties at once."""

from dataclasses import dataclass

import numpy as np

from repcause_baselines.numerics.arrays import Array

PENALTIES = np.logspace(-5, 1, 9)
# The penalty is chosen on this many rows, and then applied to all.
JUDGED_ROWS = 100
TIE = 0.03
MOST_KNOTS = 24


def log(values: Array, floor: float = 1e-4) -> Array:
    """The floor keeps rounding errors in values near zero from passing for evidence."""
    return np.log(np.maximum(values, 0) + floor)


def moments(values: Array) -> Array:
    return values.mT @ values / values.shape[1]


def row_mean(values: Array) -> Array:
    """The mean over the rows, as a product, which is several times faster than `mean`."""
    return np.full(values.shape[-2], 1 / values.shape[-2], values.dtype) @ values


def ranks_of(values: Array) -> Array:
    """Along the last axis, between 0 and 1. Equal values share the mean of their ranks.

    Unlike in SciPy's `rankdata`, so do values that differ only by rounding.
    """
    order, place = np.argsort(values), np.arange(values.shape[-1])
    ordered = np.take_along_axis(values, order, axis=-1)
    starts = np.diff(ordered, prepend=-np.inf) > 1e-9
    first = np.maximum.accumulate(np.where(starts, place, 0), axis=-1)
    ends = np.where(np.roll(starts, -1, axis=-1), place, len(place))
    last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last + 1) / (2 * len(place)), axis=-1)
    return ranks


def nearly_least(errors: Array) -> Array:
    """Weights along the last axis. Where two errors nearly tie, rounding must not pick one."""
    weights = np.exp((errors.min(axis=-1, keepdims=True) - errors) / TIE)
    return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Regression:
    residuals: Array  # (n, m, d), at the best penalty
    error: Array  # the mean log squared residual of a row, which one outlier cannot dominate
    surprise: Array  # the negative log marginal likelihood of a value, times two


def regress(strengths: Array, basis: Array, effect: Array) -> Regression:
    """With the kernel's eigenvalues (n, k) and eigenvectors (n, m, k); the others are zero."""
    tasks, rows, dim = effect.shape
    strengths = np.maximum(strengths, 0)[:, :, None]
    fitted_share = strengths / (strengths + PENALTIES)
    projected, freedom = basis.mT @ effect, 1 - basis**2 @ fitted_share
    by_penalty = (fitted_share[..., None] * projected[:, :, None]).reshape(
        tasks, -1, dim * len(PENALTIES)
    )
    fitted = (basis[:, -JUDGED_ROWS:] @ by_penalty).reshape(tasks, -1, len(PENALTIES), dim)
    misses = effect[:, -JUDGED_ROWS:, None] - fitted
    sizes = np.einsum("nmpd,nmpd->nmp", misses, misses) / freedom[:, -JUDGED_ROWS:] ** 2
    best = nearly_least(row_mean(log(sizes / dim)))[..., None]
    residuals = (effect - basis @ (fitted_share @ best * projected)) / (freedom @ best)
    error = log(np.einsum("nmd,nmd->nm", residuals, residuals) / dim).mean(axis=1)

    total = np.einsum("nmd,nmd->n", effect, effect)[:, None]
    misfit = (total - np.einsum("nkd,nkd,nkp->np", projected, projected, fitted_share)) / dim
    surprises = log(misfit / rows, 1e-9) - np.log1p(-fitted_share).sum(axis=1) / rows
    return Regression(residuals, error, surprises.min(axis=1))


def linear(cause: Array, effect: Array) -> Regression:
    return _on(np.dstack([cause / np.sqrt(cause.shape[2]), np.ones_like(cause[..., :1])]), effect)


def along_one_column(cause: Array, effect: Array) -> Array:
    """The residuals of each of the effect's columns around a curve in its best column of the cause.

    A kernel on all columns cannot follow a curve in one. The curve is a broken line in the ranks.
    """
    columns = np.ascontiguousarray(cause.mT)
    knots = np.arange(np.clip(cause.shape[1] // 4, 2, MOST_KNOTS), dtype=np.float32)
    places = (knots[-1] * ranks_of(columns)[..., None]).astype(np.float32)
    basis = (1 - np.abs(places - knots)).clip(min=0)
    solved = basis @ np.linalg.inv(basis.mT @ basis + np.eye(len(knots), dtype=np.float32) / 100)
    freedom = 1 - np.einsum("ncmk,ncmk->ncm", solved, basis)[..., None]
    target = effect[:, None].astype(np.float32)
    residuals = (target - solved @ (basis.mT @ target)) / freedom.clip(min=0.1)
    weights = nearly_least(row_mean(log(residuals**2, 1e-3)).mT)
    return np.einsum("nec,ncme->nme", weights, residuals)


def gaussian(distances: Array, width: float, effect: Array) -> Regression:
    """From every row's distances to the first rows. If those are not all, by Nyström's method."""
    kernel = np.exp(distances / -width) + 1
    _, rows, landmarks = kernel.shape
    if landmarks == rows:
        return regress(*np.linalg.eigh(kernel), effect)
    root = np.linalg.cholesky(kernel[:, :landmarks] + 1e-7 * np.eye(landmarks))
    return _on(kernel @ np.linalg.inv(root).mT, effect)


def _on(features: Array, effect: Array) -> Regression:
    strengths, axes = np.linalg.eigh(features.mT @ features)
    basis = features @ (axes / np.sqrt(np.maximum(strengths, 0) + 1e-11)[:, None])
    return regress(strengths, basis, effect)
