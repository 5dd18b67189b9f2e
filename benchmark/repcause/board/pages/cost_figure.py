"""The figure of Overall against cost."""

from typing import TYPE_CHECKING

from repcause.board.pages.figures import DIVISION_COLOURS, label_of, shown_methods, svg
from repcause.board.standings import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COST_FIGURE = "figures/cost.svg"
LEAST_SECONDS = 0.1  # the scale is logarithmic
# Where a name may stand, in points from its dot, from the best place to the worst.
PLACES = [(side, height) for height in (0, 7, -7, 14, -14, 21, -21) for side in (6, -6)]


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
