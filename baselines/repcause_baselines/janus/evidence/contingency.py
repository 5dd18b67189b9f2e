"""Statistics of a table of counts, for "the rows' class causes the columns' class".

A cause's own distribution says nothing about its mechanism. So in the causal direction the shape
of a row does not follow its share. Classes may be empty, and their order never matters.
"""

import numpy as np
from scipy.special import entr

from repcause_baselines.janus.evidence.regression import Statistics, log
from repcause_baselines.numerics.arrays import Array

FLOOR = 1e-9
MOST_COUNTS = 1000  # more rows count as this many, so that no size is beyond those of the training


def table_statistics(counts: Array) -> Statistics:
    """From (tasks, causes, effects)."""
    total = counts.sum(axis=(1, 2), keepdims=True)
    joint = counts / (total + FLOOR)
    counts = joint * np.minimum(total, MOST_COUNTS)
    sizes, shares, effects = counts.sum(axis=2), joint.sum(axis=2), joint.sum(axis=1)
    rows = joint / (shares[..., None] + FLOOR)

    def mean(by_row: Array) -> Array:
        return (shares * by_row).sum(axis=1)

    def centred(by_row: Array) -> Array:
        return by_row - mean(by_row)[:, None]

    # Few observations make a row look purer than it is (Miller and Madow).
    seen = (1 - np.exp(-counts)).sum(axis=2)
    entropy = entr(rows).sum(axis=2) + (seen - 1).clip(min=0) / (2 * sizes + 1)
    peak = (rows**4).sum(axis=2) ** 0.25
    divergence = (rows * np.log((rows + 0.01) / (effects[:, None] + 0.01))).sum(axis=2)
    oddness, commonness = centred(divergence), centred(np.log(shares + 0.01))
    spreads = np.sqrt((mean(oddness**2) + 1e-4) * (mean(commonness**2) + 0.01))

    # What the effect's distribution would be if all causes were equally common.
    evened = np.einsum("nc,nce->ne", 1 / (sizes + 5), counts) + FLOOR
    evened /= evened.sum(axis=1, keepdims=True)
    is_alive = sizes**2 / (sizes**2 + 4) + FLOOR
    overlap = np.sqrt(rows) @ np.sqrt(rows).mT * (1 - np.eye(rows.shape[1]))
    scaled = joint / np.sqrt((shares[:, :, None] + 0.005) * (effects[:, None] + 0.005))
    return {
        "entropy_mean": mean(entropy),
        "entropy_spread": np.log(mean(np.abs(centred(entropy))) + 0.01),
        "peak_mean": mean(peak),
        "peak_spread": np.log(mean(np.abs(centred(peak))) + 0.01),
        "breadth_mean": mean(np.sqrt(rows + 0.002).sum(axis=2)),
        "monopoly_mean": mean((rows * joint / (effects[:, None] + FLOOR)).sum(axis=2)),
        "divergence_mean": mean(divergence),
        "divergence_trend": mean(oddness * commonness) / spreads,
        "overlap_nearest": mean((overlap * is_alive[:, None]).max(axis=2)),
        "cause_evenness": entr(shares).sum(axis=1) - log(is_alive.sum(axis=1), 0.1),
        "cause_largest": (shares**4).sum(axis=1) ** 0.25,
        "evened_entropy": entr(evened).sum(axis=1) - entr(effects).sum(axis=1),
        "empty_cells": np.einsum("nc,nce,ne->n", shares, np.exp(-counts), effects),
        "second_correlation": np.linalg.svd(scaled, compute_uv=False)[:, 2],
    }
