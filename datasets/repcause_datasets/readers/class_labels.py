"""The one parser of labels: which spellings are one class, and which mean that there is none."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from unicodedata import normalize

import pandas as pd

from repcause_datasets.readers.cells import as_text

NO_LABEL = ("", "na", "n/a", "#n/a", "<na>", "nan", "null")
WHOLE_WITH_POINT = re.compile(r"^(-?\d+)\.0+$")  # as pandas writes a column that has a gap
MAX_LISTED = 5


def parse_labels(labels: Iterable[object], name: str, notes: list[str]) -> pd.Series:
    """Each label's class, in one spelling, or "" if it has none. Adds what it did to `notes`."""
    written = pd.Series([as_text(label) for label in labels], dtype=object)
    class_of = {label: _class(label) for label in written.unique()}
    missing = [label for label, found in class_of.items() if found in NO_LABEL]
    classes = written.map(class_of | dict.fromkeys(missing, ""))
    if missing:
        spellings = ", ".join(repr(label) if label else "empty" for label in missing)
        notes.append(
            f"Left out the rows whose label in {name} is missing ({spellings}): "
            f"{(classes == '').sum():,} of {len(classes):,}."
        )
    if merged := spelt_alike(written[classes != ""].unique(), _class):
        notes.append(f"Merged the spellings of one class: {name} has {merged}.")
    if alike := look_alike(classes.unique()):
        notes.append(f"Kept apart classes that look alike: {name} has {alike}.")
    return classes


def look_alike(labels: Iterable[str]) -> str:
    return spelt_alike(labels, lambda label: _class(label).rstrip("."))


def spelt_alike(labels: Iterable[str], key: Callable[[str], str]) -> str:
    """A phrase that lists the labels with the same key, or "" if there are none."""
    by_key = defaultdict(list)
    for label in labels:
        by_key[key(label)].append(label)
    groups = [group for group in by_key.values() if len(group) > 1]
    listed = "; ".join("both " + " and ".join(map(_shown, group)) for group in groups[:MAX_LISTED])
    more = len(groups) - MAX_LISTED
    return f"{listed}; and {more:,} more such" if more > 0 else listed


def _class(label: str) -> str:
    folded = normalize("NFKC", normalize("NFKC", label).casefold())
    return WHOLE_WITH_POINT.sub(r"\1", " ".join(folded.split()))


def _shown(label: str) -> str:
    """An accent that is a character of its own would look like the other spelling."""
    return repr(label) if normalize("NFC", label) == label else ascii(label)
