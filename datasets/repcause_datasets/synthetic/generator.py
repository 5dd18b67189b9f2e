"""The two recipes that simulate tasks from the paper's five families of functions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.recipe import Recipe
from repcause_datasets.synthetic import mechanisms
from repcause_datasets.synthetic.mechanisms import Mechanism, with_noise
from repcause_datasets.tasks import GRAPHS, Array

FAMILIES = ("linear", "hadamard", "bilinear", "spline", "nn")
COMPONENTS = 3
# Values drawn at once. It bounds memory, and it is part of the frozen datasets' hashes.
BATCH_VALUES = 200_000


@dataclass(frozen=True, kw_only=True)
class Simulation(Recipe):
    mechanisms: Mapping[str, Mechanism]
    rows_sorted_by_component: bool

    def fill(self, rng: RandomState, meta: pd.DataFrame, x: Array, y: Array) -> None:
        _, rows, dim = x.shape
        batch = max(1, BATCH_VALUES // (rows * dim))
        for (family, graph), tasks in sorted(meta.groupby(["family", "graph"]).indices.items()):
            for start in range(0, len(tasks), batch):
                part = tasks[start : start + batch]
                x[part], y[part] = _draw(self, rng, family, graph, (len(part), rows, dim))


SYNTHETIC = Simulation(
    name="synthetic",
    families=FAMILIES,
    mechanisms={
        "linear": with_noise(mechanisms.linear),
        "hadamard": with_noise(mechanisms.hadamard),
        "bilinear": with_noise(mechanisms.bilinear),
        "spline": with_noise(mechanisms.spline),
        "nn": with_noise(mechanisms.network),
    },
    rows_sorted_by_component=False,
)
PAPER = Simulation(
    name="paper",
    families=FAMILIES,
    mechanisms={
        "linear": with_noise(mechanisms.linear),
        "hadamard": with_noise(mechanisms.paper_hadamard),
        "bilinear": with_noise(mechanisms.paper_bilinear),
        "spline": mechanisms.paper_spline,
        "nn": mechanisms.paper_network,
    },
    rows_sorted_by_component=True,
)


def _draw(
    recipe: Simulation, rng: RandomState, family: str, graph: str, shape: tuple[int, int, int]
) -> tuple[Array, Array]:
    if original := GRAPHS[graph].mirror_of:
        y, x = _draw(recipe, rng, family, original, shape)
        return x, y

    def effect(*parents: Array) -> Array:
        return _normalise(recipe.mechanisms[family](rng, parents))

    def root() -> Array:
        return effect(_normalise(_mixture(rng, shape, recipe.rows_sorted_by_component)))

    if graph == "G3":
        return root(), root()
    if graph == "G1":
        x = root()
        return x, effect(x)
    confounder = root()
    x = effect(confounder)
    return x, effect(x, confounder) if graph == "G4" else effect(confounder)


def _mixture(rng: RandomState, shape: tuple[int, int, int], sort_rows: bool) -> Array:
    tasks, rows, dim = shape
    cumulative = rng.uniform(size=(tasks, 1, COMPONENTS)).cumsum(axis=2)
    position = rng.uniform(size=(tasks, rows, 1)) * cumulative[:, :, -1:]
    # The count of the components' boundaries below each position.
    component = (position >= cumulative[:, :, :-1]).sum(axis=2)
    if sort_rows:
        component.sort(axis=1)
    means = 4 * rng.standard_normal((tasks, COMPONENTS, dim))
    spreads = np.abs(1 + rng.standard_normal((tasks, COMPONENTS, dim)))
    of_row = np.arange(tasks)[:, None], component
    return means[of_row] + spreads[of_row] * rng.standard_normal(shape)


def _normalise(values: Array) -> Array:
    """The authors' standardisation: n − 1 in the variance, and 1e-5 added to the deviation."""
    rows = values.shape[1]
    ones = np.ones((1, rows))  # a product sums over rows several times faster than .sum does
    centred = values - ones @ values / rows
    centred /= np.sqrt(ones @ centred**2 / max(rows - 1, 1)) + 1e-5
    return centred
