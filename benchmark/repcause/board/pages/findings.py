"""What the results show, in sentences that are computed from them."""

from collections.abc import Collection, Iterator, Sequence

from repcause.board.document import Document
from repcause.board.pages.grids import figure, listed
from repcause.board.scores import ACCURACY, DIRECTION, best_control
from repcause.board.standings import Combined, Ranking, Standings, View
from repcause.intervals import shared_ranks

CHEAP_SECONDS = 10
MOST_RIVALS = 3
LEAST_METHODS = 5  # to call a dataset an open problem, or for a correlation between two


def leaders(view: Ranking) -> list[str]:
    """The best standard method, the best open one and the best control."""
    best = [method for division in ("standard", "open") for method in view.ranked(division)[:1]]
    return [*best, *filter(None, [best_control(view.averages[ACCURACY])])]


def verdict(document: Document, view: View) -> str:
    """Which standard method leads, what speaks against that, and where it is furthest behind."""
    if not (methods := view.ranked("standard")):
        return ""
    text, best = _choice(view, methods), methods[0]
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
