"""Finds a model's files, on the Hub or in a folder.

Only settings, vocabularies and safetensors weights are fetched or shown: never code or a pickle.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from repcause_datasets.errors import DatasetUnavailable, InvalidInput
from repcause_datasets.files import writing

WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors-*.safetensors"]
FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.spm", "*.codes", "*.tokenizer", *WEIGHTS]


def folder_of(model: str, revision: str | None, with_modules: bool) -> Path:
    """The modules of a sentence-transformers model lie in folders of their own."""
    if (folder := Path(model).expanduser()).is_dir():
        if revision:
            raise InvalidInput(f"--revision is for a model on the Hub, and {model} is a folder.")
        return folder
    folder = _downloaded(model, revision, FILES, ignored="*/*")
    needs_modules = with_modules or not (folder / "config.json").exists()
    patterns = [f"{module}/{file}" for module in modules_of(folder) if module for file in FILES]
    return _downloaded(model, folder.name, patterns) if needs_modules and patterns else folder


def modules_of(folder: Path) -> list[str]:
    """The folder of each step of a sentence-transformers model. Other models have none."""
    listing = folder / "modules.json"
    try:
        modules = json.loads(listing.read_bytes()) if listing.exists() else []
        return [module["path"] for module in modules]
    except (ValueError, LookupError, TypeError) as error:
        raise InvalidInput(f"{listing} is no list of modules with their paths.") from error


def files_of(folder: Path) -> list[Path]:
    files, modules = list(folder.iterdir()), modules_of(folder)
    files += [file for child in files if child.name in modules for file in child.rglob("*")]
    return sorted(file for file in files if file.is_file() and any(map(file.match, FILES)))


@contextmanager
def without_pickles(folder: Path) -> Iterator[Path]:
    """Links to the model's files alone. Each library would open a pickle in some case or other."""
    with TemporaryDirectory() as links:
        for file in files_of(folder):
            link = Path(links, file.relative_to(folder))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file.resolve())
        yield Path(links)


def _downloaded(
    model: str, revision: str | None, patterns: list[str], ignored: str | None = None
) -> Path:
    from huggingface_hub import constants, snapshot_download

    try:
        folder = snapshot_download(
            model, revision=revision, allow_patterns=patterns, ignore_patterns=ignored
        )
    except (OSError, ValueError, ImportError) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the Hub's
            with writing(Path(constants.HF_HUB_CACHE), "HF_HUB_CACHE"):
                raise
        asked = f"its revision {revision!r}" if revision else "it"
        raise DatasetUnavailable(
            f"The model {model!r} is no folder, and the Hugging Face Hub did not give {asked}: "
            f"{cause_of(error)}\nA name looks like facebook/dinov2-small or timm/resnet18.a1_in1k."
        ) from error
    return Path(folder)


def cause_of(error: Exception) -> str:
    """The first line of a library's error."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
