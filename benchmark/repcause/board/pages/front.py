"""The leaderboard's README.md: the task, the summary, each dataset, and what to use for what."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from repcause.board.document import WORLDS, Overview, is_in_suite, world_of
from repcause.board.pages import grids
from repcause.board.pages.details import AGREEMENT_PAGE, DATASETS_PAGE, METHODS_PAGE, address_of
from repcause.board.pages.figures import COST_FIGURE, TASK_FIGURE
from repcause.board.pages.grids import (
    MISSING,
    TITLES,
    figure,
    judged,
    listed,
    name,
    rank,
    with_chance,
)
from repcause.board.pages.parts import Block, Cell, Grid, Page, Picture, Section
from repcause.board.pages.writing import escape, link
from repcause.board.scores import ACCURACY, DIRECTION, best_control
from repcause.board.standings import DIVISIONS, Combined, Ranking, Standings
from repcause.intervals import shared_ranks

TASK = (
    "A task is up to 1,000 pairs of vectors (x, y), such as two models' representations of the "
    "same items. A method must say whether X causes Y, Y causes X, or neither. Scores are the "
    "percentage of tasks answered rightly."
)
STATUS = f"{grids.COST} *Reproduced* means that a maintainer ran every job again."
MARKS = f"{grids.BOLD} {grids.SEEN_DATA} {grids.FEW_SEEDS} {grids.DIVISIONS}"

Cells = dict[Cell | str, Cell | str]
USES = {
    "simulated": "Vectors linked by simulated functions",
    "learned": "Representations that neural networks learned",
    "real": "Real measurements",
}
CHEAP_SECONDS = 10
MOST_RIVALS = 3


def front_page(overview: Overview) -> Page:
    sections = []
    if overview.worlds:
        legend = " ".join(_legend(overview))
        sections.append(Section("Summary", [summary(overview), legend, f"{MARKS} {STATUS}"]))
    if overview.columns:
        legend = " ".join(_dataset_legend(overview))
        sections.append(Section("Each dataset", [by_dataset(overview), legend]))
    if to_use := list(advice(overview)):
        sections.append(Section("What to use", to_use))
    task = Picture(TASK_FIGURE, "A task of each kind, where x and y are single numbers")
    return Page("README.md", "repcause leaderboard", sections, [TASK, task])


def outside_links(overview: Overview) -> list[Cell]:
    addresses = {
        "Every score, as CSV": "scores.csv",
        "How the benchmark works": overview.address("docs/concepts.md"),
        "Findings": overview.address("docs/findings.md"),
        "Submit a method": overview.address("docs/submitting.md"),
        "The repository": overview.repository or overview.address("README.md"),
    }
    return [Cell(text, address=address) for text, address in addresses.items() if address]


def summary(overview: Overview) -> Grid:
    """Overall, its worlds, direction alone and cost."""
    overall, worlds = overview.overall, overview.worlds
    headers = {
        view: Cell(view.title, "95%" if view is overall else "", address=address_of(overview, view))
        for view in filter(None, [overall, *worlds])
    }

    def row(method: str) -> Cells:
        cells: Cells = {"Rank": rank(overall, method)} if overall else {}
        cells["Method"] = _name(overview, method, worlds, has_caveat=True)
        for view, header in headers.items():
            cells[header] = judged(view, method) if view is overall else _brief(view, method)
        if overall:
            cells[TITLES[DIRECTION]] = _brief(overall, method, DIRECTION)
            cells["Datasets seen"] = _seen(overview, overall, method)
        return cells | _about(overview, method)

    return with_chance(Grid.of([row(method) for method in ordered(overview)]), _chances(headers))


def by_dataset(overview: Overview) -> Grid:
    """Without a summary, it also says what each method costs and how far it can be trusted."""
    headers = {view: _header(overview, view) for view in overview.columns}

    def row(method: str) -> Cells:
        cells: Cells = {"Method": _name(overview, method, overview.columns, not overview.worlds)}
        cells |= {header: _brief(view, method) for view, header in headers.items()}
        return cells if overview.worlds else cells | _about(overview, method)

    return with_chance(Grid.of([row(method) for method in ordered(overview)]), _chances(headers))


def ordered(overview: Overview) -> list[str]:
    """By Overall and, without it, by the first score that a method has."""
    views = list(filter(None, [overview.overall, *overview.worlds, *overview.columns]))

    def place(method: str) -> tuple[object, ...]:
        division = DIVISIONS.index(overview.document.records[method].about.division)
        return division, [view.shortfall(method) for view in views], method

    return sorted(overview.document.records, key=place)


def _chances(headers: Mapping[Any, Cell]) -> dict[Cell | str, float]:
    """`headers` has each ranking's column."""
    chances: dict[Cell | str, float] = {header: view.chance for view, header in headers.items()}
    return chances | {TITLES[DIRECTION]: 1 / 2}


