"""The commands that run the benchmark and list its methods."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from repcause.cli.options import (
    DeviceOption,
    JobsOption,
    SetOption,
    TimeoutOption,
    parse_settings,
    parse_sweep,
    split_commas,
)
from repcause.plugins.finding import find, installed_names
from repcause.tracks.suites import OVERALL
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.terminal import say

if TYPE_CHECKING:
    from repcause.board.standings import Combined, Standings
    from repcause.running.run import Report, Request


def run(
    methods: Annotated[
        list[str] | None,
        Argument(help="Names, submission folders or file.py:Class. Default: all installed."),
    ] = None,
    track: Annotated[list[str] | None, Option(help="lofo, samples, consistency or pairs.")] = None,
    dataset: Annotated[
        list[str] | None, Option(help="Default: every built-in one that is on this machine.")
    ] = None,
    seeds: Annotated[int | None, Option(help="Default: 5, or 1 with --quick or --dev.")] = None,
    quick: Annotated[bool, Option("--quick", help="Short training, a part of the tasks.")] = False,
    dev: Annotated[bool, Option("--dev", help="Score on development draws, for tuning.")] = False,
    settings: SetOption = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=V1,V2", help="With --dev: try each; repeatable.")
    ] = None,
    refresh: Annotated[
        bool,
        Option("--refresh", help="After an edit, replace protected results, as in leaderboard."),
    ] = False,
    out: Annotated[Path | None, Option(help="Default: runs/full, runs/quick or runs/dev.")] = None,
    jobs: JobsOption = None,
    timeout: TimeoutOption = TIMEOUT_SECONDS,
    device: DeviceOption = "cpu",
    scheduler: Annotated[str | None, Option(help="Address of a Dask scheduler.")] = None,
) -> None:
    """Evaluate methods, and write their results and leaderboard."""
    from repcause.running.run import Request, execute
    from repcause.running.runner import Runner

    request = Request(
        methods=methods or [],
        tracks=split_commas(track),
        datasets=split_commas(dataset),
        seeds=seeds,
        quick=quick,
        dev=dev,
        settings=parse_settings(settings),
        sweep=parse_sweep(sweep),
        refresh=refresh,
        out=out,
        runner=Runner(jobs, timeout, device, scheduler),
    )
    try:
        report = execute(request)
    except KeyboardInterrupt:
        say("Interrupted. Finished jobs are kept; the same command runs the rest.")
        raise
    for table in report.document.tables:
        _print_table(table)
    for combined in report.document.combined:
        if combined.name == OVERALL:
            _print_overall(combined)
    if report.document.tables:
        print(f"Leaderboard: {report.out.root / 'README.md'}")
    if report.out.holds_records or report.out.root.name == "leaderboard":
        _mention_what_overall_lacks(request, report)
    report.raise_for_failures()


def _print_table(table: "Standings") -> None:
    from repcause.board.pages.grids import by_slice, rank, ranking
    from repcause.board.published import published_like, side_by_side

    published = published_like(table)
    # Beside the published rows a method has a place, and a second rank would only confuse.
    without = "Rank" if published else None
    print(f"\n{table.track.label} on {table.label}: {table.track.metric} in percent\n")
    print(by_slice(table, table.slicings[0]).plain(without), end="\n\n")
    if table.track.has_decision_curve or (table.is_dev and len(table.methods) > 1):
        print(ranking(table).plain("Rank"), end="\n\n")
    if table.reduced:
        print("(reduced): it has a fixed dimension, and got wider sides' principal components.\n")
    if table.caveat:
        print(table.caveat, end="\n\n")
    for method in table.methods:
        if rank(table, method).text == "incomplete":
            print(f"{method} has no rank, as a job of one of its seeds failed or has not run.\n")
    if table.is_dev:
        print("These are development draws. They do not compare with published scores.\n")
    elif published:
        print(side_by_side(table, published).plain(), end="\n\n")


def _print_overall(overall: "Combined") -> None:
    from repcause.board.pages.grids import ranking
    from repcause.board.pages.legends import composition
    from repcause.board.published import published_like, side_by_side

    published = published_like(overall)
    print(f"\nOverall: {composition(overall)}\n")
    print((side_by_side(overall, published) if published else ranking(overall)).plain(), end="\n\n")


def _mention_what_overall_lacks(request: "Request", report: "Report") -> None:
    from repcause.submitting.paperwork import lacks_for_overall

    for spec in request.methods or installed_names():
        plugin = find(spec, request.settings)
        row = report.document.rows.get(plugin.label)
        if row and (lack := lacks_for_overall(str(spec), plugin, row, report.out)):
            say(f"{plugin.label}: {lack}")


def methods() -> None:
    """List the installed methods and controls."""
    from repcause.board.pages.parts import Grid

    plugins = map(find, installed_names())
    rows = [[plugin.name, plugin.about.division, plugin.about.description] for plugin in plugins]
    print(Grid(["Method", "Division", "What it is"], rows).plain())
