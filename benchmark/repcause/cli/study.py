"""`repcause study`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from repcause.cli.options import DeviceOption, JobsOption, split_commas
from repcause_datasets.errors import InvalidInput, unknown

NAMES = (
    "epochs",
    "overfitting",
    "dimension",
    "architecture",
    "strength",
    "natural",
    "adversary",
    "losses",
)
METHODS = ("ncinet", "ncc", "reci", "janus-pretrained")
SHOWN = ("train", "test", "size", "architecture", "dim", "epochs", "tables", "strength")
Count = Annotated[int | None, Option(help="As for `data build`.")]


def study(
    name: Annotated[str, Argument(help=", ".join(NAMES))],
    source: Annotated[str, Option(help="shapes, outfits, 3dshapes, casia, or yours.")] = "shapes",
    images: Annotated[Path | None, Option(help="As for `data build`.")] = None,
    attributes: Annotated[Path | None, Option(help="As for `data build`.")] = None,
    pair: Annotated[tuple[str, str] | None, Option(help="The two attributes.")] = None,
    method: Annotated[list[str] | None, Option(help=f"Default: {', '.join(METHODS)}.")] = None,
    values: Annotated[list[str] | None, Option(help="What to try, such as 4,8,128.")] = None,
    train: Count = None,
    test: Count = None,
    size: Count = None,
    epochs: Count = None,
    architecture: Annotated[str | None, Option(help="As for `data build`.")] = None,
    tables: Annotated[int, Option(help="Label tables a graph.")] = 1,
    quick: Annotated[bool, Option("--quick", help="Short training of the methods.")] = False,
    out: Annotated[Path | None, Option(help="Default: runs/studies/NAME.")] = None,
    jobs: JobsOption = None,
    device: DeviceOption = "cpu",
) -> None:
    """Vary one thing, and write a table and a figure. Run it again to resume."""
    if name not in NAMES:
        raise unknown("study", name, NAMES)
    from repcause.running.run import Request
    from repcause.studies import ncinet
    from repcause.studies.definitions import STUDIES
    from repcause.studies.images import run_study
    from repcause_datasets.building import open_source

    folder = out or Path("runs", "studies", name)
    request = Request(method or METHODS, seeds=1, quick=quick, out=folder, jobs=jobs, device=device)
    request.folder.prepare()
    if name in STUDIES:
        chosen, opened = STUDIES[name], open_source(source, images, attributes)
        given = {
            "pair": pair,
            "train": train,
            "test": test,
            "size": size,
            "epochs": epochs,
            "architecture": architecture,
            "tables": tables,
            "device": device,
        }
        changes: dict[str, Any] = dict(chosen.defaults)
        changes |= {setting: value for setting, value in given.items() if value is not None}
        settings = replace(opened.settings, **changes)
        findings = run_study(chosen, opened, settings, _parse(name, values, chosen.values), request)
        sizes = ", ".join(f"{setting} {getattr(settings, setting)}" for setting in SHOWN)
        about = f"Percentages on {source}, one seed. Unless varied: {sizes}."
    else:
        weights = _parse(name, values, (0.0,) if name == "adversary" else ())
        findings = (
            ncinet.adversary(weights, request) if name == "adversary" else ncinet.losses(request)
        )
        about = "NCINet on fresh draws of the paper recipe, one seed."
    findings.write(folder, f"Study: {name}", about + " Methods had short training." * quick)
    print(f"{findings.grid.plain()}\n\nWrote {folder / 'study.md'}.")


def _parse(name: str, values: list[str] | None, usual: tuple[Any, ...]) -> list[Any]:
    """The user's values, of the type that the usual ones have."""
    if values and not usual:
        raise InvalidInput(f"The {name} study takes no --values.")
    try:
        return list(dict.fromkeys(type(usual[0])(value) for value in split_commas(values)))
    except ValueError as error:
        raise InvalidInput(
            f"--values of the {name} study look like {usual[0]}: {error}."
        ) from error
