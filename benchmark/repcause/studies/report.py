"""What a study leaves behind: study.md, study.csv and study.svg."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from repcause.board.pages.figures import canvas
from repcause.board.pages.parts import Grid
from repcause.board.pages.writing import MARKDOWN, escape
from repcause.storing.folder import GENERATED, is_generated, refuse_to_replace
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text
from repcause_datasets.seeds import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INCHES = 8.5, 4.4
FIGURE_LINK = "![](study.svg)"
TABLE_MARK = "<!-- The header of study.csv has the hash"  # pages of earlier releases lack it


@dataclass(frozen=True, eq=False)
class Findings:
    about: str  # how they were found
    table: pd.DataFrame
    grids: list[Grid]
    figure: str
    note: str = ""

    def write(self, folder: Path, name: str, quick: bool) -> None:
        sentences = [self.about, "Methods had short training." if quick else "", self.note]
        table = self.table.round(6).to_csv(index=False, lineterminator="\n")
        parts = [escape(" ".join(sentences)), FIGURE_LINK, *self.grids, _mark_of(table)]
        page = MARKDOWN.get_template("study.md").render(heading=_heading(name), parts=parts)
        write_text(folder / "study.md", page)
        write_text(folder / "study.csv", table)
        write_text(folder / "study.svg", self.figure + GENERATED)


def check_folder(folder: Path, name: str) -> None:
    """A study replaces only its own files. A table can bear no mark, so its page has that."""
    page, table, figure = (folder / f"study.{suffix}" for suffix in ("md", "csv", "svg"))
    text = _read(page)
    has_page = text.startswith(f"{_heading(name)}\n") and FIGURE_LINK in text
    if text and not has_page:
        raise InvalidInput(f"{page} is not of the {name} study. Choose another --out.")
    has_table = has_page and (TABLE_MARK not in text or _mark_of(_read(table)) in text)
    is_ours = {page: has_page, table: has_table, figure: is_generated(figure)}
    refuse_to_replace(path for path in is_ours if not is_ours[path])


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _heading(name: str) -> str:
    return f"# Study: {name}"


def _mark_of(table: str) -> str:
    return f"{TABLE_MARK} {digest(table.splitlines()[:1])[:12]} -->"


def bar_figure(shares: pd.DataFrame, title: str, measure: str) -> str:
    """One bar a row, stacked from its columns."""
    with canvas(*INCHES) as figure:
        axes = shares.plot.barh(ax=figure.subplots(), stacked=True, legend=False, xlabel=measure)
        axes.invert_yaxis()
        return _as_svg(figure, title)


def line_figure(curves: Mapping[str, pd.Series], title: str, axis: str, measure: str) -> str:
    """A curve named "name, detail" is dashed, in the colour of the one named "name"."""
    stems = list(dict.fromkeys(name.partition(", ")[0] for name in curves))
    with canvas(*INCHES) as figure:
        axes = figure.add_subplot(xlabel=axis, ylabel=measure)
        for name, curve in curves.items():
            stem, _, detail = name.partition(", ")
            style = f"C{stems.index(stem) % 10}o{'--' if detail else '-'}"
            axes.plot(list(curve.index), curve.to_numpy(), style, label=name, markersize=4)
        if sum(len(str(value)) + 2 for value in curve.index) > 70:
            axes.tick_params(axis="x", labelrotation=60)
        return _as_svg(figure, title)


def _as_svg(figure: "Figure", title: str) -> str:
    figure.gca().set_title(title, loc="left")
    figure.legend(loc="outside right upper", frameon=False)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
