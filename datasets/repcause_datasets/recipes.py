"""Every recipe by name, and what is drawn from it: test sets, and the stream of training tasks."""

import operator
import sys
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.recipe import Recipe
from repcause_datasets.representations.pool_recipes import EMBEDDINGS, PROBES, tasks_of_joints
from repcause_datasets.seeds import BranchingStream, stream
from repcause_datasets.store import catalog
from repcause_datasets.store.catalog import DEV, Entry, is_dev, short_label
from repcause_datasets.store.parquet import table_from_tasks
from repcause_datasets.synthetic import PAPER, SYNTHETIC
from repcause_datasets.tasks import GRAPHS, TaskSet

RECIPES: dict[str, Recipe] = {each.name: each for each in (SYNTHETIC, PAPER, PROBES, EMBEDDINGS)}

# Raised through `sys.audit` with the families, so that `repcause check` sees what a fit draws on.
SOURCE_EVENT = "repcause.source"
MAX_SAMPLE_VALUES = 10**9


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


class TaskSource:
    """An endless, seeded supply of labelled tasks. It never yields a task of a test set.

    Give a PyTorch DataLoader its `sample`, or a Dataset of yours that holds the source. In such a
    Dataset, each worker draws tasks of its own, and so does each epoch.

    Args:
        recipe: How tasks are made: synthetic, paper, probes or embeddings. A bare name means its
            newest version; NAME@VERSION names one.
        families: The kinds of task to draw. By default, all that the recipe has.
        dim: The columns of each side. By default, those of the recipe's test tasks.
        seed: The same seed gives the same tasks.

    Example:
        >>> source = repcause.TaskSource("synthetic", families=["linear", "nn"], seed=1)
        >>> source.sample(12)
        TaskSet(12 tasks, m=100, dx=8, dy=8)
    """

    def __init__(
        self,
        recipe: str = "synthetic",
        families: Iterable[str] | None = None,
        dim: int | None = None,
        seed: int = 0,
    ) -> None:
        self._recipe = recipe_named(recipe)
        offered = self._recipe.families
        self._families = offered if families is None else _choose(families, offered)
        self._dim = self._recipe.dim if dim is None else _at_least(1, "dim", dim)
        rng = stream("training", self.recipe, self._families, self._dim, operator.index(seed))
        self._stream = BranchingStream(rng)
        sys.audit(SOURCE_EVENT, self._families)

    @property
    def recipe(self) -> str:
        return self._recipe.label

    @property
    def families(self) -> tuple[str, ...]:
        return self._families

    @property
    def dim(self) -> int:
        return self._dim

    @property
    def rows(self) -> int:
        """The rows of the recipe's test tasks."""
        return self._recipe.rows

    def sample(self, n: int, rows: int | None = None) -> TaskSet:
        """`n` new tasks in random order, spread evenly over the families and the six graphs.

        Each has `rows` rows: by default `self.rows`, as the test tasks do.
        """
        n, rng = _at_least(1, "n", n), self._stream.rng
        rows = self.rows if rows is None else _at_least(2, "rows", rows)
        if n * rows * self._dim > MAX_SAMPLE_VALUES:
            raise InvalidInput(
                f"n × rows × dim may be at most {MAX_SAMPLE_VALUES:,}; sample in several calls."
            )
        # Whole rounds of the six graphs, so that the classes balance even in a small sample.
        turn = rng.permutation(n) + rng.randint(len(GRAPHS) * len(self._families))
        family, graph = np.divmod(turn, len(GRAPHS))
        families = np.take(self._families, family % len(self._families)).tolist()
        graphs = np.take(list(GRAPHS), graph).tolist()
        return self._recipe.draw(rng, families, graphs, rows, self._dim)

    def subset(self, families: Iterable[str]) -> "TaskSource":
        """A new stream over some of this source's families."""
        chosen = _choose(families, self._families)
        narrower = TaskSource(self.recipe, chosen, self._dim, self._stream.rng.randint(2**31))
        narrower._stream.has_branched = self._stream.has_branched
        return narrower

    def __repr__(self) -> str:
        return f"TaskSource({self.recipe!r}, families={list(self._families)}, dim={self._dim})"


def _choose(wanted: Iterable[str], offered: tuple[str, ...]) -> tuple[str, ...]:
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    if not names:
        raise InvalidInput("A source needs at least one family.")
    for name in names:
        if name not in offered:
            raise unknown("family", name, offered)
    return tuple(family for family in offered if family in names)


def _at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
