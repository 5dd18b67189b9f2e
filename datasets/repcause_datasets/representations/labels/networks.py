"""Random Bayesian networks over two attributes and a hidden confounder: the joints of splits."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from repcause_datasets.tasks import Array

CONCENTRATION = 8
# In G4: how often X copies Z, and how often Y listens to X and not to Z.
COPIES_CONFOUNDER, FOLLOWS_CAUSE = 0.3, 0.7


@dataclass(frozen=True, eq=False)
class LabelNetwork:
    """P(z), P(x | z) and P(y | z, x). Without a confounder, z has one class."""

    z: Array
    x: Array
    y: Array

    @property
    def joint(self) -> Array:
        """P(x, y)."""
        return (self.z[:, None, None] * self.x[:, :, None] * self.y).sum(axis=0)

    def sample(self, rng: RandomState, n: int) -> tuple[Array, Array]:
        """n independent pairs of class numbers, each variable drawn after its parents."""
        z = _choose(rng, np.tile(self.z, (n, 1)))
        x = _choose(rng, self.x[z])
        return x, _choose(rng, self.y[z, x])


def draw_network(
    rng: RandomState,
    graph: str,
    classes: tuple[int, int],
    strength: float,
    follows_cause: float = FOLLOWS_CAUSE,
) -> LabelNetwork:
    """A network for G1, G3, G4 or G6, whose x and y have the given numbers of classes."""
    kx, ky = classes
    kz = max(classes) if graph == "G6" else kx
    prior = rng.dirichlet(np.full(kz, CONCENTRATION))

    def effect(inputs: int, outputs: int) -> Array:
        followed = np.eye(outputs)[_draw_map(rng, inputs, outputs)]
        return strength * followed + (1 - strength) / outputs

    if graph == "G6":
        return LabelNetwork(prior, effect(kz, kx), effect(kz, ky)[:, None].repeat(kx, axis=1))
    if graph == "G4":
        x = COPIES_CONFOUNDER * np.eye(kx) + (1 - COPIES_CONFOUNDER) * prior
        y = follows_cause * effect(kx, ky) + (1 - follows_cause) * effect(kz, ky)[:, None]
        return LabelNetwork(prior, x, y)
    direct = LabelNetwork(np.ones(1), prior[None], effect(kx, ky)[None])
    if graph == "G1":
        return direct
    return LabelNetwork(direct.z, direct.x, np.tile(direct.joint.sum(axis=0), (1, kx, 1)))


def _draw_map(rng: RandomState, inputs: int, outputs: int) -> Array:
    """Neither constant nor bijective; between two classes and two, only bijections are left."""
    while True:
        mapping = rng.randint(outputs, size=inputs)
        reached = len(set(mapping))
        is_bijective = reached == inputs == outputs
        if reached > 1 and (not is_bijective or inputs == 2):
            return mapping


def _choose(rng: RandomState, probabilities: Array) -> Array:
    """One class for each row: the count of class boundaries below a uniform number."""
    position = rng.uniform(size=(len(probabilities), 1))
    return (position >= probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
