"""Options that several commands share."""

import ast
import json
import re
from contextlib import suppress
from typing import Annotated

from typer import Option

from repcause.plugins.loader import Unquoted
from repcause_datasets.errors import InvalidInput

SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]
TimeoutOption = Annotated[float, Option(help="Seconds after which a job is stopped.")]
DeviceOption = Annotated[str, Option(help="Where neural networks run, such as cuda.")]
JobsOption = Annotated[
    int | None, Option(help="Jobs at a time. Default: one a core, or one on a GPU.")
]
LITERALS = {"true": True, "false": False, "null": None, "none": None}
# A text in quotes, or one character.
PIECES = re.compile(r""""(?:\\.|[^"])*"|'(?:\\.|[^'])*'|.""", re.DOTALL)


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or []:
        key, text = _split(pair, "--set takes KEY=VALUE")
        if key in settings and settings[key] != _value(key, text):
            raise InvalidInput(f"--set gives {key} twice. To try both, use --dev --sweep.")
        settings[key] = _value(key, text)
    return settings


def parse_sweep(pairs: list[str] | None) -> dict[str, list[object]]:
    """A key that is given twice gets the values of both."""
    sweep: dict[str, list[object]] = {}
    for pair in pairs or []:
        key, text = _split(pair, "--sweep takes KEY=V1,V2")
        values = [_value(key, part) for part in _listed(text)]
        if not values:
            raise InvalidInput(f"--sweep gives {key} no value.")
        sweep.setdefault(key, []).extend(values)
    return sweep


def _split(pair: str, usage: str) -> tuple[str, str]:
    key, has_value, text = (part.strip() for part in pair.partition("="))
    if not (has_value and key.isidentifier()):
        raise InvalidInput(f"{usage}, not {pair!r}.")
    return key, text


def _listed(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes."""
    parts, depth = [""], 0
    for piece in PIECES.findall(text):
        depth += (piece in "[({") - (piece in "])}")
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def _value(key: str, text: str) -> object:
    """As JSON or Python writes it. Whether a bare word is text, the method's default decides."""
    if re.fullmatch(r"[-+]?(0\d+|\d+(_\d+)+)", text):  # such as 007, which may be a name
        return Unquoted(text)
    for parse in (json.loads, int, float):
        with suppress(ValueError):
            return parse(text)
    if not text.startswith(tuple("[({\"'")):
        return LITERALS.get(text.lower(), Unquoted(text))
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError) as error:
        raise InvalidInput(
            f"{key}={text} is neither JSON nor a Python value. Close every bracket, and put text "
            f"""in double quotes, which the shell must not remove: '{key}=["a", "b"]'."""
        ) from error


def split_commas(values: list[str] | None) -> list[str]:
    """But not those in brackets, where a method's label holds its settings."""
    return [part for value in values or [] for part in _listed(value)]
