"""Reads a folder's results, refuses those that cannot be trusted, and marks the rest."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from repcause.board.marking import Marker, Marks
from repcause.folder import ABOUT_FILE, OutputFolder
from repcause.plugins.about import About, read_about
from repcause.plugins.finding import find, installed_names
from repcause.results import Place, Provenance, Result, read_result
from repcause.tracks import TRACKS, track_named
from repcause.tracks.track import Track
from repcause_datasets.errors import DamagedData
from repcause_datasets.store import bundle, catalog, parquet
from repcause_datasets.store.cache import LOCAL


@dataclass(eq=False)
class Table:
    """All that may be compared: one track, one dataset version, and either full or quick."""

    track: Track
    dataset: str
    version: str
    questions: pd.DataFrame
    marks: dict[str, Marks] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.dataset}@{self.version}"

    def holds(self, of: Provenance) -> bool:
        place = of.place.track, of.dataset, version_label(of.version, of.quick)
        return place == (self.track.label, self.dataset, self.version)


@dataclass(eq=False)
class Row:
    about: About
    results: list[Result]

    @property
    def provenances(self) -> list[Provenance]:
        return [result.provenance for result in self.results]

    @property
    def source_hash(self) -> str:
        return self.results[0].provenance.source_hash


@dataclass(eq=False)
class Board:
    tables: list[Table]
    rows: dict[str, Row]


def version_label(version: str, quick: bool) -> str:
    return f"{version}-quick" if quick else version


def collect(out: OutputFolder, files: Iterable[Path] | None = None) -> Board:
    """Of the whole folder, or of some of its result files."""
    found: dict[str, dict[Path, Result]] = defaultdict(dict)
    for path in out.result_files() if files is None else files:
        try:
            result = read_result(path)
        except DamagedData as error:
            raise DamagedData(f"{error} Delete it, or run its method again.") from error
        found[result.provenance.method][path] = result

    rows = {label: _row(results) for label, results in sorted(found.items())}
    by_table: dict[tuple[object, ...], dict[Path, Result]] = defaultdict(dict)
    for label in rows:
        for path, result in found[label].items():
            by_table[result.provenance.place.table][path] = result
    failed = {label: out.failures(label, row.provenances[0].variant) for label, row in rows.items()}
    tables = [_table(out, results, failed) for results in by_table.values()]
    return Board(sorted(tables, key=_page_order), rows)


def _page_order(table: Table) -> tuple[object, ...]:
    names = [entry.name for entry in catalog.entries()] + [table.dataset]
    is_frozen, track = table.version.isdecimal(), TRACKS.index(table.track)
    return not is_frozen, track, names.index(table.dataset), table.dataset, table.version


def _row(results: dict[Path, Result]) -> Row:
    (first, reference), *others = ((path, r.provenance) for path, r in results.items())
    places = {reference.place: first}
    for path, provenance in others:
        if (twin := places.setdefault(provenance.place, path)) != path:
            raise DamagedData(f"{twin} and {path} conflict: both answer one fold and seed.")
        if provenance.variant != reference.variant:
            raise DamagedData(
                f"{first} and {path} conflict: one method's results must share source and settings."
            )
    if not (first.parent / ABOUT_FILE).exists():
        raise DamagedData(
            f"{first.parent / ABOUT_FILE} is missing: it names the method's division."
        )
    provenances = [result.provenance for result in results.values()]
    about = read_about(first.parent / ABOUT_FILE)
    if "division" not in about.model_fields_set and (lost := _other_division(provenances)):
        raise DamagedData(
            f"{first.parent / ABOUT_FILE} names no division, but the method was of the {lost} one. "
            "Restore the file, or state the division in it."
        )
    return Row(about, list(results.values()))


def _other_division(provenances: list[Provenance]) -> str:
    """Results of the first release do not record it, but an installed method still knows."""
    name, divisions = provenances[0].method.partition("(")[0], {of.division for of in provenances}
    if name in installed_names():
        divisions.add(find(name).about.division)
    return min(divisions - {"", "standard"}, default="")


def _table(out: OutputFolder, results: dict[Path, Result], failed: dict[str, list[Place]]) -> Table:
    keys: dict[tuple[str, str], tuple[Path, pd.DataFrame]] = {}
    by_method: dict[str, dict[Path, Result]] = defaultdict(dict)
    for path, result in results.items():
        of = result.provenance
        if (claim := (of.dataset_hash, of.key_hash)) not in keys:
            keys[claim] = path, _answer_key(out, of, path)
        by_method[of.method][path] = result
    (first, key), *others = keys.values()
    if others:
        raise DamagedData(f"{first} and {others[0][0]} conflict: their datasets' hashes differ.")

    track = _track(of, path)
    questions = track.questions(key, of.quick)
    table = Table(track, of.dataset, version_label(of.version, of.quick), questions)
    marker = Marker(questions, track.asks_for_direction(questions))
    table.marks = {label: marker.mark(own, failed[label]) for label, own in by_method.items()}
    return table


def _track(of: Provenance, path: Path) -> Track:
    track, entry = track_named(of.track, of.track_version), catalog.find(of.dataset, of.version)
    if track is None or (entry and entry.kind != track.kind):
        raise DamagedData(
            f"{path} is of track {of.track} version {of.track_version} on {of.dataset}, "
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
        return bundle.catalog_key(entry)
    file = out.key_file(of.dataset_hash)
    key = parquet.read_parquet(file) if file.exists() else None
    if key is None or parquet.content_hash(key) != of.key_hash:
        raise DamagedData(f"{path} has the wrong dataset hash, or its answer key {file} is lost.")
    return key.to_pandas()
