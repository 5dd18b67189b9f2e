"""Messages and progress bars. They go to standard error, which leaves standard output to results."""

from rich.console import Console
from rich.progress import Progress, ProgressColumn, TextColumn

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
