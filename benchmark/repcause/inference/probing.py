"""Reads a side through a probe of its labels, fitted on rows that are then not judged."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from repcause.inference.given_labels import classes_of
from repcause.inference.inputs import MIN_ROWS
from repcause.inference.preparation import chosen_rows, tamed
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.probes import fit_probe, split_rows
from repcause_datasets.representations.repeated_items import item_numbers
from repcause_datasets.tasks import Array

MAX_FITTED, MAX_JUDGED = 5000, 10_000
LEAST_GAIN = 0.05  # of a probe's accuracy over always naming the commonest class


def through_probes(
    x: Array, y: Array, labels: Mapping[str, Any], notes: list[str]
) -> tuple[Array, Array, list[str], dict[str, Array]]:
    """A third of the rows fit the probes. Returns the others, any doubts and the classes' sizes."""
    classes = {
        side: classes_of(given, f"{side}_labels", len(x), notes) for side, given in labels.items()
    }
    rows, count = _fitted_first(x, y, classes, notes)
    sides, doubts, sizes = {"x": x[rows], "y": y[rows]}, [], {}
    for side, of_side in classes.items():
        values, (fitted, judged) = tamed(sides[side])[0], np.split(of_side[rows], [count])
        if len(np.unique(fitted)) < 2:
            raise InvalidInput(f"{side}_labels has too few rows outside its commonest class.")
        probe = fit_probe(values[:count].astype(np.float64), fitted)
        sides[side] = probe.outputs(values)
        accuracy = np.mean(probe.classify(values[count:]) == judged)
        notes.append(
            f"Read {side} through a probe of its {len(probe.classes)} classes, fitted on {count:,} "
            f"rows and {accuracy:.0%} accurate on the others."
        )
        sizes[side] = np.bincount(judged)
        if accuracy < sizes[side].max() / len(judged) + LEAST_GAIN:
            doubts.append(f"the probe of {side} is hardly better than guessing its labels")
    return sides["x"][count:], sides["y"][count:], doubts, sizes


def _fitted_first(
    x: Array, y: Array, classes: dict[str, Array], notes: list[str]
) -> tuple[Array, int]:
    """The rows that have every label, and how many of them, from the first, fit the probes."""
    too_few = InvalidInput(f"With labels, {MIN_ROWS * 3 // 2} different labelled rows are needed.")
    rows = np.flatnonzero(np.min(list(classes.values()), axis=0) >= 0)
    if len(rows) < MIN_ROWS:
        raise too_few
    labelled = (x, y) if len(rows) == len(x) else (x[rows], y[rows])
    rows = rows[chosen_rows(*labelled, MAX_FITTED + MAX_JUDGED, notes)]
    probed = ({"x": x, "y": y}[side][rows] for side in classes)
    most_classes = max(codes.max() + 1 for codes in classes.values())
    items = item_numbers(probed, len(rows), most_classes, notes)
    fitted, judged = split_rows(np.arange(len(rows)), items)
    if len(judged) < MIN_ROWS:
        raise too_few
    return np.append(rows[fitted], np.sort(rows[judged])), len(fitted)
