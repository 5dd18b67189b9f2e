"""Asks methods about the rows, and weighs their answers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from repcause.inference.evidence import Evidence, examine, index_doubts
from repcause.inference.pairing import read_pair
from repcause.inference.preparing import through_probes
from repcause.intervals import wilson_interval
from repcause.plugins.finding import build_method, refuse_reference
from repcause.plugins.live import class_of
from repcause.protocol import CausalMethod, MethodSpec, UnsupportedShape, checked_probabilities
from repcause.verdict import DEFAULT_METHOD, Undecided, Verdict, leaning
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.recipes import TaskSource
from repcause_datasets.reduction import reduce
from repcause_datasets.tasks import Array, Relation, standardise
from repcause_datasets.terminal import say

SUBSET_ROWS = 100
LEAST_SCALAR_ROWS = 200  # with fewer, a common cause of two numbers can pass for an arrow
MOST_CALIBRATED_ROWS = 2500
MOST_CALIBRATED_VALUES = 20_000_000  # in one call, as a method may hold several copies
HIDING_WIDTH = 16  # from this many columns on a side, a relation can pass for "none"
MAX_DIM = 16
FITTED_DIM = 8
LEAST_PROBABILITY = 0.6
LOPSIDED = 0.5  # the gap between the shares of variance that the two sides explain
TINY = 1e-12  # added to each arrow's probability, so that their ratio is always defined
MIRROR_IMAGE = (
    "the classes of the supposed effect are about equally common, so the arrow cannot be told from "
    "its mirror image"
)
FINER_CLASSES = (
    "one side may have finer classes than the other, and fine classes can arise from coarse ones "
    "as easily as they can be grouped into them"
)
TRY_LABELS = (
    "Raw vectors often show too little. If the items have classes, give them with --x-labels and "
    "--y-labels (x_labels and y_labels in Python), and a probe will bring them out."
)


@runtime_checkable
class Calibrated(Protocol):
    """A method that needs no fit, reads many rows at their full width, and knows its error rate."""

    def least_probability(self, width: int) -> float:
        """From which a verdict is decided, if the wider side has that many columns."""

    def weigh(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The probabilities, and for each task whether it is unlike those that it learned on."""


def judge(
    x: Any,
    y: Any,
    specs: Sequence[MethodSpec],
    settings: Mapping[str, object],
    labels: Mapping[str, Any],
    report: str | Path | None,
) -> list[Verdict]:
    """One verdict for each method. `labels` may have those of "x" and of "y"."""
    if not specs:
        raise InvalidInput("Name at least one method.")
    if report is not None:
        from repcause.inference.report import refuse_bad_path, write_report

        refuse_bad_path(path := typed_path(report), [x, y, *labels.values()])
    for spec in specs:
        refuse_reference(spec)
    methods = [build_method(spec, settings) for spec in specs]
    notes: list[str] = []
    x, y, labels, names = read_pair(x, y, labels, notes)
    doubts, class_sizes = index_doubts(x, y), None
    if labels:
        x, y, of_probes, class_sizes = through_probes(x, y, labels, notes)
        doubts += of_probes
    evidence = examine(x, y, notes, class_sizes)
    evidence = replace(evidence, doubts=doubts + evidence.doubts, names=names)
    verdicts = [
        verdict_of(method, _name(spec), evidence)
        for method, spec in zip(methods, specs, strict=True)
    ]
    if report is not None:
        if DEFAULT_METHOD in specs and not settings:
            default = verdicts[specs.index(DEFAULT_METHOD)]
        else:
            default = verdict_of(build_method(DEFAULT_METHOD, {}), DEFAULT_METHOD, evidence)
        write_report(path, verdicts, evidence, default)
    return verdicts


def _name(spec: MethodSpec) -> str:
    return str(spec) if isinstance(spec, str | Path) else class_of(spec).__name__


