"""`repcause data pull`: brings datasets into the cache, and mends what is damaged there."""

from collections.abc import Sequence

from repcause_datasets.errors import DamagedData, DatasetUnavailable, unknown
from repcause_datasets.managing import loading
from repcause_datasets.store import cache, catalog
from repcause_datasets.store.cache import LOCAL, Dataset
from repcause_datasets.store.catalog import Entry
from repcause_datasets.store.hub import pins
from repcause_datasets.terminal import say


def wanted(specs: Sequence[str], repo: str | None) -> list[Entry]:
    """What `specs` name; without any, all that can be had without a build."""
    if repo:
        return _wanted_from(repo, specs)
    every = [*catalog.every_version(), *loading.names()]
    entries = [
        catalog.describe(*each) for each in dict.fromkeys(map(loading.resolve, specs or every))
    ]
    # What has no licence is pinned to a private repository, which most users cannot read.
    pinned = [e for e in entries if e.is_shareable and e.label in pins.everything()]
    return [entry for entry in entries if specs or entry.origin != "build" or entry in pinned]


def pull(entry: Entry, repo: str | None = None) -> Dataset:
    """From `repo` alone if it is given; else from the pin, and failing that from the origin."""
    if entry.hash and cache.path_of(entry.name, entry.version).exists():
        try:
            cached = cache.read(entry.name, entry.version, entry.hash)
            say(f"{entry.label} is already in the cache; nothing was fetched.")
            return cached
        except DamagedData:
            say(f"The cached {entry.label} is damaged or was edited. Fetching it again.")
    if repo:
        return _pull_from(repo, entry)
    dataset = loading.from_pin_or_origin(entry)
    # A bundled dataset's copy is still the damaged one if the Hub gave none.
    is_copied = entry.origin == "bundle" and cache.path_of(entry.name, entry.version).exists()
    return cache.store(dataset) if is_copied else dataset


def _pull_from(repo: str, entry: Entry) -> Dataset:
    from repcause_datasets.store.hub import download

    assert entry.hash
    pin = pins.everything().get(entry.label)
    if pin and pin.repo == repo:
        return download.at_commit(repo, pin.commit, entry.name, entry.version, entry.hash)
    return download.at_tag(repo, entry.name, entry.version, entry.hash)


def _wanted_from(repo: str, specs: Sequence[str]) -> list[Entry]:
    from repcause_datasets.store.hub import manifest
    from repcause_datasets.store.hub.client import Repository

    repository = Repository(repo)
    labels = [spec.strip().lower() for spec in specs]
    frozen = [entry for entry in catalog.entries() if entry.hash]
    known = {e.label: e for e in frozen} | {e.short_label: e for e in frozen}
    if labels and known.keys() >= set(labels):
        return [known[label] for label in labels]
    offered = [
        catalog.describe(release.name, release.version)
        for release in manifest.read(repository, repository.commit_of("main"))
        if release.version.startswith(LOCAL) or release.label in known
    ]
    if not offered:
        raise DatasetUnavailable(f"{repo} holds no dataset that this release of repcause knows.")
    known = {e.name: e for e in offered} | {e.label: e for e in offered} | known
    for label in labels:
        if label not in known:
            raise unknown(f"dataset in {repo}:", label, [entry.label for entry in offered])
    return [known[label] for label in labels] or offered
