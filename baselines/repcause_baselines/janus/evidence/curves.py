"""The noise around a curve through two scalars: for vectors, their most correlated directions."""

import numpy as np
from scipy.special import ndtri

from repcause_baselines.janus.evidence import Offer
from repcause_baselines.janus.evidence.regression import log, ranks_of
from repcause_baselines.janus.sides import Side
from repcause_baselines.numerics.arrays import Array, whiten

WAVES = np.arange(1, 6, dtype=np.float32)


class Scalar:
    """One number a row, (n, m): as it is, and as the normal score of its rank."""

    def __init__(self, values: Array) -> None:
        rows = values.shape[1]
        self.values, self.ranks = _unit(values), ranks_of(values)
        self.normal = _unit(ndtri(self.ranks))
        self.waves = _waves(self.ranks)
        ones, knots = np.ones_like(self.values), int(np.clip(np.sqrt(rows) / 2, 3, 14))
        self.smooth = np.dstack([ones, self.normal, _bumps(self.ranks, knots // 2 + 1)])
        trend = np.dstack([self.values, np.tanh(self.values / 2) ** 2])
        self.supple = np.dstack([ones, self.normal, trend, _bumps(self.ranks, knots)])


def curve_statistics(x: Side, y: Side) -> tuple[Offer, Offer]:
    a, b = (whiten(side.values, 0.01) for side in (x, y))
    u, v = Scalar(_most_correlated(a, b)), Scalar(_most_correlated(b, a))
    return _directed(u, v), _directed(v, u)


def _most_correlated(white: Array, other: Array) -> Array:
    cross = white.mT @ other
    # The sum adds each row's terms in one order, so that equal rows stay equal.
    values = np.einsum("nmd,nd->nm", white, np.linalg.eigh(cross @ cross.mT)[1][:, :, -1])
    return values * np.where((values**2 * values).sum(axis=1, keepdims=True) < 0, -1, 1)


def _directed(cause: Scalar, effect: Scalar) -> Offer:
    values = cause.values
    statistics = {
        "scalar_span": log(np.ptp(values, axis=1), 0.1),
        "scalar_skew": np.arcsinh((values**2 * values).mean(axis=1)),
        "scalar_kurtosis": log(np.square(values**2).mean(axis=1), 0.1),
        "scalar_monotony": np.abs((cause.normal * effect.normal).mean(axis=1)),
        "scalar_dependence": _dependence(cause.waves, effect.waves),
    }
    scales = {"raw": (cause.values, effect.values), "normal": (cause.normal, effect.normal)}
    for scale, (given, target) in scales.items():
        found = _noise(cause, given, target)
        statistics |= {f"{scale}_{name}": each for name, each in found.items()}
    return statistics


def _noise(cause: Scalar, given: Array, target: Array) -> Offer:
    """Fits additive noise, then noise whose size varies with the cause, and judges both."""
    added = target - _fitted(cause.supple, target, np.ones_like(target))
    size = _size(cause, added)
    misses = target - _fitted(cause.supple, target, (size.mean(axis=1, keepdims=True) / size) ** 2)
    size = _size(cause, misses)
    scaled, log_size = misses / size, np.log(size).mean(axis=1)
    return {
        "error": log((added**2).mean(axis=1), 1e-6) / 2,
        "size_spread": np.log(size).std(axis=1),
        "scaled_cost": _entropy(given) + log_size + _entropy(scaled),
        "added_dependence": _dependence(cause.waves, _waves(ranks_of(added))),
        "scaled_dependence": _dependence(cause.waves, _waves(ranks_of(scaled))),
        "noise_kurtosis": log(np.square(_unit(scaled) ** 2).mean(axis=1), 0.1),
    }


def _size(cause: Scalar, misses: Array) -> Array:
    """The expected absolute miss of each row."""
    typical = np.abs(misses).mean(axis=1, keepdims=True) + 1e-4
    smoothed = _fitted(cause.smooth, np.abs(misses), np.ones_like(misses))
    return np.maximum(smoothed, typical / 10)


def _fitted(basis: Array, target: Array, weights: Array) -> Array:
    weighted = (basis * weights[..., None]).mT
    gram = weighted @ basis + 0.03 * np.eye(basis.shape[2])
    return (basis @ np.linalg.solve(gram, weighted @ target[..., None]))[..., 0]


def _dependence(a: Array, b: Array) -> Array:
    """A kernel measure on ranks, with a floor at the level of chance."""
    rows = a.shape[1]
    return log(np.square(a.mT @ b / rows).sum(axis=(1, 2)), 0.3 / rows)


def _waves(ranks: Array) -> Array:
    waves = np.cos(np.pi * WAVES[:, None] * ranks[:, None].astype(np.float32))
    return ((waves - waves.mean(axis=2, keepdims=True)) / np.sqrt(WAVES[:, None])).mT


def _bumps(ranks: Array, count: int) -> Array:
    return np.exp(-np.square((count - 1) * ranks[..., None] - np.arange(count)) / 2)


def _entropy(values: Array) -> Array:
    ordered, rows = np.sort(values, axis=1), values.shape[1]
    step = max(round(np.sqrt(rows) / 2), 1)
    return log((ordered[:, step:] - ordered[:, :-step]) * rows / step, 0.05).mean(axis=1)


def _unit(values: Array) -> Array:
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-6)
