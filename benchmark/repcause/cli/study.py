"""`repcause study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from repcause.cli.options import DeviceOption, JobsOption, MapOption, TimeoutOption, split_commas
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import unknown

# For --help, which must not wait for the studies' imports.
NAMES = (
    "epochs, overfitting, dimension, architecture, strength, natural, adversary, losses, layers, "
    "pools"
)
AS_BUILD = "As for `data build`."
Count = Annotated[int | None, Option(help=AS_BUILD)]


def study(
    name: Annotated[str, Argument(help=NAMES)],
    source: Annotated[
        str | None, Option(help="shapes (default), outfits, 3dshapes, casia, or a name for yours.")
    ] = None,
    images: Annotated[Path | None, Option(help=AS_BUILD)] = None,
    embeddings: Annotated[
        Path | None, Option(help="For layers: an .npz or .safetensors file, one matrix a layer.")
    ] = None,
    attributes: Annotated[Path | None, Option(help="A table with one row an item.")] = None,
    mapping: MapOption = None,
    pair: Annotated[tuple[str, str] | None, Option(help="The two attributes.")] = None,
    method: Annotated[list[str] | None, Option(help="Default: a few that suit the study.")] = None,
    values: Annotated[list[str] | None, Option(help="What to try, such as 4,8,128.")] = None,
    train: Count = None,
    test: Count = None,
    size: Count = None,
    epochs: Count = None,
    dim: Count = None,
    seed: Count = None,
    strength: Annotated[float | None, Option(help=AS_BUILD)] = None,
    architecture: Annotated[str | None, Option(help=AS_BUILD)] = None,
    tables: Annotated[int | None, Option(help="Label tables a graph. Default: 1.")] = None,
    quick: Annotated[
        bool, Option("--quick", help="Train the methods briefly; score a point's last epoch.")
    ] = False,
    out: Annotated[Path | None, Option(help="Default: runs/studies/NAME.")] = None,
    jobs: JobsOption = None,
    timeout: TimeoutOption = TIMEOUT_SECONDS,
    device: DeviceOption = "cpu",
) -> None:
    """Vary one thing, and write a table and a figure. Finished encoders and jobs are kept."""
    from repcause.running.run import Request
    from repcause.running.runner import Runner
    from repcause.studies import STUDIES
    from repcause.studies.report import check_folder

    by_name = {each.name: each for each in STUDIES}
    if name not in by_name:
        raise unknown("study", name, by_name)
    options = {
        "source": source,
        "images": images,
        "embeddings": embeddings,
        "attributes": attributes,
        "map": mapping,
        "pair": pair,
        "method": method,
        "values": split_commas(values),
        "train": train,
        "test": test,
        "size": size,
        "epochs": epochs,
        "dim": dim,
        "seed": seed,
        "strength": strength,
        "architecture": architecture,
        "tables": tables,
    }
    given = {option: value for option, value in options.items() if value not in (None, [])}
    given |= {name: path.expanduser() for name, path in given.items() if isinstance(path, Path)}
    chosen, folder = by_name[name], (out or Path("runs", "studies", name)).expanduser()
    chosen.refuse_others(given)
    check_folder(folder, name)
    runner = Runner(jobs, timeout, device)
    request = Request(
        method or chosen.methods, seeds=1, quick=quick, out=folder / "runs", runner=runner
    )
    request.folder.prepare()
    findings = chosen.conduct(given, request)
    findings.write(folder, name, quick)
    print(*(grid.plain() for grid in findings.grids), sep="\n\n")
    print(findings.note, f"Wrote {folder / 'study.md'}.", sep="\n")
