"""For maintainers: write a dataset's bundle file and answer key, and print its catalog fields.

usage: python scripts/freeze.py NAME@VERSION PARQUET_FILE
"""

import sys
from pathlib import Path

from repcause_datasets.store import catalog, mirrors, parquet


def freeze(label: str, file: Path) -> None:
    entry = catalog.find(*label.split("@"))
    if entry is None or entry.hash:
        sys.exit(
            f"Add {label} to catalog.toml without a hash first. A frozen version stays as it is."
        )
    table = parquet.read_parquet(file)
    print(f'hash = "{parquet.content_hash(table)}"')
    if parquet.holds_tasks(table):
        key = parquet.answer_key(table)
        parquet.write_parquet(key, entry.key_file)
        print(f'key_hash = "{parquet.content_hash(key)}"')
    if entry.origin == "bundle":
        stored = mirrors.without_mirrors(table) if entry.has_mirrors else table
        parquet.write_parquet(stored, file := entry.bundle_file)
    print(f"rows = {len(table)}\nmegabytes = {file.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    freeze(sys.argv[1], Path(sys.argv[2]))
