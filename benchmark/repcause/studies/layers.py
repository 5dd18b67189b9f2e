"""In which layers of a user's model do the representations keep their attributes' relation?"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from repcause.board.pages.parts import Grid
from repcause.inference.pairing import pair_rows
from repcause.inference.reading import array_shapes, read_side
from repcause.running.exams import Exam
from repcause.running.run import Request
from repcause.studies.answering import (
    Methods,
    accuracy,
    answers,
    exam_on,
    in_percent,
    readers_of_vectors,
)
from repcause.studies.report import Findings, line_figure
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.item_tables import column_named, read_items
from repcause_datasets.readers.matrices import numbers_of
from repcause_datasets.representations.labels import entropic
from repcause_datasets.representations.pool_recipes import PROBES
from repcause_datasets.representations.probed_tasks import Design, design
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import RELATION_TITLES, Array, TaskSet
from repcause_datasets.terminal import say, steps


def layers(
    request: Request,
    embeddings: Annotated[Path, Option(help="An .npz or .safetensors file, one matrix a layer.")],
    attributes: Annotated[Path, Option(help="A table with one row an item.")],
    pair: Annotated[tuple[str, str], Option(help="The two attributes.")],
    method: Methods = None,
    seed: int = 0,
) -> Findings:
    """In which layers of your model do two attributes keep their relation?"""
    embeddings, attributes = embeddings.expanduser(), attributes.expanduser()
    plugins = readers_of_vectors(method or ["janus-pretrained", "reci", "dependence"])
    names, table = _layers_and_labels(embeddings, attributes, pair)
    first, second = (column_named(table, name) for name in pair)
    if first.name == second.name:
        raise InvalidInput("--pair needs two different attributes.")
    plan = design(first, second, seed, (_layer(embeddings, name) for name in names))
    read = [plan.read(_layer(embeddings, n), seed) for n in steps(names, "Fitting probes")]
    exams = [_exam(x, y, request.quick) for (x, y), _ in read]
    lines = [
        {"layer": name, "method": label} | _scores(said, plan, probes)
        for label, by_layer in answers(plugins, exams, request).items()
        for name, (_, probes), said in zip(names, read, by_layer, strict=True)
    ]
    return _findings(pd.DataFrame(lines), plan, pair, embeddings.name)


def _exam(x: Array, y: Array, quick: bool) -> Exam:
    """The natural tasks have no known relation, so it holds none. Their family is no pool."""
    meta = pd.DataFrame({"id": map(str, range(len(x))), "family": "own"})
    return exam_on(TaskSet(x, y, np.zeros(len(x), int), meta), PROBES, quick)


def _scores(said: Array, plan: Design, probes: list[float]) -> dict[str, float]:
    planted, natural = np.split(said, [len(plan.graphs)])
    return (
        accuracy(planted, plan.relation)
        | {f"probe_accuracy_{side}": share for side, share in zip("xy", probes, strict=True)}
        | {f"natural {r}": float(np.mean(natural == n)) for n, r in enumerate(RELATION_TITLES)}
    )


def _layers_and_labels(
    file: Path, attributes: Path, pair: tuple[str, str]
) -> tuple[list[str], pd.DataFrame]:
    """The file's matrices, with layer_2 before layer_10, and the attributes of their rows."""
    shapes = array_shapes(file)
    matrices = [name for name, shape in shapes.items() if len(shape) > 1]
    if not matrices:
        raise InvalidInput(f"{file} holds no matrix. Each layer needs one, with one row an item.")
    if len({shapes[name][0] for name in matrices}) > 1:
        raise InvalidInput(f"The matrices of {file} differ in their rows: {shapes}.")
    for name in [name for name in shapes if name not in matrices]:
        say(f"{name} is no matrix, and so no layer.")
    first = read_side(f"{file}:{matrices[0]}", "")
    table, notes = read_items(attributes, pair[0], len(first)).pick(pair), list[str]()
    cells = table.cells.iloc[pair_rows(first, table, notes)[0]]
    for note in notes:
        say(note)
    return sorted(matrices, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)), cells


def _layer(file: Path, name: str) -> Array:
    table = read_side(f"{file}:{name}", name)
    values = numbers_of(table, list(table.cells.columns))
    return values.astype(np.result_type(values, np.float32), copy=False)


def _findings(table: pd.DataFrame, plan: Design, pair: tuple[str, str], title: str) -> Findings:
    methods, layers = list(table["method"].unique()), table.drop_duplicates("layer")
    rows = [
        [
            str(name),
            *(f"{100 * part.iloc[0][f'probe_accuracy_{side}']:.0f}" for side in "xy"),
            *map(in_percent, part["accuracy"], part["low"], part["high"]),
        ]
        for name, part in table.groupby("layer", sort=False)
    ]
    curves = {
        str(method): 100 * part.set_index("layer")["accuracy"]
        for method, part in table.groupby("method", sort=False)
    }
    for side, name in zip("xy", pair, strict=True):
        curves[f"{name}, its probe"] = 100 * layers.set_index("layer")[f"probe_accuracy_{side}"]
    return Findings(
        f"The layers of {title}, each read by two linear probes.",
        table,
        [
            Grid(["Layer", *(f"Probe of {name}" for name in pair), *methods], rows),
            Grid(["As they come", *methods], list(_natural_rows(table))),
        ],
        line_figure(curves, title, "Layer", "Accuracy (%)"),
        note=_note(plan, pair),
    )


def _natural_rows(table: pd.DataFrame) -> Iterator[list[str]]:
    for name, part in table.groupby("layer", sort=False):
        shares = part[[f"natural {relation}" for relation in RELATION_TITLES]].to_numpy()
        yield [str(name), *(f"{RELATION_TITLES[row.argmax()]} ({row.max():.0%})" for row in shares)]


def _note(plan: Design, pair: tuple[str, str]) -> str:
    (_, tasks, rows), (x, y) = plan.drawn.shape, plan.labels[:, plan.spare]
    natural = entropic.direction_beyond_chance(x, y, stream("natural"))
    return (
        f"X is {pair[0]} and Y is {pair[1]}. The first table has the accuracy in percent, with its "
        f"95% interval, on {tasks} tasks of {rows} rows; chance is 33, and seeing dependence "
        f"alone gives 50. The probes were fitted on {len(plan.fitted):,} other items. One item "
        f"gave both x and y in {np.mean(plan.drawn[0] == plan.drawn[1]):.0%} of the rows. "
        f"The second table has the commonest answer on {len(plan.natural)} subsets with the "
        f"attributes as they come, whose labels' own entropic relation is "
        f"{RELATION_TITLES[natural]}. "
        "It means little for a method and layer that are not well above 50 in the first. "
        f"{plan.caveat}"
    ).strip()
