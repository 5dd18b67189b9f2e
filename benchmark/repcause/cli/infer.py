"""`repcause infer`."""

import json
import math
from dataclasses import asdict
from typing import Annotated

import numpy as np
from typer import Argument, Option

from repcause import api
from repcause.cli.options import SetOption, parse_settings
from repcause.verdict import DEFAULT_METHOD, Verdict
from repcause_datasets.tasks import Relation

TITLES = ("No causal relation", "X causes Y", "Y causes X")
ASSUMPTION = "An arrow assumes that your data arose like the simulated tasks the method learned on."
CAVEAT = (
    "Observational data cannot prove a direction: a hidden common cause or the way the rows were "
    "selected can look the same. Only an intervention settles it."
)
FileArgument = Annotated[
    str,
    Argument(
        help="A matrix with one row an item: .npy, .npz, .safetensors, .h5, .parquet or text. "
        "FILE:NAME picks one array or column of the file, and FILE:a,b,c several columns."
    ),
]
LabelsOption = Annotated[
    str | None,
    Option(metavar="FILE[:COLUMN]", help="The rows' classes, to read this side through a probe."),
]


def infer(
    x: FileArgument,
    y: FileArgument,
    method: Annotated[
        list[str] | None,
        Option(help=f"Any method that `run` takes; repeatable. Default: {DEFAULT_METHOD}."),
    ] = None,
    x_labels: LabelsOption = None,
    y_labels: LabelsOption = None,
    settings: SetOption = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say whether X causes Y, Y causes X, or neither."""
    verdicts = api.infer(
        x,
        y,
        method=method or [DEFAULT_METHOD],
        settings=parse_settings(settings),
        x_labels=x_labels,
        y_labels=y_labels,
    )
    if as_json:
        fields = [_fields(verdict) for verdict in verdicts]
        shown = fields if len(fields) > 1 else fields[0]
        print(json.dumps(shown, indent=2, default=np.ndarray.tolist))
    else:
        print(in_words(verdicts))


def _fields(verdict: Verdict) -> dict[str, object]:
    words = {"relation": verdict.relation.name.lower(), "undecided": verdict.undecided}
    return asdict(verdict) | words


def in_words(verdicts: list[Verdict]) -> str:
    """Its first line is a verdict only if every method decided on it."""
    first, headlines = verdicts[0], set(map(_headline, verdicts))
    lines = [*headlines] if len(headlines) == 1 else ["Undecided: the methods differ."]
    for verdict in verdicts:
        if verdict.undecided:
            lines.append(f"{verdict.method} does not decide, because:")
            lines += [f"- {doubt}" for doubt in verdict.doubts]
    if any(verdict.relation for verdict in verdicts):
        lines.append(ASSUMPTION)
    found = "x and y are dependent" if first.dependent else "No dependence of x and y was found"
    lines += ["", _table(verdicts), ""]
    lines.append(f"{found} (permutation test, p = {first.independence_p_value:.3f}).")
    lines += dict.fromkeys(note for verdict in verdicts for note in verdict.notes)
    return "\n".join([*lines, "", CAVEAT])


def _headline(verdict: Verdict) -> str:
    return TITLES[verdict.relation] if isinstance(verdict.relation, Relation) else "Undecided"


def _table(verdicts: list[Verdict]) -> str:
    from repcause.board.pages.parts import Grid

    headers = ["Verdict", "Method", "None", "X→Y", "Y→X", "Rows", "Subsets that agree (95%)"]
    if all(verdict.subsets == 1 for verdict in verdicts):
        headers.pop()
    return Grid(headers, [_cells(verdict)[: len(headers)] for verdict in verdicts]).plain()


def _cells(verdict: Verdict) -> list[str]:
    # Rounded down, so that a probability below the bar is never shown at it.
    chances = [f"{math.floor(100 * chance + 1e-9) / 100:.2f}" for chance in verdict.probabilities]
    rows, agreement = f"{verdict.subset_rows:,}", ""
    if verdict.subsets > 1:
        low, high = verdict.interval
        rows = f"{verdict.subsets} × {rows}"
        share = verdict.shares[verdict.probabilities.argmax()]
        agreement = f"{share:.0%} ({low:.0%} to {high:.0%})"
    return [_headline(verdict), verdict.method, *chances, rows, agreement]
