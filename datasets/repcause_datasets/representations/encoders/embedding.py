"""Turns a table of image files, sound files or texts into one pooled array a layer."""

from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.item_tables import (
    column_named,
    item_column,
    kind_of,
    read_item_table,
)
from repcause_datasets.representations.encoders.batching import Batches
from repcause_datasets.representations.encoders.layer_files import LayerWriter
from repcause_datasets.representations.encoders.listed_items import ListedItems, content_hash
from repcause_datasets.representations.encoders.model_files import files_of
from repcause_datasets.representations.encoders.pretrained import open_encoder
from repcause_datasets.seeds import digest
from repcause_datasets.terminal import say, steps

# Raise it whenever an item's vector changes, so that old and new vectors never share a file.
EDITION = "2"


def embed_table(
    model: str,
    table: Path,
    out: Path,
    column: str | None = None,
    root: Path | None = None,
    layers: Sequence[int | str] = (),
    device: str = "cpu",
    revision: str | None = None,
) -> dict[str, tuple[int, int]]:
    """Write `out`, and return its arrays' shapes. `layers` are numbers, "output" or "all"."""
    if out.suffix != ".safetensors":
        raise InvalidInput(f"--out must end in .safetensors, and {out} does not.")
    cells, layers = read_item_table(table, column or ""), layers or ["all"]
    candidates = [column_named(cells, column)] if column else [cells[name] for name in cells]
    kinds = {kind_of(candidate) for candidate in candidates}
    encoder = open_encoder(
        model,
        revision,
        device=device,
        tower=next((kind for kind in ("image", "sound") if kind in kinds), "text"),
        layers=set(layers) != {"output"},
        output="output" in layers,
    )
    listed = item_column(cells, encoder.kind, column).tolist()
    items = ListedItems(encoder.kind, listed, root or table.parent)
    run = Batches(model, encoder, items)
    chosen = _chosen(layers, len(run.widths), model)
    widths = {name: run.widths[place] for name, place in chosen.items()}

    rows = range(len(items))
    batches = [rows[first : first + encoder.batch] for first in rows[:: encoder.batch]]
    # The Hub's cache names a model's folder for its commit.
    commit = encoder.folder.name if encoder.folder.parent.name == "snapshots" else ""
    is_local = Path(model).expanduser().is_dir()
    weights = [content_hash(file) for file in files_of(encoder.folder)] if is_local else commit
    digests = [digest(EDITION, weights, chosen, batch) for batch in items.digests(batches)]
    made_of = {"model": model, "revision": commit, "edition": EDITION, "digest": digest(digests)}
    if out.exists():
        _refuse_unless_made_of(out, made_of["digest"])
    else:
        with LayerWriter(out, widths).locked() as writer:
            if done := writer.resume(digests, encoder.batch, len(rows)):
                say(f"Resuming after row {batches[done - 1].stop:,}.")
            for at in steps(range(done, len(batches)), f"Embedding {len(rows):,} {items.kind}s"):
                vectors = run.vectors(batches[at])
                writer.add(digests[at], {name: vectors[place] for name, place in chosen.items()})
            writer.finish(len(rows), made_of)
    return {name: (len(rows), width) for name, width in widths.items()}


def _chosen(layers: Sequence[int | str], arrays: int, model: str) -> dict[str, int]:
    """Each wanted array's name, and its place among those that the encoder gives."""
    count = arrays - 1 if "output" in layers else arrays
    numbers = [number for number in layers if isinstance(number, int)]
    for number in numbers:
        if not -count <= number < count:
            raise InvalidInput(f"{model} has no layer {number}; it has 0 to {count - 1}.")
    places = range(count) if "all" in layers else sorted(number % count for number in numbers)
    chosen = {f"layer_{place}": place for place in places}
    return chosen | {"output": count} if "output" in layers else chosen


def _refuse_unless_made_of(out: Path, expected: str) -> None:
    try:
        with safe_open(out, framework="np") as stored:
            found = stored.metadata() or {}
    except (SafetensorError, OSError):
        found = {}
    if found.get("digest") == expected:
        return
    origin = "was not made from this model, these items and these layers"
    if "digest" in found and found.get("edition") != EDITION:
        origin = "was made by an earlier release, whose vectors may differ from today's"
    raise InvalidInput(f"{out} exists, and {origin}. Delete it, or choose another --out.")
