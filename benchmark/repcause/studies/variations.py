"""The studies on images. Each turns a source and its settings into points on a curve."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from repcause.tracks.consistency import LAST_EPOCHS, SUBSET_ROWS
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.learning import Learned
from repcause_datasets.representations.settings import ARCHITECTURES, NATURAL, BuildSettings
from repcause_datasets.terminal import say

Learn = Callable[[BuildSettings], Learned]
WINDOWS = 5


@dataclass(frozen=True, eq=False)
class Point:
    value: object
    representations: pa.Table
    part: str = "held-out"


@dataclass(frozen=True)
class Study:
    axis: str
    points: Callable[[Learn, BuildSettings, Sequence[Any]], Iterator[Point]]
    values: tuple[object, ...] = ()
    # Where the study departs from the source's usual settings.
    defaults: tuple[tuple[str, int], ...] = ()
    # The settings that it varies or has no use for.
    takes_over: tuple[str, ...] = ()


def varying(setting: str, axis: str, *usual: object) -> Study:
    def points(learn: Learn, settings: BuildSettings, values: Sequence[Any]) -> Iterator[Point]:
        # All are checked before the first is trained.
        for value, changed in [(value, replace(settings, **{setting: value})) for value in values]:
            say(f"{axis}: {value}")
            yield Point(value, learn(changed).test)

    return Study(axis, points, usual, takes_over=(setting,))


def epochs(learn: Learn, settings: BuildSettings, _: Sequence[Any]) -> Iterator[Point]:
    learned = learn(replace(settings, kept_epochs=settings.epochs))
    yield from _windows(learned.test, settings.epochs, "held-out")


def overfitting(learn: Learn, settings: BuildSettings, _: Sequence[Any]) -> Iterator[Point]:
    if settings.train < SUBSET_ROWS:
        raise InvalidInput(f"--train must be at least {SUBSET_ROWS}, the rows of one subset.")
    learned = learn(replace(settings, kept_epochs=settings.epochs, with_train=True))
    yield from _windows(learned.test, settings.epochs, "held-out")
    yield from _windows(learned.train, settings.epochs, "training")


def natural(learn: Learn, settings: BuildSettings, _: Sequence[Any]) -> Iterator[Point]:
    learned = learn(replace(settings, graphs=(NATURAL,), tables=1))
    x, y = (learned.splits[f"attribute_{side}"][0] for side in "xy")
    yield Point(f"X: {x}, Y: {y}", learned.test)


def _windows(table: pa.Table, count: int, part: str) -> Iterator[Point]:
    """Consecutive runs of epochs, as the paper averages them."""
    width = min(math.ceil(count / WINDOWS), LAST_EPOCHS)
    for first in range(1, count + 1, width):
        last = min(first + width - 1, count)
        chosen = table.filter((pc.field("epoch") >= first) & (pc.field("epoch") <= last))
        yield Point(f"{first}–{last}" if last > first else first, chosen, part)


STUDIES = {
    "epochs": Study("Epochs", epochs),
    "overfitting": Study("Epochs", overfitting, defaults=(("train", 300), ("epochs", 100))),
    "dimension": varying("dim", "Dimension", 2, 4, 8, 16, 32),
    "architecture": varying("architecture", "Architecture", *ARCHITECTURES),
    "strength": varying("strength", "Causal strength", 0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    "natural": Study("Attributes", natural, takes_over=("tables", "strength")),
}
