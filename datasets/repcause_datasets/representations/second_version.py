"""Version 2 of the consistency sets: 30 label tables a graph, ten at each of three strengths."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.items.garments import FIRST_WARDROBE
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.store import mirrors, parquet

SOURCES = ("shapes", "outfits")
STRENGTHS = (0.8, 0.9, 1.0)
TABLES_A_STRENGTH = 10


def learn_second_version(source: ImageSource, device: str = BuildSettings.device) -> pa.Table:
    """Its `strength` is how often an effect follows its cause; `entropic_gap` is in bits."""
    if source.name not in SOURCES:
        raise InvalidInput(f"Only {' and '.join(SOURCES)} have a version 2.")
    if source.name == "outfits":  # the other wardrobes feed the fashion pool
        source.attributes = source.attributes[source.attributes["identity"] < FIRST_WARDROBE]
    usual = replace(source.settings, tables=TABLES_A_STRENGTH, test=500, epochs=20, kept_epochs=2)
    parts = []
    for turn, strength in enumerate(STRENGTHS):
        learned = learn(source, replace(usual, strength=strength, seed=turn + 1, device=device))
        parts.append(_renumbered(learned.test, strength, turn * TABLES_A_STRENGTH))
    return mirrors.with_mirrors(pa.concat_tables(parts))


def _renumbered(table: pa.Table, strength: float, first: int) -> pa.Table:
    tasks = parquet.tasks_from_table(table)
    meta = tasks.meta.rename(columns={"strength": "entropic_gap"})
    meta["table"] += first
    meta["strength"] = strength
    meta["id"] = [f"{r.family}-{r.graph}-{r.table}-{r.epoch:03d}" for r in meta.itertuples()]
    return parquet.table_from_tasks(replace(tasks, meta=meta), np.float16)
