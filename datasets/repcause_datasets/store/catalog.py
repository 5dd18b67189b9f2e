"""The datasets that this release knows, and the hash of each version."""

import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

CATALOG_FILE = Path(__file__).parents[1] / "catalog.toml"
FROZEN = Path(__file__).parents[1] / "frozen"
FIRST = "1"  # what a stored name without a version means; a typed one means the newest
RETIRED_AFTER = "71c187c"  # the last commit that draws or bundles the retired versions
DEV = "dev"  # in the version of a development draw
LOCAL = "local-"  # and the start of a hash: the version of what the catalog has no hash for
NO_LICENCE = "none stated"
BY_STUDY = "differs by study"  # the licence of real-pairs
MIRRORED = ("splits", "representations")


def short_label(name: str, version: str) -> str:
    """As seeds and stored results spell it: without the first version's number."""
    return name if version == FIRST else f"{name}@{version}"


@dataclass(frozen=True)
class BuildPlan:
    """How a version of representations is learned: by one build at each of `strengths`."""

    strengths: tuple[float, ...]
    tables: int  # label distributions for each graph and strength
    test: int
    epochs: int
    kept_epochs: int
    identities: int | None = None  # it uses only the images whose identity is below this


@dataclass(frozen=True)
class Entry:
    """One version of a dataset. Without a `hash`, only users' own copies of it exist."""

    name: str
    version: str
    kind: str  # tasks, long tasks, representations, pairs, splits or attributes: see `Track.kind`
    origin: Literal["bundle", "recipe", "upstream", "build", "retired"]
    summary: str
    licence: str
    credit: str
    hash: str | None = None
    key_hash: str | None = None
    rows: int | None = None
    megabytes: float | None = None
    caveat: str = ""  # stands beside its tables
    world: Literal["simulated", "learned", "real", "other"] = "other"
    is_required: bool = False  # whether every submission must have a version of it
    needs: str = ""  # the options without which it cannot be built
    recipe: str = "synthetic"  # of the tasks that a method is fitted on
    # If the recipe can draw its like: tasks for each family and graph, and any other row count.
    per_graph: int = 0
    task_rows: int = 0
    has_tables: bool = False  # whether its tasks show the label distributions in `joints_file`
    maker: str = ""  # of other people's data: MODULE:FUNCTION, in `readers/outside/`
    plan: BuildPlan | None = None  # what `data build NAME@VERSION` follows
    by_product: str = ""  # a dataset that its build can also make, under the same terms

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def spec(self) -> str:
        """What loads it. Without a hash, that is the bare name: the user's own build."""
        return self.label if self.hash else self.name

    @property
    def dev_version(self) -> str:
        """Of its development twin: other tasks of its recipe, as many."""
        return DEV if self.version == FIRST else f"{self.version}-{DEV}"

    @property
    def is_shipped(self) -> bool:
        """Whether it needs neither a download nor a build."""
        return self.origin in ("bundle", "recipe")

    @property
    def is_shareable(self) -> bool:
        return self.licence not in (NO_LICENCE, BY_STUDY)

    @property
    def has_mirrors(self) -> bool:
        """Whether G2 and G5 are G1 and G4 swapped, which its bundle file then leaves out."""
        return self.kind in MIRRORED

    @property
    def command(self) -> str:
        """What makes it on this machine."""
        if self.origin == "upstream":
            return f"repcause data import {self.name} PATH"
        if self.origin == "retired":
            return (
                f"run `repcause data export {self.label} FILE.parquet` at the commit "
                f"{RETIRED_AFTER}, and then `repcause data import {self.label} FILE.parquet` here."
            )
        return f"repcause data build {self.name} {self.needs}".strip()

    @property
    def bundle_file(self) -> Path:
        return FROZEN / f"{self.label}.parquet"

    @property
    def key_file(self) -> Path:
        return FROZEN / f"{self.label}.key.parquet"

    @property
    def joints_file(self) -> Path:
        return FROZEN / f"{self.label}.tables.jsonl"


@cache
def entries() -> tuple[Entry, ...]:
    listed = tomllib.loads(CATALOG_FILE.read_text(encoding="utf-8"))["dataset"]
    return tuple(map(_entry, listed))


def _entry(fields: dict[str, Any]) -> Entry:
    if plan := fields.get("plan"):
        fields["plan"] = BuildPlan(**plan | {"strengths": tuple(plan["strengths"])})
    return Entry(**fields)


def find(name: str, version: str) -> Entry | None:
    return next((e for e in entries() if (e.name, e.version) == (name, version)), None)


def frozen_named(spec: str) -> Entry | None:
    """The version with a hash that NAME or NAME@VERSION means, as a user types it."""
    name, _, version = spec.strip().lower().partition("@")
    entry = find(name, version) if version else newest().get(name)
    return entry if entry and entry.hash else None


def is_dev(version: str) -> bool:
    return DEV in version.split("-")


def find_behind(name: str, version: str) -> Entry | None:
    """Like `find`, for a stored version, which may be of a development draw or a quick run."""
    number = version.partition("-")[0]
    return find(name, FIRST if number == DEV else number)


def newest() -> dict[str, Entry]:
    """The last version of each dataset, by its name."""
    return {entry.name: entry for entry in entries()}


def live() -> list[Entry]:
    return [entry for entry in entries() if entry.origin != "retired"]


def name_to_copy(name: str, version: str) -> str:
    """The bare name only where it can mean nothing else."""
    has_later = any(e.name == name and e.version != FIRST for e in entries())
    return f"{name}@{version}" if has_later else short_label(name, version)


def describe(name: str, version: str) -> Entry:
    """The catalog's entry or, for a version known only by its hash, one to stand in for it."""
    if entry := find(name, version):
        return entry
    credit = "Made by a repcause user, from data whose terms repcause does not know."
    source = newest().get(name) or next((e for e in entries() if e.by_product == name), None)
    base = source or Entry(name, version, "", "build", "", NO_LICENCE, credit)
    return replace(
        base,
        name=name,
        version=version,
        origin="upstream" if base.origin == "upstream" else "build",
        summary=f"{name}, as its maker built or imported it",
        hash=version.removeprefix(LOCAL),
        key_hash=None,
        plan=None,
        rows=None,
        megabytes=None,
    )
