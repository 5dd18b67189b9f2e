"""Chooses the rows to look at, and reduces wide embeddings to a size that 100 rows can fill."""

import numpy as np

from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, standardise

HASH_BLOCK = 2_000_000
SPARE_AXES = 10


def random_rows(x: Array, y: Array, most: int) -> Array:
    """Up to `most` rows in a random order that follows from their values, not their positions."""
    by_value = np.argsort(_row_hashes(x) + _row_hashes(y), kind="stable")
    return by_value[stream("infer").permutation(len(x))[:most]]


def _row_hashes(values: Array) -> Array:
    """In integers, as a sum of floats can depend on where its row lies in memory."""
    multipliers = stream("row hash").randint(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    blocks = np.array_split(values, values.size // HASH_BLOCK + 1)
    with np.errstate(over="ignore"):
        bits = (np.ascontiguousarray(block, np.float32).view(np.uint32) for block in blocks)
        return np.concatenate([(block * multipliers).sum(axis=1) for block in bits])


def live_columns(values: Array) -> Array:
    """Standardised, and without the columns that never vary."""
    largest = np.abs(values, dtype=np.float64).max(axis=0)
    scaled = standardise(values / np.where(largest > 0, largest, 1))
    return scaled[:, scaled.any(axis=0)]


def reduce(values: Array, dim: int) -> Array:
    """The `dim` leading principal components of standardised columns, if there are more.

    They are rotated at random. Unrotated, standardising would blow the weakest up to full size.
    """
    if values.shape[1] <= dim:
        return values
    components = principal_components(values, dim)  # fewer than `dim` if the rows are
    rotation, _ = np.linalg.qr(stream("rotation").standard_normal((components.shape[1],) * 2))
    return standardise(components @ rotation)


def principal_components(values: Array, dim: int) -> Array:
    """By subspace iteration; importing scikit-learn for it would double the time of `infer`."""
    axes = values[: dim + SPARE_AXES].T
    for _ in range(5):
        axes, _ = np.linalg.qr(values.T @ (values @ axes))
    scores, sizes, _ = np.linalg.svd(values @ axes, full_matrices=False)
    signs = np.where((scores**2 * scores).sum(axis=0) < 0, -1, 1)
    return (scores * sizes * signs)[:, :dim]
