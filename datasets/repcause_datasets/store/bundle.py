"""The datasets and answer keys that ship with the package."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import DamagedData
from repcause_datasets.store import cache, mirrors, parquet
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.catalog import Entry


def catalog_key(entry: Entry) -> pd.DataFrame:
    """The answer key that ships with the package, so that scoring needs no dataset."""
    key = _read_shipped(entry.key_file)
    if parquet.content_hash(key) != entry.key_hash:
        raise DamagedData(f"The answer key {entry.key_file} is damaged. Reinstall repcause.")
    return key.to_pandas()


def read_bundle(entry: Entry) -> Dataset:
    assert entry.hash
    table = _read_shipped(entry.bundle_file)
    if entry.has_mirrors:
        table = mirrors.with_mirrors(table)
    return cache.verified(entry.name, entry.version, table, entry.hash, str(entry.bundle_file))


def _read_shipped(path: Path) -> pa.Table:
    try:
        return parquet.read_parquet(path)
    except DamagedData as error:
        raise DamagedData(f"{error} Reinstall repcause.") from error
