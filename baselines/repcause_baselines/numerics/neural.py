"""The training loop and prediction that the neural methods share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from repcause import TaskSet, TaskSource, UnsupportedShape
from repcause_baselines.numerics.arrays import SWAPPED, Array, in_batches, standardise
from repcause_baselines.numerics.blocks import block_count, cut, mean_over_blocks

BATCHES_A_DRAW = 30
TASKS_AT_ONCE = 16
# A long task costs more to draw than to learn from, so it enters about this many batches.
USES_OF_A_LONG_TASK = 16
# Where every supported release of torch has a fused optimiser.
FUSED_DEVICES = ("cpu", "cuda")


@dataclass(frozen=True)
class Batch:
    x: Tensor
    y: Tensor
    relation: Tensor
    family: Tensor

    def __getitem__(self, which: slice | Tensor) -> "Batch":
        return Batch(self.x[which], self.y[which], self.relation[which], self.family[which])


class NeuralMethod(ABC):
    """Trains a network on ever new tasks. `history` holds each step's losses by name.

    From a source of long tasks it learns on blocks of their rows, and then answers in blocks too.
    """

    def __init__(self, steps: int, batch: int, rate: float, device: str) -> None:
        if steps < 1 or batch < 2 or rate <= 0:
            raise ValueError("steps must be at least 1, batch at least 2, and rate positive")
        self.steps, self.batch, self.rate, self.device = steps, batch, rate, torch.device(device)
        self.history: list[dict[str, float]] = []
        self._dim: int | None = None
        self._in_blocks = False

    @abstractmethod
    def build(self, dim: int) -> nn.Module:
        """A network from x and y to three logits."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The terms whose sum is minimised."""

    def fit(self, source: TaskSource, seed: int) -> None:
        torch.manual_seed(seed)
        self.network = self.build(source.dim).to(self.device)
        fused = self.device.type in FUSED_DEVICES
        optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=5e-5, fused=fused)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.rate, self.steps + 1)
        self.history = []
        self._in_blocks = block_count(source.rows) > 1
        batches = self._block_batches(source) if self._in_blocks else self._task_batches(source)
        for batch in islice(batches, self.steps):
            losses = self.losses(batch)
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            optimiser.step()
            schedule.step()
            self.history.append({name: loss.item() for name, loss in losses.items()})
        self.network.eval()
        self._dim = source.dim

    def predict(self, x: Array, y: Array) -> Array:
        if (x.shape[2], y.shape[2]) != (self._dim, self._dim):
            fitted = f"was fitted on {self._dim} dimensions" if self._dim else "is not fitted"
            raise UnsupportedShape(
                f"{type(self).__name__} {fitted}; x has {x.shape[2]} and y has {y.shape[2]}."
            )
        if self._in_blocks:
            return mean_over_blocks(self._probabilities, x, y)
        return in_batches(self._probabilities, x, y, 10_000 // x.shape[1])

    @torch.no_grad()
    def _probabilities(self, x: Array, y: Array) -> Array:
        a, b = (self._tensor(_standard_float32(side)) for side in (x, y))
        logits = (self.network(a, b) + self.network(b, a)[:, SWAPPED]) / 2
        return logits.cpu().double().softmax(dim=1).numpy()  # MPS has no float64

    def _task_batches(self, source: TaskSource) -> Iterator[Batch]:
        while True:
            tasks = source.sample(self.batch * BATCHES_A_DRAW, rows=source.rows)
            columns = (tasks.x, tasks.y, tasks.relation, _family_numbers(source, tasks))
            drawn = Batch(*map(self._tensor, columns))
            for start in range(0, len(tasks), self.batch):
                yield drawn[start : start + self.batch]

    def _block_batches(self, source: TaskSource) -> Iterator[Batch]:
        while True:
            yield from self._batches_of_a_draw(source)

    def _batches_of_a_draw(self, source: TaskSource) -> Iterator[Batch]:
        """Apart, so that one draw's memory is freed before the next."""
        tasks = source.sample(self.batch * BATCHES_A_DRAW, rows=source.rows)
        blocks = block_count(tasks.x.shape[1])
        sides = [_standard_float32(cut(side)) for side in (tasks.x, tasks.y)]
        labels = np.repeat([tasks.relation, _family_numbers(source, tasks)], blocks, axis=1)
        drawn = Batch(*map(self._tensor, [*sides, *labels]))
        for _ in range(math.ceil(USES_OF_A_LONG_TASK / blocks)):
            for chosen in torch.randperm(len(drawn.x)).split(self.batch):
                yield drawn[chosen]

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def _standard_float32(side: Array) -> Array:
    """A few tasks at a time, as a whole draw of wide ones takes gigabytes in double precision."""
    result = np.empty(side.shape, np.float32)
    for start in range(0, len(side), TASKS_AT_ONCE):
        result[start : start + TASKS_AT_ONCE] = standardise(side[start : start + TASKS_AT_ONCE])
    return result


def _family_numbers(source: TaskSource, tasks: TaskSet) -> Array:
    return np.array([source.families.index(name) for name in tasks.meta["family"]])


class Dropout(nn.Module):
    """Dropout whose masks are windows of one long random mask.

    On a CPU, drawing a fresh mask costs more than all of the layers around it.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate < 1:
            raise ValueError("dropout must be at least 0 and below 1")
        self.rate = rate
        self._mask = torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        size = values.numel()
        if len(self._mask) < 2 * size:
            self._mask = values.new_empty(2 * size).bernoulli_(1 - self.rate) / (1 - self.rate)
        start = int(torch.randint(size, ()))
        return values * self._mask[start : start + size].view_as(values)


def layers(*sizes: int, dropout: float = 0.0) -> nn.Sequential:
    """Linear layers of these sizes, each followed by ReLU and dropout."""
    stack = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        stack.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True), Dropout(dropout)])
    return stack
