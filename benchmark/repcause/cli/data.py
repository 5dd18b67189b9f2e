"""`repcause data`: find, fetch, make and share datasets."""

from pathlib import Path
from typing import Annotated

from tabulate import tabulate
from typer import Argument, Option, Typer

from repcause.cli import data_build, embed
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput, RepcauseError
from repcause_datasets.files import typed_path
from repcause_datasets.managing import inventory, loading
from repcause_datasets.store import catalog, exporting, pins
from repcause_datasets.terminal import say

app = Typer(no_args_is_help=True, help="Find, fetch, make and share datasets.")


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


app.command("import")(data_build.import_)
app.command()(data_build.build)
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
