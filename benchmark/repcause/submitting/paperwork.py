"""The audit's cheap checks: is a row whole, and is it of this code?"""

import shlex
from collections.abc import Iterator

from repcause.board.collect import Board, Row
from repcause.plugins.finding import Plugin
from repcause.running.contract import OTHER_WIDTHS
from repcause.running.exchange import FAIL, NOTE, Finding, verdict
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.submitting.checking import check_contract, weights_fault
from repcause.tracks import track_for
from repcause.tracks.suites import SUITE
from repcause_datasets.store import catalog

GITHUB_MEBIBYTES = 100


def paperwork(
    plugin: Plugin, out: OutputFolder, board: Board, seeds: int, timeout: float
) -> Iterator[Finding]:
    needed = ("description", "authors", "licence", "selection")
    empty = ", ".join(name for name in needed if not getattr(plugin.about, name))
    yield verdict("metadata", empty and f"Fill in {empty}.")
    if plugin.about.seen is None:
        yield Finding(NOTE, "seen", "It is not declared, so none of its scores counts as blind.")
    for finding in check_contract(plugin, Runner(timeout=timeout)):
        # The required datasets have one width, and a row may leave out the others.
        is_excused = (finding.verdict, finding.requirement) == (FAIL, OTHER_WIDTHS)
        yield finding._replace(verdict=NOTE) if is_excused else finding
    yield verdict("no weights in the standard division", weights_fault(plugin))
    yield verdict("files that GitHub accepts", _too_large(plugin))
    yield from _completeness(plugin, out, board, seeds)
    if row := board.rows.get(plugin.label):
        if lack := lacks_for_overall(plugin, row, out):
            yield Finding(NOTE, "Overall", lack)
        yield of_this_code(plugin, out, row)


def of_this_code(plugin: Plugin, out: OutputFolder, row: Row) -> Finding:
    return verdict("results are of this code", _mismatch(plugin, out, row))


def lacks_for_overall(plugin: Plugin, row: Row, out: OutputFolder) -> str:
    """The suite's tables that a row lacks, with the command that adds them."""
    has = {f"{name}@{version}" for _, name, version, quick in row.files if not quick}
    absent = [label for label in SUITE.datasets if label not in has]
    if not absent or plugin.about.given or plugin.about.needs_held_out:  # those cannot have all
        return ""
    names = [catalog.name_to_copy(*label.split("@")) for label in absent]
    command = _run_command(plugin, out, names)
    return f"It has no Overall without {', '.join(names)}. Add that with: {command}"


def _run_command(plugin: Plugin, out: OutputFolder, datasets: list[str]) -> str:
    options = ["--dataset", ",".join(datasets), "--out", str(out.root)]
    return f"repcause run {plugin.typed} {shlex.join(options)}"


def _too_large(plugin: Plugin) -> str:
    on_the_hub = {weights.file for weights in plugin.about.weights}
    for name, content in plugin.code.files.items():
        if len(content) > GITHUB_MEBIBYTES * 2**20 and name not in on_the_hub:
            return f"{name} is over {GITHUB_MEBIBYTES} MiB. List it under [[weights]] instead."
    return ""


def _completeness(plugin: Plugin, out: OutputFolder, board: Board, seeds: int) -> Iterator[Finding]:
    own = [table for table in board.tables if plugin.label in table.rows]
    frozen = [t for t in own if (entry := catalog.find(t.dataset, t.version)) and entry.hash]
    others = ", ".join(t.label for t in own if t not in frozen)
    yield verdict("only full runs on frozen datasets", others and f"Remove those on {others}.")

    has = {table.dataset for table in frozen}
    required = {entry.name for entry in catalog.entries() if entry.is_required}
    gaps = sorted(required - has)
    for table in frozen:
        marks = table.marks(plugin.label)
        if not marks.is_complete or len(marks.correct) < seeds:
            gaps.append(catalog.name_to_copy(table.dataset, table.version))
    lack = f"It needs all jobs of {seeds} seeds on {', '.join(gaps)}."
    advice = f"{lack} Run: {_run_command(plugin, out, gaps)}"
    yield verdict("complete results", advice if gaps else "")
    scored = [entry for entry in catalog.live() if entry.hash and track_for(entry.kind)]
    mentioned = {table.label for table in frozen} | set(SUITE.datasets)
    if absent := [entry.name for entry in scored if entry.label not in mentioned]:
        yield Finding(NOTE, "unranked", f"It has no results on {', '.join(absent)}.")


def _mismatch(plugin: Plugin, out: OutputFolder, row: Row) -> str:
    code, stored = plugin.code, {of.exact_hash for of in row.provenances}
    # A submission is held to its exact bytes. Installed methods share their modules.
    if not row.is_of(code) or (not code.installed and stored != {code.hash}):
        hashes = f"{min(stored - {code.hash})[:12]}, but the code has {code.hash[:12]}"
        return f"They have the source hash {hashes}. Run it again with --refresh."
    if row.provenances[0].settings != plugin.settings:
        return "They were made with other settings. Run it again with --refresh."
    if row.about != plugin.about:
        return f"Copy {plugin.about_file} over {out.row(plugin.label)}/method.toml."
    return ""
