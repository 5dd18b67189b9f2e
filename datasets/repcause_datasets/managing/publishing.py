"""Publishes datasets with their card, tags each version, and pins its commit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import DatasetCardData
from jinja2 import Environment, PackageLoader

from repcause_datasets.arrow import with_features
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text
from repcause_datasets.managing import loading
from repcause_datasets.recipes import RECIPES
from repcause_datasets.representations.pool_recipes import Embedded
from repcause_datasets.representations.pools import POOLS
from repcause_datasets.store import catalog, exporting, hub, parquet, pins
from repcause_datasets.store.addresses import own_repository
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.catalog import BY_STUDY
from repcause_datasets.store.hub import NotOnHub, Release, Repository, data_file, tag_of
from repcause_datasets.store.pins import Pin
from repcause_datasets.tasks import GRAPHS, RELATION_NAMES
from repcause_datasets.terminal import say

FACE_WORDS = re.compile(r"casia|celeba|face|lfw|gender|\bsex\b|race|ethnic|smiling", re.IGNORECASE)
STUDIES_TERMS = "Its terms differ by study, and some were not seen"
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
    if not (earlier := repository.releases(head)):
        _refuse_foreign_card(repository, head)
    new = _unpublished(datasets, earlier)
    tagged = {dataset.label: _tagged_commit(repository, dataset) for dataset in datasets}
    if new:
        with TemporaryDirectory() as folder:
            files = _write_tree(Path(folder), wanted.repo, new, earlier)
            message = f"Publish {', '.join(dataset.label for dataset in new)}"
            head = repository.commit(Path(folder), files, message, parent=head)
    if all(tagged.values()):
        say(f"{wanted.repo} already holds all of these; nothing was changed.")
    for label, commit in tagged.items():
        if not commit:
            repository.tag(tag_of(label), head)
    pinned = {d.label: Pin(wanted.repo, tagged[d.label] or head, d.hash) for d in datasets}
    if is_private:
        for dataset in datasets:
            old = pins.everything().get(dataset.label)
            if dataset.entry.is_shareable and old and old.repo != wanted.repo:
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
        earlier = repository.releases(repository.commit_of("main"))
    datasets = _allowed(wanted, _gather(wanted.names), is_private)
    return _write_tree(folder, wanted.repo, _unpublished(datasets, earlier), earlier)


def _gather(names: Sequence[str]) -> list[Dataset]:
    if not own_repository():
        say(NO_ADDRESS)
    if not names:
        by_study = [entry.spec for entry in catalog.live() if entry.licence == BY_STUDY]
        listed = [entry.spec for entry in catalog.live() if entry.spec not in by_study]
        names = [name for name in listed if loading.is_at_hand(name)]
        if absent := [name for name in listed if name not in names]:
            say(f"Not on this machine, and so not published: {', '.join(absent)}.")
        for name in by_study:
            say(f"Left out, unless you name it: {name}. {STUDIES_TERMS}.")
    datasets = {dataset.label: dataset for dataset in map(loading.fetch, names)}
    for dataset in datasets.values():
        if dataset.entry.licence == BY_STUDY:
            say(f"{dataset.name} belongs in a private repository. {STUDIES_TERMS}.")
    return list(datasets.values())


def _allowed(wanted: Publication, datasets: list[Dataset], is_private: bool) -> list[Dataset]:
    if wanted.private and not is_private:
        raise InvalidInput(
            f"{wanted.repo} exists and is public. Make it private on the Hub, or drop --private."
        )
    closed = [d for d in datasets if not d.entry.is_shareable]
    if is_private or wanted.has_permission or not closed:
        return datasets
    names = (f"parts of {d.name}" if d.entry.licence == BY_STUDY else d.name for d in closed)
    cause = (
        f"No licence is stated for {', '.join(names)}, and {wanted.repo} is "
        "public, or not visible as private. Use a private repository (--private, logged in), "
        "or --have-permission if the authors gave it."
    )
    if wanted.names:
        raise InvalidInput(cause)
    say(f"Left out: {cause}")
    return [dataset for dataset in datasets if dataset not in closed]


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


def _unpublished(datasets: list[Dataset], earlier: list[Release]) -> list[Dataset]:
    hashes = {release.label: release.hash for release in earlier}
    for dataset in datasets:
        if (there := hashes.get(dataset.label, dataset.hash)) != dataset.hash:
            raise InvalidInput(
                f"{dataset.label} is already published with different content (hash {there[:12]}, "
                f"here {dataset.hash[:12]}). A version never changes: publish a new one."
            )
    return [dataset for dataset in datasets if dataset.label not in hashes]


def _tagged_commit(repository: Repository, dataset: Dataset) -> str | None:
    tag = tag_of(dataset.label)
    try:
        commit = repository.commit_of(tag)
    except NotOnHub:
        return None
    there = {release.label: release.hash for release in repository.releases(commit)}
    if there.get(dataset.label) != dataset.hash:
        raise InvalidInput(
            f"The tag {tag} in {repository.name} has been moved: {commit[:12]} does not serve "
            f"{dataset.label}. Delete the tag on the Hub, then publish again."
        )
    return commit


def _release(dataset: Dataset) -> Release:
    return Release(
        name=dataset.name,
        version=dataset.version,
        hash=dataset.hash,
        rows=len(dataset.table),
        features=exporting.column_types(dataset.table),
        summary=dataset.entry.summary,
        licence=dataset.entry.licence,
        credit=dataset.entry.credit,
    )


def _write_tree(folder: Path, repo: str, new: list[Dataset], earlier: list[Release]) -> list[Path]:
    files = [folder / data_file(dataset.label) for dataset in new]
    for dataset, file in zip(new, files, strict=True):
        parquet.write_parquet(with_features(dataset.table, RELATION_NAMES), file)
    manifest = hub.Manifest(format=hub.FORMAT, releases=[*earlier, *map(_release, new)])
    write_text(listing := folder / hub.MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    write_text(card := folder / "README.md", _card(repo, manifest.releases))
    return [card, listing, *files]


def _card(repo: str, releases: list[Release]) -> str:
    """Written from the manifest, so that it covers earlier releases too."""
    is_all_mit = all(release.licence == "MIT" for release in releases)
    header = DatasetCardData(
        pretty_name="repcause",
        license="mit" if is_all_mit else "other",
        license_name=None if is_all_mit else "one-for-each-config",
        license_link=None if is_all_mit else f"https://huggingface.co/datasets/{repo}#configs",
        tags=["causal-discovery", "representation-learning"],
        configs=[_config(release) for release in releases],
    )
    recipes = [RECIPES[catalog.describe(r.name, r.version).recipe.split("@")[0]] for r in releases]
    pools = {name for recipe in recipes if isinstance(recipe, Embedded) for name in recipe.families}
    loader = PackageLoader("repcause_datasets", "managing")
    templates = Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["plain"] = _plain
    return templates.get_template("card.md").render(
        header=header.to_yaml(),
        repo=repo,
        address=own_repository(),
        releases=releases,
        example=next(filter(_holds_tasks, releases), releases[0]),
        pools={name: pool for name, pool in POOLS.items() if name in pools},
        has_faces=any(FACE_WORDS.search(f"{r.name} {r.credit} {r.features}") for r in releases),
        graphs=GRAPHS,
        find=catalog.find,
        holds_tasks=_holds_tasks,
        tag_of=tag_of,
        data_file=data_file,
    )


def _config(release: Release) -> dict[str, object]:
    """One for each version: offline, `load_dataset` goes by the config and ignores the revision."""
    split = "test" if _holds_tasks(release) else "data"
    files = [{"split": split, "path": data_file(release.label)}]
    return {"config_name": tag_of(release.label), "data_files": files}


def _holds_tasks(release: Release) -> bool:
    return release.features.get("x", "").endswith("]")


def _plain(text: str) -> str:
    """Markdown that shows as exactly this text, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&#~$!]", r"\\\g<0>", " ".join(text.split()))
