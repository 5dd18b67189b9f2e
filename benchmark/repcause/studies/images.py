"""The studies that train encoders on images, and ask as the consistency track does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from typer import Option

from repcause.board.pages.parts import Grid
from repcause.plugins.finding import Plugin
from repcause.running.exams import Exam
from repcause.running.run import Request, execute, find_plugins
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
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import ARCHITECTURES, NATURAL, BuildSettings
from repcause_datasets.tasks import GRAPHS, RELATION_TITLES, Relation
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
    """The options of `data build`."""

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

    def opened(
        self, request: Request, *varied: str, **usual: int
    ) -> tuple[ImageSource, BuildSettings]:
        given = {name: v for name in ("pair", *SHOWN) if (v := getattr(self, name)) is not None}
        if taken := given.keys() & set(varied):
            raise InvalidInput(f"This study takes no --{min(taken)}.")
        source = open_source(self.source, self.images, self.attributes, self.map or [], self.white)
        changes: dict[str, Any] = {"tables": 1, "device": request.runner.device, **usual, **given}
        settings = replace(source.settings, **changes)
        if settings.test < SUBSET_ROWS:
            raise InvalidInput(f"--test must be at least {SUBSET_ROWS}, the rows of one subset.")
        return source, settings


@dataclass(frozen=True, eq=False)
class Point:
    value: object
    representations: pa.Table
    part: str = HELD_OUT


def epochs(request: Request, build: Build, method: Methods = None) -> Findings:
    """Does consistency rise as the encoders learn?"""
    (source, settings), plugins = build.opened(request), find_plugins(Request(method or METHODS))
    learned = learn(source, replace(settings, kept_epochs=settings.epochs))
    points = list(_windows(learned.test, settings.epochs, HELD_OUT))
    return _curves(request, plugins, source, points, "Epochs", _about(source, settings, request))


def overfitting(request: Request, build: Build, method: Methods = None) -> Findings:
    """Does consistency fall when the encoders overfit?"""
    source, settings = build.opened(request, train=300, epochs=100)
    plugins = find_plugins(Request(method or METHODS))
    if settings.train < SUBSET_ROWS:
        raise InvalidInput(f"--train must be at least {SUBSET_ROWS}, the rows of one subset.")
    learned = learn(source, replace(settings, kept_epochs=settings.epochs, with_train=True))
    points = list(_windows(learned.test, settings.epochs, HELD_OUT))
    points += _windows(learned.train, settings.epochs, "training")
    return _curves(request, plugins, source, points, "Epochs", _about(source, settings, request))


def dimension(
    request: Request, build: Build, method: Methods = None, values: Values = None
) -> Findings:
    """How does consistency change with the size of a representation?"""
    return _varying(request, build, method, "dim", "Dimension", tried(values, (2, 4, 8, 16, 32)))


def architecture(
    request: Request, build: Build, method: Methods = None, values: Values = None
) -> Findings:
    """How does consistency change with the encoders' architecture?"""
    names = tried(values, ARCHITECTURES)
    return _varying(request, build, method, "architecture", "Architecture", names)


def strength(
    request: Request, build: Build, method: Methods = None, values: Values = None
) -> Findings:
    """How does consistency change with how often an effect follows its cause?"""
    strengths = tried(values, (0.0, 0.2, 0.4, 0.6, 0.8, 1.0))
    return _varying(request, build, method, "strength", "Causal strength", strengths)


def natural(request: Request, build: Build, method: Methods = None) -> Findings:
    """What do methods answer where the attributes are as they come, with no planted graph?"""
    source, settings = build.opened(request, "tables", "strength")
    plugins = readers_of_vectors(method or METHODS)
    learned = learn(source, replace(settings, graphs=(NATURAL,), tables=1))
    exam = _exam(source, learned.test, request.quick)
    said = {"labels": exam.questions["relation"].to_numpy()}
    said |= {label: own for label, (own,) in answers(plugins, [exam], request).items()}
    shares = pd.DataFrame(
        [[np.mean(own == relation) for relation in Relation] for own in said.values()],
        index=list(said),
        columns=RELATION_TITLES,
    )
    rows = [[str(name), *(f"{100 * s:.0f}" for s in row)] for name, row in shares.iterrows()]
    first, second = (learned.splits[f"attribute_{side}"][0] for side in "xy")
    title = f"{source.name} (X: {first}, Y: {second})"
    gap, x, y = exam.questions[["entropic_gap", "accuracy_x", "accuracy_y"]].mean()
    return Findings(
        _about(source, settings, request, "tables", "strength"),
        shares.reset_index(names="method"),
        [Grid(["Share of subsets", *RELATION_TITLES], rows)],
        bar_figure(100 * shares, title, "Share of subsets (%)"),
        note=f"On {title}, encoder accuracy is {x:.0%} for X and {y:.0%} for Y. The labels' "
        f"entropic gap is {gap:.2f} bits. The first row gives its direction, or none if the "
        "gap is small or shuffled labels reach it too.",
    )


