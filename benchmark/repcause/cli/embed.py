"""The commands that run pretrained models: `repcause embed` and `repcause data pool`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from repcause.cli.options import DeviceOption, split_commas
from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.files import typed_path

WhiteOption = Annotated[
    float | None,
    Option(help="The value of white in images of floats, or of 16 bits or more, such as 4095."),
]


def embed(
    model: Annotated[
        str, Argument(help="A timm or (sentence-)transformers model: a Hub name or a folder.")
    ],
    table: Annotated[Path, Argument(help="One row an item: an image file, sound file or text.")],
    out: Annotated[Path, Option(help="The .safetensors file to write.")],
    column: Annotated[str | None, Option(help="The column that has the items.")] = None,
    root: Annotated[
        Path | None, Option(help="Where the files' paths start. Default: the table's folder.")
    ] = None,
    layers: Annotated[
        str,
        Option(
            help="all, or such as 0,4,output: -1 is the last, and output the model's embedding."
        ),
    ] = "all",
    device: DeviceOption = "cpu",
    revision: Annotated[
        str | None, Option(help="A commit, tag or branch of the model on the Hub.")
    ] = None,
    white: WhiteOption = None,
) -> None:
    """Embed items with a pretrained model: one array a layer. Run it again to resume."""
    wanted = _wanted_layers(layers)
    from repcause_datasets.embedding import embed_table

    table, out, root = typed_path(table), typed_path(out), root and typed_path(root)
    shapes = embed_table(model, table, out, column, root, wanted, device, revision, white)
    listed = ", ".join(f"{name} ({rows:,} × {width:,})" for name, (rows, width) in shapes.items())
    print(f"{out} is ready: {listed}.")


def _wanted_layers(layers: str) -> list[int | str]:
    names = split_commas([layers.lower()]) or [layers]
    try:
        return [n if n in ("all", "output") else int(n.removeprefix("layer_")) for n in names]
    except ValueError as error:
        raise InvalidInput(
            f"--layers takes all, output or numbers like 0,4,8, not {layers!r}."
        ) from error


def pool(name: Annotated[str, Argument(help="One of the pools in docs/datasets.md.")]) -> None:
    """Rebuild a pool in the cache, with its full vectors. The bundled one stays as it is."""
    from repcause_datasets.representations import pool_building
    from repcause_datasets.representations.pools import POOLS, VERSION, file_name

    name = name.removesuffix(f"@{VERSION}")
    if name not in POOLS:
        raise unknown("pool", name, POOLS)
    parts = pool_building.build_pool(name, POOLS[name])
    print(f"The probe is {pool_building.probe_accuracy(parts):.2%} accurate.")
    for part, content in parts.items():
        is_same = content.hash == POOLS[name].hashes[part]
        print(f"{part}: {content.hash}, {'the same as' if is_same else 'unlike'} the bundled part")
    print(f"Wrote {pool_building.built_folder() / file_name(name, '*')}")
