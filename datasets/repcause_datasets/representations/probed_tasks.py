"""Tasks from a user's own items: two attributes follow a graph, and a probe reads each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.labels import parse_labels
from repcause_datasets.representations.labels.balanced import CLASSES, balanced_joints, draw_labels
from repcause_datasets.representations.pool_recipes import PROBES, rotations
from repcause_datasets.representations.probes import WIDTH, fit_probe, item_numbers, split_rows
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import GRAPHS, Array, standardise
from repcause_datasets.terminal import say

TASKS_A_GRAPH = 50
MIN_ROWS, MIN_CLASS = 40, 75
TELLING_ROWS = 150  # with fewer, a layer whose probes are 80% accurate scores about chance
MAX_FITTED = 10_000
MAX_NATURAL_TASKS = 20


@dataclass(frozen=True, eq=False)
class Design:
    """Which items fit the probes and which fill each task; the same for every layer."""

    labels: Array  # (2, items) of class numbers; -1 for an item that is left out
    fitted: Array
    spare: Array
    graphs: list[str]
    drawn: Array  # (2, tasks, rows): the items behind x and y
    natural: Array  # (tasks, rows): spare items at random, so with their attributes as they come
    caveat: str  # that the items are too few, if they are

    @property
    def relation(self) -> Array:
        return np.array([GRAPHS[graph].relation for graph in self.graphs])

    def read(self, vectors: Array, seed: int) -> tuple[list[Array], list[float]]:
        """For x and y: the tasks, with the natural ones last, and the probe's accuracy."""
        sides, accuracies = [], []
        for side, labels in enumerate(self.labels):
            rng, items = stream("probed", side, seed), np.vstack([self.drawn[side], self.natural])
            probe = fit_probe(vectors[self.fitted].astype(np.float64), labels[self.fitted])
            # Few classes give few outputs. The others are noise, as along an axis with no class.
            outputs = rng.standard_normal((len(vectors), WIDTH))
            found = probe.outputs(vectors[self.spare])
            outputs[self.spare, : found.shape[1]] = found
            sides.append(standardise(outputs[items] @ rotations(rng, WIDTH)[0]))
            is_right = probe.classify(vectors[self.spare]) == labels[self.spare]
            accuracies.append(float(is_right.mean()))
        return sides, accuracies


def design(first: pd.Series, second: pd.Series, seed: int, layers: Iterable[Array] = ()) -> Design:
    """A third of the items fit the probes. A task has as many rows as the rest can supply.

    The `layers` show which rows are copies of one item.
    """
    notes: list[str] = []
    labels = _labels([first, second], notes)
    shape = labels[0].max() + 1, labels[1].max() + 1
    combinations = len(set(zip(first, second, strict=True)))
    items = item_numbers(layers, len(first), combinations, notes)
    for note in notes:
        say(note)
    rng = stream("design", seed)
    usable = rng.permutation(np.flatnonzero((labels >= 0).all(axis=0)))
    # Sorted by cell, every third item is a fair share of every class.
    usable = usable[np.lexsort(labels[:, usable])]
    fitted, spare = split_rows(usable, items, every=max(3, len(usable) // MAX_FITTED))
    spare = rng.permutation(spare)
    if min(len(spare) // 10, rarest := _rarest(labels, spare)) < MIN_ROWS:
        raise InvalidInput(
            f"Too few items: {len(usable):,} are in the kept classes of both attributes, and about "
            f"{rarest * 3 // 2:,} in the rarest. The study needs {15 * MIN_ROWS}, and {MIN_CLASS} "
            f"in each class. It keeps an attribute's {CLASSES} commonest classes, "
            "so merge small ones."
        )
    distinct = spare[~pd.Index(items[spare]).duplicated()]
    rarest = _rarest(labels, distinct)
    rows = max(MIN_ROWS, min(PROBES.rows, len(distinct) // 10, rarest))
    caveat = _caveat(rows, len(np.unique(items[usable])), rarest)
    if rarest >= rows:  # or else no task could be filled without copies
        spare = distinct
    graphs = list(GRAPHS) * TASKS_A_GRAPH
    joints, _ = balanced_joints(rng, graphs, [shape])
    drawn = [_items(rng, labels, spare, np.stack(draw_labels(rng, t, rows))) for t in joints]
    natural = spare[: rows * min(len(spare) // rows, MAX_NATURAL_TASKS)].reshape(-1, rows)
    return Design(labels, fitted, spare, graphs, np.stack(drawn, axis=1), natural, caveat)


def _caveat(rows: int, items: int, rarest_spare: int) -> str:
    if rows >= TELLING_ROWS:
        return ""
    return (
        f"The items are too few to tell a weak model from too little data: with {rows} rows a "
        "task, even a layer that holds both attributes may score near chance. "
        f"{TELLING_ROWS} rows take about {15 * TELLING_ROWS:,} different items, and "
        f"{TELLING_ROWS * 3 // 2} in each class. These are {items:,}, with about "
        f"{rarest_spare * 3 // 2:,} in the rarest class."
    )


def _rarest(labels: Array, rows: Array) -> int:
    """How many of these rows the rarest class of either attribute has."""
    return min(np.bincount(side[rows], minlength=side.max() + 1).min() for side in labels)


def _labels(columns: list[pd.Series], notes: list[str]) -> Array:
    parsed = [parse_labels(column, repr(column.name), notes) for column in columns]
    has_both = (parsed[0] != "") & (parsed[1] != "")
    pairs = zip(columns, parsed, strict=True)
    return np.stack([_classes(names.where(has_both, ""), c.name, notes) for c, names in pairs])


def _classes(names: pd.Series, title: object, notes: list[str]) -> Array:
    """Numbers for the commonest classes, in the order of their names."""
    by_name = names[names != ""].value_counts().sort_index()
    counts = by_name.sort_values(ascending=False, kind="stable")
    kept = sorted(counts[counts >= MIN_CLASS].index[:CLASSES])
    if len(kept) < 2:
        raise InvalidInput(
            f"The attribute {title!r} needs at least two classes of {MIN_CLASS} items each. "
            f"It has {len(counts):,} values, and the commonest has {max(counts, default=0):,}. "
            "Group them into classes if they are numbers."
        )
    if left_out := int(counts.drop(kept).sum()):
        notes.append(
            f"Left out {left_out:,} items that are in none of the {len(kept)} commonest classes "
            f"of {title!r}."
        )
    return pd.Index(kept).get_indexer(names)


def _items(rng: RandomState, labels: Array, spare: Array, wanted: Array) -> Array:
    """(2, rows). One item serves both sides of a row, or two once its cell has run out."""
    stock = rng.permutation(spare)
    cells, wanted_cells = (CLASSES * each[0] + each[1] for each in (labels[:, stock], wanted))
    items = np.tile(_matched(stock, cells, wanted_cells), (2, 1))
    short = items[0] < 0
    for side in range(2):
        left = stock[~np.isin(stock, items[side])]
        items[side, short] = _matched(left, labels[side, left], wanted[side, short])
    return items


def _matched(stock: Array, kinds: Array, wanted: Array) -> Array:
    """A different item of each wanted kind, or -1 if there is none left."""
    items = np.full(len(wanted), -1)
    for kind in np.unique(wanted):
        places = np.flatnonzero(wanted == kind)
        supply = stock[kinds == kind][: len(places)]
        items[places[: len(supply)]] = supply
    return items
