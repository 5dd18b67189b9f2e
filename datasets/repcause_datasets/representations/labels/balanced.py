"""Label tables whose marginals do not tell their graph.

A table is P(x, y) over ten classes a side. Left alone, a cause has more entropy than its effect.
So tables are kept only in sets of six, one for each graph, whose marginal entropies are alike.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import GRAPHS, Array

CLASSES = 10
BIN_BITS = (0.05, 0.2)  # for the difference of the two entropies, and for their mean
ATTEMPTS = 30
# Candidates for each graph at a time; the more there are, the more find five others alike.
CANDIDATES = 400

# (rng, tables, causes, effects) → P(effect | cause), of shape (tables, causes, effects).
LabelMechanism = Callable[[RandomState, int, int, int], Array]


def _noisy_map(rng: RandomState, tables: int, causes: int, effects: int) -> Array:
    permutations = _shuffles(rng, tables, max(causes, effects))[:, :causes] % effects
    maps = rng.randint(effects, size=(tables, causes))
    followed = np.eye(effects)[np.where(rng.uniform(size=(tables, 1)) < 0.5, permutations, maps)]
    chance = rng.uniform(0.6, 0.95, (tables, 1, 1))
    return chance * followed + (1 - chance) * _dirichlet(rng, 4, (tables, 1, effects))


def _uniform_channel(rng: RandomState, tables: int, causes: int, effects: int) -> Array:
    row = _dirichlet(rng, rng.uniform(0.1, 0.4, (tables, 1, 1)), (tables, 1, effects))
    return np.take_along_axis(row, _shuffles(rng, tables, causes, effects), axis=2)


def _small_noise(rng: RandomState, tables: int, causes: int, effects: int) -> Array:
    weights = _dirichlet(rng, 2, (tables, 3))
    weights[rng.uniform(size=tables) < 0.5, 2] = 0
    maps = np.eye(effects)[rng.randint(effects, size=(tables, 3, causes))]
    return np.einsum("tm,tmce->tce", weights / weights.sum(axis=1, keepdims=True), maps)


def _free_rows(rng: RandomState, tables: int, causes: int, effects: int) -> Array:
    return _dirichlet(rng, rng.uniform(0.08, 0.3, (tables, 1, 1)), (tables, causes, effects))


def _shift(rng: RandomState, tables: int, causes: int, effects: int) -> Array:
    bump = np.zeros((tables, 1, effects))
    bump[:, :, :3] = _dirichlet(rng, 2, (tables, 1, min(3, effects)))
    offsets = rng.randint(effects, size=(tables, causes, 1))
    return np.take_along_axis(bump, (np.arange(effects) - offsets) % effects, axis=2)


MECHANISMS: dict[str, LabelMechanism] = {
    "noisy-map": _noisy_map,
    "uniform-channel": _uniform_channel,
    "small-noise": _small_noise,
    "free-rows": _free_rows,
    "shift": _shift,
}
# Frozen datasets depend on these and on their order. A new mechanism joins only the list above.
FIRST_MECHANISMS = ("noisy-map", "uniform-channel", "small-noise", "free-rows", "shift")


def balanced_tables(
    rng: RandomState,
    graphs: Sequence[str],
    classes: tuple[int, int] = (CLASSES, CLASSES),
    largest_share: float = 1.0,
    mechanisms: Sequence[str] = FIRST_MECHANISMS,
) -> tuple[Array, list[str]]:
    """A table (x's classes, y's classes) for each of `graphs`, and the name of its mechanism.

    No class has more than `largest_share` of its side.
    """
    # The k-th task of every graph draws on the k-th set of six.
    turn = pd.Series(graphs).groupby(list(graphs)).cumcount().to_numpy()
    # The mechanisms share the sets evenly; a random start decides which get those left over.
    mechanism = (rng.permutation(turn.max() + 1) + rng.randint(len(mechanisms))) % len(mechanisms)
    sets = np.empty((len(mechanism), len(GRAPHS), *classes))
    for number, name in enumerate(mechanisms):
        wanted = np.count_nonzero(mechanism == number)
        found: list[Array] = []
        for attempt in itertools.count():
            if len(found) >= wanted:
                break
            if attempt >= ATTEMPTS and not found:
                raise InvalidInput(
                    f"No label tables of {classes[0]} × {classes[1]} classes hide their graph. "
                    "Use attributes with more nearly equal numbers of classes, or more items."
                )
            found += _matched_sets(rng, MECHANISMS[name], classes, largest_share)
        sets[mechanism == number] = np.reshape(found[:wanted], (wanted, len(GRAPHS), *classes))
    tables = sets[turn, [list(GRAPHS).index(graph) for graph in graphs]]
    return tables, np.take(mechanisms, mechanism[turn]).tolist()


def draw_labels(rng: RandomState, table: Array, rows: int) -> tuple[Array, Array]:
    """Independent pairs of class numbers from one table."""
    cells = table.ravel().cumsum()[:-1].searchsorted(rng.uniform(size=rows), side="right")
    return np.divmod(cells, table.shape[1])


def _matched_sets(
    rng: RandomState, mechanism: LabelMechanism, classes: tuple[int, int], largest_share: float
) -> list[Array]:
    """Sets of one table a graph that agree in their entropies' difference and mean."""
    from scipy.special import entr  # slow to import, and listing the datasets needs none of it

    bins: dict[tuple[int, int], dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for graph in GRAPHS:
        tables = _candidates(rng, mechanism, graph, *classes)
        x, y = tables.sum(axis=2), tables.sum(axis=1)
        bits_x, bits_y = (entr(side).sum(axis=1) / np.log(2) for side in (x, y))
        keys = np.rint(np.column_stack([bits_x - bits_y, (bits_x + bits_y) / 2]) / BIN_BITS)
        fits = np.maximum(x.max(axis=1), y.max(axis=1)) <= largest_share
        for (difference, mean), table in zip(
            keys[fits].astype(int).tolist(), tables[fits], strict=True
        ):
            bins[difference, mean][graph].append(table)
    sets = [
        np.stack(six)
        for alike in bins.values()
        for six in zip(*(alike[graph] for graph in GRAPHS), strict=False)
    ]
    return [sets[number] for number in rng.permutation(len(sets))]


def _candidates(rng: RandomState, mechanism: LabelMechanism, graph: str, kx: int, ky: int) -> Array:
    if original := GRAPHS[graph].mirror_of:
        return _candidates(rng, mechanism, original, ky, kx).swapaxes(1, 2)

    def root(classes: int) -> Array:
        concentration = np.exp(rng.uniform(np.log(0.7), np.log(8), (CANDIDATES, 1)))
        return _dirichlet(rng, concentration, (CANDIDATES, classes))[:, :, None]

    def effect(causes: int, effects: int) -> Array:
        return mechanism(rng, CANDIDATES, causes, effects)

    if graph == "G1":
        return root(kx) * effect(kx, ky)
    kz = max(kx, ky)
    if graph == "G3":
        # One side is a root and the other an unrelated effect, either way round.
        root_first = root(kx) * (root(kz) * effect(kz, ky)).sum(axis=1)[:, None]
        root_last = (root(kz) * effect(kz, kx)).sum(axis=1)[:, :, None] * root(ky).swapaxes(1, 2)
        return np.where(rng.uniform(size=(CANDIDATES, 1, 1)) < 0.5, root_first, root_last)
    x_and_z = (root(kz) * effect(kz, kx)).swapaxes(1, 2)
    through_z = x_and_z @ effect(kz, ky)
    if graph == "G6":
        return through_z
    follows_x = rng.uniform(0.6, 0.8, (CANDIDATES, 1, 1))
    direct = x_and_z.sum(axis=2, keepdims=True) * effect(kx, ky)
    return follows_x * direct + (1 - follows_x) * through_z


def _dirichlet(rng: RandomState, concentration: Array | float, shape: tuple[int, ...]) -> Array:
    masses = rng.standard_gamma(concentration, shape) + 1e-300  # small ones can all round to 0
    return masses / masses.sum(axis=-1, keepdims=True)


def _shuffles(rng: RandomState, *shape: int) -> Array:
    """Random permutations along the last axis."""
    return rng.uniform(size=shape).argsort(axis=-1)
