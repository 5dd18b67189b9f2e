"""Control: what Janus scores once the held-out family is no longer held out."""

from repcause import TaskSource
from repcause_baselines.janus.method import Janus


class Ceiling(Janus):
    """Janus with its default settings, trained on all families."""

    def __init__(self, tasks: int = 3000, quick: bool = False) -> None:
        super().__init__(tasks, quick=quick)

    def fit(self, source: TaskSource, seed: int) -> None:
        super().fit(TaskSource(source.recipe, dim=source.dim, seed=seed), seed)
