"""What tells a direction in noisy, nearly linear measurements."""

import numpy as np

from repcause_baselines.janus.evidence import Offer, Statistics
from repcause_baselines.janus.evidence.regression import log, moments, row_mean
from repcause_baselines.janus.sides import Side
from repcause_baselines.numerics.arrays import Array, standardise

MOST_COMPONENTS = 48
RESOLUTION = 0.05  # standard deviations; values that lie closer count as partly the same


def measurement_statistics(x: Side, y: Side) -> tuple[Offer, Offer]:
    def directed(cause: Side, effect: Side) -> Offer:
        return _of_components(cause, effect) | _of_columns(cause.values, effect.values)

    return directed(x, y), directed(y, x)


def _of_components(cause: Side, effect: Side) -> Offer:
    """A mechanism knows nothing of its cause's components, but it shapes those of its effect."""
    given, target = (side.components[..., -MOST_COMPONENTS:] for side in (cause, effect))
    _, rows, count = given.shape
    own, theirs = row_mean(given**2) + 1e-9, row_mean(target**2) + 1e-9
    relative, cross = own / own.mean(axis=1, keepdims=True), given.mT @ target / rows

    def variance_along(weights: Array) -> Array:
        """Its logarithm is 0 for weights that ignore the variances: the trace condition."""
        return log(np.average(relative, axis=1, weights=weights + 1e-12), 1e-3)

    strengths = (cross**2).sum(axis=2)
    trace = variance_along(strengths / (own + 2e-3) ** 2)
    white = cross / np.sqrt((own[..., None] + 0.02) * (theirs[:, None] + 0.02))
    squares, axes = np.linalg.eigh(white @ white.mT)
    first = axes[..., -1] ** 2  # the direction that is most correlated with the effect
    chance = count / rows
    explained = ((white**2).sum(axis=1) - chance) / max(1 - chance, 0.1)
    in_all, leading = (np.average(explained, axis=1, weights=theirs**power) for power in (1, 3))
    correlation = _mean_squared_correlation((own**2).sum(axis=1), cause.width)
    return {
        "trace": trace,
        "trace_size": np.abs(trace),
        "firm_trace": variance_along(strengths / (own + 0.1) ** 2),
        "first_variance": variance_along(first / (own + 0.02)),
        "first_loading": log((first * own).sum(axis=1) / own.max(axis=1), 0.01),
        "first_error": log(1 - squares[:, -1], 0.01),
        "first_share": squares[:, -1] / (squares.sum(axis=1) + 1e-6),
        "explained": log(in_all, 0.01),
        "unexplained": log(1 - in_all, 0.01),
        "leading_explained": log(leading, 0.02) - log(explained.mean(axis=1), 0.02),
        "correlation": correlation,
        "log_correlation": log(correlation, 0.01),
        "spectrum": log(relative, 0.01).mean(axis=1),
    }


def _of_columns(cause: Array, effect: Array) -> Offer:
    """From a straight fit of each of the effect's columns, and from a cubic one."""
    bounded = 3 * np.tanh(cause / 3)
    cubic = np.dstack([cause, standardise(bounded**2), standardise(bounded**2 * bounded)])
    (straight, weights), (curved, _) = _ridge(cause, effect, 1e-3), _ridge(cubic, effect, 1e-2)
    straight_errors, errors = row_mean(straight**2), row_mean(curved**2)
    straight_error = log(straight_errors.mean(axis=1), 1e-3)
    noise, fitted = standardise(curved), standardise(effect - curved)
    before, after = (
        log(_mean_squared_correlation((moments(each) ** 2).sum(axis=(1, 2)), each.shape[2]), 0.01)
        for each in (effect, standardise(straight))
    )
    importance = (weights**2).mean(axis=2) + 1e-9
    return {
        # As in RECI, which scales the effect to the unit interval.
        "range_error": log((errors / (np.ptp(effect, axis=1) ** 2 + 1e-9)).mean(axis=1), 1e-5),
        "straight_error": straight_error,
        "curve_gain": log(errors.mean(axis=1), 1e-3) - straight_error,
        "noise_tails": log(row_mean(np.square(noise**2)), 0.01).mean(axis=1),
        "noise_skew": np.arcsinh(np.abs(row_mean(noise**2 * noise))).mean(axis=1),
        "fitted_tails": log(row_mean(np.square(fitted**2)), 0.01).mean(axis=1),
        "noise_correlation": after,
        "correlation_drop": before - after,
        "uneven_explained": log(1 - straight_errors, 0.02).std(axis=1),
        "even_importance": log(importance / importance.mean(axis=1)[:, None], 0.05).mean(axis=1),
    }


def _ridge(design: Array, target: Array, penalty: float) -> tuple[Array, Array]:
    """The leave-one-out residuals, and the weights."""
    _, rows, count = design.shape
    solved = design @ np.linalg.inv(design.mT @ design + penalty * rows * np.eye(count))
    weights, leverage = solved.mT @ target, np.einsum("nmk,nmk->nm", solved, design)[..., None]
    return (target - design @ weights) / (1 - leverage).clip(min=0.1), weights


def _mean_squared_correlation(sum_of_squares: Array, width: int) -> Array:
    return (sum_of_squares - width).clip(min=0) / max(width * (width - 1), 1)


def one_sided_statistics(side: Array) -> Statistics:
    """Of all a side's own columns, however many they are."""
    ordered = np.sort(np.ascontiguousarray(side.mT))
    ordered -= ordered[..., :1].copy()
    ordered = (ordered / np.where(ordered[..., -1:] > 0, ordered[..., -1:], 1)).astype(np.float32)
    ordered -= ordered.mean(axis=2, keepdims=True)
    ordered /= ordered.std(axis=2, keepdims=True) + 1e-9
    squares, distinct = ordered**2, 1 + (np.diff(ordered) / RESOLUTION).clip(max=1).sum(axis=2)
    by_column = {
        "tails": log((squares**2).mean(axis=2), 0.01),
        "lopsidedness": np.arcsinh(np.abs((squares * ordered).mean(axis=2))),
        "distinct": log(distinct / np.sqrt(min(side.shape[1], 300))),
    }
    means = {name: each.mean(axis=1, dtype=float) for name, each in by_column.items()}
    return means | {
        f"uneven_{name}": each.std(axis=1, dtype=float) for name, each in by_column.items()
    }
