"""The `repcause` command."""

import gc
import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from repcause.cli import benchmark, data, embed, infer, leaderboard, study
from repcause_datasets.errors import RepcauseError
from repcause_datasets.terminal import PLAIN_SIGNS, say

app = typer.Typer(
    help="Tell cause from effect between two learned representations, and compare methods that do.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(benchmark.run)
app.command()(leaderboard.leaderboard)
app.command()(leaderboard.compare)
app.command()(benchmark.methods)
app.command()(benchmark.new)
app.command()(benchmark.check)
app.command()(benchmark.audit)
app.command()(infer.infer)
app.command()(embed.embed)
app.command(context_settings=study.PASSED_ON)(study.study)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _options(
    is_asked: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if is_asked:
        print("repcause", version("repcause"))
        raise typer.Exit


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, collecting costs a large leaderboard seconds
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=PLAIN_SIGNS)
    try:
        app()
    except (RepcauseError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
