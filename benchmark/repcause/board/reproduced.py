"""reproduced.toml: the rows that a maintainer ran again, each with the fingerprint it had."""

import json
import tomllib

from repcause.folder import OutputFolder
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text

FILE = "reproduced.toml"


def read_reproduced(out: OutputFolder) -> dict[str, str]:
    path = out.root / FILE
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}") from error


def mark_reproduced(out: OutputFolder, label: str, fingerprint: str) -> None:
    marks = sorted((read_reproduced(out) | {label: fingerprint}).items())
    write_text(out.root / FILE, "".join(f"{json.dumps(k)} = {json.dumps(v)}\n" for k, v in marks))
