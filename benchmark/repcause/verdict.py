"""What `infer` found."""

from dataclasses import dataclass
from enum import Enum

from repcause_datasets.tasks import Array, Relation

DEFAULT_METHOD = "janus-pretrained"


class Undecided(Enum):
    """What a verdict has in place of a relation, if there is any doubt. It equals none of them."""

    UNDECIDED = "undecided"

    def __bool__(self) -> bool:
        return False  # or `if verdict.relation:` would find an arrow


@dataclass(frozen=True, eq=False)
class Verdict:
    """`probabilities` and `shares` are in the order none, X→Y, Y→X."""

    relation: Relation | Undecided
    probabilities: Array  # the mean over the subsets
    shares: Array  # of the subsets that, asked alone, got each relation
    interval: tuple[float, float]  # 95%, for the share of the most probable relation
    dependent: bool
    independence_p_value: float
    doubts: tuple[str, ...]  # why the evidence is thin, if it is
    method: str
    subsets: int
    subset_rows: int
    notes: tuple[str, ...]  # what was done to the inputs

    @property
    def undecided(self) -> bool:
        return bool(self.doubts)

    def __repr__(self) -> str:
        head = f"{self.relation.name}, doubts={self.doubts}" if self.doubts else self.relation.name
        chances = self.probabilities.round(3).tolist()
        return f"Verdict({head}, probabilities={chances}, method={self.method!r})"
