"""Reads statistics from a batch of tasks. Each speaks of "this side causes that one"."""

from collections.abc import Callable, Container, Iterable, Sequence

import numpy as np

from repcause_baselines.janus.sides import Side, sides_of, tamed
from repcause_baselines.numerics.arrays import Array

Statistics = dict[str, Array]  # one number a task under each name
Ways = tuple[Statistics, Statistics]  # of X→Y and of Y→X
# A statistic that only a network reads is offered as a function, so that other models skip it.
Offer = dict[str, Array | Callable[[], Array]]
EvidenceKind = Callable[[Side, Side], tuple[Offer, Offer]]
ROWS_AT_ONCE = 6000  # so that the arrays stay in the processor's cache


def read(
    x: Array,
    y: Array,
    kinds: Sequence[EvidenceKind],
    only: Container[str] | None = None,
    is_tame: bool = False,
) -> Ways:
    def taken(offers: Iterable[Offer]) -> Statistics:
        return {
            name: offered() if callable(offered) else offered
            for offer in offers
            for name, offered in offer.items()
            if only is None or name in only
        }

    def of_batch(x: Array, y: Array) -> Ways:
        sides = sides_of(x, y) if is_tame else sides_of(tamed(x), tamed(y))
        forward, backward = zip(*(evidence(*sides) for evidence in kinds), strict=True)
        return taken(forward), taken(backward)

    step = max(ROWS_AT_ONCE // x.shape[1], 1)
    return joined(of_batch(x[at : at + step], y[at : at + step]) for at in range(0, len(x), step))


def joined(parts: Iterable[Ways]) -> Ways:
    forward, backward = (
        {name: np.concatenate([part[name] for part in way]) for name in way[0]}
        for way in zip(*parts, strict=True)
    )
    return forward, backward
