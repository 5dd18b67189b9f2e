"""For the release workflow: is the checkout ready to go to PyPI under the tag TAG?"""

import sys
import tomllib
from pathlib import Path


def faults(tag: str, root: Path) -> list[str]:
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    version = project["version"]
    citation, changelog = (
        (root / name).read_text("utf-8").splitlines() for name in ("CITATION.cff", "CHANGELOG.md")
    )
    needs = {
        f"The tag must be v{version}, as in pyproject.toml.": tag == f"v{version}",
        f"CITATION.cff must have version {version}.": f"version: {version}" in citation,
        f"CHANGELOG.md must have a section {version}.": f"## {version}" in changelog,
        "pyproject.toml must have the Repository.": "Repository" in project.get("urls", {}),
    }
    return [need for need, is_met in needs.items() if not is_met]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python scripts/check_release.py TAG")
    sys.exit("\n".join(faults(sys.argv[1], Path())) or 0)
