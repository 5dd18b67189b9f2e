"""How far a row can be trusted, and where its code is."""

from repcause.board.collect import Row
from repcause.board.reproduced import is_reproduced, read_reproduced
from repcause.plugins.finding import MAIN_FILE, find, installed_names, own_modules
from repcause.storing.folder import OutputFolder
from repcause_datasets.store import catalog

OUTDATED = "outdated: its code has changed since"
BREACH = "BREAKS THE RULES"
WARNINGS = (OUTDATED, BREACH)
MAINTAINED = "run by the maintainers"


def statuses(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    reproduced, installed = read_reproduced(out), installed_names()
    # No submission may touch the records of the methods that ship with repcause.
    maintained = own_modules() if out.holds_records else {}

    def status(label: str, row: Row) -> str:
        seen = sorted({what for result in row.provenances for what in result.trespasses})
        if breaches := row.about.forbids(seen):
            return f"{BREACH}: {breaches[0]}"
        name = label.partition("(")[0]
        if name in installed and not row.is_of(find(name).code):
            return OUTDATED
        if is_reproduced(reproduced, label, row):
            return "reproduced"
        origin = MAINTAINED if label in maintained else "self-reported"
        again = [
            catalog.name_to_copy(*table[1:3])
            for table in row.files
            if is_reproduced(reproduced, label, row, table)
        ]
        return f"{origin}; reproduced on {', '.join(again)}" if again else origin

    return {label: status(label, row) for label, row in rows.items()}


def code_paths(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    """In the repository. Only a folder of records is known to be of its code."""
    if not out.holds_records:
        return {}
    modules = own_modules()

    def path(name: str) -> str:
        if name in modules:
            return f"baselines/{modules[name].replace('.', '/')}.py"
        return f"submissions/{name}/{MAIN_FILE}"

    return {label: path(label.partition("(")[0]) for label in rows}