def verdict_of(method: CausalMethod, name: str, evidence: Evidence) -> Verdict:
    notes = list(evidence.notes)
    widths = [values.shape[1] for values in evidence.sides.values()]
    is_calibrated, is_unfamiliar = isinstance(method, Calibrated), False
    if isinstance(method, Calibrated):
        answers, rows, is_unfamiliar = _weighed(method, evidence.sides)
        least = method.least_probability(max(widths))
    else:
        answers, rows = _predicted(method, name, evidence.sides, notes)
        least = LEAST_PROBABILITY
    probabilities = answers.mean(axis=0)
    shares = np.bincount(answers.argmax(axis=1), minlength=len(Relation)) / len(answers)
    relation = Relation(int(probabilities.argmax()))
    interval = wilson_interval(shares[relation], len(answers))
    is_arrow, is_unsure = relation != Relation.NONE, probabilities.max() < least
    # A calibrated method's bar allows for what wide sides can hide.
    is_trusted = is_calibrated and not is_unsure
    is_hidden = not is_arrow and max(widths) >= HIDING_WIDTH and not is_trusted
    hidden = "an arrow" if evidence.dependent else "a relation"
    direction = _direction(probabilities, getattr(method, "temperature", 1.0))
    effect = "y" if direction > 0.5 else "x"
    blind_spots = _blind_spots(evidence, effect)
    explained = evidence.fits["x"].explained, evidence.fits["y"].explained
    least_rows = LEAST_SCALAR_ROWS if max(widths) == 1 else SUBSET_ROWS
    doubts = {
        "the data is unlike what the method learned on": is_unfamiliar,
        f"there are fewer than {least_rows} rows": len(evidence.rows) < least_rows,
        "too few subsets back it to rule out chance": not is_calibrated and interval[0] <= 0.5,
        f"no answer (x → y, y → x or no arrow) reaches a probability of {least:g}": is_unsure,
        "neither direction is clearly the likelier": (
            is_arrow and not is_unsure and not leaning(direction, evidence.names)
        ),
        f"wide vectors can hide {hidden} in their weaker directions": is_hidden,
        "one side predicts the other far better than the reverse, as a cause can": (
            not is_arrow and np.ptp(np.maximum(explained, 0)) > LOPSIDED
        ),
        "the supposed effect falls into clusters, and the other side may hide finer ones": (
            is_arrow and evidence.alone_has_clusters(effect)
        ),
    }
    doubts |= dict.fromkeys(blind_spots, is_arrow)
    needs_labels = is_hidden or (is_unsure and min(widths) >= FITTED_DIM)
    if needs_labels and not evidence.labelled and not evidence.even_sides:
        notes.append(TRY_LABELS)
    reasons = (*evidence.doubts, *(doubt for doubt, applies in doubts.items() if applies))
    return Verdict(
        relation=Undecided.UNDECIDED if reasons else relation,
        probabilities=probabilities,
        shares=shares,
        interval=interval,
        dependent=evidence.dependent,
        independence_p_value=evidence.p_value,
        explained=explained,
        direction=0.5 if blind_spots else direction,
        doubts=reasons,
        method=name,
        subsets=len(answers),
        subset_rows=rows,
        names=evidence.names,
        notes=tuple(notes),
    )


def _direction(probabilities: Array, temperature: float) -> float:
    """The arrows' odds, softened by the temperature. A swap gives exactly one minus it."""
    forward, backward = probabilities[1:] + TINY
    likelier = 1 / (1 + (min(forward, backward) / max(forward, backward)) ** (1 / temperature))
    return float(likelier if forward > backward else 1 - likelier)


def _blind_spots(evidence: Evidence, effect: str) -> list[str]:
    """Why a lean towards that effect says nothing, however sure the method is."""
    if not evidence.dependent:
        return ["an arrow needs a dependence, and none was found"]
    if evidence.set_side not in ("", effect):  # settings beside measurements have no mirror image
        return []
    reasons = {
        "a probe on one side alone makes that side look like the effect": (
            evidence.labelled.keys() == {effect}
        ),
        MIRROR_IMAGE: effect in evidence.even_sides,
        FINER_CLASSES: evidence.is_coarser(effect),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _weighed(method: Calibrated, sides: dict[str, Array]) -> tuple[Array, int, bool]:
    """The probabilities of each subset, its rows, and whether most are unfamiliar."""
    count = len(sides["x"])
    calls = math.ceil(sum(side.size for side in sides.values()) / MOST_CALIBRATED_VALUES)
    subsets = max(math.ceil(count / MOST_CALIBRATED_ROWS), calls)
    rows = count // subsets
    x, y = (np.array_split(_cut(each, subsets, rows), calls) for each in sides.values())
    answers, is_unfamiliar = map(np.concatenate, zip(*map(method.weigh, x, y), strict=True))
    return checked_probabilities(answers, subsets), rows, bool(np.mean(is_unfamiliar) >= 0.5)


def _predicted(
    method: CausalMethod, name: str, sides: dict[str, Array], notes: list[str]
) -> tuple[Array, int]:
    rows = min(len(sides["x"]), SUBSET_ROWS)
    subsets = len(sides["x"]) // rows

    def ask(dim: int) -> Array:
        x, y = (standardise(_cut(reduce(each, dim), subsets, rows)) for each in sides.values())
        answers = checked_probabilities(method.predict(x, y), subsets)
        notes.extend(
            f"Reduced {side} from {values.shape[1]} columns to {dim} principal components"
            f" for {name}."
            for side, values in sides.items()
            if values.shape[1] > dim
        )
        return answers

    dim = min(FITTED_DIM, *(values.shape[1] for values in sides.values()))
    say(f"Fitting {name} on synthetic tasks of dimension {dim} first; this can take minutes.")
    method.fit(TaskSource(dim=dim), seed=0)
    try:
        answers = ask(MAX_DIM)
    except UnsupportedShape:
        answers = ask(dim)
    return answers, rows


def _cut(values: Array, subsets: int, rows: int) -> Array:
    return values[: subsets * rows].reshape(subsets, rows, -1)