def _name(overview: Overview, method: str, views: Sequence[Ranking], has_caveat: bool) -> Cell:
    """A caveat stands in the one cell that never leaves the window."""
    caveat = overview.document.records[method].about.caveat if has_caveat else ""
    return name(method, views, overview.code_address(method), caveat)


def _header(overview: Overview, view: Standings) -> Cell:
    is_left_out = overview.overall and not is_in_suite(view)
    aside = "not in Overall" if is_left_out else world_of(view)
    return Cell(view.name, aside, address=address_of(overview, view))


def _brief(view: Ranking, method: str, metric: str = ACCURACY) -> Cell:
    if method in view.methods and method not in view.averages[ACCURACY]:
        return Cell("incomplete")
    return replace(judged(view, method, metric), aside="")


def _seen(overview: Overview, overall: Combined, method: str) -> Cell:
    if overview.document.records[method].about.seen is None:
        return Cell("not declared")
    count = sum(method in view.seen_by for view in overall.standings)
    return Cell(f"{count} of {len(overall.standings)}", value=count, least_is_best=True)


def _about(overview: Overview, method: str) -> Cells:
    about = overview.document.records[method].about
    reference = about.link or (about.paper and METHODS_PAGE)
    return {
        TITLES["cpu_seconds"]: _cost(overview, method),
        "Reference": Cell("paper", address=reference) if reference else "",
        "Status": overview.document.status[method],
    }


def _cost(overview: Overview, method: str) -> Cell:
    """Overall's or, in a folder without one, the mean over the method's datasets."""
    if overview.overall:
        return figure(overview.overall.cell(method, "cpu_seconds"))
    if not (scores := [s for view in overview.columns if (s := view.cell(method, "cpu_seconds"))]):
        return Cell(MISSING)
    return figure(scores[0]._replace(value=float(np.mean([score.value for score in scores]))))


def _legend(overview: Overview) -> Iterator[str]:
    yield "A world's score is the mean of [its datasets](README.md#each-dataset)."
    if overview.overall:
        yield f"**Overall** is {grids.composition(overview.overall)}."
        if (share := overview.share_of_variance("real")) > 1 / 2:
            yield (
                "The real datasets have few independent tasks, so they make most of its "
                f"uncertainty: {share:.0%} of the variance, for the median method."
            )
        yield f"{grids.INTERVALS} {grids.RANKS} {grids.DIRECTION_ALONE}"
        yield "*Datasets seen* counts those behind Overall that a method's makers saw."


def _dataset_legend(overview: Overview) -> Iterator[str]:
    yield f"[What each dataset is]({DATASETS_PAGE})."
    yield MARKS if overview.worlds else f"{MARKS} {STATUS}"
    yield from grids.kinds_of_run(overview.columns)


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
            f"**Does one dataset predict another?** The mean [rank correlation]({AGREEMENT_PAGE}) "
            f"is {listed(agreement)}."
        )


def _uses(overview: Overview) -> Iterator[str]:
    """Each names the columns that it rests on."""
    for view in overview.worlds:
        if methods := view.ranked("standard"):
            names = listed([f"`{part.name}`" for part in view.standings])
            choice = _choice(view, view.ranks) + _weakest(view.standings, methods[0])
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
            among, between = f"among the {first} datasets", f"between {first} and {second}"
            yield f"{value:.2f} {among if first == second else between}"
