"""The one reader of users' tables: text, JSON Lines, Parquet, Feather, Arrow and datasets."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from repcause_datasets.arrow import class_names
from repcause_datasets.errors import DamagedData, InvalidInput, unknown
from repcause_datasets.readers.headers import TEXT_HEADER, Ids, id_columns, is_number
from repcause_datasets.readers.text_files import check_size, read_lines, read_text, say_skipped
from repcause_datasets.store.parquet import read_parquet


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` lie under the numbers of their lines or rows. Without a header, numbers name them."""

    title: str
    cells: pd.DataFrame
    has_header: bool = True
    is_picked: bool = False  # whether the user named these columns
    beside: pd.DataFrame = field(default_factory=pd.DataFrame)  # columns that were not asked for
    indexes: Sequence[str] = ()  # the columns that the format marks as such
    empty: Sequence[int] = ()  # the lines of rows whose cells are all empty

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def ids(self) -> list[Ids]:
        own = id_columns(self.beside, self.indexes)
        return own if self.is_picked else own + id_columns(self.cells, self.indexes)

    def find(self, wanted: str) -> str:
        """A column's name: as given, in another letter case, or by its number from 1."""
        names = list(self.cells.columns)
        alike = [name for name in names if name.lower() == wanted.strip().lower()]
        if wanted in names or len(alike) == 1:
            return wanted if wanted in names else str(alike[0])
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return str(names[int(wanted) - 1])
        raise unknown(f"column of {self.title}:", wanted, filter(None, names[:50]))

    def pick(self, wanted: Sequence[str]) -> "Table":
        """The other columns may still name the items."""
        names = list(dict.fromkeys(map(self.find, wanted)))
        others = self.cells.drop(columns=names).reset_index(drop=True)
        beside = pd.concat([self.beside, others], axis=1)
        return replace(self, cells=self.cells[names], beside=beside, is_picked=True)

    def of_length(self, rows: int = 0) -> "Table":
        """Empty rows are skipped, unless they make up this many."""
        if self.empty and len(self) + len(self.empty) == rows:
            lines = sorted([*self.cells.index, *self.empty])
            return replace(self, cells=self.cells.reindex(lines, fill_value=""), empty=())
        say_skipped(self.title, list(self.empty), "its cells are empty")
        return self


def read_table(path: Path, wanted: Sequence[str] = (), of_numbers: bool = False) -> Table:
    """The `wanted` columns help to find the header. A text file's cells are texts."""
    if not (path.is_file() or is_saved_dataset(path)):
        raise InvalidInput(f"{path} is {'a folder, not a table' if path.exists() else 'missing'}.")
    if path.suffix.lower() == ".json":
        raise InvalidInput(f"{path} is a JSON document. Save it as .jsonl, with one item a line.")
    if path.is_file() and {".jsonl", ".ndjson"} & {end.lower() for end in path.suffixes}:
        return _checked(Table(str(path), _records(path, of_numbers)))
    try:
        typed = _saved_dataset(path) if path.is_dir() else _arrow_file(path)
    except (pa.ArrowException, KeyError, FileNotFoundError) as error:
        raise DamagedData(f"{path} cannot be read: {error}") from error
    if typed is not None:
        return _checked(_from_arrow(path, typed))
    words = "|".join(re.escape(name.strip()) for name in wanted if not is_number(name))
    usual = re.compile("(?!)") if of_numbers else TEXT_HEADER
    header = re.compile(words, re.IGNORECASE) if words else usual
    cells, names, empty = read_text(path, header, of_numbers)
    if of_numbers:  # where no column is picked, names need not differ
        times = Counter(filter(None, names))
        names = [f"{name} ({at})" if times[name] > 1 else name for at, name in enumerate(names, 1)]
    is_index = bool(names) and not names[0] and all(names[1:])
    numbered = [name or str(at) for at, name in enumerate(names or [""] * cells.shape[1], 1)]
    cells.columns = ["", *numbered[1:]] if is_index else numbered
    # A margin of the sheet has neither a name nor a value.
    unnamed = [name for name in cells if not (name and name in names)]
    margins = [name for name in unnamed if not any(map(str.strip, cells[name].array))]
    for name in margins:
        del cells[name]
    return _checked(Table(str(path), cells, has_header=bool(names), empty=empty))


