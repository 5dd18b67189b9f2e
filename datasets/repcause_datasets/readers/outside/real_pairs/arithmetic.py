"""Arithmetic that gives the same bits on every processor, so that the content hash holds.

IEEE 754 fixes the result of one sum, product or quotient, and `math.fsum` that of a long sum. It
does not fix a sine, a logarithm or an eigenvector, so these go through `rounded`.
"""

import math

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import Array

# Libraries differ by about 1e-15. A test keeps every value 1e-12 away from a rounding edge.
DECIMALS = 6

MIN_EIGENVALUE_GAP = 1e-4  # as a share of the largest


def rounded(values: Array) -> Array:
    return np.round(values, DECIMALS)


def means(table: pd.DataFrame, by: object, min_values: int = 1) -> pd.DataFrame:
    """Each column's mean in each group; missing where fewer than `min_values` are present."""

    def mean(column: pd.Series) -> float:
        present = [value for value in column.tolist() if not math.isnan(value)]
        if len(present) < min_values:
            return math.nan
        # Means that are equal as decimals stay tied, whatever binary fractions their terms have.
        return round(math.fsum(present) / len(present), 9)

    return table.astype(float).groupby(by).agg(mean)


def leading_components(side: Array, count: int) -> Array:
    """Of the centred columns, strongest first. Each axis has its largest entry positive."""
    centred = side - _row_sums(side.T) / len(side)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    if np.diff(variances[-count - 1 :]).min() < MIN_EIGENVALUE_GAP * variances[-1]:
        raise InvalidInput("Two principal components are so alike that machines would mix them.")
    axes = rounded(axes.T[::-1][:count])
    signed = [axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes]
    return np.column_stack([_row_sums(centred * axis) for axis in signed])


def _row_sums(matrix: Array) -> Array:
    return np.array([math.fsum(row) for row in matrix.tolist()])
