"""Janus with the parameters that `python -m repcause_baselines.janus.pretraining` writes.

One network learned on clean functions, classes and embeddings, and another on noisy studies. A
third, the gate, says how much a task looks like either kind, and their answers count accordingly.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit

from repcause import TaskSource
from repcause_baselines.janus.evidence import ROWS_AT_ONCE, EvidenceKind, Ways, joined, read
from repcause_baselines.janus.evidence.clusters import cluster_statistics
from repcause_baselines.janus.evidence.curves import curve_statistics
from repcause_baselines.janus.evidence.functions import function_statistics
from repcause_baselines.janus.evidence.measurements import (
    measurement_statistics,
    one_sided_statistics,
)
from repcause_baselines.janus.evidence.width import width_statistics
from repcause_baselines.janus.model import GRAPH_ORDER, probabilities
from repcause_baselines.janus.networks import Networks
from repcause_baselines.janus.sides import tamed
from repcause_baselines.numerics.arrays import Array

PARAMETERS = Path(__file__).with_name("pretrained.npz")
CLEAN_EVIDENCE = (function_statistics, curve_statistics, width_statistics, cluster_statistics)
NOISY_EVIDENCE = (measurement_statistics, curve_statistics, width_statistics)
# The gate learns these two graphs as its labels, as their logits do not change with a swap.
NOISY, CLEAN = "G3", "G6"
# In log odds. Without it, simulated scalar pairs lose a few points; real studies gain nothing.
CAUTION = 1.4
MIN_ROWS = 5
WIDE_FROM = 16
# Raise it whenever the statistics or the model change: parameters fit only their own.
DESIGN = 3


class PretrainedJanus:
    """Ready to predict; it ignores the source. `parameters` names another file of them."""

    # It softens the direction that `infer` reports. scripts/measure_direction.py fits it.
    temperature = 1.32

    def __init__(self, parameters: str = "") -> None:
        if parameters and not parameters.endswith(".npz"):
            raise ValueError("parameters must name an .npz file that the pretraining wrote")
        with np.load(parameters or PARAMETERS, allow_pickle=False) as stored:
            self.stored = dict(stored)
        if self.stored.get("design") != DESIGN:
            raise ValueError(
                f"{parameters} does not hold the parameters of this release's Janus. Write them "
                "again with: python -m repcause_baselines.janus.pretraining FOLDER"
            )
        self.clean, self.noisy, self.gate = (
            Networks.named(name, self.stored) for name in ("clean", "noisy", "gate")
        )

    def fit(self, source: TaskSource, seed: int) -> None:
        pass

    def predict(self, x: Array, y: Array) -> Array:
        return self._answers(x, y, is_tame=False)[0]

    def least_probability(self, width: int) -> float:
        """From which a verdict is decided, if the wider side has that many columns."""
        return float(self.stored["wide_decided_from" if width >= WIDE_FROM else "decided_from"])

    def weigh(self, x: Array, y: Array) -> tuple[Array, Array]:
        """For rows that `infer` has prepared. Also whether each task is unlike those it knows."""
        return self._answers(x, y, is_tame=True)

    def _answers(self, x: Array, y: Array, is_tame: bool) -> tuple[Array, Array]:
        tasks, rows, _ = x.shape
        if rows < MIN_ROWS or not tasks:
            return np.full((tasks, 3), 1 / 3), np.ones(tasks, bool)
        ways = statistics_of(x, y, (*CLEAN_EVIDENCE, measurement_statistics), is_tame)
        share = expit(self.gate.logits(ways)[:, GRAPH_ORDER.index(NOISY)] - CAUTION)
        noisy, clean = (probabilities([each.logits(ways)]) for each in (self.noisy, self.clean))
        is_unfamiliar = np.where(
            share > 0.5, self.noisy.is_unfamiliar(ways), self.clean.is_unfamiliar(ways)
        )
        return clean + share[:, None] * (noisy - clean), is_unfamiliar


def statistics_of(x: Array, y: Array, kinds: Sequence[EvidenceKind], is_tame: bool = False) -> Ways:
    """Those of `kinds`, and with the statistics of measurements also each side's own."""

    def of_batch(x: Array, y: Array) -> Ways:
        x, y = (x, y) if is_tame else (tamed(x), tamed(y))
        forward, backward = read(x, y, kinds, is_tame=True)
        if measurement_statistics not in kinds:
            return forward, backward
        return forward | one_sided_statistics(x), backward | one_sided_statistics(y)

    step = max(ROWS_AT_ONCE // x.shape[1], 1)
    return joined(of_batch(x[at : at + step], y[at : at + step]) for at in range(0, len(x), step))
