"""`repcause data`: find, fetch, make and share datasets."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from tabulate import tabulate
from typer import Argument, Option, Typer

from repcause.cli import embed
from repcause.tracks.consistency import SUBSET_ROWS
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput, RepcauseError
from repcause_datasets.files import typed_path
from repcause_datasets.managing import inventory, loading
from repcause_datasets.representations.settings import ARCHITECTURES, BuildSettings
from repcause_datasets.store import catalog, exporting, pins
from repcause_datasets.store.cache import Dataset
from repcause_datasets.terminal import say

app = Typer(no_args_is_help=True, help="Find, fetch, make and share datasets.")
split_option = partial(Option, rich_help_panel="Splits")
encoder_option = partial(Option, rich_help_panel="Encoders")
MapOption = Annotated[
    list[str] | None, Option("--map", help="NAME=COLUMN, or NAME:CODE=CLASS. May be repeated.")
]
DatasetName = Annotated[str, Argument(metavar="DATASET", help="NAME or NAME@VERSION.")]
DatasetNames = Annotated[
    list[str] | None, Argument(metavar="[DATASET]...", help="By default, all.")
]


@app.command("list")
def list_() -> None:
    """Every dataset: its version, size and licence, and where it would come from."""
    rows = []
    for e in inventory.all_entries():
        name = catalog.name_to_copy(e.name, e.version) if e.version.isdecimal() else e.name
        rows.append((name, e.version, inventory.size(e), e.licence, inventory.whereabouts(e)))
    print(tabulate(rows, ["name", "version", "size", "licence", "where"], disable_numparse=True))


@app.command()
def show(
    name: DatasetName,
    task: Annotated[
        str | None, Option(metavar="ID", help="As `predictions` gives it, or a split's, as G1-0.")
    ] = None,
    figure: Annotated[Path | None, Option(help="Draw --task into this .png, .pdf or .svg.")] = None,
    images: Annotated[Path | None, Option(help="For a split: as in `data build`.")] = None,
    white: embed.WhiteOption = None,
) -> None:
    """Describe one dataset without downloading it, or draw one of its tasks."""
    if task and figure:
        from repcause.cli.data_figures import draw

        print(f"Drew {draw(name, task, typed_path(figure), images, white)} into {figure}")
        return
    if task or figure or images or white:
        raise InvalidInput("To draw a task, give both --task ID and --figure FILE.")
    entry = loading.entry_of(name)
    pin = pins.everything().get(entry.label)
    facts = {
        "dataset": entry.label,
        "content": entry.summary,
        "size": inventory.size(entry),
        "licence": entry.licence,
        "credit": entry.credit,
        "where": inventory.whereabouts(entry),
        "published": f"{pin.repo} at {pin.commit}" if pin else "not yet",
        "hash": entry.hash or "none in the catalog; each copy is known by its own",
    }
    splits = None
    if loading.is_at_hand(entry.label):
        dataset = loading.fetch(entry.label)
        table, types = dataset.table, exporting.column_types(dataset.table)
        splits = table if dataset.kind in catalog.MIRRORED else None
        columns = ", ".join(f"{column} {kind}" for column, kind in types.items())
        facts |= {"hash": dataset.hash, "rows": f"{len(table):,}", "columns": columns}
    print(tabulate(facts.items(), tablefmt="plain", disable_numparse=True))
    if splits:
        print(f"\n{inventory.split_summary(splits)}")
    if entry.licence == catalog.BY_STUDY:
        print(f"\n{inventory.study_terms()}")


@app.command()
def pull(
    names: DatasetNames = None,
    repo: Annotated[str | None, Option(help="OWNER/NAME on the Hub, in place of the pin.")] = None,
) -> None:
    """Fetch datasets into the cache, checking each one's hash first."""
    offered = loading.offered(repo, names or []) if repo else {}
    entries = offered or dict.fromkeys(map(loading.entry_of, names or [])) or loading.pullable()
    failed = []
    for entry in entries:
        try:
            dataset = loading.pull(entry, offered.get(entry))
        except RepcauseError as error:
            # With one source for them all, the next would only wait and fail likewise.
            if repo or len(entries) == 1:
                raise
            say(str(error))
            failed.append(catalog.name_to_copy(entry.name, entry.version))
        else:
            print(f"{dataset.label} is ready: hash {dataset.hash}")
    if failed:
        raise DatasetUnavailable(f"Could not pull {', '.join(failed)}.")


@app.command("import")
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
    dataset = loading.import_dataset(name, typed_path(path), mapping or [])
    if dataset.kind == "pairs":
        print(f"{dataset.label} is ready: {inventory.relation_summary(dataset.table)}.")
        print(f"Score a method on it: repcause run reci --dataset {dataset.name}")
    else:
        _report(dataset)


@app.command()
def build(
    name: Annotated[
        str, Argument(help="SOURCE-splits or SOURCE-representations, perhaps with @VERSION.")
    ],
    images: Annotated[Path | None, Option(help="The folder or HDF5 file of images.")] = None,
    attributes: Annotated[Path | None, Option(help="A table to import first.")] = None,
    mapping: MapOption = None,
    white: embed.WhiteOption = None,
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


app.command()(embed.pool)


@app.command()
def export(
    name: DatasetName, path: Annotated[Path, Argument(help="A .parquet or .npz file.")]
) -> None:
    """Write a dataset to a file that needs no repcause to read."""
    dataset, path = loading.fetch(name), typed_path(path)
    exporting.export(dataset.table, path)
    print(f"Wrote {dataset.label} to {path}")


@app.command()
def verify(names: DatasetNames = None) -> None:
    """Check the hash of everything on this machine."""
    entries = [loading.entry_of(name) for name in names or []]
    for entry in entries:
        if not loading.is_at_hand(entry.label):
            raise DatasetUnavailable(f"{entry.label} is {inventory.whereabouts(entry)}")
    damaged = 0
    for what, problem in inventory.verify(entries or inventory.all_entries()):
        print(f"DAMAGED  {what}: {problem}" if problem else f"ok       {what}")
        if problem:
            damaged += 1
    if damaged:
        raise DamagedData(f"Damaged files: {damaged}.")


@app.command()
def publish(
    repo: Annotated[str, Option(help="OWNER/NAME on the Hub; made if it does not exist.")],
    names: DatasetNames = None,
    private: Annotated[bool, Option("--private", help="Use a private repository.")] = False,
    have_permission: Annotated[
        bool, Option("--have-permission", help="The authors let you share unlicensed data.")
    ] = False,
    dry_run: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the files here and upload nothing.")
    ] = None,
) -> None:
    """Upload datasets and their card, tag each version, and pin its commit."""
    from repcause_datasets.managing import publishing
    from repcause_datasets.store.hub import tag_of

    request = publishing.Publication(repo, names or [], private, have_permission)
    if dry_run:
        print(*publishing.rehearse(request, typed_path(dry_run)), sep="\n")
        return
    pinned, file = publishing.publish(request)
    for label, pin in pinned.items():
        print(f"{label} is in {repo} at {pin.commit}, tag {tag_of(label)}")
    print(f"Pinned in {file}" + (". Commit that file." if file == pins.SHIPPED else ""))
