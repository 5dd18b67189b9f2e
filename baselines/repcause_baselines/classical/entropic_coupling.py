"""Entropic causal inference (Kocaoglu, Dimakis, Vishwanath and Hassibi, 2017), on clusters."""

import numpy as np
from scipy.special import entr

from repcause_baselines.numerics.arrays import TINY, Array
from repcause_baselines.numerics.table_method import TableMethod, entropy


class Entropic(TableMethod):
    """The effect is a function of the cause and of noise E. The true model needs less randomness.

    So the cost is H(cause) + H(E), with the E that the paper's greedy coupling finds.
    """

    def cost(self, joint: Array) -> Array:
        shares = joint.sum(axis=2)
        return entropy(shares) + _noise_entropy(joint / (shares[:, :, None] + TINY), shares > 0)


def _noise_entropy(conditionals: Array, occurs: Array) -> Array:
    """E's next state takes the most that every row can give from its largest remaining cell."""
    left, total = conditionals.copy(), np.zeros(len(conditionals))
    for _ in range(left.shape[1] * left.shape[2]):  # each state empties a cell
        places = left.argmax(axis=2, keepdims=True)
        largest = np.take_along_axis(left, places, axis=2)
        mass = largest.min(axis=1, where=occurs[:, :, None], initial=1, keepdims=True)
        if not mass.any():
            break
        np.put_along_axis(left, places, largest - mass, axis=2)
        total += entr(mass[:, 0, 0])
    return total
