"""Lays out one table's scores as grids of plain text, for the page and for the terminal."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import tabulate

from repcause.tracks import AVERAGE, SEEDS, SLICES, TRACKS
from repcause_datasets.tasks import GRAPHS

DIVISIONS = ("standard", "open", "control")
FAMILY_TITLES = {"nn": "NN"}
MISSING = "–"


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]

    def plain(self) -> str:
        return tabulate(self.rows, self.headers, disable_numparse=True)


class View:
    """The scores of one track on one dataset version."""

    def __init__(self, scores: pd.DataFrame) -> None:
        first = scores.iloc[0]
        self.track, self.dataset, self.version = TRACKS[first.track], first.dataset, first.version
        self.division: dict[str, str] = dict(zip(scores["method"], scores["division"], strict=True))
        self._cells = {(s.method, s.slice, s.metric): s for s in scores.itertuples()}
        self.methods = sorted(self.division, key=self._standing)

    @property
    def title(self) -> str:
        return f"{self.track.name} on {self.dataset}@{self.version}"

    def cell(self, method: str, metric: str | None = None, of: str = AVERAGE) -> Any:
        """A line of scores.csv, or None. The metric defaults to the track's own."""
        return self._cells.get((method, of, metric or self.track.metric))

    def ranked(self, division: str) -> list[str]:
        return [m for m in self.methods if self.division[m] == division and self.cell(m, "rank")]

    def slices(self, column: str) -> list[str]:
        names = map(str, SLICES[column])
        return [name for name in names if any(self.cell(m, of=name) for m in self.methods)]

    def by_slice(self, column: str) -> Grid:
        """Percentages, with the deviation over label tables or, without any, over seeds."""
        names = [*self.slices(column), AVERAGE]
        spread = "table_std" if self.track.name == "consistency" else "seed_std"

        def text(method: str, name: str) -> str:
            deviation = self.cell(method, spread, name)
            mean = percent(self.cell(method, of=name))
            return f"{mean} ± {percent(deviation)}" if deviation else mean

        return Grid(
            ["Rank", "Method", *map(slice_title, names)],
            [[self.rank(m), m, *(text(m, name) for name in names)] for m in self.methods],
        )

    def ranking(self, status: dict[str, str]) -> Grid:
        headers = [
            "Rank",
            "Method",
            "Accuracy (95%)",
            "Behind the best",
            "Log loss",
            "CPU s a fold",
        ]
        rows = [
            [
                *(self.rank(m), m, with_bounds(self.cell(m)), self._behind(m)),
                *(
                    number(self.cell(m, "log_loss"), ".3f"),
                    number(self.cell(m, "cpu_seconds"), ".1f"),
                ),
                *(self.seeds(m), status[m]),
            ]
            for m in self.methods
        ]
        return Grid([*headers, "Seeds", "Status"], rows)

    def rank(self, method: str) -> str:
        division, rank = self.division[method], self.cell(method, "rank")
        if division == "control" or rank is None:
            return "control" if division == "control" else "incomplete"
        sharing = sum(self.cell(m, "rank").value == rank.value for m in self.ranked(division))
        return (
            f"{'open ' if division == 'open' else ''}{rank.value:.0f}{'=' if sharing > 1 else ''}"
        )

    def seeds(self, method: str) -> str:
        average = self.cell(method)
        if average is None:
            return MISSING
        return f"{average.seeds}{'†' if average.seeds < SEEDS else ''}"

    def _behind(self, method: str) -> str:
        is_best = self.ranked(self.division[method])[:1] == [method]
        return (
            "" if is_best or not self.cell(method, "gap") else with_bounds(self.cell(method, "gap"))
        )

    def _standing(self, method: str) -> tuple[int, bool, float, str]:
        division, average = self.division[method], self.cell(method)
        is_unranked = self.cell(method, "rank") is None
        return DIVISIONS.index(division), is_unranked, -average.value if average else 1, method


def views(scores: pd.DataFrame) -> list[View]:
    return [View(part) for _, part in scores.groupby(["dataset", "version"], sort=False)]


def slice_title(name: str) -> str:
    if name in GRAPHS:
        return f"{name} {GRAPHS[name].structure}"
    return f"m = {name}" if name.isdigit() else FAMILY_TITLES.get(name, name.capitalize())


def percent(cell: Any) -> str:
    return f"{100 * cell.value:.1f}" if cell else MISSING


def with_bounds(cell: Any) -> str:
    return f"{percent(cell)} ({100 * cell.low:.1f} to {100 * cell.high:.1f})" if cell else MISSING


def number(cell: Any, style: str) -> str:
    return format(cell.value, style) if cell else MISSING
