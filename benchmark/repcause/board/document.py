"""The leaderboard as one document of numbers. Pages, figures and the terminal only format it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial

import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.bootstrap import Estimate
from repcause.board.collect import Row, Table, collect
from repcause.board.scores import Score, Scorer
from repcause.board.status import code_paths, statuses
from repcause.storing.folder import OutputFolder
from repcause.tracks.track import AVERAGE, Fact, Slice, Track
from repcause_datasets.store import catalog
from repcause_datasets.store.catalog import Entry

WHOSE = ["method", "division", "track", "dataset", "version"]
COLUMNS = [*WHOSE, "slice", "metric", "value", "low", "high", "seeds"]
TABLES_AT_ONCE = 2  # more threads would only wait for each other
DIVISIONS = ("standard", "open", "control")


@dataclass(frozen=True, eq=False)
class Standings:
    """The scores of one track on one dataset version."""

    track: Track
    dataset: str
    version: str
    division: dict[str, str]  # of each method
    scores: list[Score]
    slicings: list[list[Slice]]
    facts: list[Fact]
    reduced: frozenset[str] = frozenset()  # the methods that got principal components
    averages: dict[str, Estimate] = field(default_factory=dict)  # of the complete methods

    @property
    def label(self) -> str:
        return f"{self.dataset}@{self.version}"

    @property
    def is_frozen(self) -> bool:
        """Whether it is a full run on a numbered version: not quick, fresh draws or a user's."""
        return self.version.isdecimal()

    @property
    def is_dev(self) -> bool:
        return catalog.is_dev(self.version)

    @property
    def entry(self) -> Entry | None:
        return catalog.find_behind(self.dataset, self.version)

    @property
    def caveat(self) -> str:
        return self.entry.caveat if self.entry else ""

    @cached_property
    def methods(self) -> list[str]:
        """By division, and best first."""
        return sorted({score.method for score in self.scores}, key=self._standing)

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Of the methods that have one, in their order."""
        return {m: cell.value for m in self.methods if (cell := self.cell(m, "rank"))}

    def cell(self, method: str, metric: str = "", of: str = AVERAGE) -> Score | None:
        """The metric defaults to the track's own."""
        return self._cells.get((method, of, metric or self.track.metric))

    def value(self, method: str, metric: str = "", of: str = AVERAGE) -> float:
        return self._cells[method, of, metric or self.track.metric].value

    def ranked(self, division: str) -> list[str]:
        return [method for method in self.ranks if self.division[method] == division]

    @cached_property
    def _cells(self) -> dict[tuple[str, str, str], Score]:
        return {(score.method, score.slice, score.metric): score for score in self.scores}

    def _standing(self, method: str) -> tuple[int, bool, float, str]:
        division, average = self.division[method], self.cell(method)
        is_unranked = self.cell(method, "rank") is None
        return DIVISIONS.index(division), is_unranked, -average.value if average else 1, method


@dataclass(frozen=True, eq=False)
class Document:
    tables: list[Standings]
    rows: dict[str, Row]
    status: dict[str, str]
    code: dict[str, str] = field(default_factory=dict)  # paths from the folder, in a checkout

    @property
    def scores(self) -> pd.DataFrame:
        """The lines of scores.csv."""
        lines = [
            score._asdict()
            | {"track": table.track.label, "dataset": table.dataset, "version": table.version}
            | {"division": table.division[score.method]}
            for table in self.tables
            for score in table.scores
        ]
        return pd.DataFrame(lines, columns=COLUMNS)


def read_document(out: OutputFolder) -> Document:
    board = collect(out)
    divisions = {label: str(row.about.division) for label, row in board.rows.items()}
    # The linear algebra's own threads would spin on the cores that the tables need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(TABLES_AT_ONCE) as pool:
        scored = pool.map(partial(_standings, divisions=divisions), board.tables)
        status = statuses(out, board.rows)
        tables = [table for table in scored if table.scores]  # a stopped run may leave none whole
    return Document(tables, board.rows, status, code_paths(out, board.rows))


def _standings(table: Table, divisions: dict[str, str]) -> Standings:
    track, scorer = table.track, Scorer(table)
    return Standings(
        track,
        table.dataset,
        table.version,
        divisions,
        list(scorer.scores(divisions)),
        track.slicings(table.questions),
        track.facts(table.questions),
        frozenset(label for label, row in table.rows.items() if row.is_reduced_on(table.key)),
        scorer.averages,
    )