def from_pandas(frame: pd.DataFrame, title: str) -> Table:
    """Its rows count from 0."""
    index = frame.index.to_frame(index=False)
    unnamed = [f"level {at} of the index" for at in range(index.shape[1])]
    names = zip(frame.index.names, unnamed if len(unnamed) > 1 else [""], strict=True)
    index.columns = [str(name or own) for name, own in names]
    cells = pd.DataFrame(frame, copy=False)
    cells.index, cells.columns = pd.RangeIndex(len(frame), name="row"), frame.columns.map(str)
    return _checked(Table(title, cells, beside=index, indexes=list(index.columns)))


def _checked(table: Table) -> Table:
    if table.cells.empty:
        raise InvalidInput(f"{table.title} holds no rows of data.")
    if twice := [name for name, times in Counter(table.cells.columns).items() if times > 1]:
        raise InvalidInput(f"{table.title} has two columns named {twice[0]!r}. Rename one.")
    return table


def is_saved_dataset(path: Path) -> bool:
    return (path / "state.json").is_file() or (path / "dataset_dict.json").is_file()


def _saved_dataset(path: Path) -> pa.Table:
    from datasets import load_from_disk

    if isinstance(dataset := load_from_disk(str(path)), dict):
        raise InvalidInput(f"{path} has the splits {', '.join(dataset)}. Give the folder of one.")
    features = dataset.features.arrow_schema.metadata  # without pandas' note, which may be stale
    return dataset.with_format("arrow")[:].replace_schema_metadata(features)


def _arrow_file(path: Path) -> pa.Table | None:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        about = pq.read_metadata(path)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(path, sum(g.column(n).num_values for g in groups for n in range(g.num_columns)))
        return read_parquet(path)
    readers = {b"ARRO": pa.ipc.open_file, b"\xff\xff\xff\xff": pa.ipc.open_stream}
    return readers[start](pa.memory_map(str(path))).read_all() if start in readers else None


def _from_arrow(path: Path, typed: pa.Table) -> Table:
    for name in class_names(typed):  # `datasets` marks a missing class with -1
        codes = pc.if_else(pc.less(typed[name], 0), None, typed[name])
        typed = typed.set_column(typed.column_names.index(name), name, codes)
    cells = typed.replace_schema_metadata().to_pandas(integer_object_nulls=True)
    cells.index = pd.RangeIndex(1, len(cells) + 1, name="row")
    noted = (typed.schema.pandas_metadata or {}).get("index_columns", [])
    beside = pd.DataFrame()
    for counted in (each for each in noted if isinstance(each, dict)):
        if len(rows := range(counted["start"], counted["stop"], counted["step"])) == len(cells):
            beside[str(counted["name"] or "")] = rows
    indexes = [name for name in noted if isinstance(name, str)] + list(beside.columns)
    return Table(str(path), cells, beside=beside, indexes=indexes)


def _records(path: Path, of_numbers: bool) -> pd.DataFrame:
    """Line by line, as the libraries' readers name no line, and turn some texts into dates."""
    records: dict[int, Any] = {}
    advice = 'Each line needs one object, as in {"text": "a cat"}.'
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            records[number] = json.loads(line, parse_float=float if of_numbers else str)
            if "\\ud" in line.lower():
                json.dumps(records[number], ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(f"{where} holds half a character.") from error
        except ValueError as error:
            raise InvalidInput(f"{where} is not JSON ({error}). {advice}") from error
        if not isinstance(records[number], dict):
            raise InvalidInput(f"{where} is no JSON object. {advice}")
    return pd.DataFrame(list(records.values()), pd.Index(list(records), name="line"), dtype=object)
