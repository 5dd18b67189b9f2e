"""The datasets behind Overall. Another list of them is another version."""

from dataclasses import dataclass

from repcause.tracks.track import AVERAGE

OVERALL = "overall"  # the track of a suite's lines in scores.csv


@dataclass(frozen=True, eq=False)
class Suite:
    version: int
    worlds: dict[str, list[str]]

    @property
    def datasets(self) -> list[str]:
        return [label for labels in self.worlds.values() for label in labels]

    @property
    def weights(self) -> dict[str, dict[str, float]]:
        """How much each dataset counts in Overall, and in the score of its world."""
        overall = {label: 1 / len(own) for own in self.worlds.values() for label in own}
        by_world = {world: dict.fromkeys(own, 1.0) for world, own in self.worlds.items()}
        return {AVERAGE: overall} | by_world


MADE_WORLDS = {
    "simulated": ["synthetic@1", "synthetic-long@1"],
    "learned": [
        "probes@2",
        "embeddings@2",
        "shapes-representations@2",
        "outfits-representations@2",
    ],
}
SUITES = [
    Suite(2, MADE_WORLDS | {"real": ["tuebingen@1", "light-tunnel@1"]}),
    Suite(3, MADE_WORLDS | {"real": ["real-pairs@1", "tuebingen@1"]}),
]
SUITE = SUITES[-1]  # the headline
