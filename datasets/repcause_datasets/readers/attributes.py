"""A user's own table of images and categories, or CelebA's `list_attr_celeba.txt`."""

from pathlib import Path
from unicodedata import normalize

import pandas as pd
import pyarrow as pa

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.readers.class_labels import look_alike, spelt_alike
from repcause_datasets.readers.columns import ColumnMap, read_columns, refuse_repeats
from repcause_datasets.store.parquet import table_from_text
from repcause_datasets.terminal import say

CELEBA_MARK, CELEBA_IDENTITIES = "5_o_Clock_Shadow", "identity_CelebA.txt"


def read_attributes(path: Path, given: ColumnMap) -> pa.Table:
    """The columns image, identity if there is one, and each attribute, all as text."""
    cells = read_columns(path, given)
    refuse_repeats(path, cells["image"])
    if "identity" not in cells:
        spellings = [name for name in cells if name.lower() == "identity"]
        cells = cells.rename(columns=dict.fromkeys(spellings, "identity"))
    for name, classes in given.classes.items():
        if name not in cells:
            raise unknown("attribute", name, cells.columns)
        if absent := classes.keys() - set(cells[name]):
            raise unknown(f"class of {name}:", min(absent), cells[name].unique()[:20])
        cells[name] = cells[name].replace(classes)
    for name in cells.columns.difference(["image", "identity"]):
        cells[name] = _tidied(cells[name])
    if CELEBA_MARK in cells:
        cells = _celeba(cells, path.with_name(CELEBA_IDENTITIES))
    if len(cells.columns.difference(["image", "identity"])) < 2:
        raise InvalidInput(
            f"{path} needs two attributes beside its images; it has the columns "
            f"{', '.join(cells.columns)}."
        )
    if "identity" not in cells:
        say(
            "The table has no identity column, so one subject may be both trained and tested on. "
            "If a column names the subject, add --map identity=COLUMN."
        )
    return table_from_text(cells)


def _tidied(labels: pd.Series) -> pd.Series:
    """Spellings that look the same become one class; those that only nearly do are pointed out."""
    tidy = {label: " ".join(normalize("NFC", label).split()) for label in labels.unique()}
    if same := spelt_alike(tidy, lambda label: tidy[label]):
        say(f"{labels.name} has {same}, which print the same and become one class.")
    if alike := look_alike(dict.fromkeys(tidy.values())):
        say(
            f"{labels.name} has {alike}, which stay different classes. "
            "To join such, import with --map ATTRIBUTE:CODE=CLASS."
        )
    return labels.map(tidy)


def _celeba(cells: pd.DataFrame, identities: Path) -> pd.DataFrame:
    for name in cells.columns.difference(["image", "identity"]):
        cells[name] = cells[name].replace({"-1": "no", "1": "yes"})
    if "identity" not in cells and identities.is_file():
        known = read_columns(identities, ColumnMap({"image": "1", "identity": "2"}))
        refuse_repeats(identities, known["image"])
        found = cells["image"].map(known.set_index("image")["identity"])
        cells.insert(1, "identity", found.fillna(""))
    return cells
