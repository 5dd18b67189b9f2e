"""The stream of training tasks that a method learns from."""

import operator
import sys
from collections.abc import Iterable

import numpy as np

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.recipes import recipe_named
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import GRAPHS, TaskSet

# Raised through `sys.audit` with the families, so that `repcause check` sees what a fit draws on.
SOURCE_EVENT = "repcause.source"
MAX_SAMPLE_VALUES = 10**9


class TaskSource:
    """An endless, seeded supply of labelled tasks. It never yields a task of a test set.

    `recipe` is NAME, which means its newest version, or NAME@VERSION.
    `families` and `dim` default to the recipe's.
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
        self._rng = stream("training", self.recipe, self._families, self._dim, operator.index(seed))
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

    def sample(self, n: int, rows: int = 100) -> TaskSet:
        """n new tasks of `rows` rows, in random order, spread evenly over families and graphs."""
        n, rows = _at_least(1, "n", n), _at_least(2, "rows", rows)
        if n * rows * self._dim > MAX_SAMPLE_VALUES:
            raise InvalidInput(
                f"n × rows × dim may be at most {MAX_SAMPLE_VALUES:,}; sample in several calls."
            )
        # Whole rounds of the six graphs, so that the classes balance even in a small sample.
        turn = self._rng.permutation(n) + self._rng.randint(len(GRAPHS) * len(self._families))
        family, graph = np.divmod(turn, len(GRAPHS))
        families = np.take(self._families, family % len(self._families)).tolist()
        graphs = np.take(list(GRAPHS), graph).tolist()
        return self._recipe.draw(self._rng, families, graphs, rows, self._dim)

    def subset(self, families: Iterable[str]) -> "TaskSource":
        """A new stream over some of this source's families."""
        chosen = _choose(families, self._families)
        return TaskSource(self.recipe, chosen, self._dim, self._rng.randint(2**31))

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
