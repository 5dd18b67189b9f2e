"""The commands on methods: `run`, `methods`, `new`, `check` and `audit`."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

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
from repcause.plugins.about import checked_name
from repcause.plugins.finding import find, installed_names, require_free_name
from repcause.running.exchange import FAIL, Finding
from repcause.storing.folder import OutputFolder
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import InvalidInput, RepcauseError
from repcause_datasets.files import writing
from repcause_datasets.terminal import say

TEMPLATE = Path(__file__).parents[1] / "submitting" / "template"
MethodArgument = Annotated[str, Argument(help="A name, a submission folder or file.py:Class.")]


def run(
    methods: Annotated[
        list[str] | None,
        Argument(help="Names, submission folders or file.py:Class. Default: all installed."),
    ] = None,
    track: Annotated[list[str] | None, Option(help="lofo, samples, consistency or pairs.")] = None,
    dataset: Annotated[
        list[str] | None, Option(help="Datasets, worlds or overall. Default: overall, if at hand.")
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
    from repcause.cli.run_report import print_report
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
    print_report(request, report)
    report.raise_for_failures()


def methods() -> None:
    """List the installed methods and controls."""
    from repcause.board.pages.parts import Grid

    plugins = map(find, installed_names())
    rows = [[plugin.name, plugin.about.division, plugin.about.description] for plugin in plugins]
    print(Grid(["Method", "Division", "What it is"], rows).plain())


def new(name: str) -> None:
    """Start submissions/NAME with a method that works."""
    require_free_name(checked_name(name))
    folder = Path("submissions", name)
    if folder.exists() or folder.is_symlink():
        raise InvalidInput(f"{folder} exists already. Choose another name.")
    with writing(folder):
        folder.mkdir(parents=True)
        for template in TEMPLATE.glob("[!.]*.txt"):
            shutil.copyfile(template, folder / template.stem)
    print(f"Wrote {folder}/method.py and submission.toml. Edit them, then:")
    print(f"  repcause check {folder}")
    print(f"  repcause run {folder} --dev      # to tune")
    print(f"  repcause run {folder} --quick    # for a provisional score")


def check(
    method: MethodArgument,
    settings: SetOption = None,
    timeout: TimeoutOption = 300,
    device: DeviceOption = "cpu",
) -> None:
    """Test that a method keeps the contract. This runs its code."""
    from repcause.running.runner import Runner
    from repcause.submitting.checking import check_contract

    plugin = find(method, parse_settings(settings))
    _report(plugin.label, check_contract(plugin, Runner(timeout=timeout, device=device)))


def audit(
    method: MethodArgument,
    leaderboard: Annotated[Path, Option(help="Where its results are.")] = Path("leaderboard"),
    reproduce: Annotated[
        bool, Option("--reproduce", help="For maintainers: run it all again, and mark it.")
    ] = False,
    settings: SetOption = None,
    timeout: TimeoutOption = TIMEOUT_SECONDS,
) -> None:
    """Check a submission as its pull request is checked: run it again, and on new tasks."""
    from repcause.submitting.audit import Audit

    checks = Audit(method, parse_settings(settings), OutputFolder(leaderboard), timeout)
    _report(checks.plugin.label, checks.findings(reproduce))


def _report(label: str, findings: Iterable[Finding]) -> None:
    failed = []
    for finding in findings:
        print(finding, flush=True)
        if finding.verdict == FAIL:
            failed.append(finding.requirement)
    if failed:
        raise RepcauseError(f"{label} failed: {'; '.join(failed)}.")
    print(f"{label} passes.")
