"""Options that several commands share."""

import json
import re
from typing import Annotated

from typer import Option

from repcause_datasets.errors import InvalidInput

SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]
TimeoutOption = Annotated[float, Option(help="Seconds after which a job is stopped.")]
DeviceOption = Annotated[str, Option(help="Where neural networks run, such as cuda.")]
JobsOption = Annotated[
    int | None, Option(help="Jobs at a time. Default: one a core, or one on a GPU.")
]
MapOption = Annotated[
    list[str] | None, Option("--map", help="NAME=COLUMN, or NAME:CODE=CLASS. May be repeated.")
]
LITERALS = {"true": True, "false": False, "null": None, "none": None}


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or []:
        key, text = _split(pair, "--set takes KEY=VALUE")
        if key in settings and settings[key] != _value(text):
            raise InvalidInput(f"--set gives {key} twice. To try both, use --dev --sweep.")
        settings[key] = _value(text)
    return settings


def parse_sweep(pairs: list[str] | None) -> dict[str, list[object]]:
    """A key that is given twice gets the values of both."""
    sweep: dict[str, list[object]] = {}
    for pair in pairs or []:
        key, text = _split(pair, "--sweep takes KEY=V1,V2")
        try:
            values = json.loads(f"[{text}]")  # so that a value may itself be a list
        except ValueError:
            values = [_value(part) for part in split_commas([text])]
        if not values:
            raise InvalidInput(f"--sweep gives {key} no value.")
        sweep.setdefault(key, []).extend(values)
    return sweep


def _split(pair: str, usage: str) -> tuple[str, str]:
    key, has_value, text = (part.strip() for part in pair.partition("="))
    if not (has_value and key.isidentifier()):
        raise InvalidInput(f"{usage}, not {pair!r}.")
    return key, text


def _value(text: str) -> object:
    """JSON, or a number or truth value as Python writes it; anything else is text."""
    for parse in (json.loads, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return LITERALS.get(text.lower(), text)


def split_commas(values: list[str] | None) -> list[str]:
    """But not those in brackets, where a row's name holds its settings."""
    parts = (part for value in values or [] for part in re.split(r",(?![^(]*\))", value))
    return [part.strip() for part in parts if part.strip()]
