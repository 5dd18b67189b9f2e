"""Every recipe by name, and the test sets that anyone can draw again, value for value."""

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import unknown
from repcause_datasets.recipe import Recipe
from repcause_datasets.representations.given_tables import tasks_of_tables
from repcause_datasets.representations.pool_recipes import (
    EMBEDDINGS,
    EMBEDDINGS_2,
    PROBES,
    PROBES_2,
)
from repcause_datasets.seeds import stream
from repcause_datasets.store.catalog import BARE_VERSION, DEV, Entry, is_dev, short_label
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.synthetic.generator import PAPER, SYNTHETIC

RECIPES: dict[str, Recipe] = {
    each.label: each for each in (SYNTHETIC, PAPER, PROBES, EMBEDDINGS, PROBES_2, EMBEDDINGS_2)
}


def recipe_named(name: str) -> Recipe:
    """NAME or NAME@VERSION; with /WHAT after it, the twin that discloses WHAT to a reference."""
    label, _, what = str(name).partition("/")
    bare_name, _, version = label.partition("@")
    recipe = RECIPES.get(short_label(bare_name, version or BARE_VERSION))
    if recipe and what:
        recipe = recipe.disclosing(what)
    if recipe is None:
        raise unknown("recipe", name, RECIPES)
    return recipe


def draw_dataset(entry: Entry, version: str, recipe_name: str = "") -> pa.Table:
    """A frozen set or, as the entry's `dev_version`, its development twin."""
    recipe, rng = recipe_named(recipe_name or entry.recipe), stream(DEV, entry.short_label)
    if not is_dev(version):
        recipe, rng = recipe.frozen, stream("frozen", entry.label)
    if entry.has_tables:
        tasks = tasks_of_tables(rng, recipe, entry.tables_file)
    else:
        tasks = recipe.test_set(rng, entry.per_graph, entry.task_rows)
    return table_from_tasks(tasks, np.float16)
