"""For maintainers: write a dataset's bundle file and answer key, and print its catalog fields.

usage: python scripts/freeze.py NAME@VERSION PARQUET_FILE
       python scripts/freeze.py SOURCE-splits@VERSION    (those behind its representations)
"""

import sys
from pathlib import Path

import pyarrow as pa

from repcause_datasets.managing.builds import open_source, planned_splits
from repcause_datasets.store import catalog, parquet
from repcause_datasets.tasks import without_mirrors


def splits_behind(label: str) -> pa.Table:
    name, _, version = label.partition("-splits@")
    entry = catalog.find(f"{name}-representations", version)
    if not (entry and entry.plan):
        sys.exit(f"No plan in catalog.toml draws {label}. Give its Parquet file.")
    source = open_source(name)
    return planned_splits(source, entry.plan, source.settings)


def freeze(label: str, file: Path | None = None) -> None:
    entry = catalog.find(*label.split("@"))
    if entry is None or entry.hash:
        sys.exit(
            f"Add {label} to catalog.toml without a hash first. A frozen version stays as it is."
        )
    table = parquet.read_parquet(file) if file else splits_behind(label)
    print(f'hash = "{parquet.content_hash(table)}"')
    if parquet.holds_tasks(table):
        key = parquet.answer_key(table)
        parquet.write_parquet(key, entry.key_file)
        print(f'key_hash = "{parquet.content_hash(key)}"')
    if entry.origin == "bundle":
        stored = without_mirrors(table) if entry.has_mirrors else table
        parquet.write_parquet(stored, file := entry.bundle_file)
    print(f"rows = {len(table)}")
    if file:
        print(f"megabytes = {file.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    freeze(sys.argv[1], *map(Path, sys.argv[2:]))
