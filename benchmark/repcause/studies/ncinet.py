"""The studies of NCINet itself, on development draws of the paper's recipe."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from repcause.board.pages.parts import Grid
from repcause.plugins.about import About
from repcause.plugins.finding import build_method, find
from repcause.running.exchange import Fit
from repcause.running.job import Job
from repcause.running.run import Request, execute, keep_log, raise_for_failures
from repcause.studies.answering import Values, tried
from repcause.studies.report import Findings, line_figure
from repcause.tracks.lofo import family_title
from repcause.tracks.track import AVERAGE
from repcause_datasets.files import write_text
from repcause_datasets.recipes import TaskSource
from repcause_datasets.seeds import digest
from repcause_datasets.synthetic import PAPER
from repcause_datasets.tasks import Array

WINDOWS = 10


def adversary(request: Request, values: Values = None) -> Findings:
    """Does NCINet's adversary help on a family that it has not seen?"""
    weights = tried(values, (0.0, 0.5, 1.0, 2.0, 10.0))
    plugins = {f"{w:g}": find("ncinet", {"adversary": w}) for w in weights}
    report = execute(replace(request, datasets=["paper"], dev=True), list(plugins.values()))
    report.raise_for_failures()
    scores = report.scores.query("metric == 'accuracy'").pivot(
        index="method", columns="slice", values="value"
    )
    table = scores.loc[[p.label for p in plugins.values()], [*PAPER.families, AVERAGE]]
    table = 100 * table.set_axis(list(plugins)).rename(columns=family_title)
    return _findings(table, "Adversary weight λ", "Leave-one-function-out accuracy (%)", ".1f")


def losses(request: Request) -> Findings:
    """How do NCINet's three losses fall as it trains?"""
    out, of = request.folder, digest(find("ncinet").variant, request.quick)
    file = out.root.absolute() / f"losses-{of[:16]}.csv"
    recorder = replace(find(LossRecorder), about=About(settings={"file": str(file)}))
    job = Job(recorder, Fit(PAPER.label, PAPER.families, PAPER.dim, 0), quick=request.quick)
    failed = request.runner.run([] if file.exists() else [job], partial(keep_log, out))
    raise_for_failures(failed, out)
    history = pd.read_csv(file)
    ends = np.linspace(0, len(history), WINDOWS + 1).astype(int)[1:]
    table = history.groupby(ends[np.searchsorted(ends, history.index + 1)]).mean()
    return _findings(table.rename(index=str), "Steps", "Mean loss since the last point", ".3f")


class LossRecorder:
    """A method whose fit trains NCINet, and writes its losses to a file."""

    def __init__(self, file: str = "", device: str = "cpu", quick: bool = False) -> None:
        self.file = Path(file)
        self.ncinet = build_method("ncinet", {"device": device, "quick": quick})

    def fit(self, source: TaskSource, seed: int) -> None:
        self.ncinet.fit(TaskSource(source.recipe), seed=0)
        write_text(self.file, pd.DataFrame(vars(self.ncinet)["history"]).to_csv(index=False))

    def predict(self, x: Array, y: Array) -> Array:
        return self.ncinet.predict(x, y)


def _findings(table: pd.DataFrame, axis: str, measure: str, style: str) -> Findings:
    rows = [[str(value), *(format(cell, style) for cell in row)] for value, row in table.iterrows()]
    return Findings(
        "NCINet on fresh draws of the paper recipe, one seed.",
        table.reset_index(names=axis),
        [Grid([axis, *table.columns], rows)],
        line_figure({str(name): curve for name, curve in table.items()}, "ncinet", axis, measure),
    )
