"""What the cells and names of a table mean, whichever format it came in."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.tasks import Array

INDEX_NAME = re.compile(
    r"(.+[ _.-])?(id|uuid)|(?-i:\w*[a-z](ID|Id))|idx|index|unnamed: \d+|\.\.\.1|__index_level_\d+__"
    r"|(image|img|item|sample|row|file|user|subject|patient|doc)[ _]?(id|idx|index|no|number)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|#\S+[!?]", re.IGNORECASE)
MAX_CELLS = 250_000_000


@dataclass(frozen=True, eq=False)
class Matrix:
    values: Array
    row_names: list[str] = field(default_factory=list)  # from an index column, if there is one
    names: list[str] = field(default_factory=list)  # of the columns, if they have any
    notes: list[str] = field(default_factory=list)  # on those left out, to follow "In x, "


def index_note(name: str) -> str:
    column = f"the column {name!r}" if name else "the first column, which has no name"
    return f"left out {column}: it only names the rows"


def as_text(value: object) -> str:
    """Empty for a missing value, which must not pass for the word "none"."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def with_names(path: Path, cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A column without a name is named by its number, from 1."""
    if cells.empty:
        raise InvalidInput(f"{path} holds no rows of data.")
    names = [name.strip() or str(number) for number, name in enumerate(names, start=1)]
    refuse_twins(path, names)
    return cells.set_axis(names, axis=1)


def refuse_twins(path: Path, names: list[str]) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInput(f"{path} has two columns named {twice[0]!r}. Rename one.")


def find_column(names: list[str], wanted: str) -> int:
    """By its exact name or, failing that, in any letter case."""
    if not names:
        raise InvalidInput(f"The table has no header that names its columns, so drop :{wanted}.")
    exact = [at for at, name in enumerate(names) if name == wanted]
    alike = [at for at, name in enumerate(names) if name.strip().lower() == wanted.strip().lower()]
    if not alike:
        raise unknown("column", wanted, filter(None, names[:50]))
    if len(found := exact or alike) > 1:
        raise InvalidInput(f"The table has two columns named {wanted!r}. Rename one.")
    return found[0]


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


def is_counter(values: Array) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InvalidInput(f"{path} holds more than {MAX_CELLS:,} values. Use fewer rows.")


def numbers_of(where: str, frame: pd.DataFrame, decimal: str) -> Array:
    """The first cell that holds no finite number is named, by the frame's labels."""
    if frame.empty or all(dtype.kind in "biuf" for dtype in frame.dtypes):
        values = frame.to_numpy(float, na_value=np.nan)
        if np.isfinite(values).all():
            return values
    blocks = [_block(where, column, decimal) for _, column in frame.items()]
    is_faulty = np.column_stack([~np.isfinite(block).all(axis=1) for block in blocks])
    if not is_faulty.any():
        return np.hstack(blocks)
    row, at = np.argwhere(is_faulty)[0]
    element = np.isfinite(blocks[at][row]).argmin()
    text = as_text(np.ravel(frame.iat[row, at])[element]).strip()
    cause = f"{text[:40]!r} is not a finite number" if text else "the cell is empty"
    if text[:1].isalpha() and at == 0 and not is_number(text):
        cause += ". If this column only names the rows, head it id"
    name = frame.columns.tolist()[at]
    raise InvalidInput(f"{where} {frame.index[row]}, column {name!r}: {cause}.")


def _block(where: str, column: pd.Series, decimal: str) -> Array:
    """(rows, 1), or (rows, length) for a column of lists; NaN where a cell holds no number."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)[:, None]
    if np.ndim(column.iloc[0]):
        lengths = column.map(np.size)
        usual = mode(lengths)
        if len(odd := lengths[lengths != usual]):
            raise InvalidInput(
                f"{where} {odd.index[0]}, column {column.name!r}: "
                f"this row has {odd.iloc[0]} values and the others have {usual}."
            )
        return np.stack(column).astype(float)
    cells = column.astype(str).str.strip().str.replace("−", "-")
    if decimal == ",":  # a point there groups thousands, or is a slip: never guess which
        cells = cells.str.replace(".", "?").str.replace(",", ".")
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)[:, None]
