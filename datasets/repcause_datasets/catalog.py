"""The datasets that this release knows, and the hash of each version."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

CATALOG_FILE = Path(__file__).with_name("catalog.toml")
FROZEN = Path(__file__).with_name("frozen")


@dataclass(frozen=True)
class Entry:
    """One version of a dataset. Without a `hash`, only users' own copies of it exist."""

    name: str
    version: str
    kind: Literal["tasks", "representations", "table"]
    origin: Literal["bundle", "recipe", "upstream", "build"]
    summary: str
    licence: str
    credit: str
    hash: str | None = None
    key_hash: str | None = None
    rows: int | None = None
    megabytes: float | None = None

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def bundle_file(self) -> Path:
        return FROZEN / f"{self.label}.parquet"

    @property
    def key_file(self) -> Path:
        return FROZEN / f"{self.label}.key.parquet"


@cache
def entries() -> tuple[Entry, ...]:
    listed = tomllib.loads(CATALOG_FILE.read_text(encoding="utf-8"))["dataset"]
    return tuple(Entry(**fields) for fields in listed)


def find(name: str, version: str) -> Entry | None:
    return next((e for e in entries() if (e.name, e.version) == (name, version)), None)
