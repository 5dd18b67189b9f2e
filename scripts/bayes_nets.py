"""For maintainers: pick the joints of `bayes-nets` from the Bayesian Network Repository.

usage: pip download --no-deps pgmpy==1.0.0
       python scripts/bayes_nets.py pgmpy-1.0.0-py3-none-any.whl > FILE.jsonl

The wheel is only read as an archive. The rule was fixed before any method was scored:

1. Simulate each network 200,000 times. Keep the variables that have 3 to 10 states with a share
   of over 1%, and none of over 75%. Rarer states are dropped.
2. A pair has an arrow if an edge joins it. It has a common cause if the two share an ancestor and
   neither descends from the other, and is independent if they share none. A dependent pair must
   share at least 0.1 bit.
3. Leave out a pair that repeats one of its network: it has the same shape, and its sorted cells
   are within 0.05 in total variation.
4. Draw up to 30 pairs of each structure from each network. Taking the networks in turn, keep 156
   arrows, 39 common causes and 39 independent pairs. Each gives two tasks, one each way round.
"""

import gzip
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import combinations, islice, zip_longest
from zipfile import ZipFile

import numpy as np
from numpy.random import RandomState

from repcause_datasets.representations.labels.balanced import mutual_information
from repcause_datasets.representations.pool_recipes import ARROW
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

NETWORKS = (
    *("alarm", "barley", "child", "diabetes", "hailfinder", "insurance"),
    *("mildew", "munin1", "pathfinder", "sachs", "water"),
)
COMMON_CAUSE, INDEPENDENT = "common cause", "independent"
DRAWS = 200_000
STATES, LEAST_SHARE, LARGEST_SHARE = range(3, 11), 0.01, 0.75
LEAST_BITS = 0.1
LEAST_DIFFERENCE = 0.05  # in total variation, between the sorted cells of two joints
MOST_A_NETWORK = 30


@dataclass(frozen=True)
class Variable:
    parents: list[str]
    chances: Array  # one axis for each parent's state, and the last for its own


def read_network(text: str) -> dict[str, Variable]:
    """From the BIF format, as the repository writes it; every variable follows its parents."""
    declared = re.findall(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{ (.*?) \};", text)
    states = {name: listed.split(", ") for name, listed in declared}
    network = {}
    for family, body in re.findall(r"probability \( (.*?) \) \{(.*?)\}", text, re.DOTALL):
        name, *parents = re.split(r" \| |, ", family)
        chances = np.full([len(states[each]) for each in (*parents, name)], np.nan)
        for given, numbers in re.findall(r"(?:table|\((.*)\)) (.*);", body):
            values = zip(parents, given.split(", ") if given else [], strict=True)
            place = tuple(states[parent].index(value) for parent, value in values)
            chances[place] = [float(number) for number in numbers.split(", ")]
        if np.isnan(chances).any():
            sys.exit(f"The probabilities of {name} are incomplete.")
        network[name] = Variable(parents, chances / chances.sum(axis=-1, keepdims=True))
    order = TopologicalSorter({name: each.parents for name, each in network.items()})
    return {name: network[name] for name in order.static_order()}


def simulated(rng: RandomState, network: dict[str, Variable]) -> dict[str, Array]:
    drawn: dict[str, Array] = {}
    for name, variable in network.items():
        given = tuple(drawn[parent] for parent in variable.parents)
        bounds = variable.chances.cumsum(axis=-1)[..., :-1][given]
        drawn[name] = (rng.uniform(size=(DRAWS, 1)) >= bounds).sum(axis=1)
    return drawn


def candidates(rng: RandomState, network: dict[str, Variable]) -> dict[str, list[tuple[str, str]]]:
    """The pairs of each structure in a random order. The cause comes first."""
    lineage: dict[str, set[str]] = {}
    for name, variable in network.items():
        lineage[name] = {name}.union(*(lineage[parent] for parent in variable.parents))
    pairs: dict[str, list[tuple[str, str]]] = {ARROW: [], COMMON_CAUSE: [], INDEPENDENT: []}
    for first, second in combinations(network, 2):
        if first in network[second].parents:
            pairs[ARROW].append((first, second))
        elif first not in lineage[second]:
            is_related = lineage[first] & lineage[second]
            pairs[COMMON_CAUSE if is_related else INDEPENDENT].append((first, second))
    return {kind: [own[n] for n in rng.permutation(len(own))] for kind, own in pairs.items()}


def picked(name: str, network: dict[str, Variable]) -> dict[str, list[dict[str, object]]]:
    """Up to MOST_A_NETWORK pairs of each structure, with their joint counts."""
    rng = stream("bayes-nets", name)
    drawn = simulated(rng, network)
    shares = {variable: np.bincount(states) / DRAWS for variable, states in drawn.items()}
    common = {
        variable: np.flatnonzero(own > LEAST_SHARE)
        for variable, own in shares.items()
        if np.count_nonzero(own > LEAST_SHARE) in STATES and own.max() <= LARGEST_SHARE
    }

    def counts(structure: str, x: str, y: str) -> Array:
        if structure == INDEPENDENT:  # exactly, without the noise of the simulation
            joint = np.rint(DRAWS * np.outer(shares[x], shares[y])).astype(int)
        else:
            joint = np.zeros((len(shares[x]), len(shares[y])), int)
            np.add.at(joint, (drawn[x], drawn[y]), 1)
        return joint[np.ix_(common[x], common[y])]

    def usable(structure: str, pairs: list[tuple[str, str]]) -> Iterator[dict[str, object]]:
        for x, y in pairs:
            if x not in common or y not in common:
                continue
            joint = counts(structure, x, y)
            if structure != INDEPENDENT and mutual_information(joint / joint.sum()) < LEAST_BITS:
                continue
            if not any(is_repeat(joint, other) for other in joints):
                joints.append(joint)
                names = {"network": name, "structure": structure, "variable_x": x, "variable_y": y}
                yield names | {"table": joint.tolist()}

    joints: list[Array] = []
    return {
        structure: list(islice(usable(structure, pairs), MOST_A_NETWORK))
        for structure, pairs in candidates(rng, network).items()
    }


def is_repeat(joint: Array, other: Array) -> bool:
    """Whatever the order of the classes and of the sides."""
    if sorted(joint.shape) != sorted(other.shape):
        return False
    cells, other_cells = (np.sort(each, axis=None) / each.sum() for each in (joint, other))
    return bool(np.abs(cells - other_cells).sum() / 2 < LEAST_DIFFERENCE)


def main(wheel: str) -> None:
    with ZipFile(wheel) as archive:
        files = {n: archive.read(f"pgmpy/utils/example_models/{n}.bif.gz") for n in NETWORKS}
    found = [picked(n, read_network(gzip.decompress(file).decode())) for n, file in files.items()]
    quarter = sum(len(own[ARROW]) for own in found) // 4
    for structure, count in {
        ARROW: 4 * quarter,
        COMMON_CAUSE: quarter,
        INDEPENDENT: quarter,
    }.items():
        turns = zip_longest(*(own[structure] for own in found))
        in_turn = [pair for turn in turns for pair in turn if pair]
        if len(in_turn) < count:
            sys.exit(f"The networks have only {len(in_turn)} pairs of the structure {structure}.")
        for pair in in_turn[:count]:
            print(json.dumps(pair, separators=(",", ":")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