def _varying(
    request: Request, build: Build, method: Methods, setting: str, axis: str, values: Sequence[Any]
) -> Findings:
    source, settings = build.opened(request, setting)
    plugins, points = find_plugins(Request(method or METHODS)), []
    # All are checked before the first is trained.
    builds = {value: replace(settings, **{setting: value}) for value in values}
    for value, changed in builds.items():
        say(f"{axis}: {value}")
        points.append(Point(value, learn(source, changed).test))
    return _curves(
        request, plugins, source, points, axis, _about(source, settings, request, setting)
    )


def _curves(
    request: Request,
    plugins: list[Plugin],
    source: ImageSource,
    points: list[Point],
    axis: str,
    about: str,
) -> Findings:
    exams = [_exam(source, p.representations, request.quick) for p in points]
    report = execute(request, plugins, exams)
    report.raise_for_failures()
    scores = report.scores.query("metric == 'consistency'")
    lines = [line for pair in zip(points, exams, strict=True) for line in _lines(*pair, scores)]
    table = pd.DataFrame(lines, columns=["value", "part", "method", "slice", "share"])
    curves = {}
    for (part, method), own in table.groupby(["part", "method"], sort=False):
        name = method if part == HELD_OUT else f"{method}, {part} images"
        curves[name] = 100 * own[own["slice"] == AVERAGE].set_index("value")["share"]
    return Findings(
        about,
        table,
        [_by_graph(axis, table)],
        line_figure(curves, source.name, axis, "Causal consistency or accuracy (%)"),
    )


def _about(source: ImageSource, settings: BuildSettings, request: Request, *varied: str) -> str:
    fixed = [SHOWN[name].format(getattr(settings, name)) for name in SHOWN if name not in varied]
    kept = "its last epoch" if request.quick else f"its last {LAST_EPOCHS} epochs, or all if fewer"
    return f"Percentages on {source.name}, with {', '.join(fixed)}. Each is scored on {kept}."


def _exam(source: ImageSource, representations: pa.Table, quick: bool) -> Exam:
    return Exam(
        Consistency(), own_dataset(f"{source.name}-representations", representations), quick
    )


def _windows(table: pa.Table, count: int, part: str) -> Iterator[Point]:
    """Consecutive runs of epochs, as the paper averages them."""
    width = min(math.ceil(count / WINDOWS), LAST_EPOCHS)
    for first in range(1, count + 1, width):
        last = min(first + width - 1, count)
        chosen = table.filter((pc.field("epoch") >= first) & (pc.field("epoch") <= last))
        yield Point(f"{first}–{last}" if last > first else first, chosen, part)


def _lines(point: Point, exam: Exam, scores: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    value = str(point.value)
    for score in scores[scores["version"].str.startswith(exam.dataset.version)].itertuples():
        yield value, point.part, score.method, score.slice, score.value
    accuracy = (exam.questions["accuracy_x"] + exam.questions["accuracy_y"]) / 2
    for part in exam.track.slices(exam.questions):
        yield value, point.part, ENCODERS, part.name, accuracy[part.weights > 0].mean()


def _by_graph(axis: str, table: pd.DataFrame) -> Grid:
    names = [*GRAPHS, AVERAGE]
    rows = [
        [
            *map(str, key),
            *(f"{100 * share:.0f}" for share in part.set_index("slice")["share"][names]),
        ]
        for key, part in table.groupby(["value", "part", "method"], sort=False)
    ]
    return Grid([axis, "Images", "Method", *GRAPH_TITLES.values(), "Average"], rows)
