"""Simulates pairs of single numbers, with additive, location-scale and multiplicative noise."""

import numpy as np
from numpy.random import RandomState

from repcause_baselines.janus.pretraining.simulator import MONOTONE, log_uniform, scaled
from repcause_baselines.numerics.arrays import Array

NOISES = {"added": 0.36, "location-scale": 0.22, "multiplied": 0.12, "inside": 0.2, "before": 0.1}


def simulate_scalars(rng: RandomState, graph: str, rows: int) -> tuple[Array, Array]:
    """One task of graph G1, G3, G4 or G6."""
    z = _distribution(rng, rows)
    if graph == "G3":
        x, y = z, _effect(rng, [_distribution(rng, rows)])
    elif graph == "G1":
        x, y = z, _effect(rng, [z])
    elif graph == "G4":
        x = scaled(_distribution(rng, rows) + log_uniform(rng, 0.2, 1.5) * _curve(rng, z))
        y = _effect(rng, [x, log_uniform(rng, 0.2, 1) * z])
    else:
        x, y = _effect(rng, [z]), _effect(rng, [z])
    blur = log_uniform(rng, 0.01, 0.25) * (rng.rand() < 0.35)  # the error of an instrument
    return x + blur * rng.randn(rows, 1), y + blur * rng.randn(rows, 1)


def _distribution(rng: RandomState, rows: int) -> Array:
    kind, values = rng.rand(), rng.randn(rows, 1)
    if kind < 0.15:
        values = rng.rand(rows, 1)
    elif kind < 0.3:
        parts = rng.randint(2, 6)
        which = rng.choice(parts, (rows, 1), p=rng.dirichlet(np.full(parts, 2.0)))
        values = 2 * rng.randn(parts)[which] + rng.uniform(0.3, 1.5, parts)[which] * values
    elif kind < 0.42:
        values = rng.gamma(log_uniform(rng, 0.8, 10), size=(rows, 1)) * rng.choice([-1, 1])
    elif kind < 0.48:
        values = rng.standard_t(rng.uniform(3, 8), (rows, 1))
    elif kind < 0.68:
        values = _rising(rng, values)
    return scaled(values)


def _effect(rng: RandomState, parents: list[Array]) -> Array:
    cause, rows = parents[0], len(parents[0])
    noise = log_uniform(rng, 0.05, 1.5) * _distribution(rng, rows)
    kind, signal = rng.choice(list(NOISES), p=list(NOISES.values())), _curve(rng, cause)
    for other in parents[1:]:
        signal = signal + other.std() * _curve(rng, scaled(other))
    if kind == "inside":
        return scaled(_waves(rng, np.hstack([*parents, noise / 2])) + 0.05 * noise)
    if kind == "location-scale":
        noise = noise * np.logaddexp(0, 0.5 + rng.uniform(0.5, 2) * _curve(rng, cause))
    if kind == "multiplied":
        return scaled((signal - signal.min() + rng.rand()) * (1 + rng.uniform(0.5, 1.5) * noise))
    values = scaled(signal + noise)
    return scaled(MONOTONE[rng.randint(len(MONOTONE))](values)) if kind == "before" else values


def _curve(rng: RandomState, values: Array) -> Array:
    kind = rng.rand()
    if kind < 0.12:
        curve = values
    elif kind < 0.32:
        shifted = rng.uniform(0.5, 3) * (values + rng.uniform(-1.5, 1.5))
        curve = shifted / (1 + np.abs(shifted))
    elif kind < 0.47:
        curve = _rising(rng, values)
    elif kind < 0.57:
        curve = np.polyval(rng.randn(rng.randint(3, 5)), values.clip(-3, 3))
    else:
        curve = _waves(rng, values)
    return scaled(curve) * rng.choice([-1, 1])


def _waves(rng: RandomState, inputs: Array) -> Array:
    """A draw from a Gaussian process."""
    angles = log_uniform(rng, 0.3, 2) * inputs @ rng.randn(inputs.shape[1], 24)
    return scaled(np.cos(angles + rng.uniform(0, 2 * np.pi, 24)) @ rng.randn(24, 1))


def _rising(rng: RandomState, values: Array) -> Array:
    grid = np.linspace(values.min(), values.max(), 60)[:, None]
    slopes = np.exp(rng.uniform(0.3, 1.2) * _waves(rng, grid))
    return np.interp(values, grid[:, 0], slopes.cumsum())
