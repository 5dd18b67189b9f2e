"""How does causal consistency change with the encoders' training? Each study draws a curve."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from repcause.board.pages.parts import Grid
from repcause.running.exams import Exam
from repcause.running.run import Request, execute, find_plugins
from repcause.studies.kind import Given
from repcause.studies.on_images import ImageStudy, consistency_exam
from repcause.studies.report import Findings, line_figure
from repcause.tracks.consistency import LAST_EPOCHS, SUBSET_ROWS
from repcause.tracks.track import AVERAGE, GRAPH_TITLES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import GRAPHS
from repcause_datasets.terminal import say

ENCODERS = "encoder accuracy"
HELD_OUT = "held-out"
WINDOWS = 5


@dataclass(frozen=True, eq=False)
class Point:
    value: object
    representations: pa.Table
    part: str = HELD_OUT


class CurveStudy(ImageStudy):
    axis = "Epochs"

    @abstractmethod
    def points(self, source: ImageSource, settings: BuildSettings, given: Given) -> Iterator[Point]:
        """Trains the encoders."""

    def conduct(self, given: Given, request: Request) -> Findings:
        source, settings = self.opened(given, request)
        plugins = find_plugins(request)
        points = list(self.points(source, settings, given))
        exams = [consistency_exam(source, p.representations, request.quick) for p in points]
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
            self.about(source, settings, request.quick),
            table,
            [_by_graph(self.axis, table)],
            line_figure(curves, source.name, self.axis, "Causal consistency or accuracy (%)"),
        )


class Epochs(CurveStudy):
    name = "epochs"

    def points(self, source: ImageSource, settings: BuildSettings, given: Given) -> Iterator[Point]:
        learned = learn(source, replace(settings, kept_epochs=settings.epochs))
        yield from _windows(learned.test, settings.epochs, HELD_OUT)


class Overfitting(CurveStudy):
    name = "overfitting"
    defaults: ClassVar[Given] = {"train": 300, "epochs": 100}

    def points(self, source: ImageSource, settings: BuildSettings, given: Given) -> Iterator[Point]:
        if settings.train < SUBSET_ROWS:
            raise InvalidInput(f"--train must be at least {SUBSET_ROWS}, the rows of one subset.")
        learned = learn(source, replace(settings, kept_epochs=settings.epochs, with_train=True))
        yield from _windows(learned.test, settings.epochs, HELD_OUT)
        yield from _windows(learned.train, settings.epochs, "training")


class Varying(CurveStudy):
    """One setting of the build."""

    def __init__(self, name: str, setting: str, axis: str, values: Sequence[Any]) -> None:
        self.name, self.setting, self.axis, self.values = name, setting, axis, values
        self.takes_over = [setting]
        super().__init__()

    def points(self, source: ImageSource, settings: BuildSettings, given: Given) -> Iterator[Point]:
        # All are checked before the first is trained.
        builds = {value: replace(settings, **{self.setting: value}) for value in self.tried(given)}
        for value, changed in builds.items():
            say(f"{self.axis}: {value}")
            yield Point(value, learn(source, changed).test)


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
