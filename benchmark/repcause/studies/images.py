"""The studies that train encoders on images, and ask as the consistency track does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from typer import Option

from repcause.board.pages.parts import Grid
from repcause.running.exams import Exam
from repcause.running.run import Request
from repcause.studies.answering import (
    Methods,
    Values,
    answers,
    own_dataset,
    readers_of_vectors,
    tried,
)
from repcause.studies.report import Findings, bar_figure, line_figure
from repcause.tracks.consistency import LAST_EPOCHS, SUBSET_ROWS, Consistency
from repcause.tracks.track import AVERAGE, GRAPH_TITLES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing.builds import open_source
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import ARCHITECTURES, NATURAL
from repcause_datasets.tasks import RELATION_TITLES, Relation
from repcause_datasets.terminal import say

METHODS = ["ncinet", "ncc", "reci", "janus-pretrained"]
ENCODERS = "encoder accuracy"
HELD_OUT = "held-out"
WINDOWS = 5
AS_BUILD = Option(help="As for `data build`.")
Count = Annotated[int | None, AS_BUILD]
# The settings of a build that an option changes, and how a caption words them.
SHOWN = {
    "train": "{} training images",
    "test": "{} held-out images",
    "size": "images {} pixels wide",
    "architecture": "{} encoders",
    "dim": "{} dimensions",
    "epochs": "{} epochs",
    "tables": "{} label distribution(s) a graph",
    "strength": "a causal strength of {}",
    "seed": "seed {}",
}


@dataclass(frozen=True)
class Build:
    """The options of `data build`, and the methods to ask."""

    source: Annotated[str, Option(help="shapes, outfits, 3dshapes, casia, or yours.")] = "shapes"
    images: Annotated[Path | None, AS_BUILD] = None
    attributes: Annotated[Path | None, AS_BUILD] = None
    map: Annotated[list[str] | None, AS_BUILD] = None
    white: Annotated[float | None, AS_BUILD] = None
    pair: Annotated[tuple[str, str] | None, AS_BUILD] = None
    train: Count = None
    test: Count = None
    size: Count = None
    architecture: Annotated[str | None, AS_BUILD] = None
    dim: Count = None
    epochs: Count = None
    tables: Annotated[int | None, Option(help="Label distributions a graph. Default: 1.")] = None
    strength: Annotated[float | None, AS_BUILD] = None
    seed: Count = None
    method: Methods = None


class Experiment:
    """It opens and checks everything before anything is trained. No option may set `varied`."""

    def __init__(self, request: Request, build: Build, *varied: str, **usual: int) -> None:
        given = {name: v for name in ("pair", *SHOWN) if (v := getattr(build, name)) is not None}
        if taken := given.keys() & set(varied):
            raise InvalidInput(f"This study takes no --{min(taken)}.")
        files = build.images, build.attributes
        self.source = open_source(build.source, *files, build.map or [], build.white)
        changes: dict[str, Any] = {"tables": 1, "device": request.runner.device, **usual, **given}
        self.settings = replace(self.source.settings, **changes)
        if self.settings.test < SUBSET_ROWS:
            raise InvalidInput(f"--test must be at least {SUBSET_ROWS}, the rows of one subset.")
        self.plugins = readers_of_vectors(build.method or METHODS)
        self.request, self.varied = request, varied

    @property
    def about(self) -> str:
        fixed = (name for name in SHOWN if name not in self.varied)
        shown = ", ".join(SHOWN[name].format(getattr(self.settings, name)) for name in fixed)
        several = f"its last {LAST_EPOCHS} epochs, or all if fewer"
        kept = "its last epoch" if self.request.quick else several
        return f"Percentages on {self.source.name}, with {shown}. Each is scored on {kept}."

    def exam(self, representations: pa.Table) -> Exam:
        dataset = own_dataset(f"{self.source.name}-representations", representations)
        return Exam(Consistency(), dataset, self.request.quick)

    def over_epochs(self) -> Findings:
        """In consecutive runs of epochs, as the paper averages them."""
        count, exams = self.settings.epochs, {}
        learned = learn(self.source, replace(self.settings, kept_epochs=count))
        parts = [(HELD_OUT, learned.test)]
        if self.settings.with_train:
            parts.append(("training", learned.train))
        width = min(math.ceil(count / WINDOWS), LAST_EPOCHS)
        for (part, table), first in product(parts, range(1, count + 1, width)):
            last = min(first + width - 1, count)
            chosen = table.filter((pc.field("epoch") >= first) & (pc.field("epoch") <= last))
            exams[f"{first}–{last}" if last > first else str(first), part] = self.exam(chosen)
        return self._curves("Epochs", exams)

    def over_values(self, axis: str, values: Sequence[Any]) -> Findings:
        (setting,), exams = self.varied, {}
        # All are checked before the first is trained.
        builds = {value: replace(self.settings, **{setting: value}) for value in values}
        for value, settings in builds.items():
            say(f"{axis}: {value}")
            exams[str(value), HELD_OUT] = self.exam(learn(self.source, settings).test)
        return self._curves(axis, exams)

    def _curves(self, axis: str, exams: dict[tuple[str, str], Exam]) -> Findings:
        """`exams` has one for each value on the axis and part of the images."""
        said, lines, rows = answers(self.plugins, list(exams.values()), self.request), [], []
        for number, (point, exam) in enumerate(exams.items()):
            asked = exam.questions
            marks = {label: own[number] == asked["relation"] for label, own in said.items()}
            marks[ENCODERS] = (asked["accuracy_x"] + asked["accuracy_y"]) / 2
            for label, right in marks.items():
                shares = {s.name: right[s.weights > 0].mean() for s in exam.track.slices(asked)}
                lines += [(*point, label, *share) for share in shares.items()]
                rows.append([*point, label, *(f"{100 * share:.0f}" for share in shares.values())])
        table = pd.DataFrame(lines, columns=["value", "part", "method", "slice", "share"])
        averages, curves = table[table["slice"] == AVERAGE].set_index("value"), {}
        for (part, method), own in averages.groupby(["part", "method"], sort=False):
            curves[method if part == HELD_OUT else f"{method}, {part} images"] = 100 * own["share"]
        grid = Grid([axis, "Images", "Method", *GRAPH_TITLES.values(), "Average"], rows)
        figure = line_figure(curves, self.source.name, axis, "Causal consistency or accuracy (%)")
        return Findings(self.about, table, [grid], figure)


def epochs(request: Request, build: Build) -> Findings:
    """Does consistency rise as the encoders learn?"""
    return Experiment(request, build).over_epochs()


def overfitting(request: Request, build: Build) -> Findings:
    """Does consistency fall when the encoders overfit?"""
    experiment = Experiment(request, build, train=300, epochs=100, with_train=True)
    if experiment.settings.train < SUBSET_ROWS:
        raise InvalidInput(f"--train must be at least {SUBSET_ROWS}, the rows of one subset.")
    return experiment.over_epochs()


def dimension(request: Request, build: Build, values: Values = None) -> Findings:
    """How does consistency change with the size of a representation?"""
    sizes = tried(values, (2, 4, 8, 16, 32))
    return Experiment(request, build, "dim").over_values("Dimension", sizes)


def architecture(request: Request, build: Build, values: Values = None) -> Findings:
    """How does consistency change with the encoders' architecture?"""
    names = tried(values, ARCHITECTURES)
    return Experiment(request, build, "architecture").over_values("Architecture", names)


