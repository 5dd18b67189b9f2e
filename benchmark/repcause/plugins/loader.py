"""Imports a method's code into this process and constructs the method."""

import importlib
import inspect
import re
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from repcause.plugins.code import Code
from repcause.plugins.copies import Copy
from repcause.protocol import CausalMethod
from repcause_datasets.errors import InvalidInput, unknown

LIKE_A_NUMBER = re.compile(r"[-+]?\.?\d[-+.,;:/% \dex]*[a-zA-Z]?")


class Unquoted(str):
    """What was typed for a setting and is no value of another type: text, or else a mistake."""


def import_class(code: Code) -> type:
    if code.installed:
        return _method_class(importlib.import_module(code.module), code)
    copy = Copy(code)
    return copy.bind(_method_class(copy.module, code))


def instance_in(cls: type) -> object:
    """The caller's own instance, if this is the class that `live.packed` put around one."""
    module = vars(sys.modules.get(cls.__module__, sys))
    return module.get("given") if cls.__name__ == "Method" and "pickle" in module else None


def _method_class(module: ModuleType, code: Code) -> type:
    methods = {
        name: value
        for name, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, CausalMethod)
    }
    if code.class_name:
        if code.class_name in methods:
            return methods[code.class_name]
        raise InvalidInput(f"{code.module} has no class {code.class_name} with fit and predict.")
    own = [
        value
        for value in methods.values()
        if value.__module__ == module.__name__ and not inspect.isabstract(value)
    ]
    if len(own) != 1:
        raise InvalidInput(
            f"{code.module} defines {len(own)} classes with fit and predict (or ScoreMethod "
            'subclasses with score). Define one, or name it: class = "Name" in submission.toml.'
        )
    return own[0]


def construct(
    cls: type, settings: Mapping[str, Any], offered: Mapping[str, Any]
) -> tuple[CausalMethod, dict[str, Any]]:
    """The method, and its settings with defaults filled in.

    What is `offered` goes only to a constructor that declares it.
    """
    declared = checked_defaults(cls, settings)
    given = {name: value for name, value in offered.items() if name in declared} | dict(settings)
    resolved = declared | given
    if unset := [name for name, value in resolved.items() if value is inspect.Parameter.empty]:
        raise InvalidInput(f"Every setting of {cls.__name__} needs a default: {', '.join(unset)}.")
    plain = {name: str(v) if isinstance(v, Unquoted) else v for name, v in given.items()}
    return cls(**plain), resolved


def checked_defaults(cls: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The constructor's defaults, provided that it takes these settings."""
    parameters = inspect.signature(cls).parameters.values()
    declared = {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name in sorted(settings.keys() - declared.keys()):
            if not declared:
                raise InvalidInput(f"{cls.__name__} takes no settings, so it has no {name!r}.")
            raise unknown("setting", name, declared)
    for parameter in parameters:
        text = settings.get(parameter.name)
        if isinstance(text, Unquoted) and not _may_be_text(parameter, text):
            raise InvalidInput(
                f"{parameter.name} has the default {parameter.default!r}, and {text!r} is no "
                "number, list or truth value. If you mean text, quote it: "
                f"{parameter.name}='\"{text}\"'"
            )
    return declared


def _may_be_text(parameter: inspect.Parameter, text: str) -> bool:
    if re.match(r"(?!.*\[str).*\b(str|Path|Literal)\b", str(parameter.annotation)):
        return True
    if parameter.default is None:
        return parameter.annotation is parameter.empty and not LIKE_A_NUMBER.fullmatch(text)
    return not isinstance(parameter.default, int | float | list | tuple | dict)
