"""Where each published version lies: a repository, and a commit, which unlike a tag cannot move."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from repcause_datasets.errors import DamagedData
from repcause_datasets.files import home, write_text

FORMAT = 1
SHIPPED = Path(__file__).with_name("pins.json")


@dataclass(frozen=True)
class Pin:
    repo: str
    commit: str
    hash: str


def everything() -> dict[str, Pin]:
    """By name@version, oldest first. The user's own override the package's."""
    return _read(SHIPPED) | _read(home() / SHIPPED.name)


def record(new: dict[str, Pin]) -> Path:
    """Into the package's file when run within its checkout, else into `REPCAUSE_HOME`."""
    root = SHIPPED.resolve().parents[3]  # above datasets/repcause_datasets/store
    is_in_checkout = (root / "pyproject.toml").exists() and Path.cwd().is_relative_to(root)
    is_source = SHIPPED.parents[2].name == "datasets"  # and not site-packages
    file = SHIPPED if is_in_checkout and is_source else home() / SHIPPED.name
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "pins.lock"):
        listed = {label: asdict(pin) for label, pin in (_read(file) | new).items()}
        write_text(file, json.dumps({"format": FORMAT, "pins": listed}, indent=2) + "\n")
    return file


def _read(file: Path) -> dict[str, Pin]:
    if not file.exists():
        return {}
    try:
        stored = json.loads(file.read_text(encoding="utf-8-sig"))
        if stored["format"] > FORMAT:
            raise DamagedData(f"{file} was written by a newer release. Upgrade repcause.")
        return {label: Pin(**fields) for label, fields in stored["pins"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedData(f"{file} is not a pin file ({error}). Restore or delete it.") from error
