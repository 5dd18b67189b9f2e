"""The tables behind Overall. A version that has been released never changes."""

from dataclasses import dataclass

from repcause.tracks.track import AVERAGE

OVERALL = "overall"  # the track of a suite's lines in scores.csv
# The labels of a track and of a dataset.
TableName = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Suite:
    version: int
    worlds: dict[str, list[TableName]]
    counts_worlds_alike: bool  # or else tables

    @property
    def tables(self) -> list[TableName]:
        return [table for tables in self.worlds.values() for table in tables]

    @property
    def datasets(self) -> list[str]:
        return [dataset for _, dataset in self.tables]

    @property
    def weights(self) -> dict[str, dict[TableName, float]]:
        """How much each table counts in Overall, and in the score of its world."""
        overall = {
            table: 1 / len(tables) if self.counts_worlds_alike else 1.0
            for tables in self.worlds.values()
            for table in tables
        }
        by_world = {world: dict.fromkeys(tables, 1.0) for world, tables in self.worlds.items()}
        return {AVERAGE: overall} | by_world


SUITES = [
    Suite(
        version=1,
        worlds={
            "simulated": [("lofo", "synthetic@1"), ("samples", "synthetic-long@1")],
            "learned": [
                ("lofo", "probes@1"),
                ("lofo", "embeddings@1"),
                ("consistency", "shapes-representations@2"),
                ("consistency", "outfits-representations@2"),
            ],
        },
        counts_worlds_alike=False,
    ),
    Suite(
        version=2,
        worlds={
            "simulated": [("lofo", "synthetic@1"), ("samples", "synthetic-long@1")],
            "learned": [
                ("lofo", "probes@2"),
                ("lofo", "embeddings@2"),
                ("consistency", "shapes-representations@2"),
                ("consistency", "outfits-representations@2"),
            ],
            "real": [("pairs", "tuebingen@1"), ("pairs", "light-tunnel@1")],
        },
        counts_worlds_alike=True,
    ),
]
SUITE = SUITES[-1]  # the headline
