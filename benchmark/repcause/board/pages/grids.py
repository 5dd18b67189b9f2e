"""Scores as cells and grids, and what their signs mean: for pages, LaTeX and the terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from repcause.board.pages.parts import Cell, Grid
from repcause.board.scores import ACCURACY, DIRECTION, PREFIXES, Score
from repcause.board.standings import Combined, Ranking, Standings, View
from repcause.intervals import LEAST_UNITS
from repcause.storing.folder import OutputFolder
from repcause.tracks.track import AVERAGE, SEEDS, Quote, Slice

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

INTERVALS = "Ranges are 95% intervals over tasks and seeds, which are repeats of a whole run."
RANKS = (
    "A method shares the rank above it (=) until a paired test separates it from that rank's "
    "leader."
)
UNTESTED = f"A rank is untested where fewer than {LEAST_UNITS} groups of tasks are independent."
BOLD = (
    "Bold marks a column's first rank, but only where it beats the best of the controls constant, "
    "marginals, dependence and one-side in a paired test."
)
DIVISIONS = (
    "An open method brings its own training data, and is ranked apart from the standard ones. A "
    "control is not ranked: it shows how far one gets by a shortcut, or with unfair help."
)
SEEN_DATA = (
    f"{SEEN} marks a score on data that the method's makers trained on or looked at, as in its own "
    "paper, and all scores if they did not say. A mean is marked if one of its datasets is."
)
FEW_SEEDS = f"{PROVISIONAL} marks a provisional score, of fewer than {SEEDS} seeds."
DIRECTION_ALONE = (
    "Direction alone is how often the likelier arrow is right, on the tasks that have one."
)
COST = "CPU seconds are for one fit and its answers, on whichever machine ran it."
AUDRC = "AUDRC is the area under the curve of accuracy against the share of tasks decided."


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
    return _marked(replace(cell, is_bold=view.wins(method, metric), chance=chance), view, method)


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
    if (gap := view.cell(method, "gap")) and math.isnan(gap.low):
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

    def row(method: str) -> dict[Cell | str, Cell | str]:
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
    cell = _marked(replace(figure(score), chance=view.chance), view, method)
    if deviation := view.cell(method, f"{view.track.spread_over}_std", of):
        return replace(cell, spread=f" ± {figure(deviation).text}")
    return cell


def _marked(cell: Cell, view: Ranking, method: str) -> Cell:
    return replace(cell, mark=SEEN) if method in view.seen_by else cell


def legend(views: Sequence[Ranking]) -> list[str]:
    notes = [INTERVALS, RANKS, BOLD, DIVISIONS, SEEN_DATA, FEW_SEEDS, DIRECTION_ALONE, COST]
    if any(rank(view, method).text == "untested" for view in views for method in view.ranks):
        notes.append(UNTESTED)
    return [*notes, *kinds_of_run(views)]


def kinds_of_run(views: Sequence[Ranking]) -> Iterator[str]:
    if any(view.version.endswith("quick") for view in views):
        yield "A quick column is short training, on a part of the tasks."
    if any(view.is_dev for view in views):
        yield "A dev column is on development draws, not on the frozen tasks."


def composition(view: Combined) -> str:
    if view.part != AVERAGE:
        return f"the mean of {listed([part.name for part in view.standings])}"
    worlds = listed(list(view.suite.worlds))
    return f"the mean of the scores on {worlds} data, in version {view.version} of the suite"


def listed(words: list[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
