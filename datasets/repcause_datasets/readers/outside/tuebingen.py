"""Reads the Tübingen cause-effect pairs."""

from pathlib import Path

import pyarrow as pa

from repcause_datasets.readers.outside import downloads
from repcause_datasets.readers.own_tasks import checked_tasks, pair_name, read_folder
from repcause_datasets.seeds import stream

REPOSITORY = "AlexImmer/loci"
COMMIT = "35933b2b38470c817f114c1d31308f41f39e4a99"
FOLDER = "data/Tuebingen"
MAX_ROWS = 1000
# The pairs that its README gives one source, and that share a weight of 1: one unit of evidence.
SOURCES = (
    [1, 2, 3, 4, 20, 21],
    range(5, 12),
    [12, 17],
    [13, 14, 15, 16, 54],
    range(22, 25),
    range(25, 33),
    range(33, 38),
    range(38, 42),
    [42, 77],
    [43, 44, 45, 46, 52],
    [49, 50, 51, 55],
    [*range(56, 65), 73, 74, 75],
    range(65, 68),
    range(78, 81),
    range(81, 84),
    range(89, 93),
    range(94, 97),
    [97, 98, 102, 103, 104],
    [101, 105],
)


def make(path: Path | None) -> pa.Table:
    """Each pair with up to 1,000 rows, drawn at random: the files are often sorted."""
    if path is None:
        with downloads.checked_out("tuebingen", REPOSITORY, COMMIT, f"/{FOLDER}/") as clone:
            return make(clone)
    pairs = read_folder(path / FOLDER if (path / FOLDER).is_dir() else path)
    for at, name in enumerate(pairs["id"]):
        rows = stream("tuebingen", name).permutation(len(pairs["x"][at]))[:MAX_ROWS]
        pairs["x"][at], pairs["y"][at] = pairs["x"][at][rows], pairs["y"][at][rows]
    source_of = {pair_name(number): pair_name(source[0]) for source in SOURCES for number in source}
    groups = [source_of.get(name, name) for name in pairs["id"]]
    return checked_tasks(pairs | {"group": groups}, str(path))
