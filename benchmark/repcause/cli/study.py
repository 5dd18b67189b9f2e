"""`repcause study`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from repcause.cli.options import DeviceOption, JobsOption, MapOption, TimeoutOption, split_commas
from repcause.tracks.consistency import LAST_EPOCHS
from repcause.tracks.track import TIMEOUT_SECONDS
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
    "layers",
    "pools",
)
METHODS = ("ncinet", "ncc", "reci", "janus-pretrained")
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
AS_BUILD = "As for `data build`."
Count = Annotated[int | None, Option(help=AS_BUILD)]


def study(
    name: Annotated[str, Argument(help=", ".join(NAMES))],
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
    """Vary one thing, and write a table and a figure. Run it again to resume."""
    if name not in NAMES:
        raise unknown("study", name, NAMES)
    from repcause.running.run import Request
    from repcause.studies import on_layers, on_ncinet, on_pools
    from repcause.studies.on_images import run_study
    from repcause.studies.report import check_folder
    from repcause.studies.variations import STUDIES
    from repcause_datasets.managing.builds import open_source

    folder = (out or Path("runs", "studies", name)).expanduser()
    check_folder(folder, name)
    usual = {"layers": on_layers.METHODS, "pools": on_pools.METHODS}.get(name, METHODS)
    request = Request(
        method or usual,
        seeds=1,
        quick=quick,
        out=folder / "runs",
        jobs=jobs,
        timeout=timeout,
        device=device,
    )
    given = _given(
        pair=pair,
        train=train,
        test=test,
        size=size,
        epochs=epochs,
        dim=dim,
        seed=seed,
        strength=strength,
        architecture=architecture,
        tables=tables,
    )
    about_images = _given(source=source, images=images, attributes=attributes, map=mapping)
    _refuse(name, ["embeddings"] if embeddings and name != "layers" else [])
    if name == "layers":
        taken = ("attributes", "pair", "seed")
        _refuse(name, [o for o in about_images | given | _given(values=values) if o not in taken])
        if not (embeddings and attributes and pair):
            raise InvalidInput("The layers study needs --embeddings, --attributes and --pair.")
        findings = on_layers.study_layers(embeddings, attributes, pair, seed or 0, request)
        about = f"The layers of {embeddings.name}, each read by two linear probes."
    elif name == "pools":
        _refuse(name, [*about_images, *given])
        findings = on_pools.study_pools(split_commas(values) or on_pools.USUAL_POOLS, request)
        about = "Accuracy in percent, with its 95% interval, on fresh draws from each layer."
    elif name in STUDIES:
        chosen = STUDIES[name]
        _refuse(name, [setting for setting in chosen.takes_over if setting in given])
        tried = _parse(name, values, chosen.values)
        opened = open_source(source or "shapes", images, attributes, mapping or [])
        changes = {"tables": 1, "device": device, **dict(chosen.defaults), **given}
        settings = replace(opened.settings, **changes)
        findings = run_study(chosen, opened, settings, tried, request)
        fixed = ", ".join(
            SHOWN[s].format(getattr(settings, s)) for s in SHOWN if s not in chosen.takes_over
        )
        kept = "its last epoch" if quick else f"its last {LAST_EPOCHS} epochs, or all if fewer"
        about = f"Percentages on {opened.name}, with {fixed}. A row is scored on {kept}."
    else:
        _refuse(name, [*_given(method=method), *about_images, *given])
        weights = _parse(name, values, (0.0,) if name == "adversary" else ())
        request.folder.prepare()
        findings = (
            on_ncinet.adversary(weights, request)
            if name == "adversary"
            else on_ncinet.losses(request)
        )
        about = "NCINet on fresh draws of the paper recipe, one seed."
    findings.write(folder, name, about + " Methods had short training." * quick)
    print(*(grid.plain() for grid in findings.grids), sep="\n\n")
    print(findings.note, f"Wrote {folder / 'study.md'}.", sep="\n")


def _given(**options: Any) -> dict[str, Any]:
    return {option: value for option, value in options.items() if value not in (None, [])}


def _refuse(name: str, options: list[str]) -> None:
    if options:
        raise InvalidInput(f"The {name} study takes no --{options[0]}.")


def _parse(name: str, values: list[str] | None, usual: tuple[Any, ...]) -> list[Any]:
    """The user's values, of the type that the usual ones have."""
    _refuse(name, ["values"] if values and not usual else [])
    try:
        return list(dict.fromkeys(type(usual[0])(value) for value in split_commas(values)))
    except ValueError as error:
        raise InvalidInput(
            f"--values of the {name} study look like {usual[0]}: {error}."
        ) from error
