"""The ways in which one label follows from another."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

from repcause_datasets.tasks import Array

# (rng, count, causes, effects) → P(effect | cause), of shape (count, causes, effects).
LabelMechanism = Callable[[RandomState, int, int, int], Array]


def _noisy_map(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    permutations = _shuffles(rng, count, max(causes, effects))[:, :causes] % effects
    maps = rng.randint(effects, size=(count, causes))
    followed = np.eye(effects)[np.where(rng.uniform(size=(count, 1)) < 0.5, permutations, maps)]
    return _with_background(rng, followed)


def _uniform_channel(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    row = dirichlet(rng, rng.uniform(0.1, 0.4, (count, 1, 1)), (count, 1, effects))
    return np.take_along_axis(row, _shuffles(rng, count, causes, effects), axis=2)


def _small_noise(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    weights = dirichlet(rng, 2, (count, 3))
    weights[rng.uniform(size=count) < 0.5, 2] = 0
    maps = np.eye(effects)[rng.randint(effects, size=(count, 3, causes))]
    return np.einsum("tm,tmce->tce", weights / weights.sum(axis=1, keepdims=True), maps)


def _free_rows(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    return dirichlet(rng, rng.uniform(0.08, 0.3, (count, 1, 1)), (count, causes, effects))


def _shift(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    bump = np.zeros((count, 1, effects))
    bump[:, :, :3] = dirichlet(rng, 2, (count, 1, min(3, effects)))
    offsets = rng.randint(effects, size=(count, causes, 1))
    return np.take_along_axis(bump, (np.arange(effects) - offsets) % effects, axis=2)


def _ordinal(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    spread = rng.uniform(2, 5, (count, 1, 1))
    scores = spread * rng.standard_normal((count, causes, 1))
    cuts = spread * np.sort(rng.standard_normal((count, 1, effects - 1)))
    below_cut = 1 / (1 + np.exp((scores - cuts) / 0.5))  # with logistic noise of that scale
    return np.diff(below_cut, prepend=0, append=1)


def _low_rank(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    scores = rng.standard_normal((count, causes, 3)) @ rng.standard_normal((count, 3, effects))
    return _normalised(np.exp(rng.uniform(1, 2, (count, 1, 1)) * scores))


def _refinement(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    cards = max(causes, effects)
    holders = np.eye(causes)[np.arange(cards) % causes]
    dealt = np.eye(effects)[_shuffles(rng, count, cards) % effects]
    own = _normalised(holders.T @ (dealt * rng.standard_gamma(3, (count, cards, 1))))
    return _with_background(rng, own)


def _compact(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    groups = max(round(0.6 * causes), 2)
    rows = dirichlet(rng, rng.uniform(0.1, 0.4, (count, 1, 1)), (count, groups, effects))
    return np.eye(groups)[_shuffles(rng, count, causes) % groups] @ rows


def _trigger(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    is_trigger = _shuffles(rng, count, causes)[..., None] < causes // 2
    chance = is_trigger * rng.uniform(0.5, 0.95, (count, causes, 1))
    forced = np.eye(effects)[rng.randint(effects, size=(count, causes))]
    return chance * forced + (1 - chance) * dirichlet(rng, 1.5, (count, 1, effects))


MECHANISMS: dict[str, LabelMechanism] = {
    "noisy-map": _noisy_map,
    "uniform-channel": _uniform_channel,
    "small-noise": _small_noise,
    "free-rows": _free_rows,
    "shift": _shift,
    "ordinal": _ordinal,
    "low-rank": _low_rank,
    "refinement": _refinement,
    "compact": _compact,
    "trigger": _trigger,
}


def _with_background(rng: RandomState, followed: Array) -> Array:
    count, _, effects = followed.shape
    chance = rng.uniform(0.6, 0.95, (count, 1, 1))
    return chance * followed + (1 - chance) * dirichlet(rng, 4, (count, 1, effects))


def _normalised(masses: Array) -> Array:
    return masses / masses.sum(axis=-1, keepdims=True)


def dirichlet(rng: RandomState, concentration: Array | float, shape: tuple[int, ...]) -> Array:
    masses = rng.standard_gamma(concentration, shape) + 1e-300  # small ones can all round to 0
    return _normalised(masses)


def _shuffles(rng: RandomState, *shape: int) -> Array:
    """Random permutations along the last axis."""
    return rng.uniform(size=shape).argsort(axis=-1)
