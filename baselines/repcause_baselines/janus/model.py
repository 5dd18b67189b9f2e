"""From the statistics of both directions to probabilities, through the six graphs.

The model has parts, each trained by itself, and learns how much each one counts. One function
scores a direction, and is applied to both. So a swap of x and y swaps the answer exactly, whatever
the parameters are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from repcause_baselines.janus.evidence.regression import Statistics
from repcause_baselines.janus.terms import inputs, scaling_of
from repcause_baselines.numerics.arrays import Array

GRAPH_ORDER = ("G1", "G2", "G4", "G5", "G3", "G6")
RELATION_OF = np.array([1, 2, 1, 2, 0, 0])
BATCH = 256
LINEAR_RATE, LINEAR_PENALTY = 0.05, 2e-3
# The noisiest dependent tasks of the training end at this quantile, and fade out this gradually.
NOISIEST, FADING = 0.99, 0.15


@dataclass(frozen=True)
class Training:
    """All but `steps` are about the network, which only a model with `hidden` units has."""

    hidden: int = 0
    steps: int = 400
    rate: float = 0.01
    penalty: float = 1e-3
    dropout: float = 0.1


@dataclass(frozen=True)
class Model:
    parameters: dict[str, Array]

    def logits(self, forward: Statistics, backward: Statistics) -> Array:
        """On a task that is noisier than those of its training, only the plain part holds."""
        known = self.parameters
        parts = _logits(known, inputs(known, forward, backward), inputs(known, backward, forward))
        by_part = [np.column_stack(part) for part in parts]
        votes = zip(softmax(known["votes"]), by_part, strict=True)
        voted = sum(vote * logits for vote, logits in votes)
        familiar = expit((known["most_noise"] - _noise(forward, backward)) / FADING)[:, None]
        return familiar * voted + (1 - familiar) * by_part[0]


def probabilities(logits: Sequence[Array]) -> Array:
    """From the mean of several models' logits."""
    mean = np.mean(logits, axis=0)
    g1, g2, g4, g5, g3, g6 = np.exp(mean - mean.max(axis=1, keepdims=True)).T
    none, to_y, to_x = g3 + g6, g1 + g4, g2 + g5
    return np.column_stack([none, to_y, to_x]) / (none + (to_y + to_x))[:, None]


def train(
    forward: Statistics, backward: Statistics, graphs: Array, how: Training, seed: int
) -> Model:
    scaling, labels = scaling_of(forward, backward), np.array([*map(GRAPH_ORDER.index, graphs)])
    ways = inputs(scaling, forward, backward), inputs(scaling, backward, forward)
    is_dependent = (RELATION_OF[labels] > 0) | (forward["excess"] > 1)
    most_noise = np.quantile(_noise(forward, backward)[is_dependent], NOISIEST)
    return Model(scaling | _weights(ways, labels, how, seed) | {"most_noise": most_noise})


def _noise(forward: Statistics, backward: Statistics) -> Array:
    return np.minimum(forward["error"], backward["error"])


def _weights(
    ways: Sequence[dict[str, Array]], labels: Array, how: Training, seed: int
) -> dict[str, Array]:
    import torch  # only here, so that predicting does without it

    generator = torch.Generator().manual_seed(seed)
    widths = {part: terms.shape[1] for part, terms in ways[0].items()}
    everything, hidden = widths.pop("network"), how.hidden
    linear = {part: torch.zeros(width, 3) for part, width in widths.items()}
    shapes = {"first": (everything, hidden), "second": (hidden, hidden), "last": (hidden, 3)}
    network = {
        layer: torch.randn(shape, generator=generator) / (shape[0] + 100) ** 0.5
        for layer, shape in (shapes.items() if hidden else ())
    }
    votes = torch.zeros(len(linear) + bool(hidden))
    weights = {k: v.requires_grad_() for k, v in (linear | network | {"votes": votes}).items()}
    groups = [
        {"params": linear.values(), "lr": LINEAR_RATE, "weight_decay": 2 * LINEAR_PENALTY},
        {"params": network.values(), "lr": how.rate, "weight_decay": 2 * how.penalty},
        {"params": [votes], "lr": LINEAR_RATE},
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, how.steps)
    tensors = [{part: torch.tensor(way[part]).float() for part in way} for way in ways]
    for _ in range(how.steps):
        batch = torch.randint(len(labels), (BATCH,), generator=generator)
        kept = torch.rand(BATCH, everything, generator=generator) >= how.dropout
        forward, backward = ({part: way[part][batch] for part in way} for way in tensors)
        for way in (forward, backward):
            way["network"] *= kept / (1 - how.dropout)
        parts = torch.stack([torch.stack(p, 1) for p in _logits(weights, forward, backward)], 2)
        # The votes must not change the parts, or those would learn to lean on one another.
        all_logits = torch.cat([parts, parts.detach() @ votes.softmax(0)[:, None]], 2)
        optimiser.zero_grad()
        (-all_logits.log_softmax(1)[range(BATCH), labels[batch]].sum() / BATCH).backward()
        optimiser.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in weights.items()}


def _logits(weights: Any, forward: Any, backward: Any) -> list[list[Any]]:
    """For each part, in GRAPH_ORDER. For NumPy arrays and for tensors alike."""

    def scores(way: Any) -> list[Any]:
        """Of a plain arrow, a confounded arrow, and independence."""
        by_part = [terms @ weights[part] for part, terms in way.items() if part in weights]
        if "first" in weights:
            hidden = (way["network"] @ weights["first"]).clip(min=0) @ weights["second"]
            by_part.append(hidden.clip(min=0) @ weights["last"])
        return by_part

    def graphs(xy: Any, yx: Any) -> list[Any]:
        apart = (xy[:, 2] + yx[:, 2]) / 2
        return [xy[:, 0], yx[:, 0], xy[:, 1], yx[:, 1], apart, 0 * apart]

    return list(map(graphs, scores(forward), scores(backward)))
