"""Matplotlib, set up to draw the same bytes every time: for studies, papers and tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repcause.storing.folder import refuse_to_replace
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CREATOR = "repcause leaderboard --figure"  # in its metadata, which tells it from a user's file
UNDATED: dict[str, Any] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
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


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in UNDATED:
        raise InvalidInput(f"--figure takes a .pdf, .svg or .png file, not {path}.")
    if not (path.is_file() and CREATOR.encode() in path.read_bytes()):
        refuse_to_replace([path])


@contextmanager
def figure_file(path: Path, width: float, height: float, font_size: int) -> Iterator["Figure"]:
    """A canvas that is saved, if the block completes, to a path that has been checked."""
    suffix = path.suffix.lower()
    with canvas(width, height, font_size) as figure, atomic(path) as scratch:
        yield figure
        metadata = {"Creator": CREATOR} | UNDATED[suffix]
        figure.savefig(scratch, format=suffix[1:], dpi=300, metadata=metadata)
