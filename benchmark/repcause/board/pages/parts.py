"""What a table is made of, before it becomes Markdown, HTML, LaTeX or the terminal's text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tabulate import tabulate

from repcause_datasets.terminal import printable


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # follows in brackets, such as an interval
    mark: str = ""  # a sign that the legend explains
    spread: str = ""  # follows the mark, such as " ± 1.2"
    address: str = ""  # on the web, or from the leaderboard's folder
    is_bold: bool = False
    value: float | None = None  # unrounded, to sort by
    least_is_best: bool = False
    division: str = ""  # if it names a method
    chance: float | None = None  # the site tints a score by how far it is from this
    bar: tuple[float, float] | None = None  # or draws it as a bar, with this interval

    @property
    def plain(self) -> str:
        return self.text + self.spread + (f" ({self.aside})" if self.aside else "")


Line = Sequence[Cell | str]


def cells(line: Line) -> list[Cell]:
    return [Cell(each) if isinstance(each, str) else each for each in line]


@dataclass(frozen=True)
class Grid:
    headers: Line
    rows: Sequence[Line]
    footer: Sequence[Line] = ()  # rows that stay at the bottom

    @classmethod
    def of(cls, rows: Sequence[dict[Cell | str, Cell | str]]) -> "Grid":
        """From each row's cells by their headers."""
        return cls(list(rows[0]), [list(row.values()) for row in rows])

    @property
    def lines(self) -> list[list[Cell]]:
        return list(map(cells, [self.headers, *self.rows, *self.footer]))

    def only(self, methods: Collection[str]) -> "Grid":
        rows = [r for r in self.rows if any(c.division and c.text in methods for c in cells(r))]
        return replace(self, rows=rows)

    def plain(self, without: str | None = None) -> str:
        """`without` is the header of a column to leave out."""
        kept = [n for n, header in enumerate(cells(self.headers)) if header.text != without]
        headers, *rows = ([line[n].plain for n in kept] for line in self.lines)
        return printable(tabulate(rows, headers, disable_numparse=True))


def anchor(heading: str) -> str:
    """As GitHub makes it, for a heading in ASCII."""
    return re.sub(r"[^a-z0-9_-]", "", heading.lower().replace(" ", "-"))
