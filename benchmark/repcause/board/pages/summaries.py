"""The tables that span datasets, and what a method's page says about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from repcause.board.document import Document
from repcause.board.pages.findings import LEAST_METHODS
from repcause.board.pages.grids import (
    MISSING,
    TITLES,
    barred,
    figure,
    judged,
    name,
    page_of,
    rank,
    seeds,
    with_chance,
)
from repcause.board.pages.parts import Cell, Grid, Line
from repcause.board.scores import ACCURACY, DIRECTION
from repcause.board.standings import DIVISIONS, Combined, Ranking, Standings, View
from repcause_datasets.readers.outside.real_pairs.sources import all_sources

MOST_BARS = 2  # in a row
Cells = dict[Cell | str, Cell | str]


def summary(document: Document, has_status: bool = False) -> Grid:
    """The first page's table."""
    overall, views = document.overall, document.headline
    with_bars = [overall] if overall else views if len(views) <= MOST_BARS else []
    headers = {v: Cell(v.title, "95%" if v in with_bars else "", address=page_of(v)) for v in views}

    def row(method: str) -> Cells:
        cells: Cells = {"Rank": rank(views[0], method)} if len(with_bars) == 1 else {}
        cells["Method"] = name(method, views, document.records[method].about.caveat)
        for view, header in headers.items():
            cells[header] = barred(view, method) if view in with_bars else _brief(view, method)
        if overall:
            cells[TITLES[DIRECTION]] = _brief(overall, method, DIRECTION)
        cells[TITLES["cpu_seconds"]] = _cost(document, method)
        return cells | ({"Status": document.status[method]} if has_status else {})

    def is_shown(method: str) -> bool:
        """Some controls run on few datasets, and would have an empty row."""
        return views[0].division[method] != "control" or any(method in v.methods for v in views)

    chances: dict[Cell | str, float] = {header: view.chance for view, header in headers.items()}
    grid = Grid.of([row(method) for method in ordered(document) if is_shown(method)])
    return with_chance(grid, chances | {TITLES[DIRECTION]: 1 / 2})


def by_dataset(document: Document) -> Grid:
    def header(view: Standings) -> Cell:
        aside = "not in Overall" if document.overall and not view.is_in_suite else view.world
        return Cell(view.name, aside, address=page_of(view))

    views = document.columns
    rows = [[name(m, views), *(_brief(view, m) for view in views)] for m in ordered(document)]
    grid = Grid(["Method", *map(header, views)], rows)
    return with_chance(grid, {header(view): view.chance for view in views})


def ordered(document: Document) -> list[str]:
    """By Overall and, without it, by the first score that a method has."""
    views = [*document.means, *document.columns]

    def place(method: str) -> tuple[object, ...]:
        division = DIVISIONS.index(document.records[method].about.division)
        return division, [view.shortfall(method) for view in views], method

    return sorted(document.records, key=place)


def _brief(view: Ranking, method: str, metric: str = ACCURACY) -> Cell:
    if method in view.methods and method not in view.averages[ACCURACY]:
        return Cell("incomplete")
    return replace(judged(view, method, metric), aside="")


def _cost(document: Document, method: str) -> Cell:
    """Overall's or, in a folder without one, the mean over the method's datasets."""
    if document.overall:
        return figure(document.overall.cell(method, "cpu_seconds"))
    if not (scores := [s for view in document.columns if (s := view.cell(method, "cpu_seconds"))]):
        return Cell(MISSING)
    return figure(scores[0]._replace(value=float(np.mean([score.value for score in scores]))))


def agreement(document: Document) -> Grid | None:
    """The rank correlation of each two frozen datasets, if any two have one."""
    views = document.frozen_columns
    scores = pd.DataFrame({m: view.value(m) for m in view.ranks} for view in views)
    matrix = scores.T.corr("spearman", min_periods=LEAST_METHODS).to_numpy(copy=True)
    np.fill_diagonal(matrix, np.nan)

    def cell(value: float) -> Cell:
        return Cell(MISSING) if np.isnan(value) else Cell(f"{value:z.2f}", value=value, chance=0)

    rows = [[Cell(v.name, address=page_of(v)), *map(cell, matrix[n])] for n, v in enumerate(views)]
    return None if np.isnan(matrix).all() else Grid(["Dataset", *(v.name for v in views)], rows)


def every_method(document: Document) -> Grid:
    def row(method: str) -> list[Cell | str]:
        about = document.records[method].about
        paper = Cell(about.paper or about.link, address=about.link)
        return [name(method, document.headline), about.description, paper]

    return Grid(["Method", "Its idea", "Paper by"], list(map(row, ordered(document))))


def studies() -> Grid:
    """Those of real-pairs. A study with two sets of measurements has two rows."""
    rows = [[s.study, s.what, s.credit, s.licence, s.caveat] for s in all_sources()]
    return Grid(["Study", "Cause → effect", "Credit", "Licence", "Caveat"], rows)


def scores_of(method: str, views: Sequence[View]) -> Grid:
    def row(view: View) -> list[Cell]:
        place, rivals = rank(view, method), len(view.ranked(view.division[method]))
        aside = f"suite {view.version}" if isinstance(view, Combined) else ""
        return [
            Cell(view.title, "reduced" if method in view.reduced else aside, address=page_of(view)),
            replace(place, aside=f"{rivals} ranked") if method in view.ranks else place,
            barred(view, method),
            *(judged(view, method, metric) for metric in metrics),
            seeds(view.cell(method)),
        ]

    metrics = ["lead", DIRECTION, "cpu_seconds"]
    headers: Line = [
        "Dataset",
        "Rank",
        Cell("Score", "95%"),
        *(TITLES[m] for m in metrics),
        "Seeds",
    ]
    return Grid(headers, [row(view) for view in views if method in view.methods])


def described(document: Document, method: str) -> dict[str, Cell]:
    """It leaves out the commits that results store: a rebase or a squash makes them vanish."""
    record, code = document.records[method], document.code.get(method, "")
    about, results = record.about, record.provenances
    settings = results[0].resolved_settings.items()
    shown = [f"{key}={value}" for key, value in settings if key not in ("quick", "device")]
    libraries = {" ".join(pair) for result in results for pair in result.libraries.items()}
    seen = "not declared" if about.seen is None else ", ".join(about.seen) or "none"
    facts = {
        "Paper by": Cell(about.paper or about.link, address=about.link),
        "Implemented by": Cell(", ".join(about.authors)),
        "Code": Cell(code, address=document.address(code)),
        "Licence": Cell(about.licence),
        "Settings": Cell(", ".join(shown) or "none"),
        "How they were chosen": Cell(about.selection or "not stated"),
        "Datasets that its makers saw": Cell(seen),
        "CPU seconds a fit": _cost(document, method),
        "Status": Cell(document.status[method]),
        "Hash of its source": Cell(", ".join(sorted({of.exact_hash[:12] for of in results}))),
        "Libraries": Cell(", ".join(sorted(libraries))),
        "Hardware": Cell("; ".join(sorted({result.hardware for result in results}))),
    }
    return {title: cell for title, cell in facts.items() if cell.text}
