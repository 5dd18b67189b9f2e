"""The leaderboard as one document of numbers. Pages, figures and the terminal only format it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.collect import Row, Table, collect
from repcause.board.scores import Score, Scorer, contests
from repcause.board.standings import Combined, Ranking, Standings, combine
from repcause.board.status import WARNINGS, code_paths, statuses
from repcause.storing.folder import OutputFolder
from repcause_datasets.errors import unknown
from repcause_datasets.managing.loading import mention_newer_version
from repcause_datasets.store import catalog

PLACE = ["track", "dataset", "version"]
COLUMNS = ["method", "division", *PLACE, "slice", "metric", "value", "low", "high", "seeds"]
TABLES_AT_ONCE = 2  # more threads would only wait for each other


@dataclass(frozen=True, eq=False)
class Document:
    tables: list[Standings]
    rows: dict[str, Row]
    status: dict[str, str]
    code: dict[str, str] = field(default_factory=dict)  # paths in the repository, for its records
    combined: list[Combined] = field(default_factory=list)  # the headline first

    @property
    def scores(self) -> pd.DataFrame:
        """The lines of scores.csv."""
        lines = [_line(view, score) for view in self.tables for score in view.scores]
        for view in self.combined:
            lines += [_line(view, score._replace(slice=view.part)) for score in view.scores]
        return pd.DataFrame(lines, columns=COLUMNS)

    def warning(self, method: str) -> str:
        """Its status, if that says that its scores cannot be relied on."""
        return status if (status := self.status[method]).startswith(WARNINGS) else ""

    def named(
        self, spec: str, kind: str = "dataset with results here:"
    ) -> Sequence[Standings | Combined]:
        """What --dataset means here: a table, a world or Overall."""
        mention_newer_version(spec)
        name, _, version = spec.strip().lower().partition("@")
        for view in self.combined:
            if view.name.partition("@")[0] == name and version in ("", view.version):
                return [view]
        wanted = version or catalog.BARE_VERSION
        own = [view for view in self.tables if view.dataset == name]
        exact = [view for view in own if view.version == wanted]
        # Failing that, a quick run or development draws of it, or what a user imported.
        starts = (f"{wanted}-",) if version else (f"{wanted}-", catalog.DEV, catalog.LOCAL)
        like = [view for view in own if view.version.startswith(starts)]
        if not (found := exact or like):
            known = [view.name for view in self.tables] + [view.name for view in self.combined]
            raise unknown(kind, spec, known)
        return found


def read_document(out: OutputFolder) -> Document:
    board = collect(out)
    # The linear algebra's own threads would spin on the cores that the tables need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(TABLES_AT_ONCE) as pool:
        scored = pool.map(lambda table: standings(Scorer(table), board.rows), board.tables)
        status = statuses(out, board.rows)
        tables = [table for table in scored if table.scores]  # a stopped run may leave none whole
    return Document(tables, board.rows, status, code_paths(out, board.rows), [*combine(tables)])


def standings(scorer: Scorer, rows: Mapping[str, Row]) -> Standings:
    table, track = scorer.table, scorer.table.track
    division = {label: str(row.about.division) for label, row in rows.items()}
    scores, averages = scorer.scores_and_averages()
    return Standings(
        place=(track.label, table.dataset, table.version),
        division=division,
        scores=[*scores, *contests(averages, division)],
        averages=averages,
        chance=1 / 2 if track.asks_for_direction(table.questions) else 1 / 3,
        seen_by=frozenset(label for label, row in rows.items() if _has_seen(row, table)),
        reduced=frozenset(m for m, row in table.rows.items() if row.is_reduced_on(table.key)),
        track=track,
        slicings=track.slicings(table.questions),
        facts=track.facts(table.questions),
    )


def _has_seen(row: Row, table: Table) -> bool:
    """A method that does not say counts as having seen every dataset of the catalog."""
    entry = catalog.find_behind(table.dataset, table.version)
    return entry is not None and (row.about.seen is None or entry.label in row.about.seen)


def _line(view: Ranking, score: Score) -> dict[str, object]:
    place = dict(zip(PLACE, view.place, strict=True))
    return score._asdict() | place | {"division": view.division[score.method]}
