"""From the statistics of both directions to probabilities, through the six graphs.

The model has parts, each trained by itself, and learns how much each one counts. One function
scores a direction, and is applied to both. So a swap of x and y swaps the answer exactly, whatever
the parameters are.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from repcause_baselines.janus.evidence import Statistics
from repcause_baselines.numerics.arrays import Array

GRAPH_ORDER = ("G1", "G2", "G4", "G5", "G3", "G6")
RELATION_OF = np.array([1, 2, 1, 2, 0, 0])
BATCH = 256
LINEAR_RATE, LINEAR_PENALTY = 0.05, 2e-3
# The noisiest dependent tasks of the training end at this quantile, and fade out this gradually.
NOISIEST, FADING = 0.99, 0.15
LEAST_SPREAD = 1e-3
# A model without a network draws a dropout mask too, of this width. The draw decides which batches
# follow from a seed, so another width would change the standard Janus's answers.
IDLE_MASK_WIDTH = 107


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
        parts = _logits(known, _inputs(known, forward, backward), _inputs(known, backward, forward))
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
    scaling, labels = _scaling_of(forward, backward), np.array([*map(GRAPH_ORDER.index, graphs)])
    ways = _inputs(scaling, forward, backward), _inputs(scaling, backward, forward)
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
    mask_width = everything if hidden else IDLE_MASK_WIDTH
    for _ in range(how.steps):
        batch = torch.randint(len(labels), (BATCH,), generator=generator)
        kept = torch.rand(BATCH, mask_width, generator=generator) >= how.dropout
        forward, backward = ({part: way[part][batch] for part in way} for way in tensors)
        if hidden:
            forward["network"] *= kept / (1 - how.dropout)
            backward["network"] *= kept / (1 - how.dropout)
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


def _scaling_of(forward: Statistics, backward: Statistics) -> dict[str, Array]:
    a, b = matrix(forward), matrix(backward)
    return {
        "level_mean": (a + b).mean(axis=0),
        "level_spread": (a + b).std(axis=0) + LEAST_SPREAD,
        "gap_spread": np.sqrt(((a - b) ** 2).mean(axis=0)) + LEAST_SPREAD,
    }


def _inputs(scaling: dict[str, Array], this: Statistics, other: Statistics) -> dict[str, Array]:
    """A matrix for each part, from each statistic's gap between the directions and their level.

    A swap of x and y negates a gap and keeps a level.
    """
    a, b = matrix(this), matrix(other)
    gaps = np.arcsinh(2 * (a - b) / scaling["gap_spread"])
    levels = ((a + b - scaling["level_mean"]) / scaling["level_spread"]).clip(-4, 4)
    gap, level = (dict(zip(this, values.T, strict=True)) for values in (gaps, levels))
    parts = _linear_terms(gap, level) | {"network": [gaps, levels]}
    one = np.full(len(a), 3.0)  # larger than 1, so that the penalty spares the intercepts
    return {name: np.column_stack([*terms, one]) for name, terms in parts.items()}


def read_by_linear_parts() -> set[str]:
    """The names of the only statistics that a model without a network needs."""
    asked: Statistics = defaultdict(lambda: np.zeros(1))
    _linear_terms(asked, asked)
    return set(asked)


def _linear_terms(gap: Statistics, level: Statistics) -> dict[str, list[Array]]:
    """For each linear part; the plain one comes first.

    Each term raised the accuracy on families of development draws that a fit had left out. More of
    them only fit the training families.
    """
    return {
        "plain": [gap["wide_squared_error"], level["excess"]],
        "functions": _of_functions(gap, level),
        "tables": _of_tables(gap, level),
    }


def _of_functions(gap: Statistics, level: Statistics) -> list[Array]:
    gaps = ("error", "nonlinearity", "unexplained_median", "mean_size", "distance_spread")
    linear_gaps = ("linear_residual_volume", "linear_residual_by_column")
    return [
        *(gap[name] for name in gaps + linear_gaps),
        *(level[name] for name in ("residual_alignment", "unexplained_least", "distance_spread")),
        level["agreement"].clip(max=0),
        gap["mean_size"] * level["residual_tails"],
        gap["nonlinearity"] * level["unexplained_median"],
        gap["volume"] * level["residual_by_row"],
        gap["volume"] * level["distance_spread"],
        gap["linear_residual_volume"] * level["gain"],
        gap["linear_residual_volume"] * level["linear_residual_volume"],
        np.abs(gap["relative_error"]),
        np.abs(gap["nonlinearity"]),
    ]


def _of_tables(gap: Statistics, level: Statistics) -> list[Array]:
    of_rows = ("entropy_spread", "divergence_trend", "peak_mean", "monopoly_mean")
    return [
        *(gap[name] for name in (*of_rows, "evened_entropy", "overlap_nearest")),
        *(level[name] for name in ("entropy_mean", "beyond_chance", "empty_cells", "purity")),
        gap["entropy_spread"] * level["cause_largest"],
    ]


def matrix(statistics: Statistics) -> Array:
    return np.column_stack(list(statistics.values()))
