"""In which layers of a pool's model is the labels' relation kept, and does it take a probe?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from repcause.board.pages.parts import Grid
from repcause.running.exams import Exam
from repcause.running.run import Request
from repcause.studies.answering import (
    Methods,
    Values,
    accuracy,
    answers,
    exam_on,
    in_percent,
    readers_of_vectors,
    tried,
)
from repcause.studies.report import Findings, line_figure
from repcause_datasets.errors import unknown
from repcause_datasets.representations import pool_building
from repcause_datasets.representations.pool_recipes import EMBEDDINGS, PROBES, Embedded
from repcause_datasets.representations.pools import PoolPart
from repcause_datasets.seeds import stream

TASKS_A_GRAPH = 50


@dataclass(frozen=True, kw_only=True)
class OfLayer(Embedded):
    layer: PoolPart

    def pool(self, name: str) -> PoolPart:
        return self.layer


def pools(request: Request, method: Methods = None, values: Values = None) -> Findings:
    """In which layers of the pools' models is the labels' relation kept?"""
    chosen = tried(values, ("fashion", "definitions", "speech"))
    plugins = readers_of_vectors(method or ["janus"])
    for pool in chosen:
        if pool not in PROBES.families:
            raise unknown("pool", pool, PROBES.families)
    exams = {key: exam for pool in chosen for key, exam in _exams(pool, request.quick)}
    lines = [
        {"pool": pool, "method": label, "layer": layer, "recipe": recipe}
        | {"probe_accuracy": probe}
        | accuracy(said, exam.questions["relation"].to_numpy())
        for label, own in answers(plugins, list(exams.values()), request).items()
        for ((pool, recipe, layer, probe), exam), said in zip(exams.items(), own, strict=True)
    ]
    lines.sort(key=lambda line: (chosen.index(line["pool"]), line["recipe"] != PROBES.name))
    return _findings(pd.DataFrame(lines))


def _exams(pool: str, quick: bool) -> Iterator[tuple[tuple[str, str, int, float], Exam]]:
    """Each with its pool, recipe, layer and probe's accuracy.

    Every layer gets the same label distributions and items. The fit leaves the pool out.
    """
    for layer, vectors in enumerate(pool_building.built_layers(pool).values()):
        parts = pool_building.narrowed(vectors.astype(np.float64))
        probe = pool_building.probe_accuracy(parts)
        for recipe in (PROBES, EMBEDDINGS):
            twin = OfLayer(**vars(recipe), layer=parts["training"])
            tasks = twin.test_set(stream("study", pool), TASKS_A_GRAPH, families=[pool])
            yield (pool, recipe.name, layer, probe), exam_on(tasks, recipe, quick)


def _findings(table: pd.DataFrame) -> Findings:
    cells = list(map(in_percent, table["accuracy"], table["low"], table["high"]))
    keys = ["pool", "method", "layer", "probe_accuracy"]
    rows = [
        [pool, method, str(layer), f"{100 * probe:.0f}", *part["cell"]]
        for (pool, method, layer, probe), part in table.assign(cell=cells).groupby(keys, sort=False)
    ]
    curves = {}
    for (pool, method, recipe), part in table.groupby(["pool", "method", "recipe"], sort=False):
        name = f"{pool}: {method}" if recipe == PROBES.name else f"{pool}: {method}, raw"
        curves[name] = 100 * part.set_index("layer")["accuracy"]
    return Findings(
        "Accuracy in percent, with its 95% interval, on fresh draws from each layer.",
        table,
        [Grid(["Pool", "Method", "Layer", "Probe", "Through the probe", "Raw"], rows)],
        line_figure(curves, "Pools", "Layer", "Accuracy (%)"),
    )
