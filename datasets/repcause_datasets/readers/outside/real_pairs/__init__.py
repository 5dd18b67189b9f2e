"""Real studies whose direction is certain: experiments, and nature acting on something small.

`sources.toml` lists them, `sources` reads each as a cause and an effect, and `views` makes tasks.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import DamagedData, DatasetUnavailable, require_extra
from repcause_datasets.readers.outside import downloads
from repcause_datasets.readers.outside.real_pairs import sources, views
from repcause_datasets.readers.outside.real_pairs.sources import Source
from repcause_datasets.readers.own_tasks import checked_tasks
from repcause_datasets.tasks import Relation
from repcause_datasets.terminal import say

NAME = "real-pairs"
VIEW_WEIGHT = 6  # in each study; it gives every task a whole number


def make(folder: Path | None) -> pa.Table:
    """From a folder that holds each file as OWNER/REPOSITORY/path."""
    require_extra(NAME, "rdata", "openpyxl")  # for the files of R and Excel
    listed = sources.all_sources()
    files = [_copies(source, folder) if folder else _downloads(source) for source in listed]
    say(f"Reading the {len(listed)} sources of {NAME}, which takes a few minutes.")
    in_study = Counter(source.study for source in listed)
    tasks = [
        task
        for source, its_files in zip(listed, files, strict=True)
        for task in _tasks(source, its_files, VIEW_WEIGHT / in_study[source.study])
    ]
    return checked_tasks(pd.DataFrame(tasks).to_dict("list"), NAME)


def _copies(source: Source, folder: Path) -> list[Path]:
    return [
        downloads.checked_copy(NAME, folder / source.repository / path, sha256)
        for path, sha256 in source.files.items()
    ]


def _downloads(source: Source) -> list[Path]:
    try:
        return [
            downloads.pinned_file(
                NAME, downloads.file_url(source.repository, source.commit, path), sha256
            )
            for path, sha256 in source.files.items()
        ]
    except (DatasetUnavailable, DamagedData) as error:
        raise type(error)(
            f"The source {source.name} failed; the files fetched before it are kept. {error}"
        ) from error


def _tasks(source: Source, files: list[Path], view_weight: float) -> Iterator[dict[str, object]]:
    cause, effect = sources.sides(source, files)
    for view, number, x, y in views.tasks(source.name, cause, effect):
        yield {
            "id": f"{source.name} {view} {number}",
            "x": x,
            "y": y,
            "relation": int(Relation.X_CAUSES_Y),
            "group": source.study,
            "weight": view_weight / views.TASKS[view],
            "view": view,
            "cause": source.cause,
            "field": source.field,
            "effect": "scalar" if effect.shape[1] == 1 else "vector",  # in the study, not the view
        }
