"""The images of a split, for those who train encoders of their own."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.managing import loading
from repcause_datasets.tasks import Array, Relation


class SplitImages:
    """The labelled images of one split, as a dataset for PyTorch's DataLoader.

    A split is a choice of images whose two labels, x and y, follow one of the six graphs. An item
    is (image, x, y): float32 from 0 to 1 of the shape (channels, height, width), and two class
    numbers. `classes_x` and `classes_y` name those, and `relation` is the labels' true relation.

    Args:
        name: A dataset of splits, such as shapes-splits or outfits-splits.
        graph: G1 to G6.
        table: The number of the labels' joint distribution, from 0. A graph has several.
        part: train or test.
        images: The folder or file of the images, unless repcause renders or finds them itself.
        size: The images' width in pixels. By default, that which `data build` trains on.
        white: The value of white in your own images, if they have more than 8 bits.

    Example:
        >>> held_out = repcause.SplitImages("shapes-splits", "G1", part="test", size=32)
        >>> image, x, y = held_out[0]
        >>> len(held_out), image.shape
        (500, (3, 32, 32))
    """

    def __init__(
        self,
        name: str,
        graph: str,
        table: int = 0,
        part: str = "train",
        images: str | Path | None = None,
        size: int | None = None,
        white: float | None = None,
    ) -> None:
        # Late, as every job imports this module.
        from repcause_datasets.managing.builds import BUILT_IN
        from repcause_datasets.representations.items.images import ImageFolder

        sys.audit(loading.LOAD_EVENT, name)
        dataset = loading.fetch(name)
        if dataset.kind != "splits":
            raise InvalidInput(f"{dataset.label} holds no splits. Name one like shapes-splits.")
        rows = dataset.table
        for column, wanted in {"graph": graph, "table": table, "part": part}.items():
            if wanted not in (known := pc.unique(rows[column]).to_pylist()):
                raise InvalidInput(f"{column} must be one of {known}, not {wanted!r}.")
            rows = rows.filter(pc.field(column) == wanted)
        # Of all the graph's splits, so that a number means the same in each.
        of_graph = dataset.table.filter(pc.field("graph") == graph)
        self.classes_x, self.classes_y = (sorted(pc.unique(of_graph[v]).to_pylist()) for v in "xy")
        self.x = [self.classes_x.index(label) for label in rows["x"].to_pylist()]
        self.y = [self.classes_y.index(label) for label in rows["y"].to_pylist()]
        self.attributes = rows["attribute_x"][0].as_py(), rows["attribute_y"][0].as_py()
        self.relation = Relation(rows["relation"][0].as_py())

        origin, path = dataset.name.removesuffix("-splits"), typed_path(images) if images else None
        source = (
            BUILT_IN[origin](path)
            if origin in BUILT_IN
            else ImageFolder(origin, rows.to_pandas(), path, white)
        )
        settings = source.settings if size is None else replace(source.settings, size=size)
        source.present()  # refuses a folder or file of other images
        if failed := source.unreadable(names := rows["image"].to_pylist()):
            raise InvalidInput(
                f"{len(failed):,} of its images cannot be read, such as {failed[0]}."
            )
        self.pixels = source.pixels(names, settings.size)

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: int) -> tuple[Array, int, int]:
        image = self.pixels[index].transpose(2, 0, 1).astype(np.float32, order="C") / 255
        return image, self.x[index], self.y[index]
