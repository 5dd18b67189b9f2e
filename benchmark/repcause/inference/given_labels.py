"""The labels that a user gives `infer`, from memory or a file, as numbers of classes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from repcause.inference.containers import ARRAY_READERS, as_array, read_file, split_name
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.class_labels import parse_labels
from repcause_datasets.readers.item_tables import column_named, read_item_table, read_label_list
from repcause_datasets.tasks import Array

ROWS_A_CLASS = 15


def classes_of(given: Any, name: str, rows: int, notes: list[str]) -> Array:
    """-1 for a row without a label."""
    is_file = isinstance(given, str | Path)
    labels = _from_file(str(given), rows) if is_file else _from_memory(given, name)
    if labels.shape not in ((rows,), (rows, 1)):
        hint = " A first line that does not recur is a header." if is_file else ""
        raise InvalidInput(
            f"{name} has shape {labels.shape}; give one for each of {rows:,} rows.{hint}"
        )
    classes = parse_labels(labels.ravel(), name, notes)
    codes, names = pd.factorize(classes.mask(classes == ""), sort=True)
    if names.empty:
        raise InvalidInput(f"{name} has no label at row 0, nor at any other.")
    if not 2 <= len(names) <= max(rows // ROWS_A_CLASS, 2):
        raise InvalidInput(
            f"{name} has {len(names):,} different values. A probe needs at least two classes, "
            f"and about {ROWS_A_CLASS} rows for each."
        )
    return np.asarray(codes)


def refuse_other_order(rows: Any, labels: Any, side: str) -> None:
    """Labels are paired with rows by position, so two pandas indexes must agree."""
    if all(isinstance(each, pd.Series | pd.DataFrame) for each in (rows, labels)):
        is_shuffled = set(rows.index) == set(labels.index) and not rows.index.equals(labels.index)
        if is_shuffled:
            raise InvalidInput(
                f"The indexes of {side} and {side}_labels list their items in different orders. "
                f"Give {side}_labels.loc[{side}.index]."
            )


def _from_memory(given: Any, name: str) -> Array:
    labels = as_array(given, name)
    is_class_label = hasattr(getattr(given, "features", None), "names")  # a column of `datasets`
    if is_class_label:
        return np.where(labels == -1, np.nan, labels)
    return labels


def _from_file(spec: str, rows: int) -> Array:
    """An array, TABLE:COLUMN, or a list with or without a header."""
    path, column = split_name(spec)
    if path.suffix.lower() in ARRAY_READERS:
        return read_file(spec).values
    if column:
        return column_named(read_item_table(path, column, rows), column).to_numpy()
    return np.array(read_label_list(path, rows), object)
