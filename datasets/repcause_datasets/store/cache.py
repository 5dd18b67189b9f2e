"""The datasets on this machine, checked as they are read: under `REPCAUSE_HOME`, and bundled."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.arrow import is_ragged
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.files import home
from repcause_datasets.store import catalog
from repcause_datasets.store.catalog import LOCAL
from repcause_datasets.store.parquet import content_hash, holds_tasks, read_parquet, write_parquet
from repcause_datasets.tasks import with_mirrors

# Of a cache file, and of the columns of the splits and representations in it.
FORMAT_KEY, FORMAT = b"repcause.format", 1
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table whose hash has been checked. `version` is "1", "2", … or "local-<hash>"."""

    name: str
    version: str
    hash: str
    table: pa.Table

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def entry(self) -> catalog.Entry:
        return catalog.describe(self.name, self.version)

    @property
    def kind(self) -> str:
        """What the catalog says or, for a user's own, what its columns do."""
        if entry := catalog.find(self.name, self.version):
            return entry.kind
        if holds_tasks(self.table):
            if is_ragged(self.table["x"].type):
                return "pairs"
            return "representations" if "epoch" in self.table.column_names else "tasks"
        return "splits" if self.table.column_names[0] == "graph" else "attributes"


def path_of(name: str, version: str) -> Path:
    return home() / "datasets" / f"{name}@{version}.parquet"


def holds(entry: catalog.Entry) -> bool:
    return bool(entry.hash) and path_of(entry.name, entry.version).exists()


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InvalidInput(
            f"{name!r} cannot name a dataset: use up to 64 lower-case letters, digits, - and _."
        )


def keep(name: str, table: pa.Table) -> Dataset:
    check_name(name)
    return store(identified(name, table))


def identified(name: str, table: pa.Table) -> Dataset:
    """As the catalog's version if it has that hash, else under its own hash."""
    found = content_hash(table)
    known = (e.version for e in catalog.entries() if (e.name, e.hash) == (name, found))
    return Dataset(name, next(known, LOCAL + found[:12]), found, table)


def store(dataset: Dataset) -> Dataset:
    marked = dataset.table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)})
    write_parquet(marked, path := path_of(dataset.name, dataset.version))
    # Times order the user's versions, and the file system's own clock is coarse.
    os.utime(path, ns=(now := time.time_ns(), now))
    return dataset


def read(name: str, version: str, expected: str) -> Dataset:
    path = path_of(name, version)
    try:
        table = read_parquet(path)
        if int((table.schema.metadata or {}).get(FORMAT_KEY, FORMAT)) > FORMAT:
            raise DatasetUnavailable(f"{path} was written by a newer release. Upgrade repcause.")
        return verified(name, version, table.replace_schema_metadata(), expected, str(path))
    except DamagedData as error:
        raise DamagedData(
            f"{error} If it was edited, replace it: repcause data pull {name}@{version}, "
            "or import or build it again."
        ) from error


def verified(name: str, version: str, table: pa.Table, expected: str, where: str) -> Dataset:
    """Refuse a table unless its hash starts with `expected`."""
    found = content_hash(table)
    if not found.startswith(expected):
        raise DamagedData(
            f"{where} is damaged or is not {name}@{version}: "
            f"its content hash is {found[:12]}, not {expected[:12]}."
        )
    return Dataset(name, version, found, table)


def local_versions() -> dict[str, list[str]]:
    """The versions that the user built or imported, by name, newest first."""
    files = (home() / "datasets").glob(f"[!.]*@{LOCAL}*.parquet")  # macOS adds ._NAME beside NAME
    versions: dict[str, list[str]] = {}
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns, reverse=True):
        name, _, version = file.stem.partition("@")
        versions.setdefault(name, []).append(version)
    return versions


def catalog_key(entry: catalog.Entry) -> pd.DataFrame:
    """The answer key that ships with the package, so that scoring needs no dataset."""
    key = _read_shipped(entry.key_file)
    if content_hash(key) != entry.key_hash:
        raise DamagedData(f"The answer key {entry.key_file} is damaged. Reinstall repcause.")
    return key.to_pandas()


def read_bundle(entry: catalog.Entry) -> Dataset:
    assert entry.hash
    table = _read_shipped(entry.bundle_file)
    if entry.has_mirrors:
        table = with_mirrors(table)
    return verified(entry.name, entry.version, table, entry.hash, str(entry.bundle_file))


def _read_shipped(path: Path) -> pa.Table:
    try:
        return read_parquet(path)
    except DamagedData as error:
        raise DamagedData(f"{error} Reinstall repcause.") from error
