"""How far a row can be trusted, and where its code is."""

from pathlib import Path

from repcause.board.collect import Row
from repcause.board.reproduced import is_reproduced, read_reproduced
from repcause.plugins.finding import MAIN_FILE, find, installed_names, own_modules
from repcause.storing.folder import OutputFolder

OUTDATED = "outdated: its code has changed since"
MAINTAINED = "run by the maintainers"


def statuses(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    reproduced, installed = read_reproduced(out), installed_names()
    # No submission may touch the records of the methods that ship with repcause.
    maintained = own_modules() if out.holds_records else {}

    def status(label: str, row: Row) -> str:
        seen = sorted({what for result in row.provenances for what in result.trespasses})
        if breaches := row.about.forbids(seen):
            return f"BREAKS THE RULES: {breaches[0]}"
        name = label.partition("(")[0]
        if name in installed and not row.is_of(find(name).code):
            return OUTDATED
        if is_reproduced(row, reproduced.get(label)):
            return "reproduced"
        return MAINTAINED if label in maintained else "self-reported"

    return {label: status(label, row) for label, row in rows.items()}


def code_paths(out: OutputFolder, rows: dict[str, Row]) -> dict[str, str]:
    """From a folder of records, which lies at the top of the repository."""
    if not out.holds_records:
        return {}
    modules = own_modules()

    def path(name: str) -> Path:
        if name in modules:
            return Path("..", "baselines", *modules[name].split(".")).with_suffix(".py")
        return Path("..", "submissions", name, MAIN_FILE)

    return {label: path(label.partition("(")[0]).as_posix() for label in rows}
