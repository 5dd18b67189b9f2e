"""What is on this machine, in words, and whether it is intact."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa
from tabulate import tabulate

from repcause_datasets.errors import DamagedData
from repcause_datasets.managing import loading
from repcause_datasets.store import cache, catalog, pins
from repcause_datasets.store.catalog import Entry
from repcause_datasets.tasks import GRAPHS, RELATION_TITLES


def all_entries() -> list[Entry]:
    """Every version; one that has no hash gives way to the user's own copies."""
    entries = []
    for name, versions in loading.versions().items():
        found = [catalog.describe(name, version) for version in versions]
        entries += [entry for entry in found if entry.hash] or found
    return entries


def size(entry: Entry) -> str:
    file = cache.path_of(entry.name, entry.version)
    megabytes = entry.megabytes or (file.stat().st_size / 1e6 if file.exists() else None)
    return "unknown" if megabytes is None else f"{max(megabytes, 0.1):.1f} MB"


def whereabouts(entry: Entry) -> str:
    """Where a load would get it."""
    if entry.origin == "bundle":
        return "bundled"
    if cache.holds(entry):
        return "in the cache"
    if entry.origin == "recipe":
        return "drawn from its recipe on first use"
    if pin := pins.everything().get(entry.label):
        return f"missing: pulled from {pin.repo} on first use"
    if entry.origin == "upstream":
        return "missing: downloaded from its authors on first use"
    return "retired" if entry.origin == "retired" else f"missing: {entry.command}"


def relation_summary(table: pa.Table) -> str:
    """Such as "5 tasks (3 X→Y, 2 Y→X)", so that a wrong coding shows at once."""
    relations = table["relation"].to_pylist()
    counts = [
        f"{relations.count(n):,} {arrow}"
        for n, arrow in enumerate(RELATION_TITLES)
        if n in relations
    ]
    noun = "task" if len(table) == 1 else "tasks"
    return f"{len(table):,} {noun} ({', '.join(counts)})"


def split_summary(table: pa.Table) -> str:
    """One line for each split, of splits or of representations at their last epoch."""
    if "entropic_gap" not in table.column_names:  # a user's build calls it strength
        table = table.rename_columns({"strength": "entropic_gap"})
    shown = ["graph", "table", "attribute_x", "attribute_y", "entropic_relation", "strength"]
    shown += ["entropic_gap", "accuracy_x", "accuracy_y"]
    names = [name for name in shown if name in table.column_names]
    rows = table.select(names).to_pandas().groupby(["graph", "table"], as_index=False).last()
    rows.insert(1, "structure", rows["graph"].map({n: g.structure for n, g in GRAPHS.items()}))
    if "entropic_relation" in rows:
        rows["entropic_relation"] = rows["entropic_relation"].map(dict(enumerate(RELATION_TITLES)))
    return str(tabulate(rows, headers="keys", showindex=False, floatfmt=".3f"))


def study_terms() -> str:
    """For each source of real-pairs: what it measured, whose it is, and what to beware of."""
    from repcause_datasets.readers.outside.real_pairs.sources import all_sources

    paragraphs = []
    for source in all_sources():
        title = source.study if source.name == source.study else f"{source.study} ({source.name})"
        paragraphs.append(
            f"{title}: {source.what}\n"
            f"  credit   {source.credit}\n"
            f"  licence  {source.licence}\n"
            f"  caveat   {source.caveat or 'none noted'}"
        )
    return "\n\n".join(paragraphs)


def verify(entries: Sequence[Entry]) -> Iterator[tuple[str, str | None]]:
    """For each file that is present: what it is, and what is wrong with it, if anything."""
    for entry in entries:
        for what, check in _checks(entry):
            problem = None
            try:
                check()
            except DamagedData as error:
                problem = str(error)
            yield f"{entry.label} ({what})", problem


def _checks(entry: Entry) -> Iterator[tuple[str, Callable[[], object]]]:
    if entry.origin == "bundle":
        yield "bundle", partial(cache.read_bundle, entry)
    if entry.key_hash:
        yield "answer key", partial(cache.catalog_key, entry)
    if entry.hash and cache.holds(entry):
        yield "cache", partial(cache.read, entry.name, entry.version, entry.hash)
