"""What to use for what, in sentences that follow from the front page's numbers."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations_with_replacement

from repcause.board.bootstrap import shared_ranks
from repcause.board.overview import WORLDS, Overview
from repcause.board.pages.cost_figure import COST_FIGURE
from repcause.board.pages.details import AGREEMENT_PAGE, address_of
from repcause.board.pages.grids import figure
from repcause.board.pages.legends import listed
from repcause.board.pages.markdown import escape, link
from repcause.board.pages.parts import Block, Picture
from repcause.board.scores import ACCURACY, DIRECTION, best_control
from repcause.board.standings import Combined, Standings

USES = {
    "simulated": "Vectors linked by simulated functions",
    "learned": "Representations that neural networks learned",
    "real": "Real measurements",
}
CHEAP_SECONDS = 10
MOST_RIVALS = 3


def advice(overview: Overview) -> Iterator[Block]:
    if lines := [f"- {line}" for line in _uses(overview)]:
        yield "\n".join(lines)
    if names := [link(view.name, address_of(overview, view)) for view in overview.open_problems]:
        yield (
            f"**Open problems.** No method beats chance on direction in {listed(names)}: every "
            "95% interval there reaches down to 50."
        )
    if overview.overall:
        yield Picture(COST_FIGURE, "Overall against the CPU seconds of one fit and its answers")
    if agreement := list(_agreement(overview)):
        yield (
            f"**Does one table predict another?** The mean [rank correlation]({AGREEMENT_PAGE}) "
            f"is {listed(agreement)}."
        )


def _uses(overview: Overview) -> Iterator[str]:
    """Each names the columns that it rests on."""
    for view in overview.worlds:
        if methods := view.ranked("standard"):
            names = listed([f"`{table.name}`" for table in view.tables])
            choice = _choice(view, view.ranks) + _weakest(view.tables, methods[0])
            yield f"**{USES[view.part]}** ({view.title}, from {names}): {escape(choice)}"
    if (overall := overview.overall) and (methods := overall.ranked("standard")):
        choice = _choice(overall, overall.ranks) + _weakest(overview.worlds, methods[0])
        yield f"**Data of an unknown kind** (Overall): {escape(choice)}"
        choice = _choice(overall, overall.ranks, DIRECTION)
        yield f"**If you know that there is an arrow** (Direction alone): {escape(choice)}"
        cheap = [m for m in overall.ranks if overall.value(m, "cpu_seconds") < CHEAP_SECONDS]
        if set(cheap) & set(methods):
            choice = _choice(overall, cheap)
            yield f"**Under {CHEAP_SECONDS} CPU seconds** (Overall): {escape(choice)}"


def _choice(view: Combined, methods: Collection[str], metric: str = ACCURACY) -> str:
    """The best standard one of these methods, and what speaks against it."""

    def score(method: str) -> str:
        return figure(view.cell(method, metric)).text

    estimates = view.averages[metric]
    ranks = shared_ranks(
        {method: estimates[method] for method in methods if view.division[method] == "standard"}
    )
    best, *others = ranks
    text = f"{best} has {score(best)}"
    if rivals := [method for method in others if ranks[method] == 1]:
        named = rivals[:MOST_RIVALS]
        if unnamed := rivals[MOST_RIVALS:]:
            named.append(f"{len(unnamed)} more")
        text += f", but cannot be told from {listed(named)}"
    elif others:
        text += f", ahead of {others[0]} with {score(others[0])}"
    if (control := best_control(estimates)) and not view.beats_the_controls(best, metric):
        text += f". That does not clearly beat the control {control}, with {score(control)}"
    if best in view.seen_by:
        text += f". The makers of {best} saw some of this data"
        if blind := [method for method in others if method not in view.seen_by]:
            text += f"; the best unmarked score is {blind[0]}'s {score(blind[0])}"
    if outsiders := [method for method in view.ranked("open") if method in methods]:
        outsider = max(outsiders, key=lambda method: estimates[method].value)
        text += f". The open {outsider} has {score(outsider)}"
    return f"{text}."


def _weakest(parts: Sequence[Standings | Combined], method: str) -> str:
    """Of the parts where it is not the best, the one where it is furthest behind."""
    worst = max(parts, key=lambda part: part.value(method, "gap"))
    if not worst.value(method, "gap"):
        return ""
    gap, leader = figure(worst.cell(method, "gap")).text, worst.ranked("standard")[0]
    return f" On {worst.title}, {method} is {gap} points behind {leader}."


def _agreement(overview: Overview) -> Iterator[str]:
    for first, second in combinations_with_replacement(WORLDS, 2):
        if (value := overview.agreement_between(first, second)) is not None:
            among, between = f"among the {first} tables", f"between {first} and {second}"
            yield f"{value:.2f} {among if first == second else between}"
