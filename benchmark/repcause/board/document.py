"""The leaderboard as one document of numbers. Pages, figures and the terminal only format it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.collect import collect
from repcause.board.scores import Score, Scorer
from repcause.board.standings import Combined, Standings, View, combine, standings_of
from repcause.board.status import WARNINGS, code_paths, statuses
from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record
from repcause.tracks import TRACKS
from repcause.tracks.suites import SUITE
from repcause.tracks.track import AVERAGE, Quote
from repcause_datasets.errors import unknown
from repcause_datasets.store import catalog

PLACE = ["track", "dataset", "version"]
COLUMNS = ["method", "division", *PLACE, "slice", "metric", "value", "low", "high", "seeds"]
DATASETS_AT_ONCE = 2  # more threads would only wait for each other
WORLDS = ("simulated", "learned", "real", "other")


@dataclass(frozen=True, eq=False)
class Document:
    standings: list[Standings]
    records: dict[str, Record]
    status: dict[str, str]
    code: dict[str, str] = field(default_factory=dict)  # paths in the repository, for its records
    combined: list[Combined] = field(default_factory=list)  # the headline first
    repository: str = ""  # its address, if the links to code and docs shall lead there

    @property
    def scores(self) -> pd.DataFrame:
        """The lines of scores.csv."""
        lines: list[tuple[View, Score]] = [(v, score) for v in self.standings for score in v.scores]
        lines += [(v, score._replace(slice=v.part)) for v in self.combined for score in v.scores]
        rows = [(*score, view.division[score.method], *view.place) for view, score in lines]
        return pd.DataFrame(rows, columns=[*Score._fields, "division", *PLACE])[COLUMNS]

    def warning(self, method: str) -> str:
        """Its status, if that says that its scores cannot be relied on."""
        return status if (status := self.status[method]).startswith(WARNINGS) else ""

    def named(self, spec: str, kind: str = "dataset with results here:") -> Sequence[View]:
        """What --dataset means here: a dataset, a world or Overall."""
        name, _, version = spec.strip().lower().partition("@")
        for view in self.combined:
            if view.name.partition("@")[0] == name and version in ("", view.version):
                return [view]
        own = [view for view in self.standings if view.dataset == name]
        if version in ("", catalog.DEV) and (newest := catalog.frozen_named(name)):
            latest = [view for view in own if view.entry in (newest, None)]
            own = latest or [view for view in own if version]  # earlier draws are stored as dev
            version = newest.dev_version if version and latest else version or newest.version
        exact = [view for view in own if view.version == version]
        # Failing that, a quick run or development draws of it, or what a user imported.
        like = [view for view in own if "@" not in spec or view.version.startswith(f"{version}-")]
        if not (found := exact or like):
            known = [view.name for view in self.standings] + [view.name for view in self.combined]
            raise unknown(kind, spec, known)
        return found

    @property
    def means(self) -> list[Combined]:
        """Overall and its worlds, as far as the folder has them."""
        return [view for view in self.combined if view.suite is SUITE]

    @property
    def overall(self) -> Combined | None:
        return next((view for view in self.means if view.part == AVERAGE), None)

    @property
    def worlds(self) -> list[Combined]:
        return [view for view in self.means if view.part != AVERAGE]

    @property
    def headline(self) -> Sequence[View]:
        """What the first page is about."""
        return self.means if self.overall else [*self.worlds, *self.columns]

    @property
    def quotes(self) -> dict[str, tuple[Quote, Standings]]:
        """What others published, by its title, with the dataset that gives our figures."""
        found = {}
        for quote in (quote for track in TRACKS for quote in track.quotes):
            beside = (v for dataset in quote.beside for v in self.columns if v.dataset == dataset)
            if view := next(beside, None):
                found[quote.title] = quote, view
        return found

    def address(self, path: str) -> str:
        """Of a file of the repository, from the folder; empty if that is not known."""
        if self.repository:
            return f"{self.repository}/blob/main/{path}"
        return f"../{path}" if self.code else ""  # the records lie at its top

    @cached_property
    def columns(self) -> list[Standings]:
        """Every dataset but a frozen one that a later version replaces. The suite's come first."""
        frozen = [view for view in self.standings if view.is_frozen]
        newest = {view.dataset: view for view in sorted(frozen, key=lambda v: int(v.version))}
        others = [view for view in self.standings if not view.is_frozen]
        kept = [view for view in frozen if newest[view.dataset] is view or view.is_in_suite]
        return sorted(kept, key=lambda v: (not v.is_in_suite, WORLDS.index(v.world))) + others

    @property
    def frozen_columns(self) -> list[Standings]:
        return [view for view in self.columns if view.is_frozen]

    @property
    def earlier(self) -> list[View]:
        suites = [v for v in self.combined if v.suite is not SUITE and v.part == AVERAGE]
        return [*suites, *(view for view in self.standings if view not in self.columns)]


def read_document(out: OutputFolder, repository: str = "") -> Document:
    board = collect(out)
    # The linear algebra's own threads would spin on the cores that these need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(DATASETS_AT_ONCE) as pool:
        scored = pool.map(lambda sheet: standings_of(Scorer(sheet), board.records), board.sheets)
        status = statuses(out, board.records)
        standings = [view for view in scored if view.scores]  # a stopped run may leave none
    code = code_paths(out, board.records)
    return Document(standings, board.records, status, code, [*combine(standings)], repository)
