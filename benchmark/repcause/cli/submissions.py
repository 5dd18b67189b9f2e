"""The commands that take a method from an idea to a row that can be believed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from repcause.cli.options import DeviceOption, SetOption, TimeoutOption, parse_settings
from repcause.plugins.finding import find
from repcause.storing.folder import OutputFolder
from repcause.submitting.scaffold import create_submission
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import RepcauseError

if TYPE_CHECKING:
    from repcause.running.exchange import Finding

MethodArgument = Annotated[str, Argument(help="A name, a submission folder or file.py:Class.")]


def new(name: str) -> None:
    """Start submissions/NAME with a method that works."""
    folder = create_submission(name)
    print(f"Wrote {folder}/method.py and submission.toml. Edit them, then:")
    print(f"  repcause check {folder}")
    print(f"  repcause run {folder} --dev      # to tune")
    print(f"  repcause run {folder} --quick    # for a provisional row")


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
        bool, Option("--reproduce", help="For maintainers: run it all again, and mark the row.")
    ] = False,
    settings: SetOption = None,
    timeout: TimeoutOption = TIMEOUT_SECONDS,
) -> None:
    """Check a submission as its pull request is checked: run it again, and on new tasks."""
    from repcause.submitting.audit import Audit

    checks = Audit(method, parse_settings(settings), OutputFolder(leaderboard), timeout)
    _report(checks.plugin.label, checks.findings(reproduce))


def _report(label: str, findings: Iterable["Finding"]) -> None:
    from repcause.running.exchange import FAIL

    failed = []
    for finding in findings:
        print(finding, flush=True)
        if finding.verdict == FAIL:
            failed.append(finding.requirement)
    if failed:
        raise RepcauseError(f"{label} failed: {'; '.join(failed)}.")
    print(f"{label} passes.")
