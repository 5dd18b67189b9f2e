"""What the results show, in sentences that are computed from them, and how to read the tables."""

from collections.abc import Collection, Iterator, Sequence

from repcause.board.document import Document
from repcause.board.pages.grids import LEAST_METHODS, PROVISIONAL, SEEN, figure
from repcause.board.pages.parts import Cell
from repcause.board.scores import ACCURACY, DIRECTION, best_control
from repcause.board.standings import Combined, Ranking, Standings, View
from repcause.intervals import LEAST_UNITS, shared_ranks
from repcause.tracks.track import AVERAGE, SEEDS

CHEAP_SECONDS = 10
MOST_RIVALS = 3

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


def leaders(view: Ranking) -> list[str]:
    """The best standard method, the best open one and the best control."""
    best = [method for division in ("standard", "open") for method in view.ranked(division)[:1]]
    return [*best, *filter(None, [best_control(view.averages[ACCURACY])])]


def verdict(document: Document, view: View) -> str:
    """Which method leads, what speaks against that, and where it is furthest behind."""
    if not (methods := view.ranked("standard")):
        return ""
    text, best = _choice(view, view.ranks), methods[0]
    if isinstance(view, Combined):
        parts: Sequence[View] = document.worlds if view is document.overall else view.standings
        worst = max(parts, key=lambda part: part.value(best, "gap"))
        if worst.value(best, "gap"):
            gap, leader = _score(worst, best, "gap"), worst.ranked("standard")[0]
            text += f" On {worst.title}, {best} is {gap} points behind {leader}."
    return text


def findings(document: Document) -> Iterator[tuple[str, str]]:
    """Each has a title."""
    for view in document.frozen_columns:
        if text := _unbeaten(view):
            yield f"A shortcut holds its own on {view.name}", text
    if names := [view.name for view in document.frozen_columns if _is_unsolved(view)]:
        text = f"No method beats chance on direction in {listed(names)}"
        yield "Still unsolved", f"{text}: every 95% interval there reaches down to 50."
    if (overall := document.overall) and (methods := overall.ranked("standard")):
        text = _choice(overall, overall.ranks, DIRECTION)
        yield "If you know that one causes the other", f"On direction alone, {text}"
        cheap = [m for m in overall.ranks if overall.value(m, "cpu_seconds") < CHEAP_SECONDS]
        if set(cheap) & set(methods):
            yield f"In under {CHEAP_SECONDS} CPU seconds", f"On Overall, {_choice(overall, cheap)}"


def _score(view: Ranking, method: str, metric: str = ACCURACY) -> str:
    return figure(view.cell(method, metric)).text


def _is_unsolved(view: Standings) -> bool:
    """Whether every method's interval for direction reaches down to a coin's."""
    cells = [view.cell(method, DIRECTION) for method in view.ranks]
    return len(cells) >= LEAST_METHODS and all(cell and cell.low <= 0.5 for cell in cells)


def _unbeaten(view: Standings) -> str:
    """If the best control is ahead of every method, or no paired test puts one above it."""
    control = best_control(view.averages[ACCURACY])
    leads = [lead for method in view.ranks if (lead := view.cell(method, "lead"))]
    if not (control and leads):
        return ""
    best = max(leads, key=lambda lead: lead.value)
    if best.value > 0 and not all(lead.low <= 0 for lead in leads):  # NaN, if there is no test
        return ""
    beats = "clearly beats" if best.value > 0 else "beats"
    seen = " The control's makers saw this data." if control in view.seen_by else ""
    return (
        f"No method {beats} the control {control}, which has {_score(view, control)}. "
        f"The best, {best.method}, has {_score(view, best.method)}.{seen}"
    )


def _choice(view: Ranking, methods: Collection[str], metric: str = ACCURACY) -> str:
    """The best standard one of these methods, and what speaks against it."""

    def scored(method: str) -> str:
        return f"{method} with {_score(view, method, metric)}"

    estimates = view.averages[metric]
    ranks = shared_ranks({m: estimates[m] for m in methods if view.division[m] == "standard"})
    best, *others = ranks
    text = f"{best} has {_score(view, best, metric)}"
    if rivals := [method for method in others if ranks[method] == 1]:
        if len(unnamed := rivals[MOST_RIVALS:]) > 1:
            rivals[MOST_RIVALS:] = [f"{len(unnamed)} more"]
        text += f", but cannot be told from {listed(rivals)}"
    elif others:
        text += f", ahead of {scored(others[0])}"
    if (control := best_control(estimates)) and not view.beats_the_controls(best, metric):
        beat = "clearly beat" if estimates[best].value > estimates[control].value else "beat"
        text += f". That does not {beat} the control {scored(control)}"
    if best in view.seen_by:
        text += f". The makers of {best} saw some of this data"
        blind = [method for method in others if method not in view.seen_by]
        if blind and blind[0] == others[0]:
            text += f", and those of {blind[0]} did not"
        elif blind:
            text += f"; the best whose makers did not is {scored(blind[0])}"
    if outsiders := [method for method in view.ranked("open") if method in methods]:
        outsider = max(outsiders, key=lambda method: estimates[method].value)
        text += f". With its own training data, {outsider} has {_score(view, outsider, metric)}"
    return f"{text}."


def legend(views: Sequence[Ranking]) -> list[str]:
    notes = [INTERVALS, RANKS, BOLD, DIVISIONS, SEEN_DATA, FEW_SEEDS, DIRECTION_ALONE, COST]
    if any(view.untested for view in views):
        notes.append(UNTESTED)
    return [*notes, *_kinds_of_run(views)]


def caption_notes(
    document: Document, rows: list[list[Cell]], views: Sequence[View], metrics: Sequence[str] = ()
) -> str:
    """The meaning of each sign that these rows have, and the caveats of methods and datasets."""
    shown = [cell for row in rows for cell in row]
    names, marks = [cell for cell in shown if cell.division], {cell.mark for cell in shown}
    meanings = {
        INTERVALS: any(cell.aside and not cell.division for cell in shown),
        RANKS: any(cell.text.endswith("=") for cell in shown),
        AUDRC: "audrc" in metrics,
        BOLD: any(cell.is_bold for cell in shown),
        DIRECTION_ALONE: DIRECTION in metrics,
        COST: "cpu_seconds" in metrics,
        SEEN_DATA: SEEN in marks,
        FEW_SEEDS: PROVISIONAL in marks,
        DIVISIONS: any(cell.division != "standard" for cell in names),
    }
    notes = [meaning for meaning, is_needed in meanings.items() if is_needed]
    for cell in dict.fromkeys(names):
        caveats = [document.records[cell.text].about.caveat, document.warning(cell.text)]
        if caveat := "; ".join(filter(None, caveats)):
            notes.append(f"{cell.text}: {caveat.rstrip('.')}.")
    for view in views:
        if reduced := sorted(view.reduced.intersection(cell.text for cell in names)):
            who = listed(reduced)
            notes.append(
                f"On {view.name}, wide sides were reduced to principal components for {who}."
            )
    return " ".join([*notes, *_dataset_notes(views)])


def _dataset_notes(views: Sequence[View]) -> Iterator[str]:
    with_caveat: dict[str, list[str]] = {}
    for view in views:
        if isinstance(view, Combined):
            yield f"{view.title} is {composition(view)}."
        elif view.caveat:
            with_caveat.setdefault(view.caveat, []).append(view.name)
    yield from (f"{listed(names)}: {caveat}" for caveat, names in with_caveat.items())
    yield from _kinds_of_run(views)


def _kinds_of_run(views: Sequence[Ranking]) -> Iterator[str]:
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
