"""Asks a method about tasks that a study has drawn, in a process of its own."""

from collections.abc import Sequence

import numpy as np

from repcause.intervals import wilson_interval
from repcause.plugins.finding import Plugin
from repcause.running.isolation import run_isolated
from repcause.running.job import Fit, Job
from repcause.running.run import Request
from repcause_datasets.errors import InvalidInput, RepcauseError
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import say

Tasks = tuple[Array, Array]


def answers(plugin: Plugin, fit: Fit, inputs: Sequence[Tasks], request: Request) -> list[Array]:
    """The relation that it gives each task, for each of the inputs."""
    if plugin.about.given:
        raise InvalidInput(f"{plugin.name} is a reference that reads classes, not vectors.")
    say(f"Asking {plugin.label}, fitted on {fit.recipe}.")
    offered = {"device": request.device, "quick": request.quick}
    job = Job(plugin.code, plugin.settings, offered, fit, list(inputs))
    outcome = run_isolated(job, request.timeout)
    if outcome.failure:
        raise RepcauseError(f"{plugin.label} failed: {outcome.failure}")
    return [chances.argmax(axis=1) for chances in outcome.probabilities]


def accuracy(given: Array, truth: Array) -> dict[str, float]:
    """With Wilson's 95% interval over the tasks."""
    share = float(np.mean(given == truth))
    low, high = wilson_interval(share, len(truth))
    return {"accuracy": share, "low": low, "high": high}


def in_percent(accuracy: float, low: float, high: float) -> str:
    return f"{100 * accuracy:.0f} ({100 * low:.0f} to {100 * high:.0f})"
