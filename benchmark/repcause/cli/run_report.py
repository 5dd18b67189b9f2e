"""What `repcause run` prints of its methods' scores."""

from repcause.board.pages.grids import by_slice, rank, ranking
from repcause.board.pages.legends import composition
from repcause.board.published import published_like, side_by_side
from repcause.board.standings import Combined, Ranking, Standings
from repcause.running.run import Report
from repcause.tracks.suites import OVERALL


def print_report(report: Report) -> None:
    tables = [table for table in report.document.tables if _own(report, table)]
    for table in tables:
        _print_table(report, table)
    for combined in report.document.combined:
        if combined.name == OVERALL and _own(report, combined):
            _print_overall(report, combined)
    if tables:
        print(f"Leaderboard: {report.out.root / 'README.md'}")


def _own(report: Report, view: Ranking) -> list[str]:
    return [method for method in view.methods if method in report.labels]


def _published(report: Report, view: Ranking) -> Ranking | None:
    """A folder of records holds the published rows, so a method's rank there is the real one."""
    return None if report.out.holds_records else published_like(view, _own(report, view))


def _print_table(report: Report, table: Standings) -> None:
    methods, published, track = _own(report, table), _published(report, table), table.track
    # Beside the published rows a method has a place, and a second rank would only confuse.
    without = "Rank" if published else None
    print(f"\n{track.label} on {table.label}: {track.metric} in percent\n")
    print(by_slice(table, table.slicings[0]).only(methods).plain(without), end="\n\n")
    if track.has_decision_curve or (table.is_dev and len(methods) > 1):
        print(ranking(table).only(methods).plain(without="Rank"), end="\n\n")
    if table.reduced.intersection(methods):
        print("(reduced): it has a fixed dimension, and got wider sides' principal components.\n")
    if table.caveat:
        print(table.caveat, end="\n\n")
    for method in methods:
        if rank(table, method).text == "incomplete":
            print(f"{method} has no rank, as a job of one of its seeds failed or has not run.\n")
    if table.is_dev:
        print("These are development draws. They do not compare with published scores.\n")
    elif published:
        print(side_by_side(table, published, methods).plain(), end="\n\n")


def _print_overall(report: Report, overall: Combined) -> None:
    methods, published = _own(report, overall), _published(report, overall)
    grid = (
        side_by_side(overall, published, methods) if published else ranking(overall).only(methods)
    )
    print(f"\nOverall: {composition(overall)}\n\n{grid.plain()}\n")
