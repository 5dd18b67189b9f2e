"""For maintainers: keep the results of built-in methods after an edit that changes no answer.

A few jobs of each outdated method run again. If they give the stored answers, its results get
the edited code's logic hash. Another processor may round otherwise, so where the answers differ,
the code from before the edit runs here too, and its answers count as the stored ones.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from repcause.board.collect import collect
from repcause.plugins.code import Code, module_files
from repcause.plugins.finding import Plugin, find, own_modules
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.submitting.comparing import is_repeated
from repcause.submitting.rerunning import RerunFailed, Reruns
from repcause_datasets.errors import RepcauseError
from repcause_datasets.terminal import say


def as_it_was(plugin: Plugin, revision: str) -> Plugin | None:
    file = Path(*plugin.code.module.split(".")).with_suffix(".py")
    archive = subprocess.run(["git", "archive", f"{revision}:baselines"], capture_output=True)
    with TemporaryDirectory() as root:
        subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, capture_output=True)
        if not Path(root, file).exists():
            return None
        files = module_files(Path(root), Path(root, file))
    return replace(plugin, code=Code(file.as_posix(), plugin.code.class_name, files))


def keep(recorder: Recorder, before: str) -> bool:
    plugin, board = recorder.plugin, collect(recorder.out, recorder.files())
    record, now, claims = board.records[plugin.label], Reruns(plugin, Runner()), {}
    if record.provenances[0].settings != plugin.settings:
        print(f"{plugin.label} has other settings now.")
        return False
    for claim in map(now.claim, board.sheets):
        # The first of the narrowest dimension: datasets then share jobs, and one has scalars.
        fit = min(claim.results, key=lambda fit: (fit.dim, fit.seed_index))
        claims[claim.exam, fit] = claim.results[fit]
    now.run(claims)
    changed = [job for job in claims if not is_repeated(claims[job], now.results[job])]
    if changed and (earlier := as_it_was(plugin, before)) and record.is_of(earlier.code):
        say(f"{len(changed)} results differ from the stored ones. Running the code of {before}.")
        then = Reruns(earlier, Runner())
        then.run(changed)
        changed = [job for job in changed if not is_repeated(then.results[job], now.results[job])]
    elif changed:
        print(
            f"{before} does not hold the code that {plugin.label}'s results are of; see --before."
        )
    for exam, fit in changed:
        print(f"{plugin.label} answers otherwise on {exam.dataset.label}, in {fit.name}.")
    if not changed:
        recorder.vouch()
        print(f"{plugin.label} keeps its results: {len(claims)} ran again, all alike.")
    return not changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every outdated one")
    parser.add_argument("--leaderboard", type=Path, default=Path("leaderboard"))
    parser.add_argument("--before", default="HEAD", help="the commit before the edit")
    options = parser.parse_args()
    if others := set(options.names) - own_modules().keys():
        sys.exit(f"{min(others)} is no built-in method.")
    out = OutputFolder(options.leaderboard)
    out.require_results()
    recorders = [Recorder(out, find(name)) for name in options.names or own_modules()]
    outdated = [recorder for recorder in recorders if not recorder.is_current]
    lost = []
    for recorder in outdated:
        try:
            is_kept = keep(recorder, options.before)
        except RerunFailed as error:
            print(error)
            is_kept = False
        if not is_kept:
            lost.append(recorder.plugin.label)
    if lost:
        sys.exit(f"Run again: repcause run {' '.join(lost)} --out {out.root} --refresh")
    print("None of these is outdated. `repcause leaderboard` brings the pages up to date.")


if __name__ == "__main__":
    try:
        main()
    except RepcauseError as error:
        sys.exit(f"Error: {error}")
