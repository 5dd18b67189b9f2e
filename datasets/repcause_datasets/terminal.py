"""Messages and progress bars, on standard error so that standard output holds only results."""

import codecs
import re
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

Item = TypeVar("Item")

LOG_SECONDS = 5.0  # between two lines of progress, at first
PLAIN_SIGNS = "repcause-plain"  # an error handler, for a terminal that has only ASCII
SIGNS = {"→": "->", "←": "<-", "±": "+-", "×": "x", "–": "-", "†": "*", "⊥": "_|_", "…": "..."}
# Control characters, those that turn the direction of writing, and halves of characters.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def _plain_signs(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(
        SIGNS.get(sign, "?") for sign in error.object[error.start : error.end]
    ), error.end


codecs.register_error(PLAIN_SIGNS, _plain_signs)


def printable(text: str) -> str:
    return UNPRINTABLE.sub("\ufffd", text)


@cache
def _console() -> "Console":
    """Markup is off so that users' names and paths stay text."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console().print(printable(message))


def progress(is_timed: bool = True) -> "Progress":
    """A progress bar that leaves nothing behind, and draws nothing into a log file.

    Its own estimate of the time left suits only short steps that are all alike.
    """
    from rich.progress import Progress, TextColumn

    _, *usual, time_left = Progress.get_default_columns()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *usual,
        *([time_left] if is_timed else []),
        console=_console(),
        transient=True,
        disable=not _console().is_terminal,
    )


def steps(items: Sequence[Item], title: str) -> Iterator[Item]:
    """Go through `items` behind a progress bar. A log gets a line now and then instead."""
    started, due = time.monotonic(), LOG_SECONDS
    with progress() as bar:
        for done, item in enumerate(bar.track(items, description=title)):
            if bar.disable and (spent := time.monotonic() - started) >= due:
                say(f"{title}: {done / len(items):.0%} after {timedelta(seconds=round(spent))}")
                due = spent + max(LOG_SECONDS, spent / 10)
            yield item
