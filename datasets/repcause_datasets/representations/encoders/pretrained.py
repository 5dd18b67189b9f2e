"""Finds and opens a pretrained timm, transformers or sentence-transformers model.

Only settings, vocabularies and safetensors weights are fetched or shown: never code or a pickle.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from repcause_datasets.errors import DatasetUnavailable, InvalidInput, cause_of, require_extra
from repcause_datasets.files import typed_path, writing
from repcause_datasets.representations.encoders.models import (
    TOWERS,
    Encoder,
    Images,
    Sentences,
    Sounds,
    Texts,
    TimmImages,
    Usage,
    has_towers,
)
from repcause_datasets.representations.encoders.training import check_device

KINDS = {
    "pixel_values": "image",
    "input_ids": "text",
    "input_values": "sound",
    "input_features": "sound",
}
NO_PICKLES = "it has no model.safetensors. Other weights are pickles, which can run code."
# By a word of the library's error, whose own advice would not work here.
CAUSES = {
    "trust_remote_code": "it needs code of its own, which repcause never runs.",
    ".bin": f"for one of its parts, {NO_PICKLES}",
}

WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors-*.safetensors"]
FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.spm", "*.codes", "*.tokenizer", *WEIGHTS]


def open_encoder(
    model: str,
    revision: str | None = None,
    *,
    size: int | None = None,
    device: str = "cpu",
    tower: str = "image",
    layers: bool = True,
    output: bool = False,
) -> Encoder:
    """`size` replaces the model's own image size; `tower` picks a half of a model like CLIP."""
    require_extra("pretrained", "transformers", "timm", "soundfile")
    check_device(device)
    folder = folder_of(model, revision, with_modules=output)
    usage = Usage(device, layers, output)
    with without_pickles(folder) as links:
        try:
            encoder = _encoder(links, usage, size, tower)
        except Exception as error:  # the libraries raise errors of many kinds for a faulty folder
            told = cause_of(error).replace(str(links), model)
            cause = next((cause for word, cause in CAUSES.items() if word in str(error)), told)
            raise InvalidInput(f"{model} cannot be used: {cause}") from error
    encoder.folder = folder
    return encoder


def _encoder(folder: Path, usage: Usage, size: int | None, tower: str) -> Encoder:
    modules = modules_of(folder)
    first = folder / modules[0] if modules else folder
    if not (modules and usage.output):
        return _plain_encoder(first, usage, size, tower)
    require_extra("pretrained", "sentence_transformers")
    inner = _plain_encoder(first, replace(usage, layers=True, output=False), size, tower)
    return Sentences(folder, inner, usage)


def _plain_encoder(folder: Path, usage: Usage, size: int | None, tower: str) -> Encoder:
    if not (folder / "config.json").is_file():
        raise InvalidInput("it is no timm or transformers model, as it has no config.json.")
    if not any(folder.glob("*.safetensors")):
        raise InvalidInput(NO_PICKLES)
    config = json.loads((folder / "config.json").read_bytes())
    if "architecture" in config:
        return TimmImages(folder, usage, size)
    network = _network(folder, saved_as=(config.get("architectures") or [""])[0])
    kind = _kind(network, tower)
    if kind == "image":
        return Images(folder, network, usage, size)
    return Texts(folder, network, usage) if kind == "text" else Sounds(folder, network, usage)


def _network(folder: Path, saved_as: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()  # it would list every head that we leave unused
    transformers.logging.disable_progress_bar()
    keeps_head = saved_as.endswith("WithProjection")  # which makes such a model's embedding
    loader = getattr(transformers, saved_as if keeps_head else "AutoModel")
    network, report = loader.from_pretrained(
        folder, trust_remote_code=False, use_safetensors=True, output_loading_info=True
    )
    _spoil(network, report["missing_keys"])
    if hasattr(network.config, "mask_ratio"):  # a masked autoencoder would hide patches at random
        network.config.mask_ratio = 0.0
    # Saved without its decoder, T5 no longer says that it has one.
    if not (network.config.is_encoder_decoder or hasattr(network, "decoder")):
        return network
    encoder = network.get_encoder()
    if network.main_input_name not in signature(encoder.forward).parameters:
        raise InvalidInput("its encoder cannot run alone, as it does not take the model's input.")
    return encoder


def _spoil(network: Any, lacking: set[str]) -> None:
    """Replace the library's random weights by NaN, which shows in any vector that needs them."""
    spoilt = {
        name: torch.full_like(weights, torch.nan)
        for name, weights in network.state_dict().items()
        if name in lacking and weights.is_floating_point()
    }
    network.load_state_dict(spoilt, strict=False, assign=True)


def _kind(network: Any, tower: str) -> str:
    if has_towers(network):
        return tower if hasattr(network, TOWERS[tower]) else "text"
    if network.main_input_name not in KINDS:
        raise InvalidInput(f"it takes {network.main_input_name}, and not images, texts or sounds.")
    return KINDS[network.main_input_name]


def folder_of(model: str, revision: str | None, with_modules: bool) -> Path:
    """The modules of a sentence-transformers model lie in folders of their own."""
    if (folder := typed_path(model)).is_dir():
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
    files = [file for file in files if not file.name.startswith("._")]  # macOS's notes on a file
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
