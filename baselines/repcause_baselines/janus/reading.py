"""Reads some kinds of evidence from a batch of tasks."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

import numpy as np

from repcause_baselines.janus.evidence.regression import Statistics
from repcause_baselines.janus.sides import Side, sides_of, tamed
from repcause_baselines.numerics.arrays import Array

Ways = tuple[Statistics, Statistics]  # of X→Y and of Y→X
EvidenceKind = Callable[[Side, Side], Ways]
ROWS_AT_ONCE = 6000  # so that the arrays stay in the processor's cache


def read(x: Array, y: Array, kinds: Sequence[EvidenceKind], is_tame: bool = False) -> Ways:
    def of_batch(x: Array, y: Array) -> Ways:
        sides = sides_of(x, y) if is_tame else sides_of(tamed(x), tamed(y))
        forward, backward = zip(*(evidence(*sides) for evidence in kinds), strict=True)
        return reduce(or_, forward), reduce(or_, backward)

    step = max(ROWS_AT_ONCE // x.shape[1], 1)
    return joined(of_batch(x[at : at + step], y[at : at + step]) for at in range(0, len(x), step))


def joined(parts: Iterable[Ways]) -> Ways:
    forward, backward = (
        {name: np.concatenate([part[name] for part in way]) for name in way[0]}
        for way in zip(*parts, strict=True)
    )
    return forward, backward
