"""Statistics of a table of counts, for "the rows' class causes the columns' class".

A cause's own distribution says nothing about its mechanism. So in the causal direction the shape
of a row does not follow its share. Classes may be empty, and their order never matters.
"""

import numpy as np
from scipy.special import entr, gammaln, logsumexp

from repcause_baselines.janus.evidence.regression import Statistics, log
from repcause_baselines.numerics.arrays import Array

FLOOR = 1e-9
# Of a Dirichlet distribution, for each class.
CAUSE_CONCENTRATIONS = np.array([0.7, 2, 6, 20])
ROW_CONCENTRATIONS = np.array([0.04, 0.12, 0.35, 1, 3])
MOST_COUNTS = 1000


def table_statistics(counts: Array) -> Statistics:
    """From (tasks, causes, effects)."""
    joint = counts / (counts.sum(axis=(1, 2), keepdims=True) + FLOOR)
    counts = joint * np.minimum(counts.sum(axis=(1, 2), keepdims=True), MOST_COUNTS)
    sizes, shares, effects = counts.sum(axis=2), joint.sum(axis=2), joint.sum(axis=1)
    rows = joint / (shares[..., None] + FLOOR)
    seen = (1 - np.exp(-counts)).sum(axis=2)
    by_row = {
        # Few observations make a row look purer than it is (Miller and Madow).
        "entropy": entr(rows).sum(axis=2) + (seen - 1).clip(min=0) / (2 * sizes + 1),
        "peak": (rows**4).sum(axis=2) ** 0.25,
        "breadth": np.sqrt(rows + 0.002).sum(axis=2),
        "surprise": (rows * -np.log(effects[:, None] + 0.01)).sum(axis=2),
        "monopoly": (rows * joint / (effects[:, None] + FLOOR)).sum(axis=2),
        "divergence": (rows * np.log((rows + 0.01) / (effects[:, None] + 0.01))).sum(axis=2),
    }
    statistics: Statistics = {}
    for name, values in by_row.items():
        statistics |= {f"{name}_{k}": v for k, v in _over_rows(values, shares).items()}
    causes_alive, effects_alive = _alive(sizes), _alive(counts.sum(axis=1))
    evened = np.einsum("nc,nce->ne", 1 / (sizes + 5), counts) + FLOOR
    evened /= evened.sum(axis=1, keepdims=True)
    cause_bits, effect_bits = entr(shares).sum(axis=1), entr(effects).sum(axis=1)
    shared = cause_bits + effect_bits - entr(joint).sum(axis=(1, 2))
    scaled = joint / np.sqrt((shares[:, :, None] + 0.005) * (effects[:, None] + 0.005))
    strengths = np.linalg.svd(scaled, compute_uv=False)[:, 1:]
    cause_cost = _cost(sizes[:, None], causes_alive, CAUSE_CONCENTRATIONS)
    around_mean = evened * effects_alive.sum(axis=1, keepdims=True)
    joint_cost = (counts * -np.log(joint + FLOOR)).sum(axis=(1, 2))
    others = 1 - np.eye(rows.shape[1])
    pairs = shares[:, :, None] * shares[:, None] * others
    pairs /= pairs.sum(axis=(1, 2), keepdims=True) + FLOOR
    overlap = np.sqrt(rows) @ np.sqrt(rows).mT
    mean = (pairs * overlap).sum(axis=(1, 2))
    nearest = (overlap * others * causes_alive[:, None]).max(axis=2)
    ranked = -np.sort(-rows, axis=2)
    usual = np.einsum("nc,nce->ne", shares, ranked)
    misfit = (sizes * np.square(np.sqrt(ranked) - np.sqrt(usual[:, None])).sum(axis=2)).sum(axis=1)
    a, b = np.ones_like(shares), np.ones_like(effects)
    smooth = counts + 0.3 * causes_alive[:, :, None] * effects_alive[:, None] + FLOOR
    for _ in range(8):
        a = causes_alive / np.einsum("nce,ne->nc", smooth, b) + FLOOR
        b = effects_alive / np.einsum("nce,nc->ne", smooth, a) + FLOOR
    w = causes_alive / causes_alive.sum(axis=1, keepdims=True)
    la = -np.log(a); la -= (w*la).sum(axis=1, keepdims=True)
    ls = np.log(shares+0.003); ls -= (w*ls).sum(axis=1, keepdims=True)
    return statistics | {
        "classes": log(causes_alive.sum(axis=1), 0.1),
        "cause_entropy": cause_bits,
        "cause_evenness": cause_bits - log(causes_alive.sum(axis=1), 0.1),
        "cause_largest": (shares**4).sum(axis=1) ** 0.25,
        "information": log(shared, 0.02),
        "evened_entropy": entr(evened).sum(axis=1) - effect_bits,
        "empty_cells": np.einsum("nc,nce,ne->n", shares, np.exp(-counts), effects),
        "cost": (cause_cost + _cost(counts, effects_alive, ROW_CONCENTRATIONS) - joint_cost) / 20,
        "cost_around_mean": (cause_cost + _cost(counts, around_mean, ROW_CONCENTRATIONS) - joint_cost) / 20,
        "strongest": strengths[:, 0],
        "second": strengths[:, 1],
        "rank": log(strengths.sum(axis=1) ** 2 / ((strengths**2).sum(axis=1) + 1e-3), 0.1),
        "overlap_mean": mean,
        "overlap_spread": (pairs * np.abs(overlap - mean[:, None, None])).sum(axis=(1, 2)),
        "overlap_nearest": (shares * nearest).sum(axis=1),
        "twins": (shares * nearest**8).sum(axis=1),
        "misfit": np.log(misfit / causes_alive.sum(axis=1) + 0.05),
        "imprint": log((w*la**2).sum(axis=1), 0.02),
        "imprint_gap": log((w*(la-ls)**2).sum(axis=1), 0.02),
        "imprint_fit": (w*la*ls).sum(axis=1)/np.sqrt(((w*la**2).sum(axis=1)+.02)*((w*ls**2).sum(axis=1)+.02)),
    }


def _alive(sizes: Array) -> Array:
    return sizes**2 / (sizes**2 + 4) + FLOOR


def _cost(counts: Array, base: Array, concentrations: Array) -> Array:
    """In nats, if every row of counts is drawn from its own draw of one Dirichlet distribution."""
    priors = (concentrations[:, None, None] * base)[:, :, None]
    totals = priors.sum(axis=3)
    by_row = (gammaln(counts + priors) - gammaln(priors)).sum(axis=3)
    by_row += gammaln(totals) - gammaln(counts.sum(axis=2) + totals)
    return -logsumexp(by_row.sum(axis=2), axis=0)


def _over_rows(values: Array, shares: Array) -> Statistics:
    def mean(of: Array) -> Array:
        return (shares * of).sum(axis=1, keepdims=True)

    rarity = np.log(shares + 0.01)
    rarity, centred = rarity - mean(rarity), values - mean(values)
    spread = np.sqrt(mean(centred**2) + 1e-4)
    return {
        "mean": mean(values)[:, 0],
        "spread": np.log(mean(np.abs(centred)) + 0.01)[:, 0],
        "trend": (mean(centred * rarity) / spread / np.sqrt(mean(rarity**2) + 0.01))[:, 0],
    }
