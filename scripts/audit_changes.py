"""Check a pull request: audit every method whose code or results changed since BASE."""

import argparse
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement

from repcause.plugins.about import read_about

REPCAUSE = [sys.executable, "-P", "-m", "repcause"]
GENERATED = ("leaderboard/README.md", "leaderboard/scores.csv", "leaderboard/figures/")


def changed_since(base: str) -> list[str]:
    command = ["git", "diff", "--name-only", "--no-renames", "-z", f"{base}...HEAD"]
    return subprocess.check_output(command, text=True).split("\0")[:-1]


def method_of(path: str) -> str | None:
    match Path(path).parts:
        case ("submissions", name, _, *_) | ("leaderboard", "results", name, _, *_):
            return name
    return None


def install_requirements(folder: Path) -> None:
    # Parsed first, so that no requirement can pass for an option of pip.
    wanted = [str(Requirement(r)) for r in read_about(folder / "submission.toml").requirements]
    if wanted:
        subprocess.run([sys.executable, "-m", "pip", "install", *wanted], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("--install-requirements", action="store_true")
    options = parser.parse_args()

    paths = changed_since(options.base)
    names = sorted({name for path in paths if (name := method_of(path))})
    others = [path for path in paths if not method_of(path) and not path.startswith(GENERATED)]
    if others and any(Path("submissions", name).is_dir() for name in names):
        sys.exit(f"A submission changes only its folder and its results, not {', '.join(others)}.")

    if gone := [name for name in names if not Path("leaderboard/results", name).is_dir()]:
        sys.exit(f"There are no results of {', '.join(gone)}. Only a maintainer may remove a row.")

    statuses = [subprocess.call([*REPCAUSE, "leaderboard", "--check"])]
    for name in names:
        folder = Path("submissions", name)
        if folder.is_dir() and options.install_requirements:
            install_requirements(folder)
        statuses.append(subprocess.call([*REPCAUSE, "audit", "--", name]))
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
