"""Publishes datasets, tags each version, and pins its commit."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from repcause_datasets.arrow import with_features
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text
from repcause_datasets.managing import loading
from repcause_datasets.recipes import recipe_named
from repcause_datasets.representations.pool_recipes import Embedded
from repcause_datasets.representations.pools import POOLS
from repcause_datasets.store import catalog, exporting, parquet
from repcause_datasets.store.addresses import own_repository
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.hub import manifest, pins
from repcause_datasets.store.hub.card import write_card
from repcause_datasets.store.hub.client import NotOnHub, Repository
from repcause_datasets.store.hub.manifest import Release, tag_of
from repcause_datasets.store.hub.pins import Pin
from repcause_datasets.tasks import RELATION_NAMES
from repcause_datasets.terminal import say

NO_ADDRESS = (
    "The card cannot link to the code and the leaderboard, as this installation has no Repository "
    "under [project.urls] in pyproject.toml."
)


@dataclass(frozen=True)
class Publication:
    repo: str
    names: Sequence[str] = ()  # none means every version in the catalog that is at hand
    private: bool = False
    has_permission: bool = False


def publish(wanted: Publication) -> tuple[dict[str, Pin], Path]:
    """The pin of each dataset, and the file that they were written to."""
    repository = Repository(wanted.repo)
    datasets = _gather(wanted.names)
    try:
        is_private = repository.is_private()
    except NotOnHub:
        datasets = _allowed(wanted, datasets, wanted.private)
        repository.create(wanted.private)
        # Asked again: the repository may have existed unseen.
        is_private = repository.is_private()
    datasets = _allowed(wanted, datasets, is_private)
    head = repository.commit_of("main")
    earlier = manifest.read(repository, head)
    if not earlier:
        _refuse_foreign_card(repository, head)
    _refuse_changes(datasets, earlier)
    commits = {dataset.label: _tagged_commit(repository, dataset) for dataset in datasets}
    new = [dataset for dataset in datasets if not commits[dataset.label]]
    for batch in _one_version_each(new):
        if (releases := _merged(earlier, batch)) != earlier:
            with TemporaryDirectory() as folder:
                _write_tree(Path(folder), wanted.repo, batch, releases)
                message = f"Publish {', '.join(dataset.label for dataset in batch)}"
                head, earlier = repository.commit(Path(folder), message, parent=head), releases
        for dataset in batch:
            repository.tag(tag_of(dataset.name, dataset.version), head)
            commits[dataset.label] = head
    if not new:
        say(f"{wanted.repo} already holds all of these; nothing was changed.")
    pinned = {d.label: Pin(wanted.repo, commits[d.label] or head, d.hash) for d in datasets}
    if is_private:
        for dataset in filter(_is_shareable, datasets):
            if (old := pins.everything().get(dataset.label)) and old.repo != wanted.repo:
                say(f"{dataset.label} stays pinned to {old.repo}, as {wanted.repo} is private.")
                pinned[dataset.label] = old
    return pinned, pins.record(pinned)


def rehearse(wanted: Publication, folder: Path) -> list[Path]:
    """Write the files that `publish` would commit. Only a pinned repository is looked at."""
    repository = Repository(wanted.repo)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InvalidInput(f"--dry-run needs a new or empty folder, and {folder} is neither.")
    is_private, earlier = wanted.private, []
    if any(pin.repo == wanted.repo for pin in pins.everything().values()):
        is_private = repository.is_private()
        earlier = manifest.read(repository, repository.commit_of("main"))
    datasets = _allowed(wanted, _gather(wanted.names), is_private)
    _refuse_changes(datasets, earlier)
    published = {release.label for release in earlier}
    new = [dataset for dataset in datasets if dataset.label not in published]
    _write_tree(folder, wanted.repo, new, reduce(_merged, _one_version_each(new), earlier))
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _gather(names: Sequence[str]) -> list[Dataset]:
    """The versions of one dataset come oldest first."""
    if not own_repository():
        say(NO_ADDRESS)
    if not names:
        listed = catalog.every_version()
        names = [name for name in listed if loading.is_at_hand(name)]
        if absent := [name for name in listed if name not in names]:
            say(f"Not on this machine, and so not published: {', '.join(absent)}.")
    datasets = {dataset.label: dataset for dataset in map(loading.fetch, names)}
    return sorted(datasets.values(), key=lambda d: int(d.version) if d.version.isdecimal() else inf)


def _one_version_each(datasets: list[Dataset]) -> list[list[Dataset]]:
    """At a commit, a name means one version. So each later one needs another commit for its tag."""
    batches: dict[int, list[Dataset]] = defaultdict(list)
    earlier: Counter[str] = Counter()
    for dataset in datasets:
        batches[earlier[dataset.name]].append(dataset)
        earlier[dataset.name] += 1
    return list(batches.values())


def _allowed(wanted: Publication, datasets: list[Dataset], is_private: bool) -> list[Dataset]:
    if wanted.private and not is_private:
        raise InvalidInput(
            f"{wanted.repo} exists and is public. Make it private on the Hub, or drop --private."
        )
    closed = [d for d in datasets if not _is_shareable(d)]
    if is_private or wanted.has_permission or not closed:
        return datasets
    cause = (
        f"No licence is stated for {', '.join(d.name for d in closed)}, and {wanted.repo} is "
        "public, or not visible as private. Use a private repository (--private, logged in), "
        "or --have-permission if the authors gave it."
    )
    if wanted.names:
        raise InvalidInput(cause)
    say(f"Left out: {cause}")
    return [dataset for dataset in datasets if dataset not in closed]


def _is_shareable(dataset: Dataset) -> bool:
    return catalog.describe(dataset.name, dataset.version).is_shareable


def _refuse_foreign_card(repository: Repository, commit: str) -> None:
    try:
        card = repository.download("README.md", commit)
    except NotOnHub:
        return
    # The Hub's own form for a new repository writes a header and nothing below it.
    if re.sub(rb"(?s)\A---.*?\n---", b"", card).strip():
        raise InvalidInput(
            f"{repository.name} has a README.md that repcause did not write, and publishing would "
            "replace it. Delete that file, or choose another repository."
        )


def _refuse_changes(datasets: list[Dataset], earlier: list[Release]) -> None:
    hashes = {release.label: release.hash for release in earlier}
    for dataset in datasets:
        if (there := hashes.get(dataset.label, dataset.hash)) != dataset.hash:
            raise InvalidInput(
                f"{dataset.label} is already published with different content (hash {there[:12]}, "
                f"here {dataset.hash[:12]}). A version never changes: publish a new one."
            )


def _tagged_commit(repository: Repository, dataset: Dataset) -> str | None:
    tag = tag_of(dataset.name, dataset.version)
    try:
        commit = repository.commit_of(tag)
    except NotOnHub:
        return None
    there = {release.name: release.hash for release in manifest.read(repository, commit)}
    if there.get(dataset.name) != dataset.hash:
        raise InvalidInput(
            f"The tag {tag} in {repository.name} has been moved: {commit[:12]} does not serve "
            f"{dataset.label}. Delete the tag on the Hub, then publish again."
        )
    return commit


def _merged(earlier: list[Release], new: list[Dataset]) -> list[Release]:
    labels = {dataset.label for dataset in new}
    return [release for release in earlier if release.label not in labels] + [*map(_release, new)]


def _release(dataset: Dataset) -> Release:
    entry = catalog.describe(dataset.name, dataset.version)
    return Release(
        name=dataset.name,
        version=dataset.version,
        hash=dataset.hash,
        rows=len(dataset.table),
        features=exporting.column_types(dataset.table),
        summary=entry.summary,
        licence=entry.licence,
        credit=entry.credit,
    )


def _pools_behind(releases: list[Release]) -> list[tuple[str, ...]]:
    recipes = [recipe_named(catalog.describe(r.name, r.version).recipe) for r in releases]
    names = {name for recipe in recipes if isinstance(recipe, Embedded) for name in recipe.families}
    return [(n, p.items, p.credit, p.licence, p.model) for n, p in POOLS.items() if n in names]


def _write_tree(folder: Path, repo: str, new: list[Dataset], releases: list[Release]) -> None:
    for dataset in new:
        file = folder / manifest.data_file(dataset.name, dataset.version)
        parquet.write_parquet(with_features(dataset.table, RELATION_NAMES), file)
    write_text(folder / manifest.FILE, manifest.dump(releases))
    write_text(folder / "README.md", write_card(repo, releases, _pools_behind(releases)))
