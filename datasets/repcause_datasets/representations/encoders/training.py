"""Trains one encoder, and picks up where an earlier run of the same work stopped."""

import hashlib
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from repcause_datasets.errors import InvalidInput, cause_of
from repcause_datasets.files import atomic, home
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.seeds import digest, stream
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say, steps

# Part of every work file's key: raise it when training or the file's layout changes.
WORK_FORMAT = 1
LEARNING_RATE = WEIGHT_DECAY = 5e-4
BATCH = 64
CHECKPOINT_SECONDS = 30.0

WIDTHS = (16, 32, 32, 32)
FIRST_MAP = 16  # the first convolution strides down to at most this many rows


@dataclass(frozen=True, eq=False)
class Encoded:
    """One part of a split at one epoch."""

    representations: Array
    accuracy: float


def train_encoder(
    pixels: Array, labels: Array, attribute: str, settings: BuildSettings
) -> dict[tuple[str, int], Encoded]:
    """Learn from the first `settings.train` images; return what is kept, by part and epoch."""
    file = _work_file(pixels, labels, attribute, settings)
    work = _read_work(file)
    done = int(work.get("epoch", 0))
    if done < settings.epochs:
        run, saved_at = _Run(pixels, labels, attribute, settings, work), time.monotonic()
        for epoch in steps(range(done + 1, settings.epochs + 1), f"Learning {attribute}"):
            run.train(epoch)
            if epoch > settings.epochs - settings.kept_epochs:
                run.keep(epoch)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _write_work(file, run.kept | run.state(), epoch)
                saved_at = time.monotonic()
        work = run.kept
        _write_work(file, work, settings.epochs)
    kept = {}
    for name, values in _under("kept", work).items():
        part, epoch_number, what = name.split("/")
        if what == "representations":
            accuracy = float(work[f"kept/{part}/{epoch_number}/accuracy"])
            kept[part, int(epoch_number)] = Encoded(values.numpy(), accuracy)
    return kept


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InvalidInput(f"The device {name!r} cannot be used: {cause_of(error)}") from error


