"""Reads some kinds of evidence from a batch of tasks."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from repcause_baselines.janus.evidence.regression import Statistics
from repcause_baselines.janus.sides import Side, sides_of
from repcause_baselines.numerics.arrays import Array

Ways = tuple[Statistics, Statistics]  # of X→Y and of Y→X
EvidenceKind = Callable[[Side, Side], Ways]
ROWS_AT_ONCE = 6000  # so that the arrays stay in the processor's cache


def read(x: Array, y: Array, kinds: Sequence[EvidenceKind]) -> Ways:
    step = max(ROWS_AT_ONCE // x.shape[1], 1)
    batches = (sides_of(x[at : at + step], y[at : at + step]) for at in range(0, len(x), step))
    return joined(_of_batch(a, b, kinds) for a, b in batches)


def joined(parts: Iterable[Ways]) -> Ways:
    forward, backward = (
        {name: np.concatenate([part[name] for part in way]) for name in way[0]}
        for way in zip(*parts, strict=True)
    )
    return forward, backward


def _of_batch(x: Side, y: Side, kinds: Sequence[EvidenceKind]) -> Ways:
    forward: Statistics = {}
    backward: Statistics = {}
    for evidence in kinds:
        one, other = evidence(x, y)
        forward |= one
        backward |= other
    return forward, backward
