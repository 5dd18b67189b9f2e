"""Every recipe by name, and the test sets that anyone can draw again, value for value."""

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import unknown
from repcause_datasets.recipe import Recipe
from repcause_datasets.representations.pool_recipes import EMBEDDINGS, PROBES
from repcause_datasets.seeds import stream
from repcause_datasets.store.catalog import BARE_VERSION, Entry, short_label
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.synthetic.generator import PAPER, SYNTHETIC

DEV = "dev"
RECIPES: dict[str, Recipe] = {each.label: each for each in (SYNTHETIC, PAPER, PROBES, EMBEDDINGS)}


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
    """A frozen set or, as the version `DEV`, its development twin: other tasks, as many."""
    recipe, rng = recipe_named(recipe_name or entry.recipe), stream(DEV, entry.short_label)
    if version != DEV:
        recipe, rng = recipe.frozen, stream("frozen", entry.label)
    return table_from_tasks(recipe.test_set(rng, entry.per_graph, entry.task_rows), np.float16)
