"""The leaderboard as one document of numbers. Pages, figures and the terminal only format it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.collect import Sheet, collect
from repcause.board.scores import ACCURACY, DIRECTION, Score, Scorer, contests
from repcause.board.standings import Combined, Ranking, Standings, combine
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
LEAST_METHODS = 5  # for a correlation between two datasets, or to call one an open problem


@dataclass(frozen=True, eq=False)
class Document:
    standings: list[Standings]
    records: dict[str, Record]
    status: dict[str, str]
    code: dict[str, str] = field(default_factory=dict)  # paths in the repository, for its records
    combined: list[Combined] = field(default_factory=list)  # the headline first

    @property
    def scores(self) -> pd.DataFrame:
        """The lines of scores.csv."""
        lines = [_line(view, score) for view in self.standings for score in view.scores]
        for view in self.combined:
            lines += [_line(view, score._replace(slice=view.part)) for score in view.scores]
        return pd.DataFrame(lines, columns=COLUMNS)

    def warning(self, method: str) -> str:
        """Its status, if that says that its scores cannot be relied on."""
        return status if (status := self.status[method]).startswith(WARNINGS) else ""

    def named(
        self, spec: str, kind: str = "dataset with results here:"
    ) -> Sequence[Standings | Combined]:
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


def read_document(out: OutputFolder) -> Document:
    board = collect(out)
    # The linear algebra's own threads would spin on the cores that these need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(DATASETS_AT_ONCE) as pool:
        scored = pool.map(lambda sheet: standings_of(Scorer(sheet), board.records), board.sheets)
        status = statuses(out, board.records)
        standings = [view for view in scored if view.scores]  # a stopped run may leave none
    return Document(
        standings, board.records, status, code_paths(out, board.records), [*combine(standings)]
    )


def standings_of(scorer: Scorer, records: Mapping[str, Record]) -> Standings:
    sheet, track = scorer.sheet, scorer.sheet.track
    division = {label: str(record.about.division) for label, record in records.items()}
    scores, averages = scorer.scores_and_averages()
    entry = catalog.find(sheet.dataset, sheet.version)
    return Standings(
        place=(track.name, sheet.dataset, sheet.version),
        division=division,
        scores=[*scores, *contests(averages, division)],
        averages=averages,
        chance=1 / 2 if sheet.marker.asks_for_direction else 1 / 3,
        seen_by=frozenset(label for label, record in records.items() if _has_seen(record, sheet)),
        reduced=frozenset(
            m for m, record in sheet.records.items() if record.is_reduced_on(sheet.exam)
        ),
        track=track,
        slicings=track.slicings(sheet.questions),
        facts=track.facts(sheet.questions),
        by_study=scorer.by_unit() if entry and entry.world == "real" and scorer.right else None,
    )


def _has_seen(record: Record, sheet: Sheet) -> bool:
    """A method that does not say counts as having seen every dataset of the catalog."""
    entry = catalog.find_behind(sheet.dataset, sheet.version)
    return entry is not None and (record.about.seen is None or entry.label in record.about.seen)


def _line(view: Ranking, score: Score) -> dict[str, object]:
    place = dict(zip(PLACE, view.place, strict=True))
    return score._asdict() | place | {"division": view.division[score.method]}


def world_of(view: Standings) -> str:
    return view.entry.world if view.entry else "other"


def is_in_suite(view: Standings) -> bool:
    return view.label in SUITE.datasets


class Overview:
    def __init__(self, document: Document, repository: str = "") -> None:
        self.document, self.repository = document, repository
        headline = [view for view in document.combined if view.suite is SUITE]
        self.overall = next((view for view in headline if view.part == AVERAGE), None)
        self.worlds = [view for view in headline if view.part != AVERAGE]

    @property
    def means(self) -> list[Combined]:
        """Overall and its worlds, as far as the folder has them."""
        return [self.overall, *self.worlds] if self.overall else self.worlds

    @property
    def headline(self) -> Sequence[Standings | Combined]:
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
        return f"../{path}" if self.document.code else ""  # the records lie at its top

    @cached_property
    def columns(self) -> list[Standings]:
        """Every dataset but a frozen one that a later version replaces. The suite's come first."""
        frozen = [view for view in self.document.standings if view.is_frozen]
        newest = {view.dataset: view for view in sorted(frozen, key=lambda v: int(v.version))}
        others = [view for view in self.document.standings if not view.is_frozen]
        kept = [view for view in frozen if newest[view.dataset] is view or is_in_suite(view)]
        return sorted(kept, key=lambda v: (not is_in_suite(v), WORLDS.index(world_of(v)))) + others

    @property
    def frozen_columns(self) -> list[Standings]:
        return [view for view in self.columns if view.is_frozen]

    @property
    def earlier(self) -> list[Standings | Combined]:
        suites = [v for v in self.document.combined if v.suite is not SUITE and v.part == AVERAGE]
        return [*suites, *(view for view in self.document.standings if view not in self.columns)]

    def share_of_variance(self, world: str) -> float:
        """Of Overall's resampled variance, for the median method."""
        assert self.overall
        shares = []
        for method in self.overall.ranks:
            variances = {v.part: v.averages[ACCURACY][method].draws.var() for v in self.worlds}
            shares.append(variances[world] / (sum(variances.values()) or 1))
        return float(np.median(shares)) if shares else 0.0

    @property
    def open_problems(self) -> list[Standings]:
        """The datasets on which every method's interval for direction reaches down to a coin's."""
        unsolved = []
        for view in self.frozen_columns:
            cells = [view.cell(method, DIRECTION) for method in view.ranks]
            if len(cells) >= LEAST_METHODS and all(cell and cell.low <= 0.5 for cell in cells):
                unsolved.append(view)
        return unsolved

    @cached_property
    def agreement(self) -> dict[tuple[Standings, Standings], float]:
        """The rank correlation of two frozen datasets, where it is defined."""
        frozen = self.frozen_columns
        scores = pd.DataFrame({m: view.value(m) for m in view.ranks} for view in frozen)
        matrix = scores.T.corr("spearman", min_periods=LEAST_METHODS).to_numpy()
        return {
            (frozen[first], frozen[second]): float(value)
            for (first, second), value in np.ndenumerate(matrix)
            if first != second and not np.isnan(value)
        }
