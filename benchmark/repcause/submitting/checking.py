"""`repcause check`: does a method keep the contract?"""

from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from packaging.requirements import InvalidRequirement, Requirement

from repcause.plugins.code import WEIGHT_SUFFIXES
from repcause.plugins.finding import Plugin
from repcause.running.exchange import FAIL, NOTE, Finding, verdict
from repcause.running.fit import TRIAL_FIT
from repcause.running.job import Job
from repcause.running.runner import Runner
from repcause_datasets.errors import unknown
from repcause_datasets.store import catalog
from repcause_datasets.terminal import say

LOG_LINES = 25


def check_contract(plugin: Plugin, runner: Runner) -> Iterator[Finding]:
    labels = [entry.label for entry in catalog.entries()]
    if strange := [name for name in plugin.about.seen or [] if name not in labels]:
        refusal = unknown("dataset", ", ".join(strange), labels)
        yield Finding(FAIL, "seen", f"{refusal} For none, write seen = [].")
    seen = plugin.about.seen or []
    for entry in catalog.entries():
        newest = catalog.newest()[entry.name].label
        if entry.label in seen and newest not in seen:
            advice = f"In seen, {entry.name} means {entry.label}. Add {newest} if you saw that."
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
    if fault := weights_fault(plugin):
        yield Finding(NOTE, "weights", fault)


def weights_fault(plugin: Plugin) -> str:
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
