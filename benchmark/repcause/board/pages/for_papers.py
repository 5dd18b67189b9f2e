"""`repcause leaderboard --latex` and `--figure`: they carry their own caveats into a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from repcause.board.collect import label_among
from repcause.board.document import Document
from repcause.board.pages.charts import curves, usual_curves
from repcause.board.pages.figures import figure_file
from repcause.board.pages.grids import (
    FORMATS,
    TITLES,
    by_slice,
    figure,
    judged,
    name,
    ordered,
    rank,
    with_chance,
)
from repcause.board.pages.parts import Cell, Grid, anchor
from repcause.board.pages.sentences import caption_notes, listed
from repcause.board.pages.writing import LATEX
from repcause.board.scores import ACCURACY, DIRECTION, Score
from repcause.board.standings import Standings, View
from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN_INCHES, CURVES_INCHES, BAR_INCHES = 3.3, 2.3, 0.16
FILLS = {"standard": "0.65", "open": "0.85", "control": "white"}
PREAMBLE = "% \\usepackage{booktabs,graphicx}\n"
TABLE = LATEX.get_template("table.tex")
HOW_TO_CHOOSE = "% For one table of your choice, add --dataset, --method or --metric.\n"


class Choice:
    """What --dataset, --method and --metric ask for. Where one is empty, the usual is meant."""

    def __init__(
        self, document: Document, datasets: list[str], methods: list[str], metrics: list[str]
    ) -> None:
        views = (view for spec in datasets for view in document.named(spec))
        labels = (label_among(list(document.records), method) for method in methods)
        # Consistency is the name that one track gives its accuracy.
        wanted = (metric.lower().replace("consistency", ACCURACY) for metric in metrics)
        self.views = list(dict.fromkeys(views))
        self.methods = list(dict.fromkeys(labels))
        self.metrics = list(dict.fromkeys(wanted))


def render_latex(document: Document, choice: Choice) -> str:
    """One table of what was chosen or, with no choice, the summary and every dataset's slices."""
    usual = document.headline if document.overall else document.columns
    chosen = _chosen(document, choice.views or usual, choice.methods, choice.metrics or [ACCURACY])
    if choice.views or choice.methods or choice.metrics:
        return PREAMBLE + chosen
    tables = [chosen]
    if document.overall:
        tables.append(_chosen(document, document.columns, [], [ACCURACY]))
    tables += [table for view in document.standings for table in _slices(document, view)]
    return PREAMBLE + HOW_TO_CHOOSE + "\n" + "\n".join(tables)


def _chosen(
    document: Document, views: Sequence[View], labels: list[str], metrics: list[str]
) -> str:
    columns = _columns(views, labels, metrics)
    methods = labels or [m for m in ordered(document) if any(m in v.methods for v in views)]
    if len(views) == 1 and not labels:
        methods = views[0].methods

    def header(view: View, metric: str) -> Cell:
        if len(views) == 1:
            return Cell(TITLES[metric])
        return Cell(view.title, TITLES[metric] if len(metrics) > 1 else "")

    def cell(view: View, method: str, metric: str) -> Cell:
        return rank(view, method) if metric == "rank" else judged(view, method, metric)

    rows = [[name(m, views), *(cell(v, m, metric) for v, metric in columns)] for m in methods]
    grid = Grid(["Method", *(header(*column) for column in columns)], rows)
    chances: dict[Cell | str, float] = {
        header(view, metric): view.chance if metric == ACCURACY else 1 / 2
        for view, metric in columns
        if metric in (ACCURACY, DIRECTION)
    }
    measures = listed([TITLES[metric] for metric in metrics])
    where = f" ({views[0].title})" if len(views) == 1 else ""
    caption = f"{measures} on the repcause benchmark{where}. Shares of tasks are in percent."
    label = anchor(" ".join(["repcause", *(view.name for view in views), *metrics, *labels]))
    notes = caption_notes(document, grid.lines[1:], views, metrics)
    grid = with_chance(grid, chances) if chances else grid
    return TABLE.render(grid=grid, caption=caption, label=label, notes=notes)


def _columns(
    views: Sequence[View], methods: list[str], metrics: list[str]
) -> list[tuple[View, str]]:
    """A metric is left out where a dataset has none, such as AUDRC outside `pairs`."""
    for method in methods:
        if not any(method in view.methods for view in views):
            raise InvalidInput(f"{method} has no score on {listed([v.name for v in views])}.")
    held = {view: [m for m in TITLES if any(s.metric == m for s in view.scores)] for view in views}
    known = [metric for metric in TITLES if any(metric in own for own in held.values())]
    for metric in metrics:
        if metric not in known:
            raise unknown("metric of these datasets:", metric, known)
    for view in views:
        if not set(metrics) & set(held[view]):
            raise InvalidInput(f"{view.name} has no {listed(metrics)}.")
    return [(view, metric) for view in views for metric in metrics if metric in held[view]]


