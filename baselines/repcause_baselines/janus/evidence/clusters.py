"""The table between the two sides' clusters, which stands in for the table of their labels.

A mixture starts with more clusters than it needs, and those that cannot be told apart merge. No
step picks a row or a winner, so a small change of the rows makes a small change of the table.
"""

import numpy as np
from numpy.random import RandomState
from scipy.special import entr, expit

from repcause_baselines.janus.evidence import Offer
from repcause_baselines.janus.evidence.regression import log
from repcause_baselines.janus.sides import Side
from repcause_baselines.numerics.arrays import Array

PIECES = 24
# A seed is the mean of the rows that lie in one direction, and then of those near that mean.
AIM, NEARNESS, CLIMBS = 6.0, 9.0, 2
# The mixture is fitted to the shared directions, and then again to all components.
ROUNDS_A_VIEW = 4
WITHIN_RIDGE = 0.05
# Clusters merge below this squared distance, in units of their spread, unless the other side
# tells them apart.
APART, TELLING = 6.5, 6.0
PRIOR = 0.1
FLOOR = 1e-9
MOST_COUNTS = 1000  # more rows count as this many, so that no size is beyond those of the training


def cluster_statistics(x: Side, y: Side) -> tuple[Offer, Offer]:
    (of_x, xy), (of_y, yx) = memberships(x, y)
    return _directed(of_x, xy), _directed(of_y, yx)


def _directed(members: Array, table: Array) -> Offer:
    """From the cause's memberships, and the table (tasks, causes, effects).

    A cause's own distribution says nothing about its mechanism. So in the causal direction the
    shape of a row does not follow its share. Clusters may be empty, and their order never matters.
    """
    counts = table.astype(np.float64)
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
    return {
        "purity": (members**2).sum(axis=2).mean(axis=1, dtype=np.float64),
        "entropy_mean": mean(entropy),
        "entropy_spread": np.log(mean(np.abs(centred(entropy))) + 0.01),
        "peak_mean": mean(peak),
        "peak_spread": lambda: np.log(mean(np.abs(centred(peak))) + 0.01),
        "breadth_mean": lambda: mean(np.sqrt(rows + 0.002).sum(axis=2)),
        "monopoly_mean": mean((rows * joint / (effects[:, None] + FLOOR)).sum(axis=2)),
        "divergence_mean": lambda: mean(divergence),
        "divergence_trend": mean(oddness * commonness) / spreads,
        "overlap_nearest": mean((overlap * is_alive[:, None]).max(axis=2)),
        "cause_evenness": lambda: entr(shares).sum(axis=1) - log(is_alive.sum(axis=1), 0.1),
        "cause_largest": (shares**4).sum(axis=1) ** 0.25,
        "evened_entropy": entr(evened).sum(axis=1) - entr(effects).sum(axis=1),
        "empty_cells": np.einsum("nc,nce,ne->n", shares, np.exp(-counts), effects),
        "second_correlation": lambda: _second_correlation(joint, shares, effects),
    }


def _second_correlation(joint: Array, shares: Array, effects: Array) -> Array:
    scaled = joint / np.sqrt((shares[:, :, None] + 0.005) * (effects[:, None] + 0.005))
    return np.linalg.svd(scaled, compute_uv=False)[:, 2]


def memberships(x: Side, y: Side) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """For each side its (tasks, rows, clusters), and the table that has its clusters as rows."""
    of_x, of_y = _first_guess(x.shared), _first_guess(y.shared)
    for a, b in zip(_views(x), _views(y), strict=True):
        xy, yx = of_x.mT @ of_y, of_y.mT @ of_x
        (like_x, into_x), (like_y, into_y) = _fitted(a, of_x, xy), _fitted(b, of_y, yx)
        of_x = _posterior(like_x, like_y, xy) @ into_x
        of_y = _posterior(like_y, like_x, yx) @ into_y
    return (of_x, of_x.mT @ of_y), (of_y, of_y.mT @ of_x)


