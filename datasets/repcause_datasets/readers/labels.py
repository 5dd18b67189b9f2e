"""Class labels: which spellings are one class, and which mean that there is none."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from unicodedata import normalize

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.headers import as_text

# As libraries write it. Other letter cases may be classes, such as Na for sodium.
NO_LABEL = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "null", "NULL")
MAX_LISTED = 5


def tidied(labels: Iterable[object], name: str, notes: list[str]) -> pd.Series:
    """Spellings that print the same become one."""
    written = pd.Series([as_text(label) for label in labels], dtype=object)
    tidy = {label: " ".join(normalize("NFC", label).split()) for label in written.unique()}
    if same := _spelt_alike(filter(str.strip, tidy), lambda label: tidy[label]):
        notes.append(f"{name} has {same}, which print the same and become one class.")
    return written.map(tidy)


def look_alike(labels: pd.Series) -> str:
    """A phrase that lists those that differ only in letter case or a last point, if any do."""
    return _spelt_alike(labels.unique(), lambda c: normalize("NFKC", c).casefold().rstrip("."))


def parse_labels(labels: Iterable[object], name: str, notes: list[str]) -> pd.Series:
    """Each label's class, or "" if it has none."""
    # pandas writes 1.0 in a column that has a gap.
    classes = tidied(labels, name, notes).map(lambda c: re.sub(r"^(-?\d+)\.0+$", r"\1", c))
    is_missing = classes.isin(NO_LABEL)
    if alike := look_alike(classes[~is_missing]):
        raise InvalidInput(
            f"{name} has {alike}, which may be one class or several. Spell each class in one way, "
            "and let different classes differ by more, or number them."
        )
    if is_missing.any():
        spellings = ", ".join(repr(c) if c else "empty" for c in classes[is_missing].unique())
        notes.append(
            f"Left out the rows whose label in {name} is missing ({spellings}): "
            f"{is_missing.sum():,} of {len(classes):,}."
        )
    return classes.mask(is_missing, "")


def _spelt_alike(labels: Iterable[str], key: Callable[[str], str]) -> str:
    by_key = defaultdict(list)
    for label in labels:
        by_key[key(label)].append(label)
    groups = [group for group in by_key.values() if len(group) > 1]
    listed = "; ".join("both " + " and ".join(map(_shown, group)) for group in groups[:MAX_LISTED])
    more = len(groups) - MAX_LISTED
    return f"{listed}; and {more:,} more such" if more > 0 else listed


def _shown(label: str) -> str:
    """An accent that is a character of its own would look like the other spelling."""
    return repr(label) if normalize("NFC", label) == label else ascii(label)
