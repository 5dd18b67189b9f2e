"""A fit is what a method is trained on, and with which seed."""

from dataclasses import dataclass

from repcause_datasets.recipes import TaskSource, recipe_named
from repcause_datasets.seeds import digest
from repcause_datasets.synthetic import SYNTHETIC


@dataclass(frozen=True)
class Fit:
    recipe: str
    families: tuple[str, ...]
    dim: int
    seed_index: int

    @property
    def seed(self) -> int:
        """Depends on neither the method, the order of jobs nor the number of workers."""
        return int(digest(self.recipe, self.families, self.dim, self.seed_index)[:7], 16)

    @property
    def held_out(self) -> tuple[str, ...]:
        return tuple(f for f in recipe_named(self.recipe).families if f not in self.families)

    @property
    def name(self) -> str:
        without = "".join(f"-without-{family}" for family in self.held_out)
        return f"{self.recipe}{without}-d{self.dim}-seed{self.seed_index}"

    def source(self) -> TaskSource:
        return TaskSource(self.recipe, self.families, self.dim, self.seed)


# For a job that tries a method out.
TRIAL_FIT = Fit(SYNTHETIC.name, SYNTHETIC.families[:3], SYNTHETIC.dim, seed_index=0)
