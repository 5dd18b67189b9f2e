"""The leaderboard's figures: one for each dataset, one of the task, and Overall against cost."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from repcause.board.pages.grids import SEEN
from repcause.board.standings import Ranking, Standings
from repcause.tracks.track import AVERAGE
from repcause_datasets.seeds import stream
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TASK_FIGURE = "figures/task.svg"
WIDTH, HEIGHT = 8.5, 4.4
TOP_MARGIN, RIGHT_MARGIN, BOTTOM_MARGIN = 0.35, 0.85, 0.85
POINTS_AN_INCH = 72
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
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
CONTROL_DASHES = ("--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
COST_FIGURE = "figures/cost.svg"
LEAST_SECONDS = 0.1  # the scale is logarithmic
# Where a name may stand, in points from its dot, from the best place to the worst.
PLACES = [(side, height) for height in (0, 7, -7, 14, -14, 21, -21) for side in (6, -6)]


def figure_path(view: Standings) -> str:
    return f"figures/{view.track.name}-{view.dataset}-{view.version}.svg"


def studies_path(view: Standings) -> str:
    return f"figures/{view.track.name}-{view.dataset}-studies-{view.version}.svg"


def studies_figure(view: Standings) -> str:
    """Which method gets which study right. The study that most get right comes first."""
    assert view.by_study is not None
    methods = [method for method in shown_methods(view) if method in view.by_study]
    studies = view.by_study.mean(axis=1).round(6).sort_values(ascending=False, kind="stable").index
    shares = 100 * view.by_study.loc[studies, methods].T

    def fill(figure: "Figure") -> None:
        axes = figure.subplots()
        cells = axes.pcolormesh(shares, cmap="RdBu", vmin=0, vmax=100, edgecolors="white")
        axes.set_xticks(np.arange(len(studies)) + 0.5, studies, rotation=90, size=7)
        axes.set_yticks(np.arange(len(methods)) + 0.5, [label_of(view, m) for m in methods])
        axes.invert_yaxis()
        figure.colorbar(
            cells,
            label="Accuracy (%)",
            aspect=40,
            pad=0.01,
            values=range(5, 100, 10),
            boundaries=range(0, 101, 10),
        )

    return svg(fill, 1.6 + 0.19 * len(methods))


def render_figure(view: Standings) -> str:
    if view.track.figure == "curves":
        return draw(lambda axes: _curves(axes, view), view.name)
    plot = _intervals if view.track.figure == "intervals" else _heat_map
    height = 1.4 + 0.21 * len(shown_methods(view))
    return svg(lambda figure: plot(_rows_of_methods(figure, view), view), height, layout="none")


def draw(plot: Callable[["Axes"], None], title: str, height: float = HEIGHT) -> str:
    def fill(figure: "Figure") -> None:
        plot(axes := figure.subplots())
        axes.set_title(title, loc="left")
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", frameon=False)

    return svg(fill, height)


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

    return svg(fill, 1.6)


@contextmanager
def canvas(width: float, height: float, font_size: int = 9) -> Iterator["Figure"]:
    """In inches. No style of the user's reaches it."""
    import matplotlib.style
    from matplotlib.figure import Figure

    sizes = {"font.size": font_size, "lines.linewidth": font_size / 6}
    with matplotlib.style.context(["default", STYLE | sizes]):
        yield Figure(figsize=(width, height), layout="constrained")


def svg(fill: Callable[["Figure"], None], height: float, layout: Any = "constrained") -> str:
    """The same bytes every time."""
    with canvas(WIDTH, height) as figure:
        figure.set_layout_engine(layout)
        fill(figure)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def shown_methods(view: Ranking, most: int = MOST_METHODS) -> list[str]:
    """The best methods, and then the controls."""
    scored = [method for method in view.methods if view.cell(method)]
    controls = [method for method in scored if view.division[method] == "control"]
    others = [method for method in scored if method not in controls]
    best = sorted(others, key=view.value, reverse=True)[:most]
    return best + controls[:most]


def label_of(view: Ranking, method: str) -> str:
    division = view.division[method]
    mark = SEEN if method in view.seen_by else ""
    return printable(method[:40]) + mark + ("" if division == "standard" else f" ({division})")


def _rows_of_methods(figure: "Figure", view: Standings) -> "Axes":
    """Axes with each method's name beside its row, the first on top.

    They are laid out here, as Matplotlib's own ticks and layout take most of a rebuild's time.
    """
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    labels = [label_of(view, method) for method in shown_methods(view)]
    sizes = (text_to_path.get_text_width_height_descent(s, FontProperties(), False) for s in labels)
    left = 0.2 + max((width for width, _, _ in sizes), default=0) / POINTS_AN_INCH
    height = figure.get_figheight()
    axes = figure.subplots(
        gridspec_kw={
            "left": left / WIDTH,
            "right": 1 - RIGHT_MARGIN / WIDTH,
            "bottom": BOTTOM_MARGIN / height,
            "top": 1 - TOP_MARGIN / height,
        }
    )
    axes.set(ylim=(max(len(labels), 1) - 0.5, -0.5), yticks=[])
    axes.set_title(view.name, loc="left", y=1)
    axes.xaxis.set_label_coords(0.5, 0.1 / height, figure.transFigure)
    axes.xaxis.label.set_verticalalignment("bottom")
    _beside_the_rows(axes, labels, -0.01, "right")
    return axes


