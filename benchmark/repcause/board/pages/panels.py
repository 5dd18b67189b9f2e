"""The figure for a paper: as wide as a column, and with nothing told by colour."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from repcause.board.pages.charts import usual_curves
from repcause.board.pages.figures import canvas
from repcause.board.pages.grids import FORMATS, TITLES, figure, judged, name, rank
from repcause.board.scores import ACCURACY, DIRECTION, Score
from repcause.board.standings import Standings, View
from repcause.storing.folder import refuse_to_replace
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import atomic
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN_INCHES, CURVES_INCHES, BAR_INCHES = 3.3, 2.3, 0.16
CREATOR = "repcause leaderboard --figure"  # in its metadata, which tells it from a user's file
UNDATED: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
FILLS = {"standard": "0.65", "open": "0.85", "control": "white"}


@dataclass(frozen=True)
class Panel:
    view: View
    metric: str
    methods: list[str]
    has_curves: bool

    @classmethod
    def of(cls, view: View, metric: str, methods: list[str]) -> "Panel":
        """Unless methods are chosen, it has every bar, or the best curves and the best control."""
        is_by_rows = isinstance(view, Standings) and bool(view.track.curve_axis)
        has_curves = is_by_rows and metric == ACCURACY
        usual = usual_curves(view) if has_curves else view.methods
        scored = [method for method in methods or usual if view.cell(method, metric)]
        if not scored:
            raise InvalidInput(f"None of these methods has a {metric} on {view.name}.")
        return cls(view, metric, scored, has_curves)

    @property
    def inches(self) -> float:
        bars = BAR_INCHES * len(self.methods)
        return CURVES_INCHES + bars / 2 if self.has_curves else 0.75 + bars

    def label(self, method: str) -> str:
        cell = name(method, [self.view])
        marks = judged(self.view, method).mark + cell.mark
        is_incomplete = rank(self.view, method).text == "incomplete"
        aside = "incomplete" if is_incomplete else cell.aside
        shown = method if len(method) < 30 else f"{method[:14]}…{method[-14:]}"
        return printable(shown) + marks + (f" ({aside})" if aside else "")


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in UNDATED:
        raise InvalidInput(f"--figure takes a .pdf, .svg or .png file, not {path}.")
    if not (path.is_file() and CREATOR.encode() in path.read_bytes()):
        refuse_to_replace([path])


def save_panels(panels: list[Panel], path: Path) -> None:
    heights, suffix = [panel.inches for panel in panels], path.suffix.lower()
    with canvas(COLUMN_INCHES, sum(heights), font_size=7) as sheet, atomic(path) as scratch:
        parts = sheet.subfigures(len(panels), height_ratios=heights, squeeze=False)
        for part, panel in zip(parts.flat, panels, strict=True):
            part.suptitle(panel.view.title, weight="bold")
            (_curves if panel.has_curves else _bars)(part.subplots(), panel)
        metadata = {"Creator": CREATOR} | UNDATED[suffix]
        sheet.savefig(scratch, format=suffix[1:], dpi=300, metadata=metadata)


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
    names = [part.name for part in view.slicings[0]]
    rows = [int(each) for each in names]
    styles = zip(cycle("osD^vPX<>"), cycle(["-", "--", "-."]), cycle(["0", "0.5"]))
    for method, (marker, dashes, grey) in zip(panel.methods, styles, strict=False):
        values, reaches = _spans([s for of in names if (s := view.cell(method, ACCURACY, of))])
        label = panel.label(method)
        axes.errorbar(rows, values, reaches, marker=marker, ls=dashes, c=grey, ms=3.5, label=label)
    axes.axhline(100 * view.chance, c="k", ls=":", label="chance")
    axes.set(xscale="log", xlabel=view.track.curve_axis, ylabel="Accuracy (%)")
    axes.set_xticks(rows, names)
    axes.minorticks_off()
    axes.figure.legend(loc="outside lower center", ncols=2, frameon=False, handlelength=3)
