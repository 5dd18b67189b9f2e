"""Finds a dataset by name, fetches or imports it from wherever it is, and checks its hash."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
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
from repcause_datasets.files import typed_path
from repcause_datasets.store import cache, catalog, parquet, pins
from repcause_datasets.store.cache import LOCAL, Dataset
from repcause_datasets.store.catalog import DEV, FIRST, Entry
from repcause_datasets.store.pins import Pin
from repcause_datasets.tasks import TaskSet
from repcause_datasets.terminal import say

# Raised through `sys.audit` with the name, so that `repcause check` sees a fit open a dataset.
LOAD_EVENT = "repcause.load"
OUTSIDE = "repcause_datasets.readers.outside"


def load(name: str) -> TaskSet | pd.DataFrame:
    """Open a dataset, and download or draw it first if need be.

    Args:
        name: As `repcause data list` shows it. A bare name means the newest version, and
            NAME@VERSION names one. NAME@dev is its development draw: other tasks, to tune on.

    Returns:
        A TaskSet, or a DataFrame for a dataset of splits or attributes.

    Example:
        >>> repcause.load("synthetic")
        TaskSet(3000 tasks, m=100, dx=8, dy=8)
    """
    sys.audit(LOAD_EVENT, name)
    table = fetch(name).table
    return parquet.tasks_from_table(table) if parquet.holds_tasks(table) else table.to_pandas()


def versions() -> dict[str, list[str]]:
    """By name: the catalog's, then the user's own and the pinned ones, both newest first."""
    found = [(entry.name, entry.version) for entry in catalog.entries()]
    found += [(name, each) for name, own in sorted(cache.local_versions().items()) for each in own]
    pinned = (label.partition("@") for label in reversed(pins.everything()))
    found += [(name, version) for name, _, version in pinned if version.startswith(LOCAL)]
    by_name: dict[str, list[str]] = {}
    for name, version in dict.fromkeys(found):
        by_name.setdefault(name, []).append(version)
    return by_name


def names() -> list[str]:
    return list(versions())


def resolve(spec: str) -> tuple[str, str]:
    """The name and version that `spec` means.

    A bare name is the newest version or, where the catalog has no hash for it, the user's newest
    build and failing that the newest pin.
    """
    if entry := catalog.frozen_named(spec):
        return entry.name, entry.version
    name, _, version = spec.strip().lower().partition("@")
    if not (known := versions().get(name)):
        raise unknown("dataset", name, names())
    if not version:
        return name, next((each for each in known if each.startswith(LOCAL)), FIRST)
    if entry := _developed(spec):
        raise InvalidInput(
            f"{spec} is a development draw, which `load`, `data export` and `run --dev` take. "
            f"Here, name {entry.label}."
        )
    if version not in known:
        raise InvalidInput(f"{name} has no version {version}; it has {', '.join(known)}.")
    return name, version


def entry_of(spec: str) -> Entry:
    return catalog.describe(*resolve(spec))


def is_at_hand(spec: str) -> bool:
    """Whether `fetch` needs neither a network nor a build."""
    entry = entry_of(spec)
    return entry.is_shipped or cache.holds(entry)


def fetch(spec: str) -> Dataset:
    """From the bundle or the cache; failing those, from its recipe, the Hub or upstream."""
    if developed := _developed(spec):
        return development_draw(developed)
    entry = entry_of(spec)
    if entry.origin != "bundle" and entry.hash and cache.holds(entry):
        return cache.read(entry.name, entry.version, entry.hash)
    return from_origin(entry) if entry.is_shipped else _from_pin_or_origin(entry)


def pullable() -> list[Entry]:
    """All that can be had without a build."""
    entries = dict.fromkeys(map(entry_of, [*(entry.spec for entry in catalog.live()), *names()]))
    # What has no licence is pinned to a private repository, which most users cannot read.
    pinned = [e for e in entries if e.is_shareable and e.label in pins.everything()]
    return [entry for entry in entries if entry.origin != "build" or entry in pinned]


def offered(repo: str, specs: Sequence[str]) -> dict[Entry, Pin]:
    """What `specs` name in a repository, or all that it holds, pinned to its latest commit."""
    from repcause_datasets.store.hub import Repository

    repository = Repository(repo)
    commit = repository.commit_of("main")
    found = {
        catalog.describe(release.name, release.version): Pin(repo, commit, release.hash)
        for release in repository.releases(commit)
        if release.version.startswith(LOCAL) or catalog.frozen_named(release.label)
    }
    if not found:
        raise DatasetUnavailable(f"{repo} holds no dataset that this release of repcause knows.")
    known = {entry.name: entry for entry in found} | {entry.label: entry for entry in found}
    labels = [e.label if (e := catalog.frozen_named(s)) else s.strip().lower() for s in specs]
    if absent := [label for label in labels if label not in known]:
        raise unknown(f"dataset in {repo}:", absent[0], [entry.label for entry in found])
    return {known[label]: found[known[label]] for label in labels} or found


def pull(entry: Entry, pin: Pin | None = None) -> Dataset:
    """Fill or mend the cache: from `pin` alone, if it is given."""
    if entry.hash and cache.holds(entry):
        try:
            cached = cache.read(entry.name, entry.version, entry.hash)
            say(f"{entry.label} is already in the cache; nothing was fetched.")
            return cached
        except DamagedData:
            say(f"The cached {entry.label} is damaged or was edited. Fetching it again.")
    dataset = _from_hub(entry, pin) if pin else _from_pin_or_origin(entry)
    # A bundled dataset's copy is still the damaged one if the Hub gave none.
    return cache.store(dataset) if entry.origin == "bundle" and cache.holds(entry) else dataset


def development_draw(entry: Entry) -> Dataset:
    """It is the same on every call, so that settings compare."""
    return as_development_draw(entry, recipes.draw_dataset(entry, entry.dev_version))


def as_development_draw(entry: Entry, table: pa.Table) -> Dataset:
    return Dataset(entry.name, entry.dev_version, parquet.content_hash(table), table)


def _developed(spec: str) -> Entry | None:
    """The entry whose development draw `spec` names, if it names one."""
    name, _, version = spec.strip().lower().partition("@")
    if not (catalog.is_dev(version) and (entry := catalog.newest().get(name))):
        return None
    if not entry.per_graph:
        raise InvalidInput(f"{name} has no development draw, as no recipe draws tasks like it.")
    if version.removesuffix("-quick") not in (DEV, entry.dev_version, f"{entry.version}-{DEV}"):
        raise unknown("development draw", spec, [f"{name}@{entry.dev_version}"])
    return entry


def _from_hub(entry: Entry, pin: Pin) -> Dataset:
    """Nothing enters the cache before its hash is checked."""
    from repcause_datasets.store.hub import Repository

    assert entry.hash
    dataset = Repository(pin.repo).dataset(entry.name, entry.version, entry.hash, pin.commit)
    return cache.store(dataset)


def _from_pin_or_origin(entry: Entry) -> Dataset:
    if not (entry.hash and (pin := pins.everything().get(entry.label))):
        return from_origin(entry)
    try:
        return _from_hub(entry, pin)
    except (DatasetUnavailable, DamagedData) as error:
        if entry.origin in ("build", "retired"):
            hint = f" To make your own: {entry.command}" if entry.kind else ""
            raise type(error)(f"{error}{hint}") from error
        say(f"{error} Taking {entry.label} from its {entry.origin} instead.")
    return from_origin(entry)


def from_origin(entry: Entry) -> Dataset:
    if entry.origin == "bundle":
        return cache.read_bundle(entry)
    if entry.origin == "recipe":
        return admit(entry, recipes.draw_dataset(entry, entry.version), "What the recipe gave here")
    if entry.origin == "upstream":
        return admit(entry, maker_of(entry)(None), "The download")
    if entry.origin == "retired":
        raise DatasetUnavailable(f"{entry.label} is retired. To get a copy: {entry.command}")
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


def import_dataset(name: str, path: Path, mapping: Iterable[str] = ()) -> Dataset:
    """From a file or folder that the user has."""
    from repcause_datasets.readers.attributes import parse_map, read_attributes
    from repcause_datasets.readers.own_tasks import read_tasks

    path = typed_path(path)
    if not path.exists():
        raise InvalidInput(f"{path} is missing.")
    if (retired := catalog.frozen_named(name)) and retired.origin == "retired":
        return admit(retired, parquet.read_parquet(path), str(path))
    cache.check_name(name)
    listed = catalog.newest().get(name)
    if listed and not listed.maker:
        raise InvalidInput(f"{name} names a dataset of the catalog. Give yours another name.")
    is_attribute_table = listed.kind == "attributes" if listed else name.endswith("-attributes")
    if is_attribute_table:
        if path.suffix.lower() == ".npz":
            raise InvalidInput(f"{name} asks for a table of attributes. Give tasks another name.")
        read = maker_of(listed) if listed else read_attributes
        return cache.keep(name, read(path, parse_map(mapping)))
    if list(mapping):
        raise InvalidInput(f"--map describes a table of attributes, such as {name}-attributes.")
    if listed:
        return admit(listed, maker_of(listed)(path), str(path))
    return cache.keep(name, read_tasks(path))
