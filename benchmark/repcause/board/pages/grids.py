"""Lays out one table's scores as grids of plain text, for the page and for the terminal."""

from dataclasses import dataclass

from tabulate import tabulate

from repcause.board.document import Standings
from repcause.board.scores import Score
from repcause.tracks.track import AVERAGE, SEEDS, Slice
from repcause_datasets.terminal import printable

MISSING = "–"


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]

    def plain(self) -> str:
        return printable(tabulate(self.rows, self.headers, disable_numparse=True))


def by_slice(table: Standings, slicing: list[Slice]) -> Grid:
    """Percentages, each with the track's kind of deviation."""

    def text(method: str, of: str) -> str:
        deviation = table.cell(method, f"{table.track.spread_over}_std", of)
        mean = percent(table.cell(method, of=of))
        return f"{mean} ± {percent(deviation)}" if deviation else mean

    names = [*(part.name for part in slicing), AVERAGE]
    return Grid(
        ["Rank", "Method", *(part.title for part in slicing), "Average"],
        [[rank(table, m), name(table, m), *(text(m, of) for of in names)] for m in table.methods],
    )


def ranking(table: Standings, status: dict[str, str] | None = None) -> Grid:
    def cells(method: str) -> dict[str, str]:
        is_best = table.ranked(table.division[method])[:1] == [method]
        gap = table.cell(method, "gap")
        return {
            "Rank": rank(table, method),
            "Method": name(table, method),
            f"{table.track.metric.capitalize()} (95%)": with_bounds(table.cell(method)),
            "Behind the best": with_bounds(gap) if gap and not is_best else "",
            "Direction only": percent(table.cell(method, "direction")),
            **_decision_curve(table, method),
            "Log loss": number(table.cell(method, "log_loss"), ".3f"),
            "CPU s a fold": number(table.cell(method, "cpu_seconds"), ".1f"),
            "Seeds": seeds(table.cell(method)),
        } | ({"Status": status[method]} if status else {})

    rows = [cells(method) for method in table.methods]
    return Grid(list(rows[0]), [list(row.values()) for row in rows])


def _decision_curve(table: Standings, method: str) -> dict[str, str]:
    return {"AUDRC": percent(table.cell(method, "audrc"))} if table.track.has_decision_curve else {}


def name(table: Standings, method: str) -> str:
    return f"{method} (reduced)" if method in table.reduced else method


def rank(table: Standings, method: str) -> str:
    division, place = table.division[method], table.cell(method, "rank")
    if place is None:
        return "control" if division == "control" else "incomplete"
    sharing = sum(table.ranks[other] == place.value for other in table.ranked(division))
    return f"{'open ' if division == 'open' else ''}{place.value:.0f}{'=' if sharing > 1 else ''}"


def seeds(cell: Score | None) -> str:
    return f"{cell.seeds}{'†' if cell.seeds < SEEDS else ''}" if cell else MISSING


def percent(cell: Score | None) -> str:
    return f"{100 * cell.value:.1f}" if cell else MISSING


def with_bounds(cell: Score | None) -> str:
    return f"{percent(cell)} ({100 * cell.low:.1f} to {100 * cell.high:.1f})" if cell else MISSING


def number(cell: Score | None, style: str) -> str:
    return format(cell.value, style) if cell else MISSING
