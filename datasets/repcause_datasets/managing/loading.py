"""Finds a dataset by name, wherever it is, and checks its hash."""

import sys
from collections.abc import Callable
from pkgutil import resolve_name

import pandas as pd
import pyarrow as pa

from repcause_datasets import recipes
from repcause_datasets.errors import (
    CannotWrite,
    DamagedData,
    DatasetUnavailable,
    InvalidInput,
    unknown,
)
from repcause_datasets.store import bundle, cache, catalog, parquet
from repcause_datasets.store.cache import LOCAL, Dataset
from repcause_datasets.store.catalog import BARE_VERSION, Entry
from repcause_datasets.store.hub import pins
from repcause_datasets.tasks import TaskSet
from repcause_datasets.terminal import say

# Raised through `sys.audit` with the name, so that `repcause check` sees a fit open a dataset.
LOAD_EVENT = "repcause.load"
OUTSIDE = "repcause_datasets.readers.outside"


def load(name: str) -> TaskSet | pd.DataFrame:
    """A dataset by `name` or `name@version`; a bare name means version 1.

    `name@dev` and `name@2-dev` are the development draws that `--dev` scores on.
    """
    sys.audit(LOAD_EVENT, name)
    mention_newer_version(name)
    table = fetch(name).table
    return parquet.tasks_from_table(table) if parquet.holds_tasks(table) else table.to_pandas()


def mention_newer_version(spec: str) -> None:
    """For a name as a user typed it."""
    for entry in catalog.newest():
        if entry.name == spec.strip().lower() and entry.version != BARE_VERSION:
            say(f"{entry.name} means version 1. The leaderboard ranks {entry.label}.")


def names() -> list[str]:
    """The catalog's datasets, then the user's and the pinned ones."""
    listed = (entry.name for entry in catalog.entries())
    pinned = (label.partition("@")[0] for label in pins.everything())
    return list(dict.fromkeys([*listed, *sorted(cache.local_versions()), *pinned]))


def versions(name: str) -> list[str]:
    """The catalog's, then those known only by their hash, newest first."""
    listed = [entry.version for entry in catalog.entries() if entry.name == name]
    others = cache.local_versions().get(name, []) + pins.versions(name)
    return list(
        dict.fromkeys(listed + [version for version in others if version.startswith(LOCAL)])
    )


def resolve(spec: str) -> tuple[str, str]:
    """The name and version that `spec` means.

    A bare name is version 1 or, where the catalog has no hash for it, the user's newest build
    and failing that the newest pin.
    """
    name, _, version = spec.strip().lower().partition("@")
    if (entry := catalog.find(name, version or BARE_VERSION)) and entry.hash:
        return name, entry.version
    if not (known := versions(name)):
        listed = [entry.short_label for entry in catalog.entries()]
        raise unknown("dataset", name, dict.fromkeys([*listed, *names()]))
    if not version:
        return name, next((each for each in known if each.startswith(LOCAL)), BARE_VERSION)
    if entry := _developed(spec):
        raise InvalidInput(f"{spec} is a development draw: name {entry.label}; a run takes --dev.")
    if version not in known:
        raise InvalidInput(f"{name} has no version {version}; it has {', '.join(known)}.")
    return name, version


def is_at_hand(spec: str) -> bool:
    """Whether `fetch` needs neither a network nor a build."""
    name, version = resolve(spec)
    return catalog.describe(name, version).is_shipped or cache.path_of(name, version).exists()


def fetch(spec: str) -> Dataset:
    """From the bundle or the cache; failing those, from its recipe, the Hub or upstream."""
    if developed := _developed(spec):
        return development_draw(developed)
    entry = catalog.describe(*resolve(spec))
    if entry.origin == "bundle":
        return bundle.read_bundle(entry)
    if entry.hash and cache.path_of(entry.name, entry.version).exists():
        return cache.read(entry.name, entry.version, entry.hash)
    return from_origin(entry) if entry.origin == "recipe" else from_pin_or_origin(entry)


def development_draw(entry: Entry) -> Dataset:
    """It is the same on every call, so that settings compare."""
    return as_development_draw(entry, recipes.draw_dataset(entry, entry.dev_version))


def as_development_draw(entry: Entry, table: pa.Table) -> Dataset:
    return Dataset(entry.name, entry.dev_version, parquet.content_hash(table), table)


def _developed(spec: str) -> Entry | None:
    """The entry whose development draw `spec` names, if it names one."""
    name, _, version = spec.strip().lower().partition("@")
    entry = catalog.find_behind(name, version)
    if not (entry and catalog.is_dev(version)):
        return None
    if not entry.per_graph:
        raise InvalidInput(f"{name} has no development draw, as no recipe draws tasks like it.")
    if version.removesuffix("-quick") != entry.dev_version:
        drawn = [f"{name}@{each.dev_version}" for each in catalog.entries() if each.name == name]
        raise unknown("development draw", spec, drawn)
    return entry


def from_pin_or_origin(entry: Entry) -> Dataset:
    if not (entry.hash and (pin := pins.everything().get(entry.label))):
        return from_origin(entry)
    from repcause_datasets.store.hub import download

    try:
        return download.at_commit(pin.repo, pin.commit, entry.name, entry.version, entry.hash)
    except (DatasetUnavailable, DamagedData) as error:
        if entry.origin == "build":
            hint = f" To make your own: {entry.command}" if entry.kind else ""
            raise type(error)(f"{error}{hint}") from error
        say(f"{error} Taking {entry.label} from its {entry.origin} instead.")
    return from_origin(entry)


def from_origin(entry: Entry) -> Dataset:
    if entry.origin == "bundle":
        return bundle.read_bundle(entry)
    if entry.origin == "recipe":
        return admit(entry, recipes.draw_dataset(entry, entry.version), "What the recipe gave here")
    if entry.origin == "upstream":
        return admit(entry, maker_of(entry)(None), "The download")
    raise DatasetUnavailable(f"{entry.name} is not on this machine. Make it: {entry.command}")


def maker_of(entry: Entry) -> Callable[..., pa.Table]:
    """Only the package's own catalog names makers: nothing from the Hub ever does."""
    maker: Callable[..., pa.Table] = resolve_name(f"{OUTSIDE}.{entry.maker}")
    return maker


def admit(entry: Entry, table: pa.Table, where: str) -> Dataset:
    """Let a table into the cache, provided it has the hash that the catalog expects."""
    if not entry.hash:
        return cache.keep(entry.name, table)
    dataset = cache.verified(entry.name, entry.version, table, entry.hash, where)
    try:
        cache.store(dataset)
    except CannotWrite as error:
        if entry.origin != "recipe":
            raise
        say(f"{error} Until then, {entry.label} is drawn anew each time.")
    return dataset
