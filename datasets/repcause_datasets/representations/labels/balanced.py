"""Label distributions whose marginals do not tell their graph.

A joint is P(x, y) of two labels. Left alone, a cause has more entropy than its effect. So joints
are kept only in sets of six, one for each graph, of one shape and with like marginal entropies.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import GRAPHS, Array

CLASSES = 10
BIN_BITS = (0.05, 0.2)  # for the difference of the two entropies, and for their mean
# Candidates for each graph at a time; the more there are, the more find five others alike.
CANDIDATES = 400
CANDIDATES_AMONG_SHAPES = 128  # each shape must then give only a set or two
MOST_CANDIDATES = 12_000  # that may go by without a single set

# A way in which one label follows from another:
# (rng, count, causes, effects) → P(effect | cause), of shape (count, causes, effects).
LabelMechanism = Callable[[RandomState, int, int, int], Array]


@dataclass(frozen=True)
class Search:
    """The sets that are looked for, and among how many joints a graph at a time."""

    mechanism: LabelMechanism
    shape: tuple[int, int]
    largest_share: float
    candidates: int


def balanced_joints(
    rng: RandomState,
    graphs: Sequence[str],
    shapes: Sequence[tuple[int, int]] = ((CLASSES, CLASSES),),
    largest_share: float = 1.0,
    mechanisms: Sequence[str] = (
        "noisy-map",
        "uniform-channel",
        "small-noise",
        "free-rows",
        "shift",
    ),
) -> tuple[list[Array], list[str]]:
    """A joint (x's classes, y's classes) for each of `graphs`, and the name of its mechanism.

    It has one of `shapes`, and no class has more than `largest_share` of its side.
    """
    # The k-th task of every graph draws on the k-th set of six.
    turn = pd.Series(graphs).groupby(list(graphs)).cumcount().to_numpy()
    # The mechanisms share the sets evenly; a random start decides which get those left over.
    mechanism = (rng.permutation(turn.max() + 1) + rng.randint(len(mechanisms))) % len(mechanisms)
    shape = rng.randint(len(shapes), size=len(mechanism))
    candidates = CANDIDATES if len(shapes) == 1 else CANDIDATES_AMONG_SHAPES
    sets: dict[int, Array] = {}
    for its_mechanism, its_shape in sorted(set(zip(mechanism, shape, strict=True))):
        places = np.flatnonzero((mechanism == its_mechanism) & (shape == its_shape))
        draw = MECHANISMS[mechanisms[its_mechanism]]
        search = Search(draw, shapes[its_shape], largest_share, candidates)
        sets |= zip(places, _enough_sets(rng, search, len(places)), strict=True)
    order = list(GRAPHS)
    joints = [sets[k][order.index(graph)] for k, graph in zip(turn, graphs, strict=True)]
    return joints, np.take(mechanisms, mechanism[turn]).tolist()


def draw_labels(rng: RandomState, joint: Array, rows: int) -> tuple[Array, Array]:
    """Independent pairs of class numbers from one joint."""
    cells = joint.ravel().cumsum()[:-1].searchsorted(rng.uniform(size=rows), side="right")
    return np.divmod(cells, joint.shape[1])


def bits(shares: Array) -> Array:
    """The entropy along the last axis."""
    from scipy.special import entr  # slow to import, and listing the datasets needs none of it

    return entr(shares).sum(axis=-1) / np.log(2)


def mutual_information(joint: Array) -> float:
    return float(bits(joint.sum(axis=1)) + bits(joint.sum(axis=0)) - bits(joint.ravel()))


def _enough_sets(rng: RandomState, search: Search, wanted: int) -> list[Array]:
    found: list[Array] = []
    tried = 0
    while len(found) < wanted:
        if tried >= MOST_CANDIDATES and not found:
            raise InvalidInput(
                f"No label distributions of {search.shape[0]} × {search.shape[1]} classes hide "
                "their graph. Use attributes with more nearly equal numbers of classes, or more "
                "items."
            )
        found += _matched_sets(rng, search)
        tried += search.candidates
    return found[:wanted]


def _matched_sets(rng: RandomState, search: Search) -> list[Array]:
    """Sets of one joint a graph that agree in their entropies' difference and mean."""
    bins: dict[tuple[int, int], dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for graph in GRAPHS:
        joints = _candidates(rng, search, graph, *search.shape)
        x, y = joints.sum(axis=2), joints.sum(axis=1)
        bits_x, bits_y = bits(x), bits(y)
        keys = np.rint(np.column_stack([bits_x - bits_y, (bits_x + bits_y) / 2]) / BIN_BITS)
        fits = np.maximum(x.max(axis=1), y.max(axis=1)) <= search.largest_share
        fitting_keys = keys[fits].astype(int).tolist()
        for (difference, mean), joint in zip(fitting_keys, joints[fits], strict=True):
            bins[difference, mean][graph].append(joint)
    sets = [
        np.stack(six)
        for alike in bins.values()
        for six in zip(*(alike[graph] for graph in GRAPHS), strict=False)
    ]
    return [sets[number] for number in rng.permutation(len(sets))]


def _candidates(rng: RandomState, search: Search, graph: str, kx: int, ky: int) -> Array:
    if original := GRAPHS[graph].mirror_of:
        return _candidates(rng, search, original, ky, kx).swapaxes(1, 2)
    count = search.candidates

    def root(classes: int) -> Array:
        concentration = np.exp(rng.uniform(np.log(0.7), np.log(8), (count, 1)))
        return dirichlet(rng, concentration, (count, classes))[:, :, None]

    def effect(causes: int, effects: int) -> Array:
        return search.mechanism(rng, count, causes, effects)

    if graph == "G1":
        return root(kx) * effect(kx, ky)
    kz = max(kx, ky)
    if graph == "G3":
        # One side is a root and the other an unrelated effect, either way round.
        root_first = root(kx) * (root(kz) * effect(kz, ky)).sum(axis=1)[:, None]
        root_last = (root(kz) * effect(kz, kx)).sum(axis=1)[:, :, None] * root(ky).swapaxes(1, 2)
        return np.where(rng.uniform(size=(count, 1, 1)) < 0.5, root_first, root_last)
    x_and_z = (root(kz) * effect(kz, kx)).swapaxes(1, 2)
    through_z = x_and_z @ effect(kz, ky)
    if graph == "G6":
        return through_z
    follows_x = rng.uniform(0.6, 0.8, (count, 1, 1))
    direct = x_and_z.sum(axis=2, keepdims=True) * effect(kx, ky)
    return follows_x * direct + (1 - follows_x) * through_z


def _noisy_map(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    permutations = _shuffles(rng, count, max(causes, effects))[:, :causes] % effects
    maps = rng.randint(effects, size=(count, causes))
    followed = np.eye(effects)[np.where(rng.uniform(size=(count, 1)) < 0.5, permutations, maps)]
    return _with_background(rng, followed)


def _uniform_channel(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    row = dirichlet(rng, rng.uniform(0.1, 0.4, (count, 1, 1)), (count, 1, effects))
    return np.take_along_axis(row, _shuffles(rng, count, causes, effects), axis=2)


def _small_noise(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    weights = dirichlet(rng, 2, (count, 3))
    weights[rng.uniform(size=count) < 0.5, 2] = 0
    maps = np.eye(effects)[rng.randint(effects, size=(count, 3, causes))]
    return np.einsum("tm,tmce->tce", weights / weights.sum(axis=1, keepdims=True), maps)


def _free_rows(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    return dirichlet(rng, rng.uniform(0.08, 0.3, (count, 1, 1)), (count, causes, effects))


def _shift(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    bump = np.zeros((count, 1, effects))
    bump[:, :, :3] = dirichlet(rng, 2, (count, 1, min(3, effects)))
    offsets = rng.randint(effects, size=(count, causes, 1))
    return np.take_along_axis(bump, (np.arange(effects) - offsets) % effects, axis=2)


def _ordinal(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    spread = rng.uniform(2, 5, (count, 1, 1))
    scores = spread * rng.standard_normal((count, causes, 1))
    cuts = spread * np.sort(rng.standard_normal((count, 1, effects - 1)))
    below_cut = 1 / (1 + np.exp((scores - cuts) / 0.5))  # with logistic noise of that scale
    return np.diff(below_cut, prepend=0, append=1)


def _low_rank(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    scores = rng.standard_normal((count, causes, 3)) @ rng.standard_normal((count, 3, effects))
    return _normalised(np.exp(rng.uniform(1, 2, (count, 1, 1)) * scores))


def _refinement(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    cards = max(causes, effects)
    holders = np.eye(causes)[np.arange(cards) % causes]
    dealt = np.eye(effects)[_shuffles(rng, count, cards) % effects]
    own = _normalised(holders.T @ (dealt * rng.standard_gamma(3, (count, cards, 1))))
    return _with_background(rng, own)


def _compact(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    groups = max(round(0.6 * causes), 2)
    rows = dirichlet(rng, rng.uniform(0.1, 0.4, (count, 1, 1)), (count, groups, effects))
    return np.eye(groups)[_shuffles(rng, count, causes) % groups] @ rows


def _trigger(rng: RandomState, count: int, causes: int, effects: int) -> Array:
    is_trigger = _shuffles(rng, count, causes)[..., None] < causes // 2
    chance = is_trigger * rng.uniform(0.5, 0.95, (count, causes, 1))
    forced = np.eye(effects)[rng.randint(effects, size=(count, causes))]
    return chance * forced + (1 - chance) * dirichlet(rng, 1.5, (count, 1, effects))


MECHANISMS: dict[str, LabelMechanism] = {
    "noisy-map": _noisy_map,
    "uniform-channel": _uniform_channel,
    "small-noise": _small_noise,
    "free-rows": _free_rows,
    "shift": _shift,
    "ordinal": _ordinal,
    "low-rank": _low_rank,
    "refinement": _refinement,
    "compact": _compact,
    "trigger": _trigger,
}


def _with_background(rng: RandomState, followed: Array) -> Array:
    count, _, effects = followed.shape
    chance = rng.uniform(0.6, 0.95, (count, 1, 1))
    return chance * followed + (1 - chance) * dirichlet(rng, 4, (count, 1, effects))


def _normalised(masses: Array) -> Array:
    return masses / masses.sum(axis=-1, keepdims=True)


def dirichlet(rng: RandomState, concentration: Array | float, shape: tuple[int, ...]) -> Array:
    masses = rng.standard_gamma(concentration, shape) + 1e-300  # small ones can all round to 0
    return _normalised(masses)


def _shuffles(rng: RandomState, *shape: int) -> Array:
    """Random permutations along the last axis."""
    return rng.uniform(size=shape).argsort(axis=-1)
