"""What spans the tables: which are current, how they agree, and which nobody has solved."""

from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from repcause.board.document import Document
from repcause.board.scores import ACCURACY, DIRECTION
from repcause.board.standings import Combined, Standings
from repcause.tracks.suites import SUITE
from repcause.tracks.track import AVERAGE

WORLDS = ("simulated", "learned", "real", "other")
LEAST_METHODS = 5  # for a correlation between two tables, or to call one an open problem


def world_of(view: Standings) -> str:
    return view.entry.world if view.entry else "other"


def is_in_suite(view: Standings) -> bool:
    return (view.track.label, view.label) in SUITE.tables


class Overview:
    def __init__(self, document: Document, repository: str = "") -> None:
        self.document, self.repository = document, repository
        headline = [view for view in document.combined if view.suite is SUITE]
        self.overall = next((view for view in headline if view.part == AVERAGE), None)
        self.worlds = [view for view in headline if view.part != AVERAGE]

    def address(self, path: str) -> str:
        """Of a file of the repository, from the folder; empty if that is not known."""
        if self.repository:
            return f"{self.repository}/blob/main/{path}"
        return f"../{path}" if self.document.code else ""  # the records lie at its top

    def code_address(self, method: str) -> str:
        path = self.document.code.get(method)
        return self.address(path) if path else ""

    @cached_property
    def columns(self) -> list[Standings]:
        """Every table but a frozen one that a later version replaces. The suite's come first."""
        frozen = [view for view in self.document.tables if view.is_frozen]
        newest = {view.dataset: view for view in sorted(frozen, key=_age)}
        others = [view for view in self.document.tables if not view.is_frozen]
        kept = [view for view in frozen if newest[view.dataset] is view or is_in_suite(view)]
        return sorted(kept, key=lambda v: (not is_in_suite(v), WORLDS.index(world_of(v)))) + others

    @property
    def frozen_columns(self) -> list[Standings]:
        return [view for view in self.columns if view.is_frozen]

    @property
    def earlier(self) -> list[Standings | Combined]:
        suites = [v for v in self.document.combined if v.suite is not SUITE and v.part == AVERAGE]
        return [*suites, *(view for view in self.document.tables if view not in self.columns)]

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
        """The tables on which every method's interval for direction reaches down to a coin's."""
        unsolved = []
        for view in self.frozen_columns:
            cells = [view.cell(method, DIRECTION) for method in view.ranks]
            if len(cells) >= LEAST_METHODS and all(cell and cell.low <= 0.5 for cell in cells):
                unsolved.append(view)
        return unsolved

    @cached_property
    def agreement(self) -> dict[tuple[Standings, Standings], float]:
        """The rank correlation of two frozen tables, where it is defined."""
        frozen = self.frozen_columns
        scores = pd.DataFrame({m: view.value(m) for m in view.ranks} for view in frozen)
        matrix = scores.T.corr("spearman", min_periods=LEAST_METHODS).to_numpy()
        return {
            (frozen[row], frozen[column]): float(value)
            for (row, column), value in np.ndenumerate(matrix)
            if row != column and not np.isnan(value)
        }

    def agreement_between(self, *worlds: str) -> float | None:
        """The mean over the pairs of tables from two worlds, which may be the same."""
        sides = ([v for v in self.frozen_columns if world_of(v) == world] for world in worlds)
        values = [self.agreement[a, b] for a, b in product(*sides) if (a, b) in self.agreement]
        return float(np.mean(values)) if values else None


def _age(view: Standings) -> tuple[int, int]:
    return int(view.version), view.track.version
