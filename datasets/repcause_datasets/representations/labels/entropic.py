"""Entropic causal inference (Kocaoglu, Dimakis, Vishwanath and Hassibi, AAAI 2017).

The cause is the variable that, with the least random noise that explains the other, has the
lower total entropy. All entropies are in bits.
"""

import numpy as np
from numpy.random import RandomState

from repcause_datasets.tasks import Array, Relation

# A smaller gap counts as no direction.
MIN_GAP = 0.1
SHUFFLES = 99


def entropy(masses: Array) -> float:
    positive = masses[masses > 0]
    return float(-(positive * np.log2(positive)).sum())


def greedy_coupling(distributions: Array) -> Array:
    """The masses of a low-entropy variable of which each row's distribution is a function."""
    left = distributions.astype(np.float64)
    rows = np.arange(len(left))
    masses = []
    while (mass := left.max(axis=1).min()) > 1e-12:
        left[rows, left.argmax(axis=1)] -= mass
        masses.append(mass)
    return np.array(masses)


def gap(joint: Array) -> float:
    """How many bits fewer X→Y needs than Y→X. `joint[x, y]` holds probabilities or counts."""
    joint = joint / joint.sum()
    return _bits_with_rows_as_cause(joint.T) - _bits_with_rows_as_cause(joint)


def direction(bits: float) -> Relation:
    if abs(bits) < MIN_GAP:
        return Relation.NONE
    return Relation.X_CAUSES_Y if bits > 0 else Relation.Y_CAUSES_X


def direction_beyond_chance(x: Array, y: Array, rng: RandomState) -> Relation:
    """The direction of two columns of class numbers, if no shuffle of y has as wide a gap.

    Sampling noise gives independent labels a gap too, mostly from the side with fewer classes.
    """
    shape = x.max() + 1, y.max() + 1

    def gap_with(other: Array) -> float:
        return gap(np.bincount(x * shape[1] + other, minlength=np.prod(shape)).reshape(shape))

    bits = gap_with(y)
    if any(np.sign(bits) * gap_with(rng.permutation(y)) >= abs(bits) for _ in range(SHUFFLES)):
        return Relation.NONE
    return direction(bits)


def _bits_with_rows_as_cause(joint: Array) -> float:
    cause = joint.sum(axis=1)
    seen = cause > 0
    return entropy(cause) + entropy(greedy_coupling(joint[seen] / cause[seen, None]))
