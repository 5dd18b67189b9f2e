"""What the model reads: each statistic's gap between the directions, and their common level.

A swap of x and y negates a gap and keeps a level. Each chosen term raised the accuracy on families
of development draws that a fit had left out; more of them only fit the training families.
"""

import numpy as np

from repcause_baselines.janus.evidence.regression import Statistics
from repcause_baselines.numerics.arrays import Array

LEAST_SPREAD = 1e-3


def scaling_of(forward: Statistics, backward: Statistics) -> dict[str, Array]:
    a, b = matrix(forward), matrix(backward)
    return {
        "level_mean": (a + b).mean(axis=0),
        "level_spread": (a + b).std(axis=0) + LEAST_SPREAD,
        "gap_spread": np.sqrt(((a - b) ** 2).mean(axis=0)) + LEAST_SPREAD,
    }


def inputs(scaling: dict[str, Array], this: Statistics, other: Statistics) -> dict[str, Array]:
    """A matrix for each part of the model. The plain part comes first."""
    a, b = matrix(this), matrix(other)
    gaps = np.arcsinh(2 * (a - b) / scaling["gap_spread"])
    levels = ((a + b - scaling["level_mean"]) / scaling["level_spread"]).clip(-4, 4)
    gap, level = (dict(zip(this, values.T, strict=True)) for values in (gaps, levels))
    parts = {
        "plain": [gap["wide_squared_error"], level["excess"]],
        "functions": _of_functions(gap, level),
        "tables": _of_tables(gap, level),
        "network": [gaps, levels],
    }
    one = np.full(len(a), 3.0)  # larger than 1, so that the penalty spares the intercepts
    return {name: np.column_stack([*terms, one]) for name, terms in parts.items()}


def _of_functions(gap: Statistics, level: Statistics) -> list[Array]:
    gaps = ("error", "nonlinearity", "unexplained_median", "mean_size", "distance_spread")
    linear_gaps = ("linear_residual_volume", "linear_residual_by_column")
    return [
        *(gap[name] for name in gaps + linear_gaps),
        *(level[name] for name in ("residual_alignment", "unexplained_least", "distance_spread")),
        level["agreement"].clip(max=0),
        gap["mean_size"] * level["residual_tails"],
        gap["nonlinearity"] * level["unexplained_median"],
        gap["volume"] * level["residual_by_row"],
        gap["volume"] * level["distance_spread"],
        gap["linear_residual_volume"] * level["gain"],
        gap["linear_residual_volume"] * level["linear_residual_volume"],
        np.abs(gap["relative_error"]),
        np.abs(gap["nonlinearity"]),
    ]


def _of_tables(gap: Statistics, level: Statistics) -> list[Array]:
    of_rows = ("entropy_spread", "divergence_trend", "peak_mean", "monopoly_mean")
    return [
        *(gap[name] for name in (*of_rows, "evened_entropy", "overlap_nearest")),
        *(level[name] for name in ("entropy_mean", "beyond_chance", "empty_cells", "purity")),
        gap["entropy_spread"] * level["cause_largest"],
    ]


def matrix(statistics: Statistics) -> Array:
    return np.column_stack(list(statistics.values()))
