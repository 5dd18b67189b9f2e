"""`repcause study`: one command for each function in `STUDIES`."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option, Typer

from repcause.cli.options import DeviceOption, JobsOption, TimeoutOption
from repcause.tracks.track import TIMEOUT_SECONDS

PASSED_ON = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def study(context: Context) -> None:
    """Vary one thing, and write a table and a figure. Finished encoders and jobs are kept."""
    studies()(context.args, prog_name="repcause study")


def studies() -> Typer:
    """Built late, as the other commands must not wait for the studies' imports."""
    from repcause.studies import STUDIES

    app = Typer(help=study.__doc__, no_args_is_help=True, add_completion=False)
    app.rich_markup_mode, app.pretty_exceptions_enable = None, False
    for function in STUDIES:
        app.command(function.__name__, help=function.__doc__, short_help=function.__doc__)(
            _command(function)
        )
    return app


def _command(function: Callable[..., Any]) -> Callable[..., None]:
    """With the function's options and those of a run. A dataclass stands for its fields."""
    from repcause.running.run import Request
    from repcause.running.runner import Runner
    from repcause.studies.report import check_folder

    _, *parameters = signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    name = function.__name__

    def command(
        quick: Annotated[
            bool, Option("--quick", help="Train briefly; of encoders, score one epoch.")
        ] = False,
        out: Annotated[Path, Option()] = Path("runs", "studies", name),
        jobs: JobsOption = None,
        timeout: TimeoutOption = TIMEOUT_SECONDS,
        device: DeviceOption = "cpu",
        **options: Any,
    ) -> None:
        for key, group in groups.items():
            options[key] = group(**{field: options.pop(field) for field in group.__match_args__})
        check_folder(folder := out.expanduser(), name)
        request = Request(
            seeds=1, quick=quick, out=folder / "runs", runner=Runner(jobs, timeout, device)
        )
        request.folder.prepare()
        findings = function(request, **options)
        findings.write(folder, name, quick)
        print(*(grid.plain() for grid in findings.grids), sep="\n\n")
        print(findings.note, f"Wrote {folder / 'study.md'}.", sep="\n")

    *of_a_run, _ = signature(command).parameters.values()
    own = [each for each in parameters if each.name not in groups]
    own += [each for group in groups.values() for each in signature(group).parameters.values()]
    listed = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own + of_a_run]
    vars(command)["__signature__"] = signature(command).replace(parameters=listed)
    command.__annotations__ = {each.name: each.annotation for each in listed}
    return command
