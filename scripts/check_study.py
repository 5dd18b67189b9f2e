"""Checks a study that is offered for real-pairs against its files, without scoring it.

    python scripts/check_study.py NAME CLONE

NAME is an entry of offered.toml. CLONE is a clone of the study's repository, at its commit.
"""

import sys
import tomllib
from pathlib import Path

from repcause_datasets.errors import InvalidInput, RepcauseError, unknown
from repcause_datasets.readers.outside.downloads import checked_copy
from repcause_datasets.readers.outside.real_pairs import sources, views

OFFERED = Path(sources.__file__).with_name("offered.toml")
LEAST_ROWS = 150


def check(name: str, clone: Path, offered: Path = OFFERED) -> str:
    entries = tomllib.loads(offered.read_text("utf-8"))
    if name not in entries:
        raise unknown(f"entry of {offered}:", name, entries)
    source = sources.Source(**{"name": name, "study": name} | entries[name])
    files = [checked_copy(name, clone / path, sha256) for path, sha256 in source.files.items()]
    x, y = sources.sides(source, files)
    if len(x) < LEAST_ROWS:
        raise InvalidInput(f"{name} has {len(x)} rows, and a study needs {LEAST_ROWS}.")
    return f"{name} gives {len([*views.tasks(name, x, y)])} tasks, from {len(x)} rows."


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        print(check(sys.argv[1], Path(sys.argv[2])))
    except RepcauseError as error:
        sys.exit(str(error))
