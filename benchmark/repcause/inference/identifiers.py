"""Columns that may only name or classify the rows, and would then pass for a relation."""

import re
from dataclasses import replace

import numpy as np

from repcause_datasets.readers.cells import Matrix
from repcause_datasets.tasks import Array

LABEL_NAME = re.compile(r"(.+[ _.-])?(labels?|class|category|target|split|fold)", re.IGNORECASE)
MAX_CANDIDATES = 8


def without_shared_index(x: Matrix, y: Matrix, notes: list[str]) -> tuple[Matrix, Matrix]:
    """Distinct whole numbers that both sides have, under no name, are an index."""
    of_x, of_y = ([at for at in _like_identifiers(m.values) if not _name(m, at)] for m in (x, y))
    for i, j in ((i, j) for i in of_x for j in of_y):
        if np.array_equal(x.values[:, i], y.values[:, j]):
            notes.append(f"Left out column {i} of x and {j} of y (from 0): they name the rows.")
            return _without(x, i), _without(y, j)
    return x, y


def column_notes(side: str, matrix: Matrix) -> list[str]:
    """On the columns that are kept, though they may be no coordinates."""
    notes = []
    if len(found := _like_identifiers(matrix.values)) == 1:
        at, name = found[0], _name(matrix, found[0])
        column = f"The column {name!r} of {side}" if name else f"Column {at} of {side} (from 0)"
        notes.append(
            f"{column} looks like an identifier, and was kept. If it is one, leave it out."
        )
    if len(matrix.names) > 1:
        notes += [
            f"The column {name!r} of {side} counts as a coordinate. If it is none, leave it out."
            for name in filter(LABEL_NAME.fullmatch, matrix.names)
        ]
    return notes


def index_doubts(x: Array, y: Array) -> list[str]:
    return [
        f"column {at} of {side} (from 0) may be an index, which only numbers the rows"
        for side, values in (("x", x), ("y", y))
        for at in _like_identifiers(values)
        if _is_like_an_index(values[:, at].astype(float))
    ]


def _is_like_an_index(distinct: Array) -> bool:
    """A shuffled index still has no gaps, and a filtered one still rises."""
    return bool(np.ptp(distinct) == len(distinct) - 1 or (np.diff(distinct) > 0).all())


def _like_identifiers(values: Array) -> list[int]:
    """Among several columns, the first few that hold a different whole number in each row."""
    if values.shape[1] == 1 or values.dtype == bool:
        return []
    head = np.sort(values[:1000], axis=0)
    is_whole, is_distinct = (head % 1 == 0).all(axis=0), np.diff(head, axis=0).all(axis=0)
    likely = np.flatnonzero(is_whole & is_distinct)[:MAX_CANDIDATES]
    return [int(at) for at in likely if len(np.unique(values[:, at])) == len(values)]


def _name(matrix: Matrix, at: int) -> str:
    """The numbers that pandas gives its columns are no names."""
    return matrix.names[at] if matrix.names and not matrix.names[at].isdecimal() else ""


def _without(matrix: Matrix, at: int) -> Matrix:
    names = matrix.names[:at] + matrix.names[at + 1 :]
    return replace(matrix, values=np.delete(matrix.values, at, axis=1), names=names)
