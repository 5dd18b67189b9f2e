"""The leaderboard's README.md: the task, one table of everything, and what to use for what."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from repcause.board.document import DIVISIONS, Standings
from repcause.board.overview import Overview, combined, world_of
from repcause.board.pages.details import AGREEMENT_PAGE, DATASETS_PAGE, METHODS_PAGE, track_page
from repcause.board.pages.figures import TASK_FIGURE
from repcause.board.pages.grids import MISSING, Grid, percent, rank, with_bounds
from repcause.board.pages.markdown import bold, escape, link, marked, page, table
from repcause.tracks import TRACKS
from repcause.tracks.track import SEEDS

TASK = (
    "A task is up to 1,000 pairs of vectors (x, y), such as two models' representations of the "
    "same items. A method must say whether X causes Y, Y causes X, or neither."
)
USES = {
    "simulated": "Vectors linked by simulated functions",
    "learned": "Representations that neural networks learned",
    "real": "Real measurements",
    "other": "Other data",
}
CHEAP_SECONDS = 10
MOST_RIVALS = 3


def front_page(overview: Overview) -> str:
    tracks = [t for t in TRACKS if any(view.track is t for view in overview.document.tables)]
    links = [link(track.title, track_page(track)).markdown for track in tracks]
    links += [f"[Methods]({METHODS_PAGE})", "[Every number, as CSV](scores.csv)"]
    if overview.document.code:  # only then do the docs lie beside the folder
        links.insert(0, "[How the benchmark works](../docs/concepts.md)")
    advice = "\n".join(f"- {line}" for line in _advice(overview))
    return page(
        [
            "# repcause leaderboard",
            TASK,
            f"![A task of each kind, where x and y are single numbers]({TASK_FIGURE})",
            table(summary(overview)),
            " ".join(_legend(overview)),
            advice and f"## What to use\n\n{advice}",
            _agreement(overview),
            f"**In detail:** {' · '.join(links)}",
        ]
    )


def summary(overview: Overview) -> Grid:
    """Methods × datasets."""
    document, overall = overview.document, overview.overall

    def cells(method: str) -> dict[str, str]:
        about, seconds = document.rows[method].about, overview.cpu_seconds(method)
        reference = about.link or (about.paper and METHODS_PAGE)
        has_overall = overall.cell(method) is not None
        return {
            "Rank": rank(overall, method) if has_overall else _unranked(about.division),
            "Method": link(method, document.code.get(method, "")),
            **({"Overall (95%)": with_bounds(overall.cell(method))} if overall.scores else {}),
            **{_heading(overview, view): _score(view, method) for view in overview.columns},
            "CPU s": MISSING if seconds is None else f"{seconds:.0f}",
            "Reference": link("paper", reference) if reference else "",
            "Status": _status(overview, method),
        }

    rows = [cells(method) for method in sorted(document.rows, key=lambda m: _place(overview, m))]
    return Grid(list(rows[0]), [list(row.values()) for row in rows])


def _place(overview: Overview, method: str) -> tuple[object, ...]:
    """By the overall score and, without one, by the first column that the row has."""
    cells = [view.cell(method) for view in (overview.overall, *overview.columns)]
    division = DIVISIONS.index(overview.document.rows[method].about.division)
    return division, [-cell.value if cell else 1 for cell in cells], method


def _unranked(division: str) -> str:
    return MISSING if division == "standard" else division


def _heading(overview: Overview, view: Standings) -> str:
    name, world = overview.heading(view), world_of(view)
    if view.track.version > 1:
        name += f" ({view.track.label})"
    return marked(f"{name} ({world})", f"*{world}* {link(name, track_page(view.track)).markdown}")


def _score(view: Standings, method: str) -> str:
    if method in view.methods and method not in view.averages:
        return "incomplete"
    leads = method in view.ranked("standard") and view.value(method, "rank") == 1
    return bold(percent(view.cell(method))) if leads else percent(view.cell(method))


def _status(overview: Overview, method: str) -> str:
    cells = [view.cell(method) for view in overview.columns]
    is_provisional = any(cell.seeds < SEEDS for cell in cells if cell)
    status = overview.document.status[method] + ("†" if is_provisional else "")
    caveat = overview.document.rows[method].about.caveat
    return f"{status}; {caveat}" if caveat else status


def _legend(overview: Overview) -> Iterator[str]:
    yield (
        "Scores are the percentage of tasks answered rightly. Chance is 33, or 50 where every "
        "task has an arrow, as in the Tübingen pairs. "
        f"[What each dataset is]({DATASETS_PAGE})."
    )
    if names := [overview.heading(view) for view in overview.overall_columns]:
        yield f"**Overall** is the plain mean of the tables that need no download: {_and(names)}."
    yield (
        "A method shares the rank above it (=) until a paired test separates it from that rank's "
        "leader. Bold marks a column's first rank. *Open* methods bring their own training data "
        "and are ranked apart. *Controls* show what a dataset gives away. *CPU s* is for one fit "
        "and its answers, on whichever machine ran it. *Reproduced* means that a maintainer ran "
        f"every job again. † marks a provisional row, of fewer than {SEEDS} seeds."
    )
    if any(view.version.endswith("quick") for view in overview.columns):
        yield "A *quick* column is short training, on a part of the tasks."
    if any(view.is_dev for view in overview.columns):
        yield "A *dev* column is on development draws, not on the frozen tasks."


def _advice(overview: Overview) -> Iterator[str]:
    methods = overview.document.rows
    choices = {USES[world]: (views, list(methods)) for world, views in overview.worlds.items()}
    cheap = [m for m in methods if (overview.cpu_seconds(m) or 0) < CHEAP_SECONDS]
    choices[f"Under {CHEAP_SECONDS} CPU s, overall"] = overview.overall_columns, cheap
    for use, (columns, candidates) in choices.items():
        view = combined(columns, candidates)
        if view.ranked("standard"):
            yield f"**{use}:** {escape(_choice(overview, view, columns))}"


def _choice(overview: Overview, view: Standings, columns: list[Standings]) -> str:
    best, *others = view.ranked("standard")
    text = f"{best} has the best mean of these columns, {percent(view.cell(best))}"
    if rivals := [method for method in others if view.value(method, "rank") == 1]:
        named = rivals[:MOST_RIVALS]
        if unnamed := rivals[MOST_RIVALS:]:
            named.append(f"{len(unnamed)} more")
        text += f", but cannot be told from {_and(named)}"
    elif others:
        text += f", ahead of {others[0]} with {percent(view.cell(others[0]))}"
    for outsider in view.ranked("open")[:1]:
        text += f". The open {outsider} has {percent(view.cell(outsider))}"
    if lost := [column for column in columns if column.value(best, "rank") > 1]:
        worst = max(lost, key=lambda column: column.value(best, "gap"))
        text += (
            f". On {overview.heading(worst)}, {best} is {percent(worst.cell(best, 'gap'))} "
            f"points behind {worst.ranked('standard')[0]}"
        )
    return f"{text}."


def _agreement(overview: Overview) -> str:
    parts = [
        f"{value:.2f} " + (f"among the {a} tables" if a == b else f"between {a} and {b}")
        for a, b in combinations_with_replacement(overview.worlds, 2)
        if (value := overview.agreement_between(a, b)) is not None
    ]
    if not parts:
        return ""
    return (
        f"**Does one table predict another?** The mean [rank correlation]({AGREEMENT_PAGE}) "
        f"is {_and(parts)}."
    )


def _and(words: list[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
