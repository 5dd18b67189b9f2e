"""The cheap checks: `repcause check` of the contract, and the audit's paperwork."""

import shlex
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from packaging.requirements import InvalidRequirement, Requirement

from repcause.board.collect import Board
from repcause.plugins.code import WEIGHT_SUFFIXES
from repcause.plugins.finding import Plugin
from repcause.running.contract import OTHER_WIDTHS
from repcause.running.exchange import FAIL, NOTE, TRIAL_FIT, Finding, verdict
from repcause.running.job import Job
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.records import Record
from repcause.tracks import track_for
from repcause.tracks.suites import SUITE
from repcause_datasets.errors import unknown
from repcause_datasets.store import catalog
from repcause_datasets.terminal import say

LOG_LINES = 25
GITHUB_MEBIBYTES = 100


def check_contract(plugin: Plugin, runner: Runner) -> Iterator[Finding]:
    labels = [entry.label for entry in catalog.entries()]
    seen, newest = plugin.about.seen or [], catalog.newest()
    if strange := [name for name in seen if name not in labels]:
        refusal = unknown("dataset", ", ".join(strange), labels)
        yield Finding(FAIL, "seen", f"{refusal} For none, write seen = [].")
    for entry in catalog.entries():
        if entry.label in seen and (last := newest[entry.name].label) not in seen:
            advice = f"In seen, {entry.name} means {entry.label}. Add {last} if you saw that."
            yield Finding(NOTE, "seen", advice)
    unmet = "; ".join(filter(None, map(_unmet, plugin.about.requirements)))
    yield verdict("requirements installed", unmet)
    if unmet:
        return
    (outcome,) = runner.outcomes([Job(plugin, TRIAL_FIT, quick=True, purpose="contract")])
    findings = [verdict("imports, fits and predicts", outcome.failure)]
    if not outcome.failure:
        findings += [*outcome.findings, division_finding(plugin, outcome.trespasses)]
    if outcome.log.strip() and any(finding.verdict == FAIL for finding in findings):
        say("\n".join(["The end of its log:", *outcome.log.splitlines()[-LOG_LINES:], ""]))
    yield from findings
    if outcome.advice:
        yield Finding(NOTE, "working folder", outcome.advice)
    if fault := _weights_fault(plugin):
        yield Finding(NOTE, "weights", fault)


def _weights_fault(plugin: Plugin) -> str:
    declared = [weights.file for weights in plugin.about.weights]
    files = declared + [name for name in plugin.code.files if name.endswith(WEIGHT_SUFFIXES)]
    if not files or plugin.about.division != "standard":
        return ""
    return f'{files[0]} looks like weights, which need division = "open" on the leaderboard.'


def division_finding(plugin: Plugin, trespasses: list[str]) -> Finding:
    division = plugin.about.division
    fault = " and ".join(plugin.about.forbids(trespasses))
    advice = (
        "Learn from the source given to fit (source.subset narrows it). "
        'A method with mechanisms of its own needs division = "open"; none may open a test set.'
    )
    return verdict(f"rules of the {division} division", fault and f"It {fault}. {advice}")


def _unmet(text: str) -> str:
    try:
        requirement = Requirement(text)
        if requirement.url:
            return f"{text!r} must be a package's name in the index, with no address"
        if requirement.marker and not requirement.marker.evaluate():
            return ""
        installed = version(requirement.name)
    except InvalidRequirement:
        return f"{text!r} is not a requirement such as 'scipy>=1.13'"
    except PackageNotFoundError:
        return f"{text} is missing: install it with pip"
    is_met = requirement.specifier.contains(installed, prereleases=True)
    return "" if is_met else f"{text} is needed, but {installed} is installed"


def paperwork(
    plugin: Plugin, out: OutputFolder, board: Board, seeds: int, timeout: float
) -> Iterator[Finding]:
    needed = ("description", "authors", "licence", "selection")
    empty = ", ".join(name for name in needed if not getattr(plugin.about, name))
    yield verdict("metadata", empty and f"Fill in {empty}.")
    if plugin.about.seen is None:
        yield Finding(NOTE, "seen", "It is not declared, so none of its scores counts as blind.")
    for finding in check_contract(plugin, Runner(timeout=timeout)):
        # The required datasets have one width, and a method may leave out the others.
        is_excused = (finding.verdict, finding.requirement) == (FAIL, OTHER_WIDTHS)
        yield finding._replace(verdict=NOTE) if is_excused else finding
    yield verdict("no weights in the standard division", _weights_fault(plugin))
    yield verdict("files that GitHub accepts", _too_large(plugin))
    yield from _completeness(plugin, out, board, seeds)
    if record := board.records.get(plugin.label):
        if lack := lacks_for_overall(plugin, record, out):
            yield Finding(NOTE, "Overall", lack)
        yield of_this_code(plugin, out, record)


def of_this_code(plugin: Plugin, out: OutputFolder, record: Record) -> Finding:
    return verdict("results are of this code", _mismatch(plugin, out, record))


def lacks_for_overall(plugin: Plugin, record: Record, out: OutputFolder) -> str:
    """The suite's datasets that a method lacks, with the command that adds them."""
    has = {f"{name}@{version}" for _, name, version, quick in record.files if not quick}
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
    own = [sheet for sheet in board.sheets if plugin.label in sheet.records]
    frozen = [s for s in own if (entry := catalog.find(s.dataset, s.version)) and entry.hash]
    others = ", ".join(sheet.label for sheet in own if sheet not in frozen)
    yield verdict("only full runs on frozen datasets", others and f"Remove those on {others}.")

    has = {sheet.dataset for sheet in frozen}
    required = {entry.name for entry in catalog.entries() if entry.is_required}
    gaps = sorted(required - has)
    for sheet in frozen:
        marks = sheet.marks(plugin.label)
        if not marks.is_complete or len(marks.correct) < seeds:
            gaps.append(catalog.name_to_copy(sheet.dataset, sheet.version))
    lack = f"It needs all jobs of {seeds} seeds on {', '.join(gaps)}."
    advice = f"{lack} Run: {_run_command(plugin, out, gaps)}"
    yield verdict("complete results", advice if gaps else "")
    scored = [entry for entry in catalog.live() if entry.hash and track_for(entry.kind)]
    mentioned = {sheet.label for sheet in frozen} | set(SUITE.datasets)
    if absent := [entry.name for entry in scored if entry.label not in mentioned]:
        yield Finding(NOTE, "unranked", f"It has no results on {', '.join(absent)}.")


def _mismatch(plugin: Plugin, out: OutputFolder, record: Record) -> str:
    code, stored = plugin.code, {of.exact_hash for of in record.provenances}
    # A submission is held to its exact bytes. Installed methods share their modules.
    if not record.is_of(code) or (not code.installed and stored != {code.hash}):
        hashes = f"{min(stored - {code.hash})[:12]}, but the code has {code.hash[:12]}"
        return f"They have the source hash {hashes}. Run it again with --refresh."
    if record.provenances[0].settings != plugin.settings:
        return "They were made with other settings. Run it again with --refresh."
    if record.about != plugin.about:
        return f"Copy {plugin.about_file} over {out.folder_of(plugin.label)}/method.toml."
    return ""
