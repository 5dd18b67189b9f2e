"""Tasks as columns of an Arrow table, and such columns as NumPy arrays."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def task_table(x: Array, y: Array, relation: Array, meta: pd.DataFrame) -> pa.Table:
    """The columns id, x, y, relation, and whatever else `meta` has."""
    others = {name: pa.array(column.tolist()) for name, column in meta.items()}
    sides = {"x": _nested(x), "y": _nested(y)}
    return pa.table({"id": others.pop("id"), **sides, "relation": relation.astype(int), **others})


def column_array(table: pa.Table, name: str) -> Array:
    """A column with one more axis for each level of lists; ragged, one matrix for each cell."""
    if is_ragged(table[name].type):
        return ragged([matrix for chunk in table[name].chunks for matrix in _matrices(chunk)])
    values = table[name].combine_chunks()
    shape = [len(values)]
    while pa.types.is_fixed_size_list(values.type):
        shape.append(values.type.list_size)
        values = values.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)


def class_names(table: pa.Table) -> dict[str, list[str]]:
    """For each column that is a `ClassLabel`, and still holds its codes."""
    note = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = note.get("info", {}).get("features", {})
    coded = [field.name for field in table.schema if pa.types.is_integer(field.type)]
    return {name: features[name]["names"] for name in coded if "names" in features.get(name, {})}


def is_ragged(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) and pa.types.is_list(kind.value_type))


def ragged(matrices: Sequence[Array]) -> Array:
    """One object for each matrix, even where they all have one shape."""
    return np.fromiter(matrices, dtype=object, count=len(matrices))


def with_features(table: pa.Table, relations: Sequence[str]) -> pa.Table:
    """The same values, with a note from which the `datasets` library names the relations."""
    from datasets import ClassLabel, Features

    features = Features.from_arrow_schema(table.schema.remove_metadata())
    for name in features.keys() & {"relation", "entropic_relation"}:
        if pa.types.is_integer(table[name].type):
            features[name] = ClassLabel(names=list(relations))
    return table.replace_schema_metadata(features.arrow_schema.metadata)


def _nested(values: Array) -> pa.Array:
    if values.dtype == object:
        rows, widths = np.array([matrix.shape for matrix in values], np.int32).T
        nested = pa.array(np.concatenate([matrix.ravel() for matrix in values]))
        for lengths in (widths.repeat(rows), rows):
            offsets = np.insert(lengths, 0, 0)
            nested = pa.ListArray.from_arrays(offsets.cumsum(out=offsets), nested)
        return nested
    nested = pa.array(values.ravel())
    for size in reversed(values.shape[1:]):
        nested = pa.FixedSizeListArray.from_arrays(nested, size)
    return nested


def _matrices(cells: pa.Array) -> list[Array]:
    """Views of Arrow's own memory."""
    numbers = cells.values.values.to_numpy()
    edges, rows = cells.values.offsets.to_numpy()[cells.offsets], cells.value_lengths().to_numpy()
    return [numbers[edges[n] : edges[n + 1]].reshape(count, -1) for n, count in enumerate(rows)]
