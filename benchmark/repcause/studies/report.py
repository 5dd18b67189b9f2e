"""What a study leaves behind: study.md, study.csv and study.svg."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from repcause.board import markdown
from repcause.board.figures import draw
from repcause.board.grids import Grid
from repcause_datasets.files import write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Findings:
    table: pd.DataFrame
    grid: Grid
    figure: str

    def write(self, folder: Path, title: str, method: str) -> None:
        blocks = [f"# {markdown.escape(title)}", markdown.escape(method), "![](study.svg)"]
        write_text(folder / "study.md", "\n\n".join([*blocks, markdown.table(self.grid)]) + "\n")
        write_text(
            folder / "study.csv", self.table.round(6).to_csv(index=False, lineterminator="\n")
        )
        write_text(folder / "study.svg", self.figure)


def line_figure(curves: Mapping[str, pd.Series], title: str, axis: str, measure: str) -> str:
    """A curve named "name, detail" is dashed, in the colour of the one named "name"."""

    def plot(axes: "Axes") -> None:
        stems = list(dict.fromkeys(name.partition(", ")[0] for name in curves))
        for name, curve in curves.items():
            stem, _, detail = name.partition(", ")
            style = f"C{stems.index(stem) % 10}o{'--' if detail else '-'}"
            axes.plot(list(curve.index), curve.to_numpy(), style, label=name, markersize=4)
        axes.set(xlabel=axis, ylabel=measure)

    return draw(plot, title)
