"""What `infer` found."""

from dataclasses import dataclass

from repcause_datasets.tasks import Array, Relation

DEFAULT_METHOD = "janus-pretrained"


@dataclass(frozen=True, eq=False)
class Verdict:
    """`probabilities` and `shares` are in the order none, X→Y, Y→X."""

    relation: Relation
    probabilities: Array  # the mean over the subsets
    shares: Array  # of the subsets that, asked alone, got each relation
    interval: tuple[float, float]  # 95%, for the share that got `relation`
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
