"""Who stands where: on one dataset, and on the mean of several."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from repcause.board.collect import Sheet
from repcause.board.scores import (
    ACCURACY,
    PREFIXES,
    Averages,
    Score,
    Scorer,
    bounds_of,
    contests,
    rounded,
)
from repcause.intervals import mean_of
from repcause.storing.records import Record
from repcause.tracks.suites import OVERALL, SUITE, SUITES, Suite
from repcause.tracks.track import AVERAGE, Fact, Slice, Track
from repcause_datasets.seeds import stream
from repcause_datasets.store import catalog
from repcause_datasets.store.catalog import Entry

DIVISIONS = ("standard", "open", "control")
MOST_SHOWN_STUDIES = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking:
    place: tuple[str, str, str]  # its track, dataset and version in scores.csv
    division: Mapping[str, str]  # of each method
    scores: list[Score]
    averages: Averages = field(default_factory=dict)
    chance: float = 1 / 3
    seen_by: frozenset[str] = frozenset()  # the methods whose makers could prepare for it
    reduced: frozenset[str] = frozenset()  # the methods that got principal components

    @property
    def dataset(self) -> str:
        return self.place[1]

    @property
    def version(self) -> str:
        return self.place[2]

    @property
    def is_frozen(self) -> bool:
        """Whether it is a full run on a numbered version: not quick, fresh draws or a user's."""
        return self.version.isdecimal()

    @property
    def is_dev(self) -> bool:
        return catalog.is_dev(self.version)

    @cached_property
    def methods(self) -> list[str]:
        """By division, and best first."""
        return sorted({score.method for score in self.scores}, key=self._standing)

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Of the methods that have one, in their order."""
        return {m: cell.value for m in self.methods if (cell := self.cell(m, "rank"))}

    @cached_property
    def untested(self) -> set[str]:
        """The ranked methods whose gap has no interval, as the independent tasks are too few."""
        return {m for m in self.ranks if (gap := self.cell(m, "gap")) and math.isnan(gap.low)}

    def cell(self, method: str, metric: str = ACCURACY, of: str = AVERAGE) -> Score | None:
        return self._cells.get((method, of, metric))

    def value(self, method: str, metric: str = ACCURACY, of: str = AVERAGE) -> float:
        return self._cells[method, of, metric].value

    def ranked(self, division: str) -> list[str]:
        return [method for method in self.ranks if self.division[method] == division]

    def beats_the_controls(self, method: str, metric: str = ACCURACY) -> bool:
        lead = self.cell(method, f"{PREFIXES[metric]}lead")
        return lead is not None and lead.low > 0

    def wins(self, method: str, metric: str = ACCURACY) -> bool:
        """Whether it has the standard division's first rank, and that rank means something."""
        if self.division[method] != "standard" or not self.beats_the_controls(method, metric):
            return False
        return self.value(method, f"{PREFIXES[metric]}rank") == 1

    @cached_property
    def _cells(self) -> dict[tuple[str, str, str], Score]:
        return {(score.method, score.slice, score.metric): score for score in self.scores}

    def shortfall(self, method: str) -> float:
        """To sort by: the best come first, and those without a score last."""
        score = self.cell(method)
        return 1 - score.value if score else math.inf

    def _standing(self, method: str) -> tuple[int, bool, float, str]:
        is_unranked = self.cell(method, "rank") is None
        return DIVISIONS.index(self.division[method]), is_unranked, self.shortfall(method), method


@dataclass(frozen=True, eq=False, kw_only=True)
class Standings(Ranking):
    """The scores of one track on one dataset version."""

    track: Track
    slicings: Sequence[list[Slice]] = ()
    facts: Sequence[Fact] = ()
    by_study: pd.DataFrame | None = None

    @property
    def label(self) -> str:
        return f"{self.dataset}@{self.version}"

    @property
    def name(self) -> str:
        return catalog.name_to_copy(self.dataset, self.version)

    @property
    def title(self) -> str:
        return self.name

    @property
    def entry(self) -> Entry | None:
        return catalog.find_behind(self.dataset, self.version)

    @property
    def caveat(self) -> str:
        return self.entry.caveat if self.entry else ""

    @property
    def world(self) -> str:
        return self.entry.world if self.entry else "other"

    @property
    def is_in_suite(self) -> bool:
        return self.label in SUITE.datasets


