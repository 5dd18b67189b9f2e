"""The leaderboard's figures: one for each table, and one of the task."""

import io
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from repcause.board.document import Standings
from repcause.tracks.track import AVERAGE
from repcause_datasets.seeds import stream
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TASK_FIGURE = "figures/task.svg"
WIDTH, HEIGHT = 8.5, 4.4
MOST_METHODS = 25
# Matplotlib's cycle without its grey, which is the controls'. No two curves share a colour.
COLOURS = [f"C{number}" for number in range(10) if number != 7]
DIVISION_COLOURS = {"standard": "C0", "open": "C1", "control": "0.55"}
STYLE: Any = {
    "svg.hashsalt": "repcause",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
CONTROL_DASHES = ("--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))


def figure_path(view: Standings) -> str:
    return f"figures/{view.track.label}-{view.dataset}-{view.version}.svg"


def render_figure(view: Standings) -> str:
    plot = {"intervals": _intervals, "curves": _curves, "heat map": _heat_map}[view.track.figure]
    height = HEIGHT if plot is _curves else 1.4 + 0.21 * len(_shown(view))
    return draw(lambda axes: plot(axes, view), view.label, height)


def draw(plot: Callable[["Axes"], None], title: str, height: float = HEIGHT) -> str:
    def fill(figure: "Figure") -> None:
        plot(axes := figure.subplots())
        axes.set_title(title, loc="left")
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", frameon=False)

    return _svg(fill, height)


@cache
def task_figure() -> str:
    """One task of each relation, with a single column a side."""
    rng = stream("task figure")
    root, noise = rng.uniform(-2, 2, 200), 0.25 * rng.standard_normal((2, 200))
    effect = np.sin(1.5 * root) + noise[0]
    tasks = {
        "X causes Y": (root, effect),
        "Y causes X": (effect, root),
        "Neither: a hidden Z causes both": (np.cos(1.5 * root) + noise[1], effect),
    }

    def fill(figure: "Figure") -> None:
        for axes, (title, points) in zip(figure.subplots(1, 3), tasks.items(), strict=True):
            axes.plot(*points, ".", markersize=3)
            axes.set(title=title, xlabel="x", ylabel="y", xticks=[], yticks=[])

    return _svg(fill, 1.6)


def _svg(fill: Callable[["Figure"], None], height: float) -> str:
    """The same bytes every time."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", STYLE]):
        fill(figure := Figure(figsize=(WIDTH, height), layout="constrained"))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _shown(view: Standings, most: int = MOST_METHODS) -> list[str]:
    """The best methods, and then the controls."""
    scored = [method for method in view.methods if view.cell(method)]
    controls = [method for method in scored if view.division[method] == "control"]
    others = [method for method in scored if method not in controls]
    best = sorted(others, key=view.value, reverse=True)[:most]
    return best + controls[:most]


def _label(view: Standings, method: str) -> str:
    division = view.division[method]
    return printable(method[:40]) + ("" if division == "standard" else f" ({division})")


def _intervals(axes: "Axes", view: Standings) -> None:
    methods = _shown(view)
    for row, method in enumerate(methods):
        cell, colour = view.cell(method), DIVISION_COLOURS[view.division[method]]
        assert cell
        axes.hlines(row, 100 * cell.low, 100 * cell.high, color=colour)
        axes.plot(100 * cell.value, row, "o", color=colour, markersize=4)
    rows = range(len(methods))
    axes.set_yticks(rows, [_label(view, method) for method in methods])
    axes.invert_yaxis()
    axes.grid(color="0.92")
    axes.set(xlabel="Accuracy (%), with 95% interval", axisbelow=True)
    costs = axes.secondary_yaxis("right")
    costs.set_yticks(rows, [f"{view.value(method, 'cpu_seconds'):.1f}" for method in methods])
    costs.set_ylabel("CPU seconds a fold")


def _curves(axes: "Axes", view: Standings) -> None:
    names = [part.name for part in view.slicings[0]]
    rows = [int(name) for name in names]
    styles: dict[bool, Iterator[dict[str, Any]]] = {
        False: ({"color": colour, "marker": "o", "markersize": 4} for colour in COLOURS),
        True: ({"color": "0.55", "linestyle": dashes} for dashes in CONTROL_DASHES),
    }
    for method in _shown(view, len(COLOURS)):
        if style := next(styles[view.division[method] == "control"], None):
            values = [100 * view.value(method, of=name) for name in names]
            axes.plot(rows, values, label=_label(view, method), **style)
    axes.set(xscale="log", xlabel=view.track.axis, ylabel="Accuracy (%)")
    axes.set_xticks(rows, names)
    axes.minorticks_off()


def _heat_map(axes: "Axes", view: Standings) -> None:
    from matplotlib import colormaps

    names = {part.name: part.title for part in view.slicings[0]} | {AVERAGE: "Average"}
    methods = _shown(view)
    values = 100 * np.array([[view.value(m, of=name) for name in names] for m in methods])
    axes.pcolormesh(values, cmap=colormaps["Blues"], vmin=0, vmax=100, edgecolors="white")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > 60 else "black"
        centre = column + 0.5, row + 0.5
        axes.text(*centre, f"{value:.0f}", ha="center", va="center", color=colour, in_layout=False)
    titles = [title.replace(", ", "\n").replace(" ", "\n") for title in names.values()]
    axes.set_xticks(np.arange(len(names)) + 0.5, titles)
    axes.set_yticks(np.arange(len(methods)) + 0.5, [_label(view, method) for method in methods])
    axes.invert_yaxis()
    axes.set_xlabel(view.track.axis)
