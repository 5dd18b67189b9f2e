"""Scores as cells and grids: for pages, LaTeX and the terminal."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from repcause.board.document import Document
from repcause.board.pages.parts import Cell, Grid
from repcause.board.scores import ACCURACY, DIRECTION, PREFIXES, Score
from repcause.board.standings import DIVISIONS, Combined, Ranking, Standings, View
from repcause.storing.folder import OutputFolder
from repcause.tracks.track import AVERAGE, SEEDS, Quote, Slice
from repcause_datasets.readers.outside.real_pairs.sources import all_sources

MISSING = "–"
SEEN, PROVISIONAL = "°", "†"
MARKS = {SEEN: "Its makers saw this data", PROVISIONAL: "Provisional: it lacks some seeds"}
TITLES = {
    ACCURACY: "Accuracy",
    "consistency": "Consistency",
    "rank": "Rank",
    "gap": "Behind the best",
    "lead": "Ahead of the controls",
    DIRECTION: "Direction alone",
    "audrc": "AUDRC",
    "log_loss": "Log loss",
    "cpu_seconds": "CPU seconds",
}
# The metrics that are no shares, each with its format. In these the least is best.
FORMATS = {"log_loss": ".3f", "cpu_seconds": ".1f"}

MOST_BARS = 2  # in a row
LEAST_METHODS = 5  # for a correlation between two datasets, or to call one an open problem

Cells = dict[Cell | str, Cell | str]  # a row, by its headers


def method_page(method: str) -> str:
    return f"pages/method-{OutputFolder(Path()).folder_of(method).name}.html"


def page_of(view: View) -> str:
    if isinstance(view, Standings):
        return f"pages/dataset-{view.label}.html"
    return f"pages/mean-{view.name}.html"


def figure(score: Score | None) -> Cell:
    """A share is in percent."""
    if score is None:
        return Cell(MISSING)
    if style := FORMATS.get(score.metric):
        return Cell(format(score.value, style), value=score.value, least_is_best=True)
    is_gap = score.metric.endswith("gap")
    return Cell(f"{100 * score.value:.1f}", value=score.value, least_is_best=is_gap)


def with_bounds(score: Score | None) -> Cell:
    if score is None or math.isnan(score.low):
        return figure(score)
    return replace(figure(score), aside=f"{100 * score.low:.1f} to {100 * score.high:.1f}")


def judged(view: Ranking, method: str, metric: str = ACCURACY) -> Cell:
    """With its interval, in bold if it wins, and marked if the method's makers saw the data."""
    cell = with_bounds(view.cell(method, metric))
    if metric not in PREFIXES or cell.value is None:
        return cell
    chance = view.chance if metric == ACCURACY else None
    return replace(cell, is_bold=view.wins(method, metric), chance=chance, mark=_mark(view, method))


def barred(view: Ranking, method: str) -> Cell:
    """Its headline score."""
    score = view.cell(method)
    return replace(judged(view, method), bar=(score.low, score.high) if score else None)


def name(method: str, views: Sequence[Ranking], caveat: str = "") -> Cell:
    """With what a reader must know of its scores in these views."""
    division, scores = views[0].division[method], [view.cell(method) for view in views]
    asides = [] if division == "standard" else [division]
    if len(views) == 1 and method in views[0].reduced:
        asides.append("reduced")
    if caveat:
        asides.append(caveat)
    mark = PROVISIONAL if any(score.seeds < SEEDS for score in scores if score) else ""
    return Cell(method, "; ".join(asides), mark, address=method_page(method), division=division)


def rank(view: Ranking, method: str) -> Cell:
    division, place = view.division[method], view.ranks.get(method)
    if place is None:
        return Cell("incomplete" if division != "control" and method in view.methods else MISSING)
    if method in view.untested:
        return Cell("untested", value=view.methods.index(method), least_is_best=True)
    sharing = sum(view.ranks[other] == place for other in view.ranked(division))
    text = f"{'open ' if division == 'open' else ''}{place:.0f}{'=' if sharing > 1 else ''}"
    return Cell(text, value=view.methods.index(method), least_is_best=True)


def seeds(score: Score | None) -> Cell:
    if score is None:
        return Cell(MISSING)
    return Cell(f"{score.seeds}{PROVISIONAL if score.seeds < SEEDS else ''}", value=score.seeds)


