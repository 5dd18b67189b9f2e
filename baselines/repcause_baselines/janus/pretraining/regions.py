"""The regions of Janus's world, and how many batches of tasks it draws from each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause import TaskSource
from repcause_baselines.janus.pretraining import layers
from repcause_baselines.janus.pretraining import studies as recorded
from repcause_baselines.janus.pretraining.layers import WIDTHS, simulate_layers
from repcause_baselines.janus.pretraining.scalars import simulate_scalars
from repcause_baselines.janus.pretraining.simulator import (
    DIMENSIONS,
    MECHANISM_NAMES,
    Continuous,
    Labels,
    log_uniform,
    scaled,
    simulate,
)
from repcause_baselines.numerics.arrays import Array

# The model is symmetric, so G1 and G4 stand for their mirror images too.
GRAPHS = ("G1", "G1", "G3", "G4", "G4", "G6") * 2
# With as many confounded arrows as plain ones, it was right less often on real studies.
STUDY_GRAPHS = ("G1", "G1", "G1", "G3", "G4", "G6", "G1", "G1", "G1", "G1", "G6", "G6")
POOLS = TaskSource("probes@2").families
POOL_TASKS = 60  # label distributions are cheaper by the dozen
USUAL_ROWS = (10, 25, 50, 100, 100, 100, 100, 150, 250, 400, 600, 1000, 1000, 2500)
STUDY_ROWS = (30, 60, *(100, 150, 150, 200, 250, 300, 400, 600, 1000) * 3, 1000, 2000)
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
    pool, mechanism = str(rng.choice(list(layers.MODELS))), str(rng.choice(MECHANISM_NAMES))
    rows, (dx, dy) = rng.choice([300, 600, 1000, 1000, 1000]), rng.choice(WIDE[2:], 2)
    models = _models(pool, folder)

    def observe(labels: Array, width: int) -> Array:
        return layers.of_classes(rng, models[rng.randint(len(models))], labels, width)

    def task(graph: str) -> Pair:
        return simulate(Labels(rng, rows, mechanism, layers.CLASSES, observe), graph, dx, dy)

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
    pool, rows = str(rng.choice(list(layers.MODELS))), rng.choice([100, 300, 600, 1000])
    (dx, dy), models = rng.choice(WIDE, 2), _models(pool, folder)

    def task(graph: str) -> Pair:
        return layers.view_task(rng, models, graph, rows, dx, dy)

    return _batch(rng, task, 0, family=pool)


def probes(rng: RandomState, _: Path) -> Drawn:
    return _of_a_pool(rng, "probes@2", rng.choice([100, 200, 400, 400, 400, 400, 650, 1000]))


def embeddings(rng: RandomState, _: Path) -> Drawn:
    return _of_a_pool(rng, "embeddings@2", rng.choice([100, 400, 1000, 1000, 1000, 1000]))


def studies(rng: RandomState, _: Path) -> Drawn:
    """Whole, or cut to equal widths, or as the ranks of those."""
    rows, widths = rng.choice(STUDY_ROWS), rng.choice(recorded.WIDTHS, 2)
    view, count = rng.choice(["whole", "equal", "ranks"], p=[0.45, 0.3, 0.25]), min(*widths, 8)

    def task(graph: str) -> Pair:
        dx, dy = widths if view == "whole" else rng.permutation(widths)
        x, y = recorded.simulate_study(rng, graph, rows, dx, dy)
        if view != "whole":
            x, y = recorded.some_columns(rng, x, count), recorded.some_columns(rng, y, count)
        if view == "ranks":
            x, y = recorded.normal_scores(rng, x), recorded.normal_scores(rng, y)
        return x, y

    return _batch(rng, task, 0, STUDY_GRAPHS)


def textbook(rng: RandomState, _: Path) -> Drawn:
    rows, width = (
        rng.choice([*STUDY_ROWS, 1000, 2000, 2500]),
        rng.choice([1] * 6 + [2, 3, 4, 5, 8, 16]),
    )
    graphs = (*GRAPHS[:6], "G1", "G1", "G6", "G6", "G6", "G6")
    return _batch(rng, lambda graph: recorded.simulate_textbook(rng, graph, rows, width), 0, graphs)


Region = Callable[[RandomState, Path], Drawn]
CLEAN_REGIONS: dict[Region, int] = {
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
NOISY_REGIONS: dict[Region, int] = {studies: 2000, textbook: 360}
# What the gate learns to tell the noisy regions from. Scalar pairs are the hardest to tell.
CLEAN_SAMPLE = {
    region: batches // (2 if region is scalars else 5)
    for region, batches in CLEAN_REGIONS.items()
    if region not in (real_views, real_classes)
}
# A region's place in this list seeds its draws.
REGIONS = [*CLEAN_REGIONS, *NOISY_REGIONS]


def _of_a_pool(rng: RandomState, recipe: str, rows: int) -> Drawn:
    """Some batches lose columns, as when a probe has fewer classes or a model is weaker."""
    pool = str(rng.choice(POOLS))
    source = TaskSource(recipe, [pool], seed=rng.randint(2**31))
    tasks = source.sample(POOL_TASKS, rows)
    dx, dy = rng.randint(3, source.dim + 1, 2) if rng.rand() < 0.15 else (source.dim, source.dim)
    return Drawn(tasks.x[..., :dx], tasks.y[..., :dy], tasks.meta.assign(recipe=source.recipe))


def _batch(
    rng: RandomState,
    task: Callable[[str], Pair],
    measured_share: float,
    graphs: tuple[str, ...] = GRAPHS,
    **about: str,
) -> Drawn:
    pairs = [task(graph) for graph in graphs]
    for at in np.flatnonzero(rng.rand(len(pairs)) < measured_share):
        pairs[at] = _measured(rng, pairs[at][0]), _measured(rng, pairs[at][1])
    x, y = zip(*pairs, strict=True)
    return Drawn(np.array(x), np.array(y), pd.DataFrame({"graph": graphs} | about))


def _measured(rng: RandomState, values: Array) -> Array:
    """Rounded, counted, skewed, bounded, and with outliers.

    A side is treated so whatever its role, which keeps these marks from passing for a direction.
    """
    values = scaled(values)
    if rng.rand() < 0.25:
        values = scaled(np.exp(rng.uniform(0.2, 0.9) * values.clip(-5, 5)))
    if rng.rand() < 0.15:
        values = np.maximum(values, np.quantile(values, rng.uniform(0.02, 0.4), axis=0))
    kind = rng.rand()
    if kind < 0.15:
        rate = log_uniform(rng, 1, 30) * (values - values.min(axis=0) + 0.1)
        values = scaled(rng.poisson(rate))
    elif kind < 0.6:
        values = scaled(np.round(values / log_uniform(rng, 0.03, 1) + rng.rand()))
    if rng.rand() < 0.2:
        is_wild = rng.rand(*values.shape) < log_uniform(rng, 0.001, 0.03) / values.shape[1] ** 0.5
        values = values + is_wild * log_uniform(rng, 2, 20) * rng.randn(*values.shape)
    return values


def _dimensions(rng: RandomState) -> tuple[int, int]:
    dx, dy = rng.choice(DIMENSIONS, 2)
    return dx, rng.choice([dx, dy])


@cache
def _embeddings(pool: str) -> Array:
    return TaskSource("embeddings@2", [pool]).sample(60, 1000).x


@cache
def _models(pool: str, folder: Path) -> list[layers.Layers]:
    return [layers.embedded(pool, model, folder) for model in layers.MODELS[pool]]
