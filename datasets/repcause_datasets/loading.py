"""Finds a dataset by name, wherever it is, and checks its hash."""

import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets import cache, catalog, paper, recipes, storage
from repcause_datasets.cache import LOCAL, Dataset
from repcause_datasets.catalog import Entry
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput, unknown
from repcause_datasets.tasks import TaskSet

# Raised through `sys.audit` with the name, so that `repcause check` sees a fit open a dataset.
LOAD_EVENT = "repcause.load"
DOWNLOADS: dict[str, Callable[[], pa.Table]] = {"paper": paper.download}


def load(name: str) -> TaskSet | pd.DataFrame:
    """A dataset by `name` or `name@version`; a bare name means version 1."""
    sys.audit(LOAD_EVENT, name)
    table = fetch(name).table
    return storage.tasks_from_table(table) if storage.holds_tasks(table) else table.to_pandas()


def resolve(spec: str) -> tuple[str, str]:
    """The name and version that `spec` means.

    A bare name is version 1 or, where the catalog has no hash for it, the user's newest build.
    """
    name, _, version = spec.strip().lower().partition("@")
    built = cache.local_versions()
    listed = [entry for entry in catalog.entries() if entry.name == name]
    if not listed and name not in built:
        raise unknown(
            "dataset", name, dict.fromkeys([*(e.name for e in catalog.entries()), *built])
        )
    if not version:
        is_frozen = any(entry.hash for entry in listed)
        return name, built[name][0] if name in built and not is_frozen else "1"
    versions = [entry.version for entry in listed] + built.get(name, [])
    if version not in versions:
        raise InvalidInput(f"{name} has no version {version}; it has {', '.join(versions)}.")
    return name, version


def is_at_hand(spec: str) -> bool:
    """Whether `fetch` needs neither a network nor a build."""
    name, version = resolve(spec)
    entry = catalog.find(name, version)
    is_shipped = entry is not None and entry.origin in ("bundle", "recipe")
    return is_shipped or cache.path_of(name, version).exists()


def fetch(spec: str) -> Dataset:
    """From the bundle or the cache; failing those, from its recipe or upstream into the cache."""
    name, version = resolve(spec)
    entry = catalog.find(name, version)
    if entry is None:
        return cache.read(name, version, version.removeprefix(LOCAL))
    if entry.origin == "bundle":
        return _read_bundle(entry)
    if entry.hash and cache.path_of(name, version).exists():
        return cache.read(name, version, entry.hash)
    if entry.origin == "recipe":
        return admit(entry, recipes.draw_frozen(entry.label), "What the recipe gave here")
    if entry.origin == "upstream":
        return admit(entry, DOWNLOADS[name](), "The download")
    raise DatasetUnavailable(f"{name} is not on this machine. Make it: repcause data build {name}")


def admit(entry: Entry, table: pa.Table, where: str) -> Dataset:
    """Let a table into the cache, provided it has the hash that the catalog expects."""
    if entry.hash:
        cache.verified(entry.name, entry.version, table, entry.hash, where)
    return cache.keep(entry.name, table)


def catalog_key(entry: Entry) -> pd.DataFrame:
    """The answer key that ships with the package, so that scoring needs no dataset."""
    key = _read_shipped(entry.key_file)
    if storage.content_hash(key) != entry.key_hash:
        raise DamagedData(f"The answer key {entry.key_file} is damaged. Reinstall repcause.")
    return key.to_pandas()


def _read_bundle(entry: Entry) -> Dataset:
    assert entry.hash
    table = _read_shipped(entry.bundle_file)
    return cache.verified(entry.name, entry.version, table, entry.hash, str(entry.bundle_file))


def _read_shipped(path: Path) -> pa.Table:
    try:
        return storage.read_parquet(path)
    except DamagedData as error:
        raise DamagedData(f"{error} Reinstall repcause.") from error
