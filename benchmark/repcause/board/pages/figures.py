"""Matplotlib, set up to draw the same bytes every time: for studies and for papers."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH, HEIGHT = 8.5, 4.4
STYLE: Any = {
    "svg.hashsalt": "repcause",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


@contextmanager
def canvas(width: float, height: float, font_size: int = 9) -> Iterator["Figure"]:
    """In inches. No style of the user's reaches it."""
    import matplotlib.style
    from matplotlib.figure import Figure

    sizes = {"font.size": font_size, "lines.linewidth": font_size / 6}
    with matplotlib.style.context(["default", STYLE | sizes]):
        yield Figure(figsize=(width, height), layout="constrained")


def draw(plot: Callable[["Axes"], None], title: str, height: float = HEIGHT) -> str:
    """As SVG."""
    with canvas(WIDTH, height) as figure:
        plot(axes := figure.subplots())
        axes.set_title(title, loc="left")
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", frameon=False)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
