"""Writes a new submission that works as it is."""

import shutil
from pathlib import Path

from repcause.plugins.about import checked_name
from repcause.plugins.finding import require_free_name
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import writing

TEMPLATE = Path(__file__).with_name("template")


def create_submission(name: str) -> Path:
    require_free_name(checked_name(name))
    folder = Path("submissions", name)
    if folder.exists() or folder.is_symlink():
        raise InvalidInput(f"{folder} exists already. Choose another name.")
    with writing(folder):
        folder.mkdir(parents=True)
        for template in TEMPLATE.glob("[!.]*.txt"):
            shutil.copyfile(template, folder / template.stem)
    return folder