def _slices(document: Document, view: Standings) -> Iterator[str]:
    for number, slicing in enumerate(filter(None, view.slicings), start=1):
        grid, spread = by_slice(view, slicing), view.track.spread_over
        caption = (
            f"{view.track.title} on {view.name}, by {slicing[0].by}: {view.track.metric} in "
            f"percent, ± the standard deviation over {spread}s."
        )
        label = anchor(f"repcause {view.track.name} {view.name} {number}")
        notes = caption_notes(document, grid.lines[1:], [view])
        yield TABLE.render(grid=grid, caption=caption, label=label, notes=notes)


class Panel:
    """A part of the figure, for one dataset and metric."""

    def __init__(self, view: View, metric: str, methods: list[str]) -> None:
        """Unless methods are chosen, it has every bar, or the best curves and the best control."""
        self.view, self.metric = view, metric
        is_by_rows = isinstance(view, Standings) and bool(view.track.curve_axis)
        self.has_curves = is_by_rows and metric == ACCURACY
        usual = usual_curves(view) if self.has_curves else view.methods
        self.methods = [method for method in methods or usual if view.cell(method, metric)]
        if not self.methods:
            raise InvalidInput(f"None of these methods has a {metric} on {view.name}.")
        bars = BAR_INCHES * len(self.methods)
        self.inches = CURVES_INCHES + bars / 2 if self.has_curves else 0.75 + bars

    def label(self, method: str) -> str:
        cell = name(method, [self.view])
        marks = judged(self.view, method).mark + cell.mark
        is_incomplete = rank(self.view, method).text == "incomplete"
        aside = "incomplete" if is_incomplete else cell.aside
        shown = method if len(method) < 30 else f"{method[:14]}…{method[-14:]}"
        return printable(shown) + marks + (f" ({aside})" if aside else "")


def write_figure(document: Document, choice: Choice, path: Path) -> str:
    """As wide as a column, and with nothing told by colour. Returns what a caption should say."""
    views = choice.views or ([document.overall] if document.overall else [*document.columns])
    metrics = choice.metrics or [ACCURACY]
    columns = _columns(views, choice.methods, metrics)
    panels = [Panel(view, metric, choice.methods) for view, metric in columns]
    heights = [panel.inches for panel in panels]
    with figure_file(path, COLUMN_INCHES, sum(heights), font_size=7) as sheet:
        parts = sheet.subfigures(len(panels), height_ratios=heights, squeeze=False)
        for part, panel in zip(parts.flat, panels, strict=True):
            part.suptitle(panel.view.title, weight="bold")
            (_curves if panel.has_curves else _bars)(part.subplots(), panel)
    rows = [
        [name(method, views), replace(judged(panel.view, method, panel.metric), is_bold=False)]
        for panel in panels
        for method in panel.methods
    ]
    return caption_notes(document, rows, views, metrics)


def _spans(scores: list[Score], unit: int = 100) -> tuple[Any, Any]:
    """The values, and how far their intervals reach below and above them."""
    low, value, high = unit * np.array([(s.low, s.value, s.high) for s in scores]).T
    return value, np.maximum([value - low, high - value], 0)


def _bars(axes: "Axes", panel: Panel) -> None:
    view, metric, methods = panel.view, panel.metric, panel.methods
    scores = [score for method in methods if (score := view.cell(method, metric))]
    is_share = metric not in (*FORMATS, "rank")
    values, reaches = _spans(scores, 100 if is_share else 1)
    fills = [FILLS[view.division[method]] for method in methods]
    rows = range(len(methods))
    axes.barh(rows, values, 0.7, xerr=reaches, color=fills, edgecolor="0.2", linewidth=0.5)
    axes.set_yticks(rows, map(panel.label, methods))
    axes.set(ylim=(len(methods) - 0.4, -0.6), xlabel=TITLES[metric] + " (%)" * is_share)
    texts = [rank(view, s.method).text if metric == "rank" else figure(s).text for s in scores]
    axes.secondary_yaxis("right").set_yticks(rows, texts)
    if metric in (ACCURACY, DIRECTION):
        axes.axvline(100 * (view.chance if metric == ACCURACY else 1 / 2), c="k", ls=":")
        axes.set(xlim=(0, 100), xlabel=f"{axes.get_xlabel()}; dotted: chance")


def _curves(axes: "Axes", panel: Panel) -> None:
    view = panel.view
    assert isinstance(view, Standings)
    _, rows, scores = curves(view)
    styles = zip(cycle("osD^vPX<>"), cycle(["-", "--", "-."]), cycle(["0", "0.5"]))
    for method, (marker, dashes, grey) in zip(panel.methods, styles, strict=False):
        values, reaches = _spans(scores[method])
        label = panel.label(method)
        axes.errorbar(rows, values, reaches, marker=marker, ls=dashes, c=grey, ms=3.5, label=label)
    axes.axhline(100 * view.chance, c="k", ls=":", label="chance")
    axes.set(xscale="log", xlabel=view.track.curve_axis, ylabel="Accuracy (%)")
    axes.set_xticks(rows, map(str, rows))
    axes.minorticks_off()
    axes.figure.legend(loc="outside lower center", ncols=2, frameon=False, handlelength=3)
