"""How well, and with what residuals, one side is a function of the other."""

import numpy as np

from repcause_baselines.janus.evidence import Offer, regression
from repcause_baselines.janus.evidence.regression import log, moments, row_mean
from repcause_baselines.janus.sides import Side
from repcause_baselines.numerics.arrays import TINY, Array, whiten

WIDE, NARROW = 8.0, 1.0
# Up to EXACT_ROWS every row is compared with every other; beyond, with the first LANDMARKS.
EXACT_ROWS, LANDMARKS = 100, 56


class Cloud:
    def __init__(self, side: Side) -> None:
        self.values = side.values
        _, self.rows, self.dim = self.values.shape
        self.covariance = moments(self.values)
        self.distances = _distances(self.values)
        self.others: Array = ~np.eye(self.rows, self.distances.shape[2], dtype=bool)
        pairs = self.distances.astype(np.float32).reshape(len(self.values), -1)
        self.log_distances = log(pairs.compress(self.others.ravel(), axis=1))
        self.log_distances -= self.log_distances.mean(axis=1, keepdims=True)
        self.spread = np.sqrt((self.log_distances**2).mean(axis=1))


def function_statistics(x: Side, y: Side) -> tuple[Offer, Offer]:
    a, b = Cloud(x), Cloud(y)
    (forward, of_y), (backward, of_x) = _directed(a, b), _directed(b, a)
    # Under a common cause the columns of both sides are alike, so their spread is the yardstick.
    yardstick = np.sqrt((of_x.var(axis=1) + of_y.var(axis=1)) / 2) + 0.01
    excess = (of_y.mean(axis=1) - of_x.mean(axis=1)) / yardstick
    forward["relative_error"], backward["relative_error"] = excess, -excess
    return forward, backward


def _directed(cause: Cloud, effect: Cloud) -> tuple[Offer, Array]:
    """Also the error of each of the effect's columns."""
    straight = regression.linear(cause.values, effect.values)
    wide, narrow = (regression.gaussian(cause.distances, w, effect.values) for w in (WIDE, NARROW))
    fits = straight, wide, narrow
    weights = regression.nearly_least(np.column_stack([fit.error for fit in fits]))
    best = np.einsum("nf,fnmd->nmd", weights, np.array([fit.residuals for fit in fits]))
    curved = regression.along_one_column(cause.values, effect.values)
    wide_errors, curved_errors = (row_mean(log(each**2)) for each in (wide.residuals, curved))
    column_errors = np.minimum(wide_errors, curved_errors)
    by_curve = regression.nearly_least(np.dstack([row_mean(log(best**2)), curved_errors]))[..., 1]
    best += by_curve[:, None] * (curved - best)
    alike = (cause.log_distances * effect.log_distances).mean(axis=1)
    statistics: Offer = {
        "error": column_errors.mean(axis=1),
        "wide_error": lambda: wide_errors.mean(axis=1),
        "wide_squared_error": log(row_mean(wide.residuals**2).mean(axis=1), 1e-3),
        "linear_error": lambda: straight.error,
        "narrow_gain": lambda: wide.error - narrow.error,
        "nonlinearity": straight.surprise - np.min([fit.surprise for fit in fits], axis=0),
        **_residuals(best, cause, effect),
        **_linear_map(cause, effect),
        "agreement": alike / (cause.spread * effect.spread + 1e-6),
        **_marginal(cause),
    }
    return statistics, column_errors


def _residuals(residuals: Array, cause: Cloud, effect: Cloud) -> Offer:
    covariance = moments(residuals)
    sizes = _log_lengths(residuals)
    root = np.linalg.inv(np.linalg.cholesky(effect.covariance + 1e-3 * np.eye(effect.dim)))
    unexplained = log(np.linalg.eigvalsh(root @ covariance @ root.mT), 1e-3)
    return {
        "unexplained_mean": lambda: unexplained.mean(axis=1),
        "unexplained_median": np.median(unexplained, axis=1),
        "unexplained_least": unexplained[:, 0],
        "unexplained_most": lambda: unexplained[:, -1],
        "residual_alignment": _cosine(covariance, effect.covariance),
        "residual_by_row": sizes.std(axis=(1, 2)),
        "residual_by_cause": lambda: _cosine(_scaled(sizes), _scaled(_log_lengths(cause.values))),
        "residual_tails": log(row_mean(np.square(_scaled(residuals) ** 2)), 0.1).mean(axis=1),
    }


def _linear_map(cause: Cloud, effect: Cloud) -> Offer:
    cross = cause.values.mT @ effect.values / cause.rows
    weights = np.linalg.solve(cause.covariance + 1e-4 * np.eye(cause.dim), cross)
    residuals = effect.values - cause.values @ weights
    left_over = _scaled(residuals)
    return {
        "gain": log((weights**2).sum(axis=1)).mean(axis=1),
        "linear_residual_volume": _log_volume(moments(left_over)),
        "linear_residual_by_column": log(np.sqrt(row_mean(residuals**2))).std(axis=1),
        "linear_residual_kurtosis": lambda: log(row_mean(np.square(left_over**2)), 0.1).mean(
            axis=1
        ),
        "linear_residual_skew": lambda: np.abs(row_mean(left_over**2 * left_over)).mean(axis=1),
    }


def _marginal(side: Cloud) -> Offer:
    values = side.values
    return {
        "dimension": lambda: np.full(len(values), np.log(side.dim)),
        "volume": _log_volume(side.covariance),
        "mean_size": log(row_mean(np.abs(values)), 0.01).mean(axis=1),
        "span": lambda: log(np.ptp(values, axis=1), 0.1).mean(axis=1),
        "skew": lambda: np.abs(row_mean(values**2 * values)).mean(axis=1),
        "entropy": lambda: _entropy(values),
        "distance_spread": side.spread,
        "nearest": lambda: _nearest(side),
    }


def _entropy(values: Array) -> Array:
    ordered, rows = np.sort(values, axis=1), values.shape[1]
    step = max(rows // 20, 1)
    return log((ordered[:, step:] - ordered[:, :-step]) * rows / step, 0.01).mean(axis=(1, 2))


def _nearest(side: Cloud) -> Array:
    distances = _distances(whiten(side.values, 0.01).astype(np.float32))
    return log(np.where(side.others, distances, np.inf).min(axis=1)).mean(axis=1)


def _distances(values: Array) -> Array:
    """Squared, and about 1 on average."""
    _, rows, dim = values.shape
    count, half = rows if rows <= EXACT_ROWS else LANDMARKS, _lengths(values) / 2
    distances = values @ (values[:, :count].mT / -dim)
    distances += half[:, :, None]
    distances += half[:, None, :count]
    return np.maximum(distances, 0, out=distances)


def _lengths(values: Array) -> Array:
    return np.einsum("nmd,nmd->nm", values, values) / values.shape[2]


def _log_lengths(values: Array) -> Array:
    return log(_lengths(values))[..., None]


def _scaled(values: Array) -> Array:
    centred = values - row_mean(values)[:, None]
    return centred / np.sqrt(row_mean(centred**2) + TINY)[:, None]


def _log_volume(covariance: Array) -> Array:
    return log(np.linalg.eigvalsh(covariance), 1e-3).mean(axis=1)


def _cosine(a: Array, b: Array) -> Array:
    ab, aa, bb = (np.einsum("nij,nij->n", *pair) for pair in ((a, b), (a, a), (b, b)))
    return ab / np.sqrt(aa * bb + TINY)