@dataclass(frozen=True, eq=False, kw_only=True)
class Combined(Ranking):
    """A suite's Overall, or one of its worlds."""

    suite: Suite
    part: str  # its slice in scores.csv
    standings: list[Standings]

    @property
    def name(self) -> str:
        name = OVERALL if self.part == AVERAGE else self.part
        return name if self.suite is SUITE else f"{name}@{self.version}"

    @property
    def title(self) -> str:
        return (OVERALL if self.part == AVERAGE else self.part).capitalize()


View = Standings | Combined


def standings_of(scorer: Scorer, records: Mapping[str, Record]) -> Standings:
    sheet, track = scorer.sheet, scorer.sheet.track
    division = {label: str(record.about.division) for label, record in records.items()}
    reduced = (label for label, record in sheet.records.items() if record.is_reduced_on(sheet.exam))
    return Standings(
        place=(track.name, sheet.dataset, sheet.version),
        division=division,
        scores=[*scorer.scores, *contests(scorer.averages, division)],
        averages=scorer.averages,
        chance=1 / 2 if sheet.marker.asks_for_direction else 1 / 3,
        seen_by=frozenset(label for label, record in records.items() if _has_seen(record, sheet)),
        reduced=frozenset(reduced),
        track=track,
        slicings=track.slicings(sheet.questions),
        facts=track.facts(sheet.questions),
        by_study=_by_study(sheet, list(scorer.averages[ACCURACY])),
    )


def _has_seen(record: Record, sheet: Sheet) -> bool:
    """A method that does not say counts as having seen every dataset of the catalog."""
    entry = catalog.find_behind(sheet.dataset, sheet.version)
    return entry is not None and (record.about.seen is None or entry.label in record.about.seen)


def _by_study(sheet: Sheet, methods: list[str]) -> pd.DataFrame | None:
    """Each method's score, as a column, on each study of real data, if those are few."""
    entry = catalog.find(sheet.dataset, sheet.version)
    weights, studies = sheet.questions["weight"], sheet.questions["unit"]
    if not (methods and entry and entry.world == "real") or studies.nunique() > MOST_SHOWN_STUDIES:
        return None
    right = pd.DataFrame({method: sheet.marks(method).correct.mean(axis=0) for method in methods})
    sums = right.mul(weights, axis=0).groupby(studies).sum()
    return sums.div(weights.groupby(studies).sum(), axis=0).dropna()


def combine(standings: Sequence[Standings]) -> Iterator[Combined]:
    """Every part of a suite whose datasets are all there, for the methods that have them all."""
    by_name = {view.label: view for view in standings}
    for suite in reversed(SUITES):
        for part, weights in suite.weights.items():
            if by_name.keys() >= weights.keys():
                combined = _combined(suite, part, [by_name[name] for name in weights])
                if combined.scores:
                    yield combined


def _combined(suite: Suite, part: str, standings: list[Standings]) -> Combined:
    weights, division = list(suite.weights[part].values()), standings[0].division
    averages, scores = {}, []
    for metric in PREFIXES:
        by_dataset = [view.averages[metric] for view in standings]
        complete = [m for m in division if all(m in estimates for estimates in by_dataset)]
        means = {m: mean_of([each[m] for each in by_dataset], weights) for m in complete}
        averages[metric] = {m: mean.with_seeds(stream("combined", m)) for m, mean in means.items()}
        for method, mean in averages[metric].items():
            seeds, bounds = len(mean.by_seed), bounds_of(mean)
            scores.append(Score(method, AVERAGE, metric, rounded(mean.value), seeds, *bounds))
    for method, mean in averages[ACCURACY].items():
        costs = [view.value(method, "cpu_seconds") for view in standings]
        cost = np.average(costs, weights=weights)
        scores.append(Score(method, AVERAGE, "cpu_seconds", rounded(cost), len(mean.by_seed)))
    return Combined(
        place=(OVERALL, "suite", str(suite.version)),
        division=division,
        scores=[*scores, *contests(averages, division)],
        averages=averages,
        chance=float(np.average([view.chance for view in standings], weights=weights)),
        seen_by=frozenset().union(*(view.seen_by for view in standings)),
        suite=suite,
        part=part,
        standings=standings,
    )
