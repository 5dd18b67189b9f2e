"""The uniform channel model (Figueiredo and Oliveira, 2023), on clusters."""

import numpy as np

from repcause_baselines.numerics.arrays import Array
from repcause_baselines.numerics.table_method import TableMethod, entropy


class UniformChannel(TableMethod):
    """Given the cause, the effect's distributions are all permutations of one.

    The likeliest such distribution is the sum of the table's sorted rows. The cost is the paper's
    G² against it, over twice the rows. Both directions have the same degrees of freedom, so the
    lower cost has the higher p-value.
    """

    def cost(self, joint: Array) -> Array:
        shared = np.sort(joint, axis=2).sum(axis=1)
        return entropy(joint.sum(axis=2)) + entropy(shared) - entropy(joint)
