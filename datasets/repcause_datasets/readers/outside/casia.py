"""The authors' annotations of CASIA-WebFace.

The file's layout is undocumented, so each column and code is recognised by the class counts of
the paper's Table 9.
"""

import hashlib
from itertools import zip_longest
from pathlib import Path

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import DamagedData, InvalidInput, unknown
from repcause_datasets.readers.attributes import ColumnMap, read_columns, refuse_repeats
from repcause_datasets.readers.outside import downloads, paper
from repcause_datasets.store.parquet import table_from_text
from repcause_datasets.terminal import say

FILE = "CASIA-WebFace-Annotation/casia.csv"
GIT_BLOB = "8d57c41ec833a4d391c284f9e9e5c2efeba5c7fa"
MAX_CLASSES = 20
# Classes are in the order of the authors' code book, from 0.
COUNTS = {
    "hair_colour": {
        "brown": 144_523,
        "red": 12_337,
        "gray": 17_050,
        "bald": 13_239,
        "blonde": 85_848,
        "black": 158_761,
        "not visible": 21_302,
    },
    "eyes": {"not visible": 9_828, "closed": 18_047, "open": 425_185},
    "facial_hair": {
        "none": 364_076,
        "beard and mustache": 48_025,
        "goatee": 2_613,
        "beard": 1_763,
        "mustache": 21_525,
        "mustache and goatee": 15_058,
    },
    "forehead": {"partially visible": 126_219, "visible": 297_555, "fully blocked": 29_286},
    "mouth": {"closed": 220_787, "wide open": 16_717, "open": 215_556},
    "smiling": {"no": 221_170, "yes": 231_890},
    "hat": {"no": 424_659, "yes": 28_401},
    "gender": {"female": 209_402, "male": 243_658},
}


def make(path: Path | None, given: ColumnMap | None = None) -> pa.Table:
    """From casia.csv, its folder, or a clone of the authors' repository."""
    if path is None:
        url = downloads.file_url(paper.REPOSITORY, paper.COMMIT, FILE)
        with downloads.unpinned_file("casia-attributes", url) as file:
            return make(_check_download(file))
    given = given or ColumnMap()
    if path.is_dir():
        path = path / FILE if (path / FILE).exists() else path / Path(FILE).name
    cells = read_columns(path, given, drops_any_counter=True)
    image, identity = _locate(path, cells)
    refuse_repeats(path, image)
    rest = cells.drop(columns=["image", *_identity_columns(cells, identity)])
    if absent := given.classes.keys() - {*COUNTS, *rest.columns}:
        raise unknown("attribute", min(absent), [*COUNTS, *rest.columns])
    counts = {column: rest[column].value_counts().to_dict() for column in rest}
    found = _find_columns(path, counts, given)
    named = {
        name: rest[found[name]].map(_class_names(name, counts[found[name]], given))
        for name in COUNTS
    }
    for column in rest.columns.drop(list(found.values())):
        # In a file without names, the one attribute whose counts the paper omits is eyewear.
        is_eyewear = len(rest.columns) == len(COUNTS) + 1 and len(counts[column]) == 3
        name = "eyewear" if is_eyewear and column not in given.columns else column
        if name in named:
            name += "_in_file"
        named[name] = rest[column].replace(given.classes.get(name, {}))
    return table_from_text(pd.DataFrame({"image": image, "identity": identity, **named}))


def _check_download(file: Path) -> Path:
    content = file.read_bytes()
    found = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    if found != GIT_BLOB:
        raise DamagedData(
            f"What GitHub sent is not the pinned {FILE}: its git blob hash is {found[:12]}, not "
            f"{GIT_BLOB[:12]}. Try again, or import a clone: "
            "repcause data import casia-attributes PATH"
        )
    return file


def _locate(path: Path, cells: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each image as <identity>/<number>.jpg, and its identity."""
    image = cells["image"].str.replace(r"(\d{7})[_-]([^/]+)$", r"\1/\2", regex=True)
    file = image.str.replace(r"^.*/", "", regex=True)
    if image.str.contains("/").all():
        identity = image.str.replace(r"^(?:.*/)?([^/]*)/[^/]*$", r"\1", regex=True)
    elif many := [name for name in cells if name == "identity"] or _people_columns(cells):
        identity = cells[many[0]].str.zfill(7)
    else:
        raise InvalidInput(
            f"{path} names an image {image[image == file].iloc[0]}, without its identity's "
            "folder. Say which column holds that with --map identity=COLUMN."
        )
    return identity + "/" + file, identity


def _people_columns(cells: pd.DataFrame) -> list[str]:
    """Those with more values than any attribute has."""
    return [name for name in cells.columns.drop("image") if cells[name].nunique() > MAX_CLASSES]


def _identity_columns(cells: pd.DataFrame, identity: pd.Series) -> list[str]:
    """Those that only repeat the identity, in whatever numbering."""
    people = identity.nunique()
    named = ["identity"] if "identity" in cells else []
    return named + [n for n in _people_columns(cells) if (cells[n] + identity).nunique() == people]


def _find_columns(
    path: Path, counts: dict[str, dict[str, int]], given: ColumnMap
) -> dict[str, str]:
    found = {name: name for name in COUNTS if name in given.columns}
    free = [column for column in counts if column not in given.columns]
    for name in [name for name in COUNTS if name not in found]:
        if column := next((c for c in free if not _distance(counts[c], name)), None):
            found[name] = column
            free.remove(column)
    if lost := [name for name in COUNTS if name not in found]:
        lines = [_disagreement(name, {column: counts[column] for column in free}) for name in lost]
        raise InvalidInput(
            "\n  ".join([f"The class counts in {path} disagree with the paper's Table 9:", *lines])
            + "\nIf the file is meant to differ, name each such column: --map ATTRIBUTE=COLUMN."
        )
    return found


def _distance(counts: dict[str, int], name: str) -> int:
    ours, theirs = (sorted(each.values(), reverse=True) for each in (counts, COUNTS[name]))
    return sum(abs(a - b) for a, b in zip_longest(ours, theirs, fillvalue=0))


def _disagreement(name: str, counts: dict[str, dict[str, int]]) -> str:
    expected = f"{name} should have {_listed(COUNTS[name])}"
    if not counts:
        return f"{expected}; no column is left for it."
    nearest = min(counts, key=lambda column: _distance(counts[column], name))
    return f"{expected}; the nearest column, {nearest!r}, has {_listed(counts[nearest])}."


def _listed(counts: dict[str, int]) -> str:
    largest = sorted(counts.items(), key=lambda item: -item[1])[:8]
    return ", ".join(f"{count:,} × {code!r}" for code, count in largest)


def _class_names(name: str, counts: dict[str, int], given: ColumnMap) -> dict[str, str]:
    """By their counts; in a column that the user vouches for, by the code book."""
    stated = given.classes.get(name, {})
    if not _distance(counts, name):
        by_count = {count: label for label, count in COUNTS[name].items()}
        return {code: by_count[count] for code, count in counts.items()} | stated
    say(f"{_disagreement(name, {name: counts})} Its codes are read by the authors' code book.")
    book = {str(code): label for code, label in enumerate(COUNTS[name])}
    names = book | {label: label for label in COUNTS[name]} | {"": ""} | stated
    if strange := sorted(counts.keys() - names.keys()):
        raise InvalidInput(
            f"The code book has no code {strange[0]!r} for {name}. Name it: "
            f"--map {name}:CODE=CLASS."
        )
    return names
