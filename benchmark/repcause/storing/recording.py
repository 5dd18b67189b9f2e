"""Every change that a run makes to a method's record."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from repcause.plugins.code import sha256
from repcause.plugins.finding import Plugin
from repcause.storing import migrate
from repcause.storing.folder import ABOUT_FILE, OutputFolder
from repcause.storing.records import FAILED, Record
from repcause.storing.result_files import (
    exam_of,
    is_foreign,
    mending_command,
    read_results,
    write_results,
)
from repcause.storing.results import ExamId, Provenance, Result, exam_name
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.files import atomic, write_text
from repcause_datasets.seeds import digest
from repcause_datasets.terminal import say

STUB_MARK = "# This method came without metadata. You may fill it in here."
ABOUT_STAMP = ".method.sha256"  # of the metadata as a run wrote it


@dataclass(frozen=True)
class Recorder:
    out: OutputFolder
    plugin: Plugin
    refresh: bool = False
    # What is known of the present state of the things that its results read from outside.
    present: dict[str, str] = field(default_factory=dict)
    changes: set[str] = field(default_factory=set)  # those of them that have outdated a result

    @property
    def folder(self) -> Path:
        return self.out.folder_of(self.plugin.label)

    @property
    def record(self) -> Record:
        """As it is now, without its damaged files."""
        found = [(path, of) for path, held in self.files().items() for of in held]
        return Record(self.folder, found)

    @property
    def is_protected(self) -> bool:
        return self.out.holds_records and not self.refresh

    @property
    def is_current(self) -> bool:
        """Whether all that it holds, if anything, is of this code and these settings."""
        return len(self.usable()) == len(self.record.provenances)

    @property
    def is_sound(self) -> bool:
        """Whether it holds results, and none that is damaged or outdated."""
        files = self.files()
        return bool(files) and all(files.values()) and self.is_current

    def variants(self) -> set[str]:
        """A result is of this code and these settings if it has one of these."""
        return self.record.kindred(self.plugin.variants)

    def other_variants(self) -> set[str]:
        return {of.variant for of in self.record.strangers_to(self.plugin.variants)}

    def usable(self) -> list[Provenance]:
        own, held = self.variants(), self.record.provenances
        return [of for of in held if of.variants & own and self.still_holds(of)]

    def still_holds(self, of: Provenance) -> bool:
        is_short = migrate.may_rest_on_short_samples(of, self.plugin.code)
        return not (is_short or self._changed_since(of))

    def _changed_since(self, of: Provenance) -> set[str]:
        return {what for what, then in of.readings.items() if self.present.get(what, then) != then}

    def files(self) -> dict[Path, list[Provenance]]:
        """A damaged file holds nothing."""
        paths = sorted(self.folder.glob("[!.]*.parquet"))
        files = {path: _provenances(path) for path in paths if exam_of(path)}
        return {path: held for path, held in files.items() if held or not is_foreign(path)}

    def damage(self) -> list[str]:
        return [
            f"{path} is damaged. Delete it, or compute it again: "
            + mending_command(path, self.plugin.typed)
            for path, held in self.files().items()
            if not held
        ]

    def require_room(self, exams: Iterable[ExamId]) -> None:
        for path in map(self._file, exams):
            if path.exists() and is_foreign(path):
                raise InvalidInput(f"{path} is no result, and would be replaced by one. Move it.")

    def superseded(self, exam: ExamId, dataset_hash: str, cache_keys: list[str]) -> list[Result]:
        """Its results that an edit once superseded."""
        paths = [self._shelf(variant, exam, dataset_hash) for variant in self.plugin.variants]
        paths += migrate.superseded_files(self.out.superseded, cache_keys)
        return [result for path in paths if _provenances(path) for result in read_results(path)]

    def save(self, results: Sequence[Result] = ()) -> None:
        """Add results, move out those that they outdate, and bring the others up to date."""
        with self.out.locked():
            self._describe()
            for result in results:
                self.present.update(result.provenance.readings)
            datasets = {r.provenance.exam: r.provenance.dataset_hash for r in results}
            own, files = self.variants(), self._files_to_rewrite(datasets)
            old = [result for path in files for result in read_results(path)]
            kept = {}
            for result in [*old, *results]:
                of = result.provenance
                is_of_its_data = datasets.get(of.exam, of.dataset_hash) == of.dataset_hash
                self.changes.update(self._changed_since(of) if of.variants & own else ())
                if of.variants & own and is_of_its_data and self.still_holds(of):
                    kept[of.place] = result
            # In this order, a run that is stopped here loses nothing.
            self.supersede([r for r in old if kept.get(r.provenance.place) is not r])
            self._rewrite(files, kept.values())

    def move_out_stale(self) -> None:
        if not self.other_variants() and not self.is_current:
            self.save()

    def vouch(self) -> None:
        """Have all its results hold for this code, once a rerun has shown that they do."""
        with self.out.locked():
            files = list(self.files())
            self._rewrite(files, [result for path in files for result in read_results(path)])

    def note_failure(self, exam: ExamId, fold: str, seed: int) -> None:
        """Have the exam expect the failed seed, so that its earlier seeds earn no rank."""
        note = json.dumps([self.plugin.variant, [*exam, fold, seed]])
        write_text(self._failure_file(exam, fold, seed), note)

    def _files_to_rewrite(self, exams: Collection[ExamId]) -> list[Path]:
        """Those of these exams, and of any exam that is not stored as it would be today."""
        files, own, stale = self.files(), self.variants(), set(exams)
        for path, held in files.items():
            if not held and exam_of(path) in exams:
                self.out.superseded.mkdir(exist_ok=True)
                path.replace(self.out.superseded / f"damaged-{self.folder.name}-{path.name}")
            for of in held:
                is_usable = of.variants & own and self.still_holds(of)
                if not is_usable or of != self._stamped(of) or path != self._file(of.exam):
                    stale.add(of.exam)
        return [path for path, held in files.items() if any(of.exam in stale for of in held)]

    def _stamped(self, of: Provenance) -> Provenance:
        code = self.plugin.code
        changes = {"method": self.plugin.label, "logic_hash": code.logic_hash}
        if code.installed or self.is_protected:
            return of.model_copy(update=changes)
        adopted_by = None if of.source_hash == code.hash else code.hash
        return of.model_copy(update={**changes, "adopted_by": adopted_by})

    def _rewrite(self, files: list[Path], results: Iterable[Result]) -> None:
        """The results take the place of these files."""
        by_file = defaultdict(list)
        for result in results:
            stamped = replace(result, provenance=self._stamped(result.provenance))
            by_file[self._file(result.provenance.exam)].append(stamped)
        for path, held in by_file.items():
            write_results(held, path)
            for result in held:
                self._failure_file(*result.provenance.place).unlink(missing_ok=True)
        for path in set(files) - by_file.keys():
            path.unlink()

    def supersede(self, results: Iterable[Result]) -> None:
        """Under the folder's lock."""
        by_file = defaultdict(list)
        for result in results:
            of = result.provenance
            by_file[self._shelf(of.variant, of.exam, of.dataset_hash)].append(result)
        for path, moved in by_file.items():
            earlier = read_results(path) if _provenances(path) else []
            by_job = {
                digest(r.provenance.cache_key, r.provenance.readings): r for r in [*earlier, *moved]
            }
            write_results(list(by_job.values()), path)

    def _file(self, exam: ExamId) -> Path:
        return self.folder / f"{exam_name(exam)}.parquet"

    def _shelf(self, *whose: object) -> Path:
        return self.out.superseded / f"{digest(self.plugin.label, *whose)}.parquet"

    def _failure_file(self, exam: ExamId, fold: str, seed: int) -> Path:
        return self.folder / f"{exam_name(exam)}-{fold}-seed{seed}{FAILED}"

    def _describe(self) -> None:
        """Copy the method's metadata here. A file that the user wrote or edited stays."""
        source, copy = self.plugin.about_file, self.folder / ABOUT_FILE
        division = f'division = "{self.plugin.about.division}"'
        stub = f'{STUB_MARK}\n{division}\nauthors = []\nselection = ""\n'
        wanted = source.read_bytes() if source else stub.encode()
        stamp = self.folder / ABOUT_STAMP
        if copy.exists():
            found = copy.read_bytes()
            if found == wanted:
                if stamp.exists():
                    write_text(stamp, sha256(found))
                return
            if not self._may_replace(found):
                return
            if not stamp.exists():  # so it is not sure that a run wrote it
                with atomic(self.out.superseded / f"{sha256(found)}.toml") as scratch:
                    scratch.write_bytes(found)
        with atomic(copy) as scratch:
            scratch.write_bytes(wanted)
        write_text(stamp, sha256(wanted))

    def _may_replace(self, found: bytes) -> bool:
        """With other code in the record, the copy may be of another method of the same name."""
        source, stamp = self.plugin.about_file, self.folder / ABOUT_STAMP
        if not stamp.exists() and not self.files():
            write_text(stamp, "")  # the file was there before any run
        if stamp.exists() and stamp.read_text() != sha256(found):
            if source:
                say(f"{self.folder / ABOUT_FILE} is your own. Delete it to get {source}.")
            return False
        if not source:
            return bool(self.other_variants()) and STUB_MARK.encode() not in found
        is_newer = source.stat().st_mtime > (self.folder / ABOUT_FILE).stat().st_mtime
        return is_newer or bool(self.other_variants())


def _provenances(path: Path) -> list[Provenance]:
    try:
        status = path.stat()
    except FileNotFoundError:  # a link to nowhere, or a file that another run has just moved
        return []
    return _checked_provenances(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1000)  # every job's save looks at its whole record
def _checked_provenances(path: Path, _stamp: tuple[int, ...]) -> list[Provenance]:
    try:
        return [result.provenance for result in read_results(path)]
    except DamagedData:
        return []
