"""What a page is made of, before it becomes Markdown, HTML, LaTeX or the terminal's text.

An address starts from the leaderboard's folder, unless it is on the web.
"""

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
    address: str = ""
    is_bold: bool = False
    value: float | None = None  # unrounded, to sort by
    least_is_best: bool = False
    division: str = ""  # if it names a method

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


@dataclass(frozen=True)
class Picture:
    address: str
    description: str


# A text is Markdown, in which users' words are escaped already.
Block = str | Grid | Picture


@dataclass(frozen=True, eq=False)
class Section:
    """It holds at most one grid. The site shows one section at a time."""

    heading: str
    blocks: Sequence[Block]
    topic: str = ""  # what it shares with the sections beside it, such as a dataset


@dataclass(frozen=True, eq=False)
class Page:
    path: str
    title: str
    sections: Sequence[Section]
    opening: Sequence[Block] = ()  # above the first section
    legend: Sequence[str] = ()  # it holds for every section

    def tabs(self, beside: Section | None = None) -> dict[Section, str]:
        """Titles for the first section of each topic, and for all of one section's topic."""
        titles = {}
        for section in self.sections:
            if section.topic in ("", section.heading):
                titles[section] = section.heading
            elif beside and section.topic == beside.topic:
                titles[section] = "… " + section.heading.removeprefix(section.topic).strip(": ")
        return titles


def anchor(heading: str) -> str:
    """As GitHub makes it, for a heading in ASCII."""
    return re.sub(r"[^a-z0-9_-]", "", heading.lower().replace(" ", "-"))
