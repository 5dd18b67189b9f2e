"""Every recipe by name, and the test sets that anyone can draw again, value for value."""

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.recipe import Recipe
from repcause_datasets.representations.given_tables import tasks_of_joints
from repcause_datasets.representations.pool_recipes import EMBEDDINGS, PROBES
from repcause_datasets.seeds import stream
from repcause_datasets.store import catalog
from repcause_datasets.store.catalog import DEV, Entry, is_dev, short_label
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.synthetic.generator import PAPER, SYNTHETIC

RECIPES: dict[str, Recipe] = {each.name: each for each in (SYNTHETIC, PAPER, PROBES, EMBEDDINGS)}


def recipe_named(spec: str) -> Recipe:
    """NAME or NAME@VERSION; with /WHAT after it, the twin that discloses WHAT to a reference."""
    label, _, what = str(spec).partition("/")
    name, _, version = label.partition("@")
    if (entry := catalog.find(name, version)) and entry.origin == "retired":
        raise InvalidInput(
            f"The recipe {label} is retired, and the commit {catalog.RETIRED_AFTER} is the last "
            f"that draws from it. The name {name} means its successor."
        )
    recipe = RECIPES.get(name)
    if recipe and what:
        recipe = recipe.disclosing(what)
    if recipe is None or version not in ("", str(recipe.version)):
        raise unknown("recipe", spec, RECIPES)
    return recipe


def draw_dataset(entry: Entry, version: str, recipe_name: str = "") -> pa.Table:
    """A frozen set or, as the entry's `dev_version`, its development twin."""
    recipe = recipe_named(recipe_name or entry.recipe)
    rng = stream(DEV, short_label(entry.name, entry.version))
    if not is_dev(version):
        recipe, rng = recipe.frozen, stream("frozen", entry.label)
    if entry.has_tables:
        tasks = tasks_of_joints(rng, recipe, entry.joints_file)
    else:
        tasks = recipe.test_set(rng, entry.per_graph, entry.task_rows)
    return table_from_tasks(tasks, np.float16)
