"""The tables behind Overall. A version that has been released never changes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suite:
    version: int
    tables: tuple[tuple[str, str], ...]  # the labels of a track and a dataset

    @property
    def datasets(self) -> list[str]:
        return [dataset for _, dataset in self.tables]


# The headline.
SUITE = Suite(
    version=1,
    tables=(
        ("lofo", "synthetic@1"),
        ("samples", "synthetic-long@1"),
        ("lofo", "probes@1"),
        ("lofo", "embeddings@1"),
        ("consistency", "shapes-representations@2"),
        ("consistency", "outfits-representations@2"),
    ),
)