class _Run:
    def __init__(
        self,
        pixels: Array,
        labels: Array,
        attribute: str,
        settings: BuildSettings,
        work: dict[str, Tensor],
    ) -> None:
        self.pixels, self.labels = torch.from_numpy(pixels), torch.from_numpy(labels)
        self.settings = settings
        self.name = settings.seed, attribute, _fingerprint(labels)
        seed = stream("weights", *self.name).randint(2**31 - 1)
        shape, classes = pixels.shape[1:], int(labels.max()) + 1
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            torch.default_generator.manual_seed(seed)
            self.model = AttributeNetwork(settings.architecture, shape, settings.dim, classes)
        self.model.to(settings.device)
        self.optimiser = torch.optim.AdamW(
            self.model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        self.kept = {name: value for name, value in work.items() if name.startswith("kept/")}
        if work:
            self._restore(work)

    def train(self, epoch: int) -> None:
        self.model.train()
        order = stream("batches", *self.name, epoch).permutation(self.settings.train)
        # Batches of nearly equal size: batch normalisation cannot take a last one of one image.
        for batch in torch.from_numpy(order).tensor_split(math.ceil(len(order) / BATCH)):
            _, scores = self.model(self.pixels.index_select(0, batch).to(self.settings.device))
            loss = torch.nn.functional.cross_entropy(scores, self.labels[batch].to(scores.device))
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()

    @torch.no_grad()
    def keep(self, epoch: int) -> None:
        self.model.eval()
        parts = {"test": slice(self.settings.train, None)}
        if self.settings.with_train:
            parts["train"] = slice(self.settings.train)
        for part, rows in parts.items():
            batches = self.pixels[rows].split(BATCH)
            outputs = [self.model(batch.to(self.settings.device)) for batch in batches]
            values, scores = (torch.cat(pieces).cpu() for pieces in zip(*outputs, strict=True))
            is_right = scores.argmax(dim=1) == self.labels[rows]
            self.kept[f"kept/{part}/{epoch}/representations"] = values
            self.kept[f"kept/{part}/{epoch}/accuracy"] = is_right.double().mean()

    def state(self) -> dict[str, Tensor]:
        state = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            state |= {f"optimiser/{number}/{name}": value for name, value in moments.items()}
        return state

    def _restore(self, work: dict[str, Tensor]) -> None:
        self.model.load_state_dict(_under("model", work))
        saved = self.optimiser.state_dict()
        numbers = saved["param_groups"][0]["params"]
        saved["state"] = {number: _under(f"optimiser/{number}", work) for number in numbers}
        self.optimiser.load_state_dict(saved)


def _work_file(pixels: Array, labels: Array, attribute: str, settings: BuildSettings) -> Path:
    """Named by all that decides the outcome, and so not by which attribute is x."""
    names = ("train", "seed", "architecture", "dim", "epochs", "kept_epochs", "with_train")
    chosen = {name: getattr(settings, name) for name in names}
    key = digest(WORK_FORMAT, _fingerprint(pixels), _fingerprint(labels), attribute, chosen)
    return home() / "builds" / f"{key}.safetensors"


def _read_work(file: Path) -> dict[str, Tensor]:
    if not file.exists():
        return {}
    with suppress(SafetensorError):
        tensors = {name: value.clone() for name, value in load_file(file).items()}
        stated = tensors.pop("checksum", None)  # the first release wrote none
        if stated is None or torch.equal(stated, _checksum(tensors)):
            return tensors
    say(f"{file} is damaged, so its encoder is trained again.")
    return {}


def _write_work(file: Path, tensors: dict[str, Tensor], epoch: int) -> None:
    packed = {name: value.cpu().contiguous() for name, value in tensors.items()}
    packed["epoch"] = torch.tensor(epoch)
    with atomic(file) as scratch:
        scratch.write_bytes(save(packed | {"checksum": _checksum(packed)}))


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(list(hashlib.sha256(save(tensors)).digest()), dtype=torch.uint8)


def _under(folder: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    prefix = f"{folder}/"
    return {n.removeprefix(prefix): value for n, value in tensors.items() if n.startswith(prefix)}


def _fingerprint(values: Array) -> str:
    return digest(values.shape, hashlib.sha256(np.ascontiguousarray(values).data).hexdigest())


class AttributeNetwork(nn.Module):
    """A classifier whose layer before the last is the representation.

    Bytes of shape (n, height, width, channels) → representations (n, dim) → class scores.
    """

    def __init__(self, architecture: str, shape: tuple[int, ...], dim: int, classes: int) -> None:
        super().__init__()
        height, width, channels = shape
        if architecture == "cnn":
            self.channels, self.body = channels, _cnn(height, width, channels, dim)
        else:
            from torchvision.models import get_model

            self.channels, self.body = 3, get_model(architecture, weights=None, num_classes=dim)
        self.classifier = nn.Linear(dim, classes)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        values = pixels.expand(-1, -1, -1, self.channels).float().div_(127.5).sub_(1)
        representations = self.body(values.permute(0, 3, 1, 2))
        return representations, self.classifier(representations)


def _cnn(height: int, width: int, channels: int, dim: int) -> nn.Sequential:
    """Four convolutions and a linear layer. Nothing is pooled: where a thing is, matters."""
    layers: list[nn.Module] = []
    stride = math.ceil(height / FIRST_MAP)
    for outputs in WIDTHS:
        kernel = max(stride, 3)
        padding = (kernel - stride + 1) // 2
        convolution = nn.Conv2d(channels, outputs, kernel, stride, padding, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        height, width = ((side + 2 * padding - kernel) // stride + 1 for side in (height, width))
        channels, stride = outputs, 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * height * width, dim))
