"""The baselines' answers on the development draws, which ship with the package."""

from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from repcause.board.collect import Sheet, collect
from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record
from repcause.storing.results import ExamId, Result
from repcause_datasets.store import catalog

SHIPPED = OutputFolder(Path(__file__).parents[1] / "dev_answers")


@dataclass(eq=False)
class ShippedRecord(Record):
    """Of a full run. A quick run asks some of its questions, and gets its answers to those."""

    asked: pa.Array

    def results(self, exam: ExamId) -> list[Result]:
        return [self._narrowed(result) for result in super().results(_in_full(exam))]

    def _narrowed(self, result: Result) -> Result:
        kept = pc.is_in(result.ids, self.asked).to_numpy(zero_copy_only=False)
        answers = (result.predicted, result.probabilities, result.stored_lean)
        return Result(result.provenance, result.ids.filter(kept), *(each[kept] for each in answers))


def with_baselines(sheets: list[Sheet]) -> list[Sheet]:
    """Each sheet of development draws gains the shipped methods that it does not have itself."""
    if not any(catalog.is_dev(sheet.version) for sheet in sheets):
        return sheets
    shipped = {sheet.exam: sheet for sheet in collect(SHIPPED).sheets}
    return [_joined(sheet, shipped.get(_in_full(sheet.exam))) for sheet in sheets]


def _joined(own: Sheet, shipped: Sheet | None) -> Sheet:
    if shipped is None or _dataset_hash(shipped) != _dataset_hash(own):  # the ids would still match
        return own
    asked = pa.array(own.questions["id"].tolist(), pa.string())
    records = {
        label: ShippedRecord(record.folder, record.found, asked)
        for label, record in shipped.records.items()
    }
    return replace(own, records=records | own.records)


def _dataset_hash(sheet: Sheet) -> str:
    record = next(iter(sheet.records.values()))
    return next(of.dataset_hash for of in record.files[sheet.exam].values())


def _in_full(exam: ExamId) -> ExamId:
    return *exam[:3], False
