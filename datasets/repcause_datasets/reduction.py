"""Principal components: the one way in which wide vectors are made narrow."""

import numpy as np

from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array, standardise

SPARE_AXES = 10
ITERATIONS = 5


def principal_axes(centred: Array, count: int) -> Array:
    """The leading axes as columns, strongest first; fewer than `count` if rows or columns are.

    By subspace iteration, as importing scikit-learn for it would double the time of `infer`.
    """
    start = stream("axes").standard_normal((centred.shape[1], count + SPARE_AXES))
    axes = start.astype(centred.dtype)
    for _ in range(ITERATIONS):
        axes, _ = np.linalg.qr(centred.T @ (centred @ axes))
    scores, _, turn = np.linalg.svd(centred @ axes, full_matrices=False)
    # An axis has no sign of its own; the skew gives it one that rounding does not flip.
    skews = (scores**2 * scores).sum(axis=0)  # NumPy squares quickly, and cubes slowly
    signs = np.where(skews < 0, -1, 1).astype(centred.dtype)
    return (axes @ turn.T * signs)[:, :count]


def reduce(values: Array, dim: int) -> Array:
    """The `dim` leading components of standardised columns, if there are more.

    They are rotated at random. Unrotated, standardising would blow the weakest up to full size.
    """
    if values.shape[1] <= dim:
        return values
    components = values @ principal_axes(values, dim)
    rotation, _ = np.linalg.qr(stream("rotation").standard_normal((components.shape[1], dim)).T)
    return standardise(components @ rotation.T)
