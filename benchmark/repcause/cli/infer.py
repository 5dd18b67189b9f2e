"""`repcause infer`."""

import json
from dataclasses import asdict
from typing import Annotated

import numpy as np
from typer import Argument, Option

from repcause import api
from repcause.cli.options import SetOption, parse_settings
from repcause.verdict import DEFAULT_METHOD, Verdict

TITLES = ("no causal relation", "X causes Y", "Y causes X")
CAVEAT = (
    "Observational data cannot prove a direction: a hidden common cause or the way the rows were "
    "selected can look the same. Only an intervention settles it."
)
FileArgument = Annotated[
    str,
    Argument(
        help="A matrix with one row an item: .npy, .npz, .safetensors, .h5, .parquet or text. "
        "FILE:NAME picks one array or column of the file."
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
    are_several = len(verdicts) > 1
    if as_json:
        fields = [_fields(verdict) for verdict in verdicts]
        shown = fields if are_several else fields[0]
        print(json.dumps(shown, indent=2, default=np.ndarray.tolist))
        return
    first = verdicts[0]
    found = "x and y are dependent" if first.dependent else "No dependence of x and y was found"
    print(_side_by_side(verdicts) if are_several else _alone(first))
    print(f"{found} (permutation test, p = {first.independence_p_value:.3f}).")
    notes = dict.fromkeys(note for verdict in verdicts for note in verdict.notes)
    print(*notes, f"\n{CAVEAT}", sep="\n")


def _fields(verdict: Verdict) -> dict[str, object]:
    words = {"relation": verdict.relation.name.lower(), "undecided": verdict.undecided}
    return asdict(verdict) | words


def _alone(verdict: Verdict) -> str:
    from repcause.board.pages.grids import Grid

    doubts = f" (undecided: {'; '.join(verdict.doubts)})" if verdict.undecided else ""
    rows = zip(TITLES, verdict.probabilities, verdict.shares, strict=True)
    grid = Grid(
        ["Relation", "Probability", "Share of subsets"],
        [[title, f"{chance:.2f}", f"{share:.0%}"] for title, chance, share in rows],
    )
    low, high = verdict.interval
    return (
        f"Verdict: {TITLES[verdict.relation]}{doubts}\n\n{grid.plain()}\n\n"
        f"The shares are {verdict.method}'s answers on {verdict.subsets} × {verdict.subset_rows} "
        f"rows, each subset alone. The verdict's has the 95% interval {low:.0%} to {high:.0%}."
    )


def _side_by_side(verdicts: list[Verdict]) -> str:
    from repcause.board.pages.grids import Grid

    rows = [
        [
            verdict.method,
            TITLES[verdict.relation],
            *(f"{chance:.2f}" for chance in verdict.probabilities),
            "no" if verdict.undecided else "yes",
        ]
        for verdict in verdicts
    ]
    grid = Grid(["Method", "Verdict", "None", "X→Y", "Y→X", "Decided"], rows)
    doubts = [f"{v.method} is undecided: {'; '.join(v.doubts)}." for v in verdicts if v.undecided]
    return "\n".join([grid.plain(), "", *doubts])
