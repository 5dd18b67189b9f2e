"""`repcause data import` and `repcause data build`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from repcause.cli.embed import WhiteOption
from repcause.cli.options import MapOption
from repcause.tracks.consistency import SUBSET_ROWS
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.managing import inventory
from repcause_datasets.representations.settings import ARCHITECTURES, BuildSettings
from repcause_datasets.store import catalog
from repcause_datasets.store.cache import Dataset
from repcause_datasets.terminal import say

split_option = partial(Option, rich_help_panel="Splits")
encoder_option = partial(Option, rich_help_panel="Encoders")


def import_(
    name: Annotated[
        str,
        Argument(help="Your name for it, SOURCE-attributes, or a dataset such as tuebingen."),
    ],
    path: Annotated[
        Path,
        Argument(help="An .npz or Parquet file, a folder with pairmeta.txt, a table, or a clone."),
    ],
    mapping: MapOption = None,
) -> None:
    """Take your own tasks, a table of images and attributes, or other people's data."""
    from repcause_datasets.managing.loading import import_dataset

    dataset = import_dataset(name, typed_path(path), mapping or [])
    if dataset.kind == "pairs":
        print(f"{dataset.label} is ready: {inventory.relation_summary(dataset.table)}.")
        print(f"Score a method on it: repcause run reci --dataset {dataset.name}")
    else:
        _report(dataset)


def build(
    name: Annotated[
        str, Argument(help="SOURCE-splits or SOURCE-representations, perhaps with @VERSION.")
    ],
    images: Annotated[Path | None, Option(help="The folder or HDF5 file of images.")] = None,
    attributes: Annotated[Path | None, Option(help="A table to import first.")] = None,
    mapping: MapOption = None,
    white: WhiteOption = None,
    pair: Annotated[tuple[str, str] | None, split_option(help="The two attributes.")] = None,
    train: Annotated[int | None, split_option(help="Training images a split.")] = None,
    test: Annotated[int, split_option(help="Held-out images a split.")] = BuildSettings.test,
    strength: Annotated[
        float, split_option(help="How often an effect follows its cause.")
    ] = BuildSettings.strength,
    tables: Annotated[
        int, split_option(help="Label distributions a graph.")
    ] = BuildSettings.tables,
    seed: Annotated[int, Option(help="Seeds the splits and the training.")] = BuildSettings.seed,
    architecture: Annotated[str | None, encoder_option(help=", ".join(ARCHITECTURES))] = None,
    dim: Annotated[int, encoder_option(help="The size of a representation.")] = BuildSettings.dim,
    size: Annotated[int | None, encoder_option(help="Image width in pixels.")] = None,
    epochs: Annotated[int, encoder_option()] = BuildSettings.epochs,
    every_epoch: Annotated[
        bool, encoder_option("--every-epoch", help="Keep all, not the last ten.")
    ] = False,
    with_train: Annotated[
        bool, encoder_option("--with-train", help="Encode the training images too.")
    ] = False,
    device: Annotated[str, encoder_option(help="cpu, cuda, cuda:1, mps.")] = BuildSettings.device,
) -> None:
    """Draw G1–G6 splits, and train encoders on them. Run it again to resume."""
    from repcause_datasets.managing import builds

    name, _, version = name.partition("@")
    source_name, product = builds.parse_name(name)
    if product == "representations" and not images and source_name not in builds.BUILT_IN:
        raise InvalidInput(f"Give the folder of the {source_name} images with --images PATH.")
    source = builds.open_source(source_name, images, attributes, mapping or [], white)
    usual = source.settings
    settings = replace(
        usual,
        pair=pair or usual.pair,
        train=usual.train if train is None else train,
        test=test,
        strength=strength,
        tables=tables,
        seed=seed,
        architecture=architecture or usual.architecture,
        dim=dim,
        size=usual.size if size is None else size,
        epochs=epochs,
        kept_epochs=epochs if every_epoch else usual.kept_epochs,
        with_train=with_train,
        device=device,
    )
    is_unchanged = replace(settings, device=usual.device) == usual
    if not version and is_unchanged and source_name in builds.BUILT_IN:
        newest = catalog.newest()[f"{source_name}-representations"]
        version = newest.version if newest.plan else ""
    if version:
        _report(builds.build_version(source, name, version, settings))
        return
    if product == "splits":
        splits = builds.build_splits(source, settings, check_images=images is not None)
        print(inventory.split_summary(splits.table))
        _report(splits)
        return
    if test < SUBSET_ROWS:
        say(f"With fewer than {SUBSET_ROWS} held-out images, no track can score this.")
    built = builds.build_representations(source, settings)
    for dataset in built:
        _report(dataset)
    print(f"Score it: repcause run --track consistency --dataset {built[-1].label}")


def _report(dataset: Dataset) -> None:
    print(f"{dataset.label} is ready: {len(dataset.table):,} rows.")
