"""Messages and progress bars, on standard error so that standard output holds only results."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, ProgressColumn, TextColumn

Item = TypeVar("Item")

# Markup is off so that users' names and paths stay text.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def progress(*columns: ProgressColumn) -> Progress:
    """A progress bar that leaves nothing behind, and draws nothing into a log file."""
    _, *usual = Progress.get_default_columns()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *usual,
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


def steps(items: Sequence[Item], title: str) -> Iterator[Item]:
    """Go through `items` behind a progress bar."""
    with progress() as bar:
        yield from bar.track(items, description=title)
