"""JSON Lines, with each value as the file has it: Arrow's reader turns some texts into dates."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.decoding import read_lines


def is_json_lines(path: Path) -> bool:
    return path.is_file() and any(end.lower() in (".jsonl", ".ndjson") for end in path.suffixes)


def read_records(path: Path, **options: Any) -> pd.DataFrame:
    """Python values under their line numbers. The options are those of `json.loads`."""
    records = {}
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            records[number] = _record(line, f"{path}, line {number}", options)
    return pd.DataFrame(list(records.values()), pd.Index(list(records), name="line"), dtype=object)


def _record(line: str, where: str, options: dict[str, Any]) -> dict[str, Any]:
    advice = 'Each line needs one object, as in {"text": "a cat"}.'
    try:
        record = json.loads(line, **options)
        if "\\ud" in line.lower():
            json.dumps(record, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{where} holds half a character, as a text cut short may.") from error
    except json.JSONDecodeError as error:
        fault = f"{error.msg}, at character {error.pos + 1}"
        raise InvalidInput(f"{where} is not JSON ({fault}). {advice}") from error
    if not isinstance(record, dict):
        raise InvalidInput(f"{where} is no JSON object. {advice}")
    return record
