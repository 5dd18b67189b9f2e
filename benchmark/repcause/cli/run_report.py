"""What `repcause run` prints: its methods' scores, beside those that this release publishes."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from repcause.board.collect import Sheet, collect
from repcause.board.development import with_baselines
from repcause.board.pages.grids import by_slice, rank, ranking, seeds, with_bounds
from repcause.board.pages.parts import Grid, Line
from repcause.board.pages.sentences import composition
from repcause.board.scores import ACCURACY, DIRECTION, Score, Scorer, difference
from repcause.board.standings import Combined, Ranking, Standings, standings_of
from repcause.plugins.finding import find, installed_names, own_modules
from repcause.running.run import Report, Request
from repcause.submitting.checking import lacks_for_overall
from repcause.tracks.suites import OVERALL
from repcause.tracks.track import AVERAGE
from repcause_datasets.terminal import say

SCORES_FILE = Path(__file__).parents[1] / "board" / "published.csv"


def print_report(request: Request, report: Report) -> None:
    views = [view for view in report.document.standings if _own(report, view)]
    sheets = collect(report.out).sheets if any(view.is_dev for view in views) else []
    draws = {sheet.label: sheet for sheet in with_baselines(sheets)}
    for view in views:
        _print_dataset(report, view)
        if view.is_dev:
            _print_beside_the_baselines(draws[view.label], _own(report, view))
    for combined in report.document.combined:
        if combined.name == OVERALL and _own(report, combined):
            _print_overall(report, combined)
    root = report.out.root
    if views and report.out.holds_records:
        print(f"The pages stay as they were. `repcause leaderboard {root}` rebuilds them.")
    elif views:
        print(f"Leaderboard: {root / 'README.md'}")
    if not request.dev and (report.out.holds_records or root.name == "leaderboard"):
        for spec in request.methods or installed_names():
            plugin = find(spec, request.settings)
            record = report.document.records.get(plugin.label)
            if record and (lack := lacks_for_overall(plugin, record, report.out)):
                say(f"{plugin.label}: {lack}")


def _own(report: Report, view: Ranking) -> list[str]:
    return [method for method in view.methods if method in report.labels]


def _published(report: Report, view: Ranking) -> Ranking | None:
    """A folder of records holds the published methods, so a method's rank there is the real one."""
    return None if report.out.holds_records else published_like(view, _own(report, view))


def _print_dataset(report: Report, view: Standings) -> None:
    methods, published, track = _own(report, view), _published(report, view), view.track
    # Beside the published methods a method has a place, and a second rank would only confuse.
    without = "Rank" if published else None
    print(f"\n{track.name} on {view.label}: {track.metric} in percent\n")
    print(by_slice(view, view.slicings[0]).only(methods).plain(without), end="\n\n")
    if track.has_decision_curve:
        print(ranking(view).only(methods).plain(without="Rank"), end="\n\n")
    if view.reduced.intersection(methods):
        print("(reduced): it has a fixed dimension, and got wider sides' principal components.\n")
    if view.caveat:
        print(view.caveat, end="\n\n")
    for method in methods:
        if rank(view, method).text == "incomplete":
            print(f"{method} has no rank, as a job of one of its seeds failed or has not run.\n")
    if published:
        print(side_by_side(view, published, methods).plain(), end="\n\n")


def _print_beside_the_baselines(sheet: Sheet, methods: list[str]) -> None:
    """The run's best method is set against each of the others, on the same tasks."""
    baselines = own_modules()
    records = {m: r for m, r in sheet.records.items() if m in methods or m in baselines}
    with threadpool_limits(1, "blas"):
        view = standings_of(Scorer(replace(sheet, records=records)), records)
    averages = view.averages[ACCURACY]
    ordered = sorted(averages, key=view.shortfall)
    if best := next((method for method in ordered if method in methods), None):
        rows: list[Line] = []
        for m in ordered:
            lead = Score(m, AVERAGE, "lead", seeds=0, **difference(averages[best], averages[m]))
            scores = [view.cell(m), view.cell(m, DIRECTION), None if m == best else lead]
            origin = "← this run" if m in methods else view.division[m].replace("standard", "")
            rows.append([m, *map(with_bounds, scores), origin])
        headers = ["Method", "Average (95%)", "Direction alone", f"{best} is ahead by", ""]
        print(Grid(headers, rows).plain(), end="\n\n")
    if view.version.endswith("quick"):
        print("The baselines that ship with repcause were trained in full.")
    print("These are development draws. They do not compare with published scores.\n")


def _print_overall(report: Report, overall: Combined) -> None:
    methods, published = _own(report, overall), _published(report, overall)
    grid = (
        side_by_side(overall, published, methods) if published else ranking(overall).only(methods)
    )
    print(f"\nOverall: {composition(overall)}\n\n{grid.plain()}\n")


def published_like(new: Ranking, methods: Collection[str]) -> Ranking | None:
    """The published ranking of that track and dataset; a quick run gets the full one.

    There is none if these methods are all published.
    """
    if not SCORES_FILE.exists():
        return None
    text_columns = dict.fromkeys(["method", "version", "slice"], str)
    lines = pd.read_csv(SCORES_FILE, dtype=text_columns, keep_default_na=False, na_values=[""])
    track, dataset, version = new.place[0], new.dataset, new.version.removesuffix("-quick")
    lines = lines.query("track == @track and dataset == @dataset and version == @version")
    if lines.empty or set(methods) <= set(lines["method"]):
        return None
    division = dict(zip(lines["method"], lines["division"], strict=True))
    scores = [Score(*line) for line in lines[list(Score._fields)].itertuples(index=False)]
    return Ranking(place=(track, dataset, version), division=division, scores=scores)


def side_by_side(new: Ranking, published: Ranking, methods: Collection[str]) -> Grid:
    """Sorted by score but not ranked together: a quick run is not the same exam."""
    rows = [(new.cell(m), f"← this run{_place(new, m, published)}") for m in methods]
    rows += [(published.cell(m), f"published, {_rank(published, m)}") for m in published.methods]
    scored = sorted(((cell, origin) for cell, origin in rows if cell), key=lambda r: -r[0].value)
    return Grid(
        ["Method", "Average (95%)", "Seeds", ""],
        [[cell.method, with_bounds(cell), seeds(cell), origin] for cell, origin in scored],
    )


def _rank(published: Ranking, method: str) -> str:
    return "control" if published.division[method] == "control" else rank(published, method).text


def _place(new: Ranking, method: str, published: Ranking) -> str:
    """Where its score would stand among the published methods of its division."""
    quick = "" if new.is_frozen else " (quick)"
    if method not in new.ranked(division := new.division[method]):
        return quick
    others = [published.value(other) for other in published.ranked(division) if other != method]
    ahead = sum(value > new.value(method) for value in others)
    return f"{quick}: place {ahead + 1} of {len(others) + 1} in the {division} division"
