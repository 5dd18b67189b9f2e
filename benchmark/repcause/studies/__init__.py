"""The studies: each varies one thing, and writes a table and a figure.

A study is a function from a `Request` to its `Findings`. Its other parameters are its options.
"""

from collections.abc import Callable

from repcause.studies import images, layers, ncinet, pools
from repcause.studies.report import Findings

STUDIES: list[Callable[..., Findings]] = [
    images.epochs,
    images.overfitting,
    images.dimension,
    images.architecture,
    images.strength,
    images.natural,
    ncinet.adversary,
    ncinet.losses,
    layers.layers,
    pools.pools,
]
