"""The regions of Janus's world, and how many batches of tasks it draws from each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause import TaskSource
from repcause_baselines.janus.world import views
from repcause_baselines.janus.world.classes import MECHANISM_NAMES, Labels
from repcause_baselines.janus.world.layers import WIDTHS, simulate_layers
from repcause_baselines.janus.world.measuring import measured
from repcause_baselines.janus.world.scalars import simulate_scalars
from repcause_baselines.janus.world.simulator import DIMENSIONS, Continuous, simulate
from repcause_baselines.numerics.arrays import Array

# The model is symmetric, so G1 and G4 stand for their mirror images too.
GRAPHS = ("G1", "G1", "G3", "G4", "G4", "G6") * 2
POOLS = TaskSource("probes").families
POOL_TASKS = 60  # label tables are cheaper by the dozen
USUAL_ROWS = (10, 25, 50, 100, 100, 100, 100, 150, 250, 400, 600, 1000, 1000, 2500)
WIDE = (32, 64, 128, 256, 384)
Pair = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Drawn:
    x: Array
    y: Array
    # Each task's graph, and what it has of the benchmark: a recipe, a family, a label mechanism.
    about: pd.DataFrame


def families(rng: RandomState, _: Path) -> Drawn:
    recipe, dim = rng.choice(["synthetic", "paper"]), rng.choice([8, 8, rng.choice(DIMENSIONS)])
    source = TaskSource(str(recipe), dim=dim, seed=rng.randint(2**31))
    tasks = source.sample(30, rng.choice([*USUAL_ROWS, 10, 25, 50, 100, 100, 100, 100]))
    return Drawn(tasks.x, tasks.y, tasks.meta.assign(recipe=source.recipe))


def mechanisms(rng: RandomState, _: Path) -> Drawn:
    rows, (dx, dy) = rng.choice(USUAL_ROWS), _dimensions(rng)
    return _batch(rng, lambda graph: simulate(Continuous(rng, rows), graph, dx, dy), 0.25)


def real_roots(rng: RandomState, _: Path) -> Drawn:
    rows, (dx, dy), pool = rng.choice(USUAL_ROWS[3:-1]), _dimensions(rng), str(rng.choice(POOLS))

    def task(graph: str) -> Pair:
        real = _embeddings(pool)
        roots = [real[n, rng.permutation(1000)[:rows]] for n in rng.permutation(len(real))[:2]]
        return simulate(Continuous(rng, rows, roots), graph, dx, dy)

    return _batch(rng, task, 0.1, family=pool)


def classes(rng: RandomState, _: Path) -> Drawn:
    rows, mechanism = rng.choice(USUAL_ROWS[3:]), str(rng.choice(MECHANISM_NAMES))
    dx, dy = _dimensions(rng) if rng.rand() < 0.5 else (8, 8)
    if rng.rand() < 0.1:
        rows, (dx, dy) = rng.choice(USUAL_ROWS[-6:]), rng.choice(WIDE[:3], 2)

    def task(graph: str) -> Pair:
        return simulate(Labels(rng, rows, mechanism), graph, dx, dy)

    return _batch(rng, task, 0.05, mechanism=mechanism)


def real_classes(rng: RandomState, folder: Path) -> Drawn:
    pool, mechanism = str(rng.choice(list(views.MODELS))), str(rng.choice(MECHANISM_NAMES))
    rows, (dx, dy) = rng.choice([300, 600, 1000, 1000, 1000]), rng.choice(WIDE[2:], 2)
    models = _models(pool, folder)

    def observe(labels: Array, width: int) -> Array:
        return views.of_classes(rng, models[rng.randint(len(models))], labels, width)

    def task(graph: str) -> Pair:
        return simulate(Labels(rng, rows, mechanism, views.CLASSES, observe), graph, dx, dy)

    return _batch(rng, task, 0, family=pool, mechanism=mechanism)


def scalars(rng: RandomState, _: Path) -> Drawn:
    rows = rng.choice([*USUAL_ROWS[2:], 400, 600, 1000, 1000])
    return _batch(rng, lambda graph: simulate_scalars(rng, graph, rows), 0.35)


def wide_layers(rng: RandomState, _: Path) -> Drawn:
    rows = rng.choice(USUAL_ROWS[2:])
    dx, dy = rng.permutation([rng.choice(WIDTHS), rng.choice([*WIDTHS, *WIDTHS, 1, 4, 10])])
    return _batch(rng, lambda graph: simulate_layers(rng, graph, rows, dx, dy), 0.05)


def wide_functions(rng: RandomState, _: Path) -> Drawn:
    rows, (dx, dy) = rng.choice(USUAL_ROWS[4:-1]), rng.choice([48, 64, 128, 256], 2)
    return _batch(rng, lambda graph: simulate(Continuous(rng, rows), graph, dx, dy), 0)


def real_views(rng: RandomState, folder: Path) -> Drawn:
    pool, rows = str(rng.choice(list(views.MODELS))), rng.choice([100, 300, 600, 1000])
    (dx, dy), models = rng.choice(WIDE, 2), _models(pool, folder)

    def task(graph: str) -> Pair:
        return views.view_task(rng, models, graph, rows, dx, dy)

    return _batch(rng, task, 0, family=pool)


def probes(rng: RandomState, _: Path) -> Drawn:
    return _of_a_pool(rng, "probes", rng.choice([100, 200, 400, 400, 400, 400, 650, 1000]))


def embeddings(rng: RandomState, _: Path) -> Drawn:
    return _of_a_pool(rng, "embeddings", rng.choice([100, 400, 1000, 1000, 1000, 1000]))


REGIONS: dict[Callable[[RandomState, Path], Drawn], int] = {
    families: 300,
    mechanisms: 1050,
    real_roots: 150,
    classes: 800,
    scalars: 1100,
    wide_layers: 150,
    real_views: 100,
    real_classes: 170,
    probes: 260,
    embeddings: 100,
    wide_functions: 250,
}


def _of_a_pool(rng: RandomState, name: str, rows: int) -> Drawn:
    """Some batches lose columns, as when a probe has fewer classes or a model is weaker."""
    pool = str(rng.choice(POOLS))
    source = TaskSource(f"{name}@{rng.choice([1, 2, 2, 2])}", [pool], seed=rng.randint(2**31))
    tasks = source.sample(POOL_TASKS, rows)
    dx, dy = rng.randint(3, source.dim + 1, 2) if rng.rand() < 0.15 else (source.dim, source.dim)
    return Drawn(tasks.x[..., :dx], tasks.y[..., :dy], tasks.meta.assign(recipe=source.recipe))


def _batch(
    rng: RandomState, task: Callable[[str], Pair], measured_share: float, **about: str
) -> Drawn:
    pairs = [task(graph) for graph in GRAPHS]
    for at in np.flatnonzero(rng.rand(len(pairs)) < measured_share):
        pairs[at] = measured(rng, pairs[at][0]), measured(rng, pairs[at][1])
    x, y = zip(*pairs, strict=True)
    return Drawn(np.array(x), np.array(y), pd.DataFrame({"graph": GRAPHS} | about))


def _dimensions(rng: RandomState) -> tuple[int, int]:
    dx, dy = rng.choice(DIMENSIONS, 2)
    return dx, rng.choice([dx, dy])


@cache
def _embeddings(pool: str) -> Array:
    return TaskSource("embeddings@2", [pool]).sample(60, 1000).x


@cache
def _models(pool: str, folder: Path) -> list[views.Layers]:
    return [views.embedded(pool, model, folder) for model in views.MODELS[pool]]