def _beside_the_rows(axes: "Axes", texts: list[str], place: float, side: str) -> None:
    for row, text in enumerate(texts):
        axes.text(place, row, text, ha=side, va="center", transform=axes.get_yaxis_transform())


def _intervals(axes: "Axes", view: Standings) -> None:
    cells = [cell for cell in map(view.cell, shown_methods(view)) if cell]
    rows, colours = range(len(cells)), [DIVISION_COLOURS[view.division[c.method]] for c in cells]
    axes.hlines(rows, 0, 1, "0.92", linewidth=0.8, transform=axes.get_yaxis_transform(), zorder=0)
    axes.hlines(rows, [100 * c.low for c in cells], [100 * c.high for c in cells], colours)
    axes.scatter([100 * cell.value for cell in cells], rows, 16, colours)
    axes.grid(axis="x", color="0.92")
    axes.set(xlabel="Accuracy (%), with 95% interval", axisbelow=True)
    costs = [f"{view.value(cell.method, 'cpu_seconds'):.1f}" for cell in cells]
    _beside_the_rows(axes, costs, 1.01, "left")
    axes.text(1.09, 0.5, "CPU seconds a fit", rotation=90, va="center", transform=axes.transAxes)


def _curves(axes: "Axes", view: Standings) -> None:
    names = [part.name for part in view.slicings[0]]
    rows = [int(name) for name in names]
    styles: dict[bool, Iterator[dict[str, Any]]] = {
        False: ({"color": colour, "marker": "o", "markersize": 4} for colour in COLOURS),
        True: ({"color": "0.55", "linestyle": dashes} for dashes in CONTROL_DASHES),
    }
    for method in shown_methods(view, len(COLOURS)):
        if style := next(styles[view.division[method] == "control"], None):
            values = [100 * view.value(method, view.track.metric, name) for name in names]
            axes.plot(rows, values, label=label_of(view, method), **style)
    axes.set(xscale="log", xlabel=view.track.axis, ylabel="Accuracy (%)")
    axes.set_xticks(rows, names)
    axes.minorticks_off()


def _heat_map(axes: "Axes", view: Standings) -> None:
    names = {part.name: part.title for part in view.slicings[0]} | {AVERAGE: "Average"}
    methods = shown_methods(view)
    metric = view.track.metric
    values = 100 * np.array([[view.value(m, metric, name) for name in names] for m in methods])
    columns, rows = np.arange(len(names) + 1) - 0.5, np.arange(len(methods) + 1) - 0.5
    axes.pcolormesh(columns, rows, values, cmap="Blues", vmin=0, vmax=100, edgecolors="white")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > 60 else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=colour)
    titles = [title.replace(", ", "\n").replace(" ", "\n") for title in names.values()]
    axes.set_xticks(range(len(names)), titles)
    axes.set_xlabel(view.track.axis)


def cost_figure(overall: Ranking) -> str:
    methods = shown_methods(overall)
    seconds = [max(overall.value(m, "cpu_seconds"), LEAST_SECONDS) for m in methods]
    scores = [score for score in map(overall.cell, methods) if score]
    heights = [100 * score.value for score in scores]
    colours = [DIVISION_COLOURS[overall.division[method]] for method in methods]

    def fill(figure: "Figure") -> None:
        axes = figure.subplots(gridspec_kw={"left": 0.07, "right": 0.98, "top": 0.97})
        lows, highs = [100 * s.low for s in scores], [100 * s.high for s in scores]
        axes.vlines(seconds, lows, highs, colours, linewidth=1, alpha=0.3)
        axes.scatter(seconds, heights, 18, colours)
        axes.axhline(100 * overall.chance, color="0.55", linestyle=":", linewidth=1)
        axes.set(xscale="log", xlim=(min(seconds) / 2, max(seconds) * 3))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("CPU seconds for one fit and its answers")
        axes.set_ylabel("Overall (%), with 95% interval; dotted: chance")
        names = [label_of(overall, method) for method in methods]
        _name_the_dots(axes, names, list(zip(seconds, heights, strict=True)))

    return svg(fill, 5.2, layout="none")


def _name_the_dots(axes: "Axes", names: list[str], dots: list[tuple[float, float]]) -> None:
    """Each name takes the first place where it covers no dot and no other name."""
    from matplotlib.transforms import Bbox

    axes.autoscale_view()
    taken = [Bbox([point, point]).padded(5) for point in axes.transData.transform(dots)]
    for name, dot in zip(names, dots, strict=True):
        text = axes.annotate(name, dot, PLACES[0], textcoords="offset points", va="center", size=8)
        for side, height in PLACES:
            text.set(position=(side, height), ha="left" if side > 0 else "right")
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())
