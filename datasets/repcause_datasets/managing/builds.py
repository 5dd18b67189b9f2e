"""Opens an image source by name, and keeps what is built from it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.managing import loading
from repcause_datasets.representations.items.images import ImageFolder, ImageSource, readable_splits
from repcause_datasets.representations.items.outfits import Outfits
from repcause_datasets.representations.items.shapes import Shapes, Shapes3D
from repcause_datasets.representations.labels.splits import draw_splits
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.store import cache, catalog
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.catalog import BuildPlan
from repcause_datasets.tasks import with_mirrors

# The sources that bring their own attributes. Each takes what --images gives.
BUILT_IN: dict[str, Callable[[Path | None], ImageSource]] = {
    source.name: source for source in (Shapes, Outfits, Shapes3D)
}


def parse_name(name: str) -> tuple[str, str]:
    """The source and the product that a dataset's name stands for."""
    source, _, product = name.rpartition("-")
    if not source or product not in ("splits", "representations"):
        raise InvalidInput(
            f"Cannot build {name!r}. Name SOURCE-splits or SOURCE-representations, where SOURCE is "
            f"{_known_sources()}, or a name for your own images."
        )
    if source.endswith("-train"):
        raise InvalidInput(f"{name} comes from --with-train; no source's name may end in -train.")
    cache.check_name(f"{source}-train-representations")
    return source, product


def open_source(
    name: str,
    images: Path | None = None,
    attributes: Path | None = None,
    mapping: Sequence[str] = (),
    white: float | None = None,
) -> ImageSource:
    """A built-in source, or a folder of images with the table `<name>-attributes`."""
    if mapping and not attributes:
        raise InvalidInput("--map describes the table given with --attributes.")
    if name in BUILT_IN and attributes:
        raise InvalidInput(
            f"The source {name} has its own attributes. Give your images another name, as in "
            "`data build birds-representations` or `study NAME --source birds`."
        )
    if name in BUILT_IN and white is not None:
        raise InvalidInput(f"--white is for your own images, and those of {name} have 8 bits.")
    images, attributes = images and typed_path(images), attributes and typed_path(attributes)
    if name in BUILT_IN:
        return BUILT_IN[name](images)
    if attributes:
        table = loading.import_dataset(f"{name}-attributes", attributes, mapping)
    elif f"{name}-attributes" in loading.names():
        table = loading.fetch(f"{name}-attributes")
    else:
        raise InvalidInput(
            f"{name} has no attribute table yet. Give one with --attributes FILE, or choose a "
            f"source from: {_known_sources()}."
        )
    return ImageFolder(name, table.table.to_pandas(), images, white)


def build_splits(source: ImageSource, settings: BuildSettings, check_images: bool) -> Dataset:
    if check_images:
        splits = readable_splits(source, settings)
    else:
        splits = draw_splits(source.name, source.attributes, settings)
    return cache.keep(f"{source.name}-splits", splits)


def build_representations(source: ImageSource, settings: BuildSettings) -> list[Dataset]:
    """The splits, the training images' representations if asked for, and the held-out ones."""
    from repcause_datasets.representations.learning import learn

    learned = learn(source, settings)
    tables = {
        "splits": learned.splits,
        "train-representations": learned.train,
        "representations": learned.test,
    }
    return [cache.keep(f"{source.name}-{kind}", table) for kind, table in tables.items() if table]


def build_version(source: ImageSource, name: str, version: str, settings: BuildSettings) -> Dataset:
    """By its plan in the catalog. Another machine trains otherwise, and gets another hash."""
    entry = catalog.find(f"{source.name}-representations", version)
    if not (entry and entry.plan):
        planned = " or ".join(entry.label for entry in catalog.entries() if entry.plan)
        raise InvalidInput(f"Only {planned} and their splits have a plan to build by.")
    if replace(settings, device=BuildSettings.device) != source.settings:
        raise InvalidInput(
            f"Version {version} has its own settings; it takes only --images and --device."
        )
    make = planned_splits if name.endswith("-splits") else _planned_representations
    return cache.keep(name, make(source, entry.plan, settings))


def planned_splits(source: ImageSource, plan: BuildPlan, settings: BuildSettings) -> pa.Table:
    """What the plan's encoders are trained and tested on. It needs no image."""
    return _by_plan(
        source, plan, settings, lambda each: draw_splits(source.name, source.attributes, each)
    )


def _planned_representations(
    source: ImageSource, plan: BuildPlan, settings: BuildSettings
) -> pa.Table:
    from repcause_datasets.representations.learning import learn, task_id

    tasks = _by_plan(source, plan, settings, lambda each: learn(source, each).test)
    parts = (tasks[name].to_pylist() for name in ("family", "graph", "table", "epoch"))
    return tasks.set_column(0, "id", pa.array(map(task_id, *parts)))


def _by_plan(
    source: ImageSource,
    plan: BuildPlan,
    settings: BuildSettings,
    build: Callable[[BuildSettings], pa.Table],
) -> pa.Table:
    """One build at each strength, joined. What a build calls strength becomes `entropic_gap`."""
    if plan.identities:
        source.attributes = source.attributes[source.attributes["identity"] < plan.identities]
    settings = replace(settings, tables=plan.tables, test=plan.test)
    settings = replace(settings, epochs=plan.epochs, kept_epochs=plan.kept_epochs)
    parts = []
    for turn, strength in enumerate(plan.strengths):
        part = build(replace(settings, strength=strength, seed=turn + 1))
        numbers = pc.add(part["table"], turn * plan.tables)
        part = part.set_column(part.column_names.index("table"), "table", numbers)
        part = part.rename_columns({"strength": "entropic_gap"})
        parts.append(part.append_column("strength", pa.repeat(strength, len(part))))
    return with_mirrors(pa.concat_tables(parts), settings.graphs)


def _known_sources() -> str:
    annotated = [e.name.rpartition("-")[0] for e in catalog.live() if e.kind == "attributes"]
    return ", ".join([*BUILT_IN, *annotated])
