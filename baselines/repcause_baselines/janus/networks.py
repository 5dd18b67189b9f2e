"""A few small networks over named statistics, whose logits are averaged."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from repcause_baselines.janus.evidence import Statistics, Ways
from repcause_baselines.janus.model import (
    GRAPH_ORDER,
    Training,
    _logits,
    _scaling_of,
    _weights,
    matrix,
)
from repcause_baselines.numerics.arrays import Array

MEMBERS = 3
LAYERS = ("first", "second", "last")
STRAY_TAIL, UNFAMILIAR_SHARE = 0.001, 0.01


@dataclass(frozen=True)
class Networks:
    """They are the standard Janus's network without its linear parts, and as antisymmetric."""

    parameters: dict[str, Array]  # each of LAYERS has the members along its first axis

    @classmethod
    def named(cls, name: str, stored: dict[str, Array]) -> "Networks":
        """From a file of several, in which its arrays are called NAME/…."""
        own = [key for key in stored if key.startswith(f"{name}/")]
        return cls({key.removeprefix(f"{name}/"): stored[key] for key in own})

    def stored_as(self, name: str) -> dict[str, Array]:
        return {f"{name}/{key}": values for key, values in self.parameters.items()}

    def logits(self, ways: Ways) -> Array:
        """(tasks, graphs), in GRAPH_ORDER."""
        known, logits = self.parameters, []
        for layers in zip(*(known[layer] for layer in LAYERS), strict=True):
            (by_graph,) = _logits(dict(zip(LAYERS, layers, strict=True)), *_inputs(known, ways))
            logits.append(np.column_stack(by_graph))
        return np.asarray(np.mean(logits, axis=0))

    def is_unfamiliar(self, ways: Ways) -> Array:
        """Whether more of a task's statistics are unusual than in nearly all training tasks."""
        return _stray_count(self.parameters, ways) > self.parameters["most_strays"]


def trained(ways: Ways, graphs: Iterable[str], how: Training) -> Networks:
    known = _scaling_of(*ways) | {"statistics": np.array([*ways[0]])}
    labels = np.array([*map(GRAPH_ORDER.index, graphs)])
    members = [_weights(_inputs(known, ways), labels, how, seed) for seed in range(MEMBERS)]
    known |= {layer: np.stack([member[layer] for member in members]) for layer in LAYERS}
    low, high = np.quantile(np.vstack([*map(matrix, ways)]), [STRAY_TAIL, 1 - STRAY_TAIL], axis=0)
    known["usual_range"] = np.stack([low - 1e-3, high + 1e-3])
    known["most_strays"] = np.quantile(_stray_count(known, ways), 1 - UNFAMILIAR_SHARE)
    return Networks(known)


def _inputs(known: dict[str, Array], ways: Ways) -> list[dict[str, Array]]:
    """For each direction: every statistic's gap to the other direction, and their common level."""
    a, b = (_read(known, way) for way in ways)
    gaps = np.arcsinh(2 * (a - b) / known["gap_spread"])
    levels = ((a + b - known["level_mean"]) / known["level_spread"]).clip(-4, 4)
    intercept = np.full(len(a), 3.0)
    return [{"network": np.column_stack([own, levels, intercept])} for own in (gaps, -gaps)]


def _stray_count(known: dict[str, Array], ways: Ways) -> Array:
    low, high = known["usual_range"]
    values = np.stack([_read(known, way) for way in ways])
    return np.asarray(((values < low) | (values > high)).sum(axis=(0, 2)))


def _read(known: dict[str, Array], statistics: Statistics) -> Array:
    return np.column_stack([statistics[name] for name in known["statistics"]])
