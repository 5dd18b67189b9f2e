"""Runs a study on an image source through the consistency track."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from repcause.board.collect import version_label
from repcause.board.pages.grids import Grid
from repcause.folder import OutputFolder
from repcause.results import read_result
from repcause.running.exams import Exam
from repcause.running.run import Request, execute, find_plugins
from repcause.studies.report import Findings, bar_figure, line_figure
from repcause.studies.variations import Point, Study
from repcause.tracks import track_for
from repcause.tracks.consistency import ONLY_FOLD, SUBSET_ROWS
from repcause.tracks.track import AVERAGE, GRAPH_TITLES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import NATURAL, BuildSettings
from repcause_datasets.store import cache, parquet
from repcause_datasets.tasks import GRAPHS, RELATION_TITLES, Relation

ENCODERS = "encoder accuracy"


def run_study(
    study: Study,
    source: ImageSource,
    settings: BuildSettings,
    values: Sequence[Any],
    request: Request,
) -> Findings:
    if settings.test < SUBSET_ROWS:
        raise InvalidInput(f"--test must be at least {SUBSET_ROWS}, the rows of one subset.")
    plugins = find_plugins(request)
    request.folder.prepare()
    points = list(study.points(partial(learn, source), settings, values or study.values))
    exams = [_exam(source.name, point, request.quick) for point in points]
    report = execute(request, plugins, exams)
    report.raise_for_failures()

    if NATURAL in set(exams[0].questions["graph"]):
        labels = [plugin.label for plugin in plugins]
        return _answers(f"{source.name} ({points[0].value})", exams[0], labels, request.folder)

    scores = report.scores.query("metric == 'consistency'")
    lines = [line for pair in zip(points, exams, strict=True) for line in _lines(*pair, scores)]
    table = pd.DataFrame(lines, columns=["value", "part", "method", "slice", "share"])
    averages = table[table["slice"] == AVERAGE]
    curves = {
        name if part == "held-out" else f"{name}, {part} images": 100
        * rows.set_index("value")["share"]
        for (part, name), rows in averages.groupby(["part", "method"], sort=False)
    }
    figure = line_figure(curves, source.name, study.axis, "Causal consistency or accuracy (%)")
    return Findings(table, _by_graph(study.axis, table), figure)


def _exam(source: str, point: Point, quick: bool) -> Exam:
    found = parquet.content_hash(point.representations)
    version = cache.LOCAL + found[:12]
    dataset = cache.Dataset(f"{source}-representations", version, found, point.representations)
    track = track_for(dataset.kind)
    assert track
    return Exam(track, dataset, quick)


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


def _answers(title: str, exam: Exam, labels: list[str], out: OutputFolder) -> Findings:
    """With no known graph, the share of subsets for each relation says more than one score."""
    questions = exam.questions
    answers = {"labels": questions["relation"].to_numpy()}
    for label in labels:
        version = version_label(exam.dataset.version, exam.quick)
        files = out.row(label).glob(f"*@{version}-{ONLY_FOLD}-*.parquet")
        answers[label] = np.concatenate([read_result(file).predicted for file in files])
    shares = pd.DataFrame(
        [[np.mean(given == relation) for relation in Relation] for given in answers.values()],
        index=list(answers),
        columns=RELATION_TITLES,
    )
    rows = [
        [str(name), *(f"{100 * share:.0f}" for share in row)] for name, row in shares.iterrows()
    ]
    gap, x, y = questions[["entropic_gap", "accuracy_x", "accuracy_y"]].mean()
    return Findings(
        shares.reset_index(names="method"),
        Grid(["Share of subsets", *RELATION_TITLES], rows),
        bar_figure(100 * shares, title, "Share of subsets (%)"),
        note=f"On {title}, encoder accuracy is {x:.0%} for X and {y:.0%} for Y. The labels' "
        f"entropic gap is {gap:.2f} bits. The first row gives its direction, or none if the gap is "
        "small or shuffled labels reach it too.",
    )
