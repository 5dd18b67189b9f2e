"""Sorts a folder's results into rows and tables, and refuses those that cannot be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from repcause.board.marking import Marker, Marks
from repcause.plugins.about import About, read_about
from repcause.plugins.code import Code
from repcause.plugins.finding import find, installed_names
from repcause.storing.folder import ABOUT_FILE, OutputFolder
from repcause.storing.migrate import Found, without_converted
from repcause.storing.records import failed_seeds
from repcause.storing.result_files import read_provenances, read_results
from repcause.storing.results import Provenance, Result, TableKey, kindred
from repcause.tracks import TRACKS
from repcause.tracks.pairs import publishable
from repcause.tracks.track import Track
from repcause_datasets.errors import DamagedData
from repcause_datasets.store import cache, catalog, parquet
from repcause_datasets.store.cache import LOCAL


@dataclass(eq=False)
class Row:
    """One method. Its answers stay in their files until they are needed, as rows may be many."""

    about: About
    found: Found
    failed_seeds: dict[TableKey, list[int]] = field(default_factory=dict)

    @property
    def provenances(self) -> list[Provenance]:
        return [of for _, of in self.found]

    @cached_property
    def files(self) -> dict[TableKey, dict[Path, Provenance]]:
        """For each table its files, with one provenance of each."""
        files: dict[TableKey, dict[Path, Provenance]] = defaultdict(dict)
        for path, of in self.found:
            files[of.table][path] = of
        return dict(files)

    def is_of(self, code: Code) -> bool:
        """Whether its results, which all share their logic, hold for this code."""
        return any(
            of.source_hash == code.hash or of.logic_hash == code.logic_hash
            for of in self.provenances
        )

    def is_reduced_on(self, table: TableKey) -> bool:
        return any(of.reduced and of.table == table for of in self.provenances)

    def results(self, table: TableKey) -> list[Result]:
        with _advice():
            return [result for path in self.files[table] for result in read_results(path)]


@dataclass(eq=False)
class Table:
    """All that may be compared: one track, one dataset version, and either full or quick."""

    key: TableKey
    track: Track
    dataset: str
    version: str
    questions: pd.DataFrame
    rows: dict[str, Row]

    @property
    def label(self) -> str:
        return f"{self.dataset}@{self.version}"

    @cached_property
    def marker(self) -> Marker:
        return Marker(self.questions, self.track.asks_for_direction(self.questions))

    def marks(self, label: str) -> Marks:
        """Reads and validates a method's answers."""
        row = self.rows[label]
        return self.marker.mark(row.results(self.key), row.failed_seeds.get(self.key, []))


@dataclass(eq=False)
class Board:
    tables: list[Table]
    rows: dict[str, Row]


def version_label(version: str, quick: bool) -> str:
    return f"{version}-quick" if quick else version


def collect(out: OutputFolder, files: Iterable[Path] | None = None) -> Board:
    """Of the whole folder, or of some of its result files."""
    found: dict[str, Found] = defaultdict(list)
    for path in out.result_files() if files is None else files:
        with _advice():
            provenances = read_provenances(path)
        found[provenances[0].method] += [(path, of) for of in provenances]
    rows = {label: _row(found[label]) for label in sorted(found)}
    keys = dict.fromkeys(key for row in rows.values() for key in row.files)
    return Board(sorted((_table(out, key, rows) for key in keys), key=_page_order), rows)


@contextmanager
def _advice() -> Iterator[None]:
    try:
        yield
    except DamagedData as error:
        raise DamagedData(f"{error} To do without it, delete it.") from error


def _page_order(table: Table) -> tuple[object, ...]:
    names = [entry.name for entry in catalog.entries()] + [table.dataset]
    is_frozen, track = table.version.isdecimal(), TRACKS.index(table.track)
    return not is_frozen, track, names.index(table.dataset), table.dataset, table.version


