"""Asks methods about the rows, and weighs their answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from repcause.inference.evidence import Evidence, examine
from repcause.inference.given_labels import refuse_other_order
from repcause.inference.identifiers import index_doubts
from repcause.inference.inputs import read_pair
from repcause.inference.probing import through_probes
from repcause.intervals import wilson_interval
from repcause.plugins.finding import refuse_reference
from repcause.plugins.instances import build_method
from repcause.plugins.live import class_of
from repcause.protocol import CausalMethod, MethodSpec, UnsupportedShape, checked_probabilities
from repcause.verdict import Verdict
from repcause_datasets.errors import InvalidInput
from repcause_datasets.reduction import reduce
from repcause_datasets.source import TaskSource
from repcause_datasets.tasks import Array, Relation, standardise
from repcause_datasets.terminal import say

SUBSET_ROWS = 100
MAX_DIM = 16
FITTED_DIM = 8
LEAST_PROBABILITY = 0.6
EFFECTS = {Relation.X_CAUSES_Y: "y", Relation.Y_CAUSES_X: "x"}
TRY_LABELS = (
    "Raw vectors often show too little. If the items have classes, give them with --x-labels and "
    "--y-labels (x_labels and y_labels in Python), and a probe will bring them out."
)


@runtime_checkable
class Calibrated(Protocol):
    """A method that needs no fit, reads all rows and columns at once, and knows its error rate."""

    decided_from: float

    def weigh(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The probabilities, and for each task whether it is unlike those that it learned on."""


def judge(
    x: Any,
    y: Any,
    specs: Sequence[MethodSpec],
    settings: Mapping[str, object],
    labels: Mapping[str, Any],
) -> list[Verdict]:
    """One verdict for each method. `labels` may have those of "x" and of "y"."""
    if not specs:
        raise InvalidInput("Name at least one method.")
    for spec in specs:
        refuse_reference(spec)
    methods = [build_method(spec, settings) for spec in specs]
    for side, rows in (("x", x), ("y", y)):
        refuse_other_order(rows, labels.get(side), side)
    x, y, notes = read_pair(x, y)
    doubts = index_doubts(x, y)
    if labels:
        x, y, of_probes = through_probes(x, y, labels, notes)
        doubts += of_probes
    evidence = examine(x, y, notes)
    evidence = replace(evidence, doubts=doubts + evidence.doubts)
    return [
        verdict_of(method, _name(spec), evidence, probed=set(labels))
        for method, spec in zip(methods, specs, strict=True)
    ]


def _name(spec: MethodSpec) -> str:
    return str(spec) if isinstance(spec, str | Path) else class_of(spec).__name__


def verdict_of(method: CausalMethod, name: str, evidence: Evidence, probed: set[str]) -> Verdict:
    live = evidence.sides
    answers, dim = _subset_answers(method, name, live)
    shares = np.bincount(answers.argmax(axis=1), minlength=len(Relation)) / len(answers)
    rows = min(len(live["x"]), SUBSET_ROWS)
    if isinstance(method, Calibrated):
        (probabilities,), (is_unfamiliar,) = method.weigh(live["x"][None], live["y"][None])
        least = method.decided_from
        doubts = {
            "the data is unlike what the method learned on": is_unfamiliar,
            f"there are fewer than {SUBSET_ROWS} rows": rows < SUBSET_ROWS,
        }
    else:
        probabilities, least = answers.mean(axis=0), LEAST_PROBABILITY
        agreement = wilson_interval(shares[probabilities.argmax()], len(answers))[0]
        doubts = {"too few subsets agree to make it a clear majority": agreement <= 0.5}
    relation, is_unsure = Relation(int(probabilities.argmax())), probabilities.max() < least
    widths = [values.shape[1] for values in live.values()]
    is_hidden = relation == Relation.NONE and max(widths) >= MAX_DIM
    is_arrow_or_not = probabilities[Relation.NONE] > probabilities.min()
    doubts |= {
        f"its probability is below {least:g}": is_unsure,
        "there is a dependence, but too little to tell an arrow from a common cause": (
            is_unsure and evidence.dependent and is_arrow_or_not
        ),
        "wide vectors can hide a relation in their weaker directions": is_hidden,
        "a probe on one side alone makes that side look like the effect": (
            probed == {EFFECTS.get(relation)}
        ),
        "no dependence was found": relation != Relation.NONE and not evidence.dependent,
    }
    needs_labels = not probed and (is_hidden or (is_unsure and min(widths) >= FITTED_DIM))
    return Verdict(
        relation=relation,
        probabilities=probabilities,
        shares=shares,
        interval=wilson_interval(shares[relation], len(answers)),
        dependent=evidence.dependent,
        independence_p_value=evidence.p_value,
        doubts=(*evidence.doubts, *(doubt for doubt, applies in doubts.items() if applies)),
        method=name,
        subsets=len(answers),
        subset_rows=rows,
        notes=(
            *evidence.notes,
            *_notes(live, dim),
            *([TRY_LABELS] if needs_labels else []),
        ),
    )


def _subset_answers(method: CausalMethod, name: str, live: dict[str, Array]) -> tuple[Array, int]:
    """Its probabilities for disjoint subsets, and the dimension that the sides were reduced to."""
    dim = min(FITTED_DIM, *(values.shape[1] for values in live.values()))
    if not isinstance(method, Calibrated):
        say(f"Fitting {name} on synthetic tasks of dimension {dim} first; this can take minutes.")
        method.fit(TaskSource(dim=dim), seed=0)
    try:
        return _ask(method, live, MAX_DIM), MAX_DIM
    except UnsupportedShape:
        return _ask(method, live, dim), dim


def _ask(method: CausalMethod, live: dict[str, Array], dim: int) -> Array:
    rows = min(len(live["x"]), SUBSET_ROWS)
    subsets = len(live["x"]) // rows
    x, y = (
        standardise(reduce(values, dim)[: subsets * rows].reshape(subsets, rows, -1))
        for values in live.values()
    )
    return checked_probabilities(method.predict(x, y), subsets)


def _notes(live: dict[str, Array], dim: int) -> Iterator[str]:
    for side, values in live.items():
        if values.shape[1] > dim:
            yield f"Reduced {side} from {values.shape[1]} columns to {dim} principal components."
