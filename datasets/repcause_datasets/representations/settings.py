"""Everything that a build of splits and representations can vary."""

from dataclasses import dataclass

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.tasks import GRAPHS

ARCHITECTURES = ("cnn", "resnet18", "resnet34", "resnet50", "wide_resnet50_2")
# In place of a graph: images drawn at random, with their attributes as they come.
NATURAL = "natural"
DEFAULT_STRENGTH = 0.8
LIMITS = {
    "train": (2, 1_000_000),
    "test": (2, 1_000_000),
    "tables": (1, 100),
    "strength": (0, 1),
    "size": (16, 1024),
    "dim": (1, 4096),
    "epochs": (1, 10_000),
    "kept_epochs": (1, 10_000),
}


@dataclass(frozen=True)
class BuildSettings:
    """An image source brings its own in `settings`; vary them with `dataclasses.replace`."""

    pair: tuple[str, ...] = ()  # the two attributes
    graphs: tuple[str, ...] = tuple(GRAPHS)
    tables: int = 4  # label distributions a graph
    strength: float = DEFAULT_STRENGTH  # how often an effect follows its cause
    train: int = 2000
    test: int = 2000
    seed: int = 0

    size: int = 64  # the width of an image, in pixels
    architecture: str = "cnn"
    dim: int = 8
    epochs: int = 50
    kept_epochs: int = 10  # the last so many; `epochs` or more keeps them all
    with_train: bool = False  # whether to keep the training images' representations too
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise InvalidInput(f"{name} must be from {least} to {most:,}, not {value}.")
        if self.architecture not in ARCHITECTURES:
            raise unknown("architecture", self.architecture, ARCHITECTURES)
        for graph in self.graphs:
            if graph not in (*GRAPHS, NATURAL):
                raise unknown("graph", graph, (*GRAPHS, NATURAL))