def _views(side: Side) -> list[Array]:
    shared = side.shared / side.shared.std(axis=(1, 2), keepdims=True).clip(min=1e-6)
    views = shared.astype(np.float32), side.white.astype(np.float32)
    return [view for view in views for _ in range(ROUNDS_A_VIEW)]


def _first_guess(shared: Array) -> Array:
    """Seeds in fixed directions, each among the rows that the earlier seeds have left."""
    scaled = shared / np.sqrt((shared**2).sum(axis=2).mean(axis=1)[:, None, None] + 1e-9)
    points = (scaled / np.sqrt((scaled**2).sum(axis=2, keepdims=True) + 0.3)).astype(np.float32)
    halves = (points**2).sum(axis=2, keepdims=True) / 2
    directions = RandomState(0).randn(PIECES, shared.shape[2], 1).astype(np.float32)
    left, nearness = np.ones_like(halves), []
    for direction in directions:
        near = np.exp(AIM * points @ direction / np.linalg.norm(direction))
        for _ in range(CLIMBS + 1):
            weights = near * left + 1e-20
            seed = points.mT @ weights / weights.sum(axis=1, keepdims=True)
            distances = 2 * (halves - points @ seed) + (seed**2).sum(axis=1, keepdims=True)
            near = np.exp(-NEARNESS * distances)
        left *= 1 - near**0.5 * 0.95
        nearness.append(near)
    members = np.dstack(nearness) ** 2
    return members / (members.sum(axis=2, keepdims=True) + 1e-30)


def _fitted(values: Array, members: Array, table: Array) -> tuple[Array, Array]:
    """Gaussians that share one covariance: each row's likelihoods, and how the clusters merge."""
    _, rows, dim = values.shape
    sizes = members.sum(axis=1, keepdims=True) + 0.5
    centres = members.mT @ values / sizes.mT
    within = (values.mT @ values - (centres.mT * sizes) @ centres) / rows
    ridge = WITHIN_RIDGE * np.trace(within, axis1=1, axis2=2)[:, None, None] / dim + 1e-3
    pulls = np.linalg.solve(within + ridge * np.eye(dim, dtype=np.float32), centres.mT)
    products = centres @ pulls
    lengths = np.diagonal(products, axis1=1, axis2=2)[:, None]
    # Without a row's own pull on its centre, and the length that noise alone gives a centre.
    scores = values @ pulls - lengths / 2 - members * dim / (sizes + 2)
    scores -= scores.max(axis=2, keepdims=True)
    noise = dim / (sizes + dim / 2)
    distances = lengths + lengths.mT - 2 * products - noise - noise.mT
    return np.exp(scores.clip(min=-20)), _merging(distances, table)


def _merging(distances: Array, table: Array) -> Array:
    """(tasks, from, into): a cluster goes into the first one that is like it."""
    sizes = table.sum(axis=2, keepdims=True) + 1e-3
    roots = np.sqrt(table / sizes)
    unlike = 8 * (1 - roots @ roots.mT) / (1 / sizes + 1 / sizes.mT)  # about a chi-square
    by_chance = (1 - np.exp(-table / 2)).sum(axis=2, keepdims=True)
    told_apart = (unlike - (by_chance + by_chance.mT) / 2).clip(min=0)
    alike = expit(APART - distances - told_apart / TELLING)
    alike = np.tril(alike * (1 - np.exp(-sizes.mT / 3)), -1) + np.eye(PIECES, dtype=np.float32)
    unmerged = np.cumprod(1 - alike, axis=2)
    return -np.diff(unmerged, prepend=np.float32(1))


def _posterior(own: Array, other: Array, table: Array) -> Array:
    """Each row's memberships, given what both of its sides show."""
    rows, columns = table.sum(axis=2, keepdims=True), table.sum(axis=1, keepdims=True)
    prior = table + PRIOR * rows * columns / rows.sum(axis=1, keepdims=True) + 1e-6
    members = own * (other @ prior.mT)
    return members / members.sum(axis=2, keepdims=True)
