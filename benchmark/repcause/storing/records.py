"""A record is what a folder holds for one method: its metadata, results and failed jobs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from repcause.plugins.about import About, read_about
from repcause.plugins.code import Code
from repcause.plugins.finding import find, installed_names
from repcause.storing.folder import ABOUT_FILE
from repcause.storing.migrate import without_converted
from repcause.storing.result_files import read_results
from repcause.storing.results import MAX_SEEDS, ExamId, Found, Provenance, Result
from repcause_datasets.errors import DamagedData

FAILED = ".failed"
# The variant that failed, and then its exam, fold and seed.
FAILURE_NOTE = TypeAdapter(tuple[str, tuple[str, str, str, bool, str, int]])


@dataclass(eq=False)
class Record:
    """Its answers stay in their files until they are needed, as methods may be many."""

    folder: Path
    found: Found

    @property
    def provenances(self) -> list[Provenance]:
        return [of for _, of in self.found]

    @cached_property
    def about(self) -> About:
        return read_about(self.folder / ABOUT_FILE)

    @cached_property
    def files(self) -> dict[ExamId, dict[Path, Provenance]]:
        """For each exam its files, with one provenance of each."""
        files: dict[ExamId, dict[Path, Provenance]] = defaultdict(dict)
        for path, of in self.found:
            files[of.exam][path] = of
        return dict(files)

    @cached_property
    def failed_seeds(self) -> dict[ExamId, list[int]]:
        seeds, own = defaultdict(list), {v for of in self._kinds for v in of.variants}
        for path in self.folder.glob(f"[!.]*@*-seed*{FAILED}"):
            try:
                variant, place = FAILURE_NOTE.validate_json(path.read_bytes())
            except ValidationError as error:
                raise DamagedData(f"{path} is damaged. Run its method again.") from error
            if variant in own and place[-1] < MAX_SEEDS:
                seeds[place[:4]].append(place[-1])
        return dict(seeds)

    def kindred(self, variants: set[str]) -> set[str]:
        """With the variants of the results that have one of these: they tie bytes to logic."""
        return variants.union(*(own for of in self._kinds if (own := of.variants) & variants))

    def strangers_to(self, variants: set[str]) -> list[Provenance]:
        """One result of each other code or settings."""
        own = self.kindred(variants)
        return [of for of in self._kinds if not of.variants & own]

    @cached_property
    def _kinds(self) -> list[Provenance]:
        kinds = {(of.source_hash, of.logic_hash, repr(of.settings)): of for of in self.provenances}
        return list(kinds.values())

    def is_of(self, code: Code) -> bool:
        """Whether its results, which all share their logic, hold for this code."""
        return any(
            of.source_hash == code.hash or of.logic_hash == code.logic_hash for of in self._kinds
        )

    def is_reduced_on(self, exam: ExamId) -> bool:
        return any(of.reduced and of.exam == exam for of in self.provenances)

    def results(self, exam: ExamId) -> list[Result]:
        with advising_deletion():
            return [result for path in self.files[exam] for result in read_results(path)]


@contextmanager
def advising_deletion() -> Iterator[None]:
    try:
        yield
    except DamagedData as error:
        raise DamagedData(f"{error} To do without it, delete it.") from error


def checked_record(found: Found) -> Record:
    """Of one method's results, provided that they agree and its metadata is there."""
    found = without_converted(found, read_results)
    (first, reference), about_file = found[0], found[0][0].with_name(ABOUT_FILE)
    if strangers := Record(first.parent, found).strangers_to(reference.variants):
        other = next(path for path, of in found if of is strangers[0])
        raise DamagedData(
            f"{first} and {other} conflict: one method's results must share source and settings."
        )
    record = Record(first.parent, _in_order(found))
    if not about_file.exists():
        raise DamagedData(f"{about_file} is missing: it names the method's division.")
    is_stated = "division" in record.about.model_fields_set
    if not is_stated and (lost := _other_division(record.provenances)):
        raise DamagedData(
            f"{about_file} names no division, but the method was of the {lost} one. "
            "Restore the file, or state the division in it."
        )
    return record


def _in_order(found: Found) -> Found:
    places: dict[object, tuple[Path, Provenance]] = {}
    for path, of in found:
        twin, other = places.setdefault(of.place, (path, of))
        if other is not of:
            raise DamagedData(f"{twin} and {path} conflict: both answer one fold and seed.")
    return sorted(found, key=lambda each: each[1].place)


def _other_division(provenances: list[Provenance]) -> str:
    """A result may not record it, but an installed method still knows."""
    name, divisions = provenances[0].method.partition("(")[0], {of.division for of in provenances}
    if name in installed_names():
        divisions.add(find(name).about.division)
    return min(divisions - {"", "standard"}, default="")