def _row(found: Found) -> Row:
    found = without_converted(found, read_results)
    first, variants, found = found[0][0], _shared_variants(found), _in_order(found)
    if not (first.parent / ABOUT_FILE).exists():
        raise DamagedData(
            f"{first.parent / ABOUT_FILE} is missing: it names the method's division."
        )
    provenances = [of for _, of in found]
    about = read_about(first.parent / ABOUT_FILE)
    if "division" not in about.model_fields_set and (lost := _other_division(provenances)):
        raise DamagedData(
            f"{first.parent / ABOUT_FILE} names no division, but the method was of the {lost} one. "
            "Restore the file, or state the division in it."
        )
    return Row(about, found, failed_seeds(first.parent, variants))


def _in_order(found: Found) -> Found:
    places: dict[object, tuple[Path, Provenance]] = {}
    for path, of in found:
        twin, other = places.setdefault(of.place, (path, of))
        if other is not of:
            raise DamagedData(f"{twin} and {path} conflict: both answer one fold and seed.")
    return sorted(found, key=lambda each: each[1].place)


def _shared_variants(found: Found) -> set[str]:
    kinds = {(of.source_hash, of.logic_hash, repr(of.settings)): (p, of) for p, of in found}
    (first, reference), *others = kinds.values()
    variants = kindred(reference.variants, (of for _, of in others))
    for path, of in others:
        if not variants & of.variants:
            raise DamagedData(
                f"{first} and {path} conflict: one method's results must share source and settings."
            )
    return variants


def _other_division(provenances: list[Provenance]) -> str:
    """A result may not record it, but an installed method still knows."""
    name, divisions = provenances[0].method.partition("(")[0], {of.division for of in provenances}
    if name in installed_names():
        divisions.add(find(name).about.division)
    return min(divisions - {"", "standard"}, default="")


def _table(out: OutputFolder, key: TableKey, rows: dict[str, Row]) -> Table:
    rows = {label: row for label, row in rows.items() if key in row.files}
    answer_keys: dict[tuple[str, str], tuple[Path, pd.DataFrame]] = {}
    for path, of in (each for row in rows.values() for each in row.files[key].items()):
        if (claim := (of.dataset_hash, of.key_hash)) not in answer_keys:
            answer_keys[claim] = path, _answer_key(out, of, path)
    by_dataset = {dataset_hash: found for (dataset_hash, _), found in answer_keys.items()}
    (first, answer_key), *others = by_dataset.values()
    if others:
        raise DamagedData(f"{first} and {others[0][0]} conflict: their datasets' hashes differ.")
    track = _track(of, path)
    questions = track.questions(answer_key, of.quick)
    return Table(key, track, of.dataset, version_label(of.version, of.quick), questions, rows)


def _track(of: Provenance, path: Path) -> Track:
    track = next((track for track in TRACKS if track.name == of.track), None)
    entry = catalog.find(of.dataset, of.version)
    if track is None or (entry and entry.kind != track.kind):
        raise DamagedData(
            f"{path} is of track {of.track} on {of.dataset}, "
            "which this release of repcause does not have."
        )
    return track


def _answer_key(out: OutputFolder, of: Provenance, path: Path) -> pd.DataFrame:
    entry = catalog.find(of.dataset, of.version)
    expected = entry.hash if entry else None
    if of.version.startswith(LOCAL):
        expected = of.version.removeprefix(LOCAL)
    if expected and not of.dataset_hash.startswith(expected):
        raise DamagedData(
            f"{path} has the wrong dataset hash: {of.dataset_hash[:12]}, "
            f"where {of.dataset}@{of.version} has {expected[:12]}."
        )
    if entry and entry.key_hash:
        return cache.catalog_key(entry)
    file = out.key_file(of.dataset_hash)
    if file.exists():
        key = parquet.read_parquet(file)
        if of.key_hash in map(parquet.content_hash, (key, publishable(key))):
            return key.to_pandas()
    raise DamagedData(f"{path} has the wrong dataset hash, or its answer key {file} is lost.")