def strength(request: Request, build: Build, values: Values = None) -> Findings:
    """How does consistency change with how often an effect follows its cause?"""
    strengths = tried(values, (0.0, 0.2, 0.4, 0.6, 0.8, 1.0))
    return Experiment(request, build, "strength").over_values("Causal strength", strengths)


def natural(request: Request, build: Build) -> Findings:
    """What do methods answer where the attributes are as they come, with no planted graph?"""
    experiment = Experiment(request, build, "tables", "strength")
    learned = learn(experiment.source, replace(experiment.settings, graphs=(NATURAL,)))
    exam = experiment.exam(learned.test)
    said = {"labels": exam.questions["relation"].to_numpy()}
    said |= {label: own for label, (own,) in answers(experiment.plugins, [exam], request).items()}
    shares = pd.DataFrame(
        [[np.mean(own == relation) for relation in Relation] for own in said.values()],
        index=list(said),
        columns=RELATION_TITLES,
    )
    rows = [[str(name), *(f"{100 * s:.0f}" for s in row)] for name, row in shares.iterrows()]
    first, second = (learned.splits[f"attribute_{side}"][0] for side in "xy")
    title = f"{experiment.source.name} (X: {first}, Y: {second})"
    gap, x, y = exam.questions[["entropic_gap", "accuracy_x", "accuracy_y"]].mean()
    return Findings(
        experiment.about,
        shares.reset_index(names="method"),
        [Grid(["Share of subsets", *RELATION_TITLES], rows)],
        bar_figure(100 * shares, title, "Share of subsets (%)"),
        note=f"On {title}, encoder accuracy is {x:.0%} for X and {y:.0%} for Y. The labels' "
        f"entropic gap is {gap:.2f} bits. The first row gives its direction, or none if the "
        "gap is small or shuffled labels reach it too.",
    )
