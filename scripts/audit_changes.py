"""Check a pull request: audit every method whose code or results changed since BASE.

Run the base branch's copy of this file, with its repcause, from the pull request's checkout.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from repcause.board.document import read_document
from repcause.plugins.about import read_about
from repcause.plugins.finding import own_modules
from repcause.storing.folder import OutputFolder
from repcause.storing.result_files import read_provenances
from repcause_datasets.errors import RepcauseError

REPCAUSE = [sys.executable, "-P", "-m", "repcause"]


def changed_since(base: str) -> list[str]:
    command = ["git", "diff", "--name-only", "--no-renames", "-z", f"{base}...HEAD"]
    return subprocess.check_output(command, text=True).split("\0")[:-1]


def method_of(path: str) -> str | None:
    match Path(path).parts:
        case ("submissions", name, _, *_) | ("leaderboard", "results", name, _, *_):
            return name
    return None


def requirements_of(name: str) -> list[str]:
    """Parsed, so that none can pass for an option of pip, name an address or replace the judge."""
    file = Path("submissions", name, "submission.toml")
    try:
        wanted = list(map(Requirement, read_about(file).requirements)) if file.exists() else []
    except InvalidRequirement as error:
        sys.exit(f"{file}: {error}")
    if addressed := [str(each) for each in wanted if each.url]:
        sys.exit(f"{file}: {addressed[0]} must be a package's name in the index, with no address.")
    return [str(each) for each in wanted if canonicalize_name(each.name) != "repcause"]


def install(requirements: list[str]) -> None:
    if requirements:
        pip = [sys.executable, "-P", "-m", "pip", "install", "--only-binary=:all:"]
        subprocess.run([*pip, *requirements], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("--install-requirements", action="store_true")
    options = parser.parse_args()

    paths = changed_since(options.base)
    names = sorted({name for path in paths if (name := method_of(path))})
    if others := [path for path in paths if not method_of(path)]:
        sys.exit(
            f"A submission changes only its folder and its results, not {', '.join(others)}. "
            "The leaderboard's pages are rebuilt after the merge."
        )
    if ours := [name for name in names if name.lower() in own_modules()]:
        sys.exit(f"Only a maintainer may change the results of the built-in {ours[0]}.")
    if links := [path for path in paths if Path(path).is_symlink()]:
        sys.exit(f"A submission holds no links, and {links[0]} is one.")
    if gone := [name for name in names if not Path("leaderboard/results", name).is_dir()]:
        sys.exit(f"There are no results of {', '.join(gone)}. Only a maintainer may remove them.")
    for path in map(Path, paths):
        if path.match("[!.]*.parquet") and path.parts[0] == "leaderboard" and path.exists():
            label = read_provenances(path)[0].method
            if label != method_of(str(path)):
                sys.exit(f"{path} is a result of {label}, and lies in another method's folder.")

    requirements = {name: requirements_of(name) for name in names}
    read_document(OutputFolder(Path("leaderboard")))  # so that the pages can be rebuilt
    statuses = []
    for name in names:
        install(requirements[name] if options.install_requirements else [])
        statuses.append(subprocess.call([*REPCAUSE, "audit", "--", name]))
    return int(any(statuses))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RepcauseError as error:
        sys.exit(f"Error: {error}")