def ranking(view: Ranking) -> Grid:
    metrics = {score.metric for score in view.scores}
    title = TITLES[view.track.metric if isinstance(view, Standings) else ACCURACY]
    others = [m for m in ("lead", DIRECTION, "audrc", "log_loss", "cpu_seconds") if m in metrics]

    def row(method: str) -> Cells:
        gap = judged(view, method, "gap")
        is_best = method == next(iter(view.ranked(view.division[method])), None)
        return {
            "Rank": rank(view, method),
            "Method": name(method, [view]),
            Cell(title, "95%"): barred(view, method),
            TITLES["gap"]: replace(gap, aside="") if is_best else gap,
            **{TITLES[metric]: judged(view, method, metric) for metric in others},
            "Seeds": seeds(view.cell(method)),
        }

    return Grid.of([row(method) for method in view.methods])


def with_chance(grid: Grid, chances: Mapping[Cell | str, float]) -> Grid:
    """With a last row of what guessing scores, in the columns of these headers."""
    texts = {header: f"{100 * chance:.1f}" for header, chance in chances.items()}
    texts["Method"] = "chance"
    return replace(grid, footer=[[texts.get(header, "") for header in grid.headers]])


def by_slice(view: Standings, slicing: list[Slice]) -> Grid:
    names = [*(part.name for part in slicing), AVERAGE]
    return Grid(
        ["Rank", "Method", *(part.title for part in slicing), "Average"],
        [
            [rank(view, m), name(m, [view]), *(_with_deviation(view, m, of) for of in names)]
            for m in view.methods
        ],
    )


def by_study(view: Standings) -> Grid:
    """The study that most methods get right comes first."""
    assert view.by_study is not None
    studies = view.by_study.mean(axis=1).round(6).sort_values(ascending=False, kind="stable").index
    shares = view.by_study.loc[studies].round(6)
    rows = [
        [name(m, [view]), *(Cell(f"{100 * s:.0f}", value=s, chance=view.chance) for s in shares[m])]
        for m in view.methods
        if m in shares
    ]
    return Grid(["Method", *map(str, studies)], rows)


def breakdowns(view: Standings) -> list[tuple[str, Grid]]:
    """The tables beneath a dataset's ranking, with their headings."""
    found = [(f"By {each[0].by}", by_slice(view, each)) for each in view.slicings if len(each) > 1]
    if view.by_study is not None:
        found.append(("By study", by_study(view)))
    if view.facts:
        rows = [[f.title, *(f"{v:.{f.digits}f}" for v in f.values.values())] for f in view.facts]
        found.append(("Labels and encoders", Grid(["Measure", *view.facts[0].values], rows)))
    return found


def beside_ours(quote: Quote, view: Standings) -> Grid:
    """For each quoted row: ours, theirs and the difference, each said beside the method's name."""
    rows: list[list[Cell]] = []
    for line in quote.lines.strip().splitlines():
        heading, *figures = (part.strip() for part in line.split("|"))
        method, _, setting = heading.partition(" ")
        kinds = {"published": [Cell(text, value=_share(text)) for text in figures]}
        named = Cell(method, division="standard")
        if view.cell(method):
            slices = [of.format(setting.partition("=")[2]) for of in quote.columns.values()]
            ours = [replace(_with_deviation(view, method, of), chance=None) for of in slices]
            gaps = list(map(_difference, ours, kinds["published"]))
            kinds, named = {"ours": ours, **kinds, "difference": gaps}, name(method, [view])
        detail = f"{setting.replace('=', ' = ')}, " if setting else ""
        rows += [[replace(named, aside=detail + kind), *cells] for kind, cells in kinds.items()]
    return Grid(["Method", *quote.columns], rows)


def _share(quoted: str) -> float | None:
    return None if quoted == MISSING else float(quoted.split()[0]) / 100


def _difference(ours: Cell, theirs: Cell) -> Cell:
    if ours.value is None or theirs.value is None:
        return Cell(MISSING)
    return Cell(f"{100 * (ours.value - theirs.value):+z.1f}", value=ours.value - theirs.value)


def _with_deviation(view: Standings, method: str, of: str) -> Cell:
    """With the track's kind of deviation."""
    if not (score := view.cell(method, view.track.metric, of)):
        return Cell(MISSING)
    cell = replace(figure(score), chance=view.chance, mark=_mark(view, method))
    if deviation := view.cell(method, f"{view.track.spread_over}_std", of):
        return replace(cell, spread=f" ± {figure(deviation).text}")
    return cell


def _mark(view: Ranking, method: str) -> str:
    return SEEN if method in view.seen_by else ""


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
    titles = [TITLES[metric] for metric in metrics]
    rows = [row(view) for view in views if method in view.methods]
    return Grid(["Dataset", "Rank", Cell("Score", "95%"), *titles, "Seeds"], rows)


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
