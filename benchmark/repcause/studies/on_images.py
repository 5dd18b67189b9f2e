"""What the studies share that train encoders on images, and ask as the consistency track does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa

from repcause.running.exams import Exam
from repcause.running.run import Request
from repcause.studies.answering import own_dataset
from repcause.studies.kind import Given, Study
from repcause.tracks import track_for
from repcause.tracks.consistency import LAST_EPOCHS, SUBSET_ROWS
from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing.builds import open_source
from repcause_datasets.representations.items.images import ImageSource
from repcause_datasets.representations.settings import BuildSettings

# The settings of a build that an option changes, and how a caption words them.
SHOWN = {
    "train": "{} training images",
    "test": "{} held-out images",
    "size": "images {} pixels wide",
    "architecture": "{} encoders",
    "dim": "{} dimensions",
    "epochs": "{} epochs",
    "tables": "{} label table(s) a graph",
    "strength": "a causal strength of {}",
    "seed": "seed {}",
}


class ImageStudy(Study):
    methods = ("ncinet", "ncc", "reci", "janus-pretrained")
    defaults: ClassVar[Given] = {}  # where it departs from the source's usual settings
    takes_over: Sequence[str] = ()  # the settings that it varies or has no use for

    def __init__(self) -> None:
        self.fixed = [setting for setting in SHOWN if setting not in self.takes_over]
        self.takes = ["method", "source", "images", "attributes", "map", "pair", *self.fixed]
        if self.values:
            self.takes.append("values")

    def opened(self, given: Given, request: Request) -> tuple[ImageSource, BuildSettings]:
        images, attributes = given.get("images"), given.get("attributes")
        source = open_source(
            given.get("source", "shapes"), images, attributes, given.get("map", [])
        )
        changes = {"tables": 1, "device": request.runner.device, **self.defaults}
        changes |= {setting: given[setting] for setting in ("pair", *SHOWN) if setting in given}
        settings = replace(source.settings, **changes)
        if settings.test < SUBSET_ROWS:
            raise InvalidInput(f"--test must be at least {SUBSET_ROWS}, the rows of one subset.")
        return source, settings

    def about(self, source: ImageSource, settings: BuildSettings, quick: bool) -> str:
        fixed = ", ".join(
            SHOWN[setting].format(getattr(settings, setting)) for setting in self.fixed
        )
        kept = "its last epoch" if quick else f"its last {LAST_EPOCHS} epochs, or all if fewer"
        return f"Percentages on {source.name}, with {fixed}. A row is scored on {kept}."


def consistency_exam(source: ImageSource, representations: pa.Table, quick: bool) -> Exam:
    dataset = own_dataset(f"{source.name}-representations", representations)
    track = track_for(dataset.kind)
    assert track
    return Exam(track, dataset, quick)
