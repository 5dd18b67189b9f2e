"""Errors that a user can mend. The command line prints them as one message."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec


class RepcauseError(Exception):
    """Something the user can put right; the message says what.

    Example:
        >>> try:
        ...     repcause.TaskSource(dim=0)
        ... except repcause.RepcauseError as error:
        ...     print(error)
        dim must be a whole number of at least 1, not 0.
    """


class InvalidInput(RepcauseError, ValueError):
    """An argument, array or file that cannot be used as given."""


class DatasetUnavailable(RepcauseError):
    """A dataset that is not on this machine, or whose origin cannot be reached."""


class DamagedData(RepcauseError):
    """Stored data that is unreadable, or is not what its hash says."""


class CannotWrite(InvalidInput, OSError):
    """A full disk, or a place that is read-only."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InvalidInput:
    """The error for a name that is not among the known ones."""
    choices = list(known)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InvalidInput(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def require_extra(extra: str, *libraries: str) -> None:
    if missing := [name for name in libraries if not find_spec(name)]:
        raise DatasetUnavailable(
            f"This needs {', '.join(missing)}. Run: pip install 'repcause[{extra}]'"
        )


def cause_of(error: Exception) -> str:
    """The first line of a library's error."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
