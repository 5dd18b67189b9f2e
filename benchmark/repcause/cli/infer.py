"""`repcause infer`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from repcause import api
from repcause.cli.options import SetOption, parse_settings
from repcause.verdict import DEFAULT_METHOD, Verdict, in_words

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
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page with both fits and other methods."),
    ] = None,
) -> None:
    """Say whether X causes Y, Y causes X, or neither."""
    verdicts = api.infer(
        x,
        y,
        method=method or [DEFAULT_METHOD],
        settings=parse_settings(settings),
        x_labels=x_labels,
        y_labels=y_labels,
        report=report,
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
