"""Scores as cells and grids, and what their signs mean: for pages, LaTeX and the terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from repcause.board.pages.parts import Cell, Grid
from repcause.board.scores import ACCURACY, DIRECTION, PREFIXES, Score
from repcause.board.standings import Combined, Ranking, Standings
from repcause.tracks.track import AVERAGE, SEEDS, Quote, Slice

MISSING = "–"
SEEN, PROVISIONAL = "°", "†"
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

INTERVALS = "Ranges are 95% intervals over tasks and seeds."
RANKS = (
    "A method shares the rank above it (=) until a paired test separates it from that rank's "
    "leader."
)
BOLD = (
    "Bold marks a column's first rank, but only where it beats the best of the controls constant, "
    "marginals, dependence and one-side in a paired test."
)
DIVISIONS = (
    "Open methods bring their own training data and are ranked apart. Controls show what a "
    "dataset gives away, and are not ranked."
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
    return _marked(replace(cell, is_bold=view.wins(method, metric)), view, method)


def name(method: str, views: Sequence[Ranking], address: str = "", caveat: str = "") -> Cell:
    """With what a reader must know of its scores in these views."""
    division, scores = views[0].division[method], [view.cell(method) for view in views]
    asides = [] if division == "standard" else [division]
    if len(views) == 1 and method in views[0].reduced:
        asides.append("reduced")
    if caveat:
        asides.append(caveat)
    mark = PROVISIONAL if any(score.seeds < SEEDS for score in scores if score) else ""
    return Cell(method, "; ".join(asides), mark, address=address, division=division)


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


def ranking(view: Ranking, status: dict[str, str] | None = None) -> Grid:
    metrics = {score.metric for score in view.scores}
    title = TITLES[view.track.metric if isinstance(view, Standings) else ACCURACY]
    others = [m for m in ("lead", DIRECTION, "audrc", "log_loss", "cpu_seconds") if m in metrics]

    def row(method: str) -> dict[Cell | str, Cell | str]:
        gap = judged(view, method, "gap")
        is_best = method == next(iter(view.ranked(view.division[method])), None)
        return {
            "Rank": rank(view, method),
            "Method": name(method, [view]),
            Cell(title, "95%"): judged(view, method),
            TITLES["gap"]: replace(gap, aside="") if is_best else gap,
            **{TITLES[metric]: judged(view, method, metric) for metric in others},
            "Seeds": seeds(view.cell(method)),
            **({"Status": status[method]} if status else {}),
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


def beside_ours(quote: Quote, view: Standings) -> Grid:
    """Each quoted row directly beneath ours for that method."""
    rows: list[list[Cell | str]] = []
    for line in quote.lines.strip().splitlines():
        heading, *figures = (part.strip() for part in line.split("|"))
        method, _, setting = heading.partition(" ")
        detail = f", {setting.replace('=', ' = ')}" if setting else ""
        if view.cell(method):
            slices = [of.format(setting.partition("=")[2]) for of in quote.columns.values()]
            ours = [_with_deviation(view, method, of) for of in slices]
            rows.append([name(method, [view]), f"ours on {view.name}{detail}", *ours])
        theirs = [Cell(text, value=_share(text)) for text in figures]
        rows.append([Cell(method, division="standard"), f"as published{detail}", *theirs])
    return Grid(["Method", "Figures", *quote.columns], rows)


def _share(quoted: str) -> float | None:
    return None if quoted == MISSING else float(quoted.split()[0]) / 100


def _with_deviation(view: Standings, method: str, of: str) -> Cell:
    """With the track's kind of deviation."""
    if not (score := view.cell(method, view.track.metric, of)):
        return Cell(MISSING)
    cell = _marked(figure(score), view, method)
    if deviation := view.cell(method, f"{view.track.spread_over}_std", of):
        return replace(cell, spread=f" ± {figure(deviation).text}")
    return cell


def _marked(cell: Cell, view: Ranking, method: str) -> Cell:
    return replace(cell, mark=SEEN) if method in view.seen_by else cell


def kinds_of_run(views: Sequence[Ranking]) -> Iterator[str]:
    if any(view.version.endswith("quick") for view in views):
        yield "A quick column is short training, on a part of the tasks."
    if any(view.is_dev for view in views):
        yield "A dev column is on development draws, not on the frozen tasks."


def composition(view: Combined) -> str:
    if view.part != AVERAGE:
        return f"the mean of {listed([part.name for part in view.standings])}"
    worlds = listed(list(view.suite.worlds))
    return f"the mean of the worlds {worlds}, in version {view.version} of the suite"


def listed(words: list[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
