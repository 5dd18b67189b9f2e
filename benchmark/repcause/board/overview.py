"""The numbers that span tables: the overall rank, the best of each kind, and their agreement."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from repcause.board.document import Document, Standings
from repcause.board.scores import combined_scores
from repcause.tracks import TRACKS
from repcause.tracks.suites import SUITE
from repcause_datasets.store import catalog

WORLDS = ("simulated", "learned", "real", "other")
LEAST_METHODS = 5  # for a correlation between two tables


def world_of(view: Standings) -> str:
    return view.entry.world if view.entry else "other"


class Overview:
    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def columns(self) -> list[Standings]:
        """Every table, except a frozen one outside the suite that a later version replaces."""
        frozen = [view for view in self.document.tables if view.is_frozen]
        newest = {view.dataset: view for view in sorted(frozen, key=_age)}
        others = [view for view in self.document.tables if not view.is_frozen]
        kept = [view for view in frozen if newest[view.dataset] is view or _is_in_suite(view)]
        return sorted(kept, key=lambda view: WORLDS.index(world_of(view))) + others

    @property
    def frozen_columns(self) -> list[Standings]:
        return [view for view in self.columns if view.is_frozen]

    def heading(self, view: Standings) -> str:
        name = (view.entry and view.entry.heading) or view.dataset
        is_newest = view.is_frozen and view.entry in catalog.newest()
        return name if is_newest else f"{name}@{view.version}"

    @cached_property
    def overall_columns(self) -> list[Standings]:
        """Empty unless the folder has them all."""
        found = list(filter(_is_in_suite, self.columns))
        return found if len(found) == len(SUITE.tables) else []

    @cached_property
    def overall(self) -> Standings:
        return combined(self.overall_columns, self.document.rows)

    @cached_property
    def worlds(self) -> dict[str, list[Standings]]:
        """The frozen tables of each kind of data that has any."""
        frozen = self.frozen_columns
        by_world = {world: [v for v in frozen if world_of(v) == world] for world in WORLDS}
        return {world: views for world, views in by_world.items() if views}

    def cpu_seconds(self, method: str) -> float | None:
        """Of one fold, averaged over the method's columns."""
        cells = [view.cell(method, "cpu_seconds") for view in self.columns]
        seconds = [cell.value for cell in cells if cell]
        return float(np.mean(seconds)) if seconds else None

    @cached_property
    def agreement(self) -> dict[tuple[Standings, Standings], float]:
        """The rank correlation of two frozen tables, where it is defined."""
        frozen = self.frozen_columns
        scores = pd.DataFrame(
            {m: view.value(m) for m in view.averages if view.division[m] != "control"}
            for view in frozen
        )
        matrix = scores.T.corr("spearman", min_periods=LEAST_METHODS).to_numpy()
        return {
            (frozen[row], frozen[column]): float(value)
            for (row, column), value in np.ndenumerate(matrix)
            if row != column and not np.isnan(value)
        }

    def agreement_between(self, first: str, second: str) -> float | None:
        """The mean over the pairs of tables from two kinds of data, or from one."""
        pairs = product(self.worlds[first], self.worlds[second])
        values = [self.agreement[pair] for pair in pairs if pair in self.agreement]
        return float(np.mean(values)) if values else None


def combined(views: Sequence[Standings], methods: Collection[str]) -> Standings:
    """The plain mean of some tables, for those of the methods that are complete on them all."""
    complete = [m for m in methods if views and all(m in view.averages for view in views)]
    estimates = {method: [view.averages[method] for view in views] for method in complete}
    division = views[0].division if views else {}
    scores = list(combined_scores(estimates, division))
    return Standings(TRACKS[0], "overall", "", division, scores, [], [])


def _is_in_suite(view: Standings) -> bool:
    return (view.track.label, view.label) in SUITE.tables


def _age(view: Standings) -> tuple[int, int]:
    return int(view.version), view.track.version
