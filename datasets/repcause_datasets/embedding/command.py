"""Turns a table of image files, sound files or texts into one pooled array a layer."""

from collections.abc import Sequence
from pathlib import Path

from repcause_datasets.embedding.batching import Batches
from repcause_datasets.embedding.layer_files import LayerWriter
from repcause_datasets.embedding.listed_items import ListedItems, content_hash
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.readers.item_tables import (
    column_named,
    item_column,
    kind_of,
    read_item_table,
)
from repcause_datasets.representations.encoders.pretrained import files_of, open_encoder
from repcause_datasets.seeds import digest
from repcause_datasets.terminal import say, steps

# Raise it whenever an item's vector changes, so that old and new vectors never share a file.
EDITION = "3"


def embed_table(
    model: str,
    table: Path,
    out: Path,
    column: str | None = None,
    root: Path | None = None,
    layers: Sequence[int | str] = (),
    device: str = "cpu",
    revision: str | None = None,
    white: float | None = None,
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
    items = ListedItems(encoder.kind, listed, root or table.parent, white)
    if encoder.kind == "text" and encoder.has_towers:
        items.refuse_files_among_texts()
    run = Batches(model, encoder, items)
    chosen = _chosen(layers, len(run.widths), model)
    widths = {name: run.widths[place] for name, place in chosen.items()}
    for note in encoder.cuts(listed):
        say(note)

    rows = range(len(items))
    batches = [rows[first : first + encoder.batch] for first in rows[:: encoder.batch]]
    # The Hub's cache names a model's folder for its commit.
    commit = encoder.folder.name if encoder.folder.parent.name == "snapshots" else ""
    is_local = typed_path(model).is_dir()
    weights = [content_hash(file) for file in files_of(encoder.folder)] if is_local else commit
    digests = [digest(EDITION, weights, chosen, batch) for batch in items.digests(batches)]
    made_of = {"model": model, "revision": commit, "edition": EDITION, "digest": digest(digests)}
    writer = LayerWriter(out, widths, made_of | {"white": str(white or "")})
    if not writer.is_finished():
        with writer.locked():
            say(f"Embedding {len(rows):,} {items.kind}{'s' if len(rows) > 1 else ''}.")
            if done := writer.resume(digests, encoder.batch, len(rows)):
                say(f"Resuming after row {batches[done - 1].stop:,}.")
            for at in steps(range(done, len(batches)), "Embedding"):
                vectors = run.vectors(batches[at])
                writer.add(digests[at], {name: vectors[place] for name, place in chosen.items()})
            writer.finish(len(rows))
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
