"""A build hook. On PyPI the README has no files beside it, so its relative links would break."""

import re
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

RELATIVE_LINK = re.compile(r"\[([^\]]+)\]\((?!\w+:)([^)#]+)(#[^)]*)?\)")


class ReadmeHook(MetadataHookInterface):
    """Links lead to the `Repository` under `[project.urls]`; without one they become plain text."""

    def update(self, metadata: dict[str, Any]) -> None:
        repository = metadata.get("urls", {}).get("Repository", "").rstrip("/").removesuffix(".git")
        replacement = rf"[\1]({repository}/blob/main/\2\3)" if repository else r"\1 (`\2`)"
        text = RELATIVE_LINK.sub(replacement, Path(self.root, "README.md").read_text("utf-8"))
        metadata["readme"] = {"content-type": "text/markdown", "text": text}
