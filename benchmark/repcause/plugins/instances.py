"""Makes a method in the caller's own process, for `repcause.method` and `infer`."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

from repcause.plugins.finding import HARNESS_SETTINGS, find, refuse_settings
from repcause.plugins.live import class_of
from repcause.plugins.loader import construct, import_class
from repcause.protocol import CausalMethod, MethodSpec
from repcause_datasets.errors import InvalidInput


def build_method(spec: MethodSpec, settings: Mapping[str, object]) -> CausalMethod:
    """An instance is copied, so that a fit leaves the caller's as it was."""
    offered = {name: value for name, value in settings.items() if name in HARNESS_SETTINGS}
    changed = {name: value for name, value in settings.items() if name not in offered}
    chosen: Mapping[str, object]
    if isinstance(spec, str | Path):
        plugin = find(spec, changed)
        cls, chosen = import_class(plugin.code), plugin.settings | plugin.unquoted
    elif isinstance(spec, type):
        cls, chosen = class_of(spec), changed
    else:
        refuse_settings(class_of(spec), settings)
        return deepcopy(spec)
    try:
        return construct(cls, chosen, offered)[0]
    except ValueError as error:  # a method refuses a setting
        raise InvalidInput(str(error)) from error
