"""The web address of the project's repository."""

import re
from importlib.metadata import metadata

from repcause_datasets.errors import InvalidInput


def checked_repository(address: str) -> str:
    """As a browser shows it, so that a file's path can follow."""
    plain = address.strip().rstrip("/").removesuffix(".git")
    if not re.fullmatch(r"https?://[\w.:-]+(/[\w.~%-]+)*", plain):
        raise InvalidInput(
            f"{address!r} is not a repository's web address: https://HOST/OWNER/NAME."
        )
    return plain


def own_repository() -> str:
    """`Repository` under `[project.urls]` in pyproject.toml, as installed; empty if it is unset."""
    for line in metadata("repcause").get_all("Project-URL") or []:
        label, _, address = line.partition(",")
        if label.lower() == "repository":
            return checked_repository(address)
    return ""
