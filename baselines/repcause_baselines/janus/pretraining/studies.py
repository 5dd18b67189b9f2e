"""Simulates studies as scientists record them: noisy, nearly linear, and of unequal widths."""

import numpy as np
from numpy.random import RandomState
from scipy.special import expit, ndtri, softmax

from repcause_baselines.janus.pretraining.simulator import log_uniform, scaled
from repcause_baselines.numerics.arrays import Array

WIDTHS = (1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 8, 8, 10, 12, 16, 24, 48, 100)
Shares = dict[str, float]
CAUSES: Shares = {"natural": 0.55, "designed": 0.3, "mixture": 0.08, "sequence": 0.07}
CAUSE_SCALES: Shares = {
    "plain": 0.45,
    "skewed": 0.24,
    "bounded": 0.1,
    "floored": 0.09,
    "rounded": 0.06,
    "binary": 0.06,
}
EFFECT_SCALES: Shares = {
    "plain": 0.36,
    "skewed": 0.27,
    "bounded": 0.12,
    "floored": 0.06,
    "rounded": 0.07,
    "counted": 0.09,
    "binary": 0.03,
}
OF_POSITIVE = (np.log, np.log, np.sqrt, np.sqrt, np.positive, np.square)
OF_ANY = (np.square, np.square, np.abs, np.tanh, np.sin, np.exp, np.positive)


def simulate_study(
    rng: RandomState, graph: str, rows: int, dx: int, dy: int
) -> tuple[Array, Array]:
    """One task of graph G1, G3, G4 or G6."""
    study, hidden = Study(rng, rows), rng.randint(1, 5)
    if graph == "G1":
        x = study.root(dx)
        return x, study.effect([x], dy)
    if graph == "G3":
        x, y = simulate_study(rng, rng.choice(["G1", "G6"]), rows, dx, dy)
        return x, rng.permutation(y)
    if graph == "G6" and rng.rand() < 0.6:
        z = study.root(hidden)
        return study.effect([z], dx), study.effect([z], dy)
    # A real cause keeps its own shape under a confounder: both are columns of one system.
    if graph == "G4":
        x, z = np.hsplit(study.natural(dx + hidden), [dx])
        return x, study.effect([x, z], dy)
    x, y = np.hsplit(study.natural(dx + dy), [dx])
    return x, y


class Study:
    """Its rows follow one another in time, through the seasons."""

    def __init__(self, rng: RandomState, rows: int) -> None:
        self.rng, self.rows = rng, rows
        turns = np.linspace(0, 2 * np.pi * log_uniform(rng, 0.5, 8), rows) + rng.uniform(0, 7)
        self.season = scaled(np.column_stack([np.sin(turns), np.cos(turns)]))
        self.drift = 0.0  # how much the season moves an effect by itself; its cause decides

    def root(self, width: int) -> Array:
        kinds = {
            "natural": self.natural,
            "designed": self._designed,
            "mixture": self._mixture,
            "sequence": self._sequence,
        }
        return scaled(kinds[self._one_of(CAUSES)](width))

    def effect(self, parents: list[Array], width: int) -> Array:
        """A few hidden responses, each disturbed, and then the columns that measure them."""
        rng = self.rng
        count = rng.choice([1, rng.randint(1, width + 1), min(rng.randint(2, 5), width), width])
        signal = self._response(parents[0], count)
        for other in parents[1:]:
            signal = scaled(signal + log_uniform(rng, 0.2, 1) * self._response(other, count))
        level = log_uniform(rng, 0.08, 2.5)
        noise = self._disturbance(count) * np.exp(0.4 * rng.randn(count))
        if rng.rand() < 0.4:
            noise = scaled(noise * np.exp(rng.uniform(0.2, 0.6) * signal.clip(-2.5, 2.5)))
        hidden = signal + level * noise + self.drift * self.season @ rng.randn(2, count)
        values = scaled(hidden @ self._loadings(count, width))
        errors = log_uniform(rng, 0.05, 1.2) * min(level, 1) * np.exp(0.4 * rng.randn(width))
        values = scaled(values + errors * self._noise(width))
        if width > 2 and rng.rand() < 0.05:
            return scaled(softmax(rng.uniform(0.3, 1.5) * values + rng.randn(width), axis=1))
        return self._on_scales(values, EFFECT_SCALES, alike=0.7)

    def natural(self, width: int) -> Array:
        rng = self.rng
        factors = rng.randn(self.rows, rng.randint(1, 5))
        if rng.rand() < 0.25:
            factors += 1.5 * rng.randn(6, factors.shape[1])[rng.randint(6, size=self.rows)]
        values = log_uniform(rng, 0.15, 1.5) * factors @ rng.randn(factors.shape[1], width)
        values += rng.randn(self.rows, width) * np.exp(0.4 * rng.randn(width))
        if rng.rand() < 0.45:
            values += rng.uniform(0, 2) * self.season @ (rng.randn(2, width) * [[1], [0.4]])
            self.drift = rng.uniform(0, 0.5)
        values = scaled(values)
        # Some columns nearly repeat another, as a day's lowest and highest temperature do.
        for column in np.flatnonzero(rng.rand(width) < rng.choice([0, 0.15, 0.4])):
            twin = values[:, rng.randint(width)]
            values[:, column] = twin + log_uniform(rng, 0.15, 0.8) * values[:, column]
        return self._on_scales(scaled(values), CAUSE_SCALES, alike=0.25)

    def _designed(self, width: int) -> Array:
        """Factors that are set one by one, and at times what was only noted beside them."""
        rng, usual = self.rng, self.rng.randint(4)
        columns = [self.natural(rng.randint(1, width))] if width > 1 and rng.rand() < 0.25 else []
        while (left := width - sum(each.shape[1] for each in columns)) > 0:
            kind = usual if rng.rand() < 0.6 else rng.randint(4)
            levels = round(log_uniform(rng, 2, 16))
            shares = rng.dirichlet(np.full(levels, rng.choice([3, 100])))
            chosen = rng.choice(levels, (self.rows, 1), p=shares)
            if kind == 0:
                columns.append(np.eye(levels)[chosen[:, 0], : min(levels - rng.randint(2), left)])
            elif kind == 1:
                columns.append(rng.rand(self.rows, 1) ** rng.choice([1, 1, 2]))
            elif kind == 2:
                columns.append(chosen)
            else:
                columns.append((chosen + 1.0) ** rng.uniform(1, 3))
        values = np.hstack(columns)
        if rng.rand() < 0.3:  # some combinations were tried more often than others
            first, second = (scaled(values) @ rng.randn(width, 2) / np.sqrt(width)).T
            values = values[rng.choice(self.rows, self.rows, p=softmax(np.tanh(first * second)))]
        return values

    def _mixture(self, width: int) -> Array:
        rng = self.rng
        parts = max(width + rng.randint(2), 2)
        shares = rng.dirichlet(log_uniform(rng, 0.3, 4) * np.exp(0.5 * rng.randn(parts)), self.rows)
        return np.round(shares[:, :width] * rng.choice([10, 30, 1000]) * np.sqrt(parts))

    def _sequence(self, width: int) -> Array:
        """Letters as one-hot codes, or linked genetic markers."""
        rng = self.rng
        if rng.rand() < 0.4:
            letters = rng.choice(4, (self.rows, width), p=rng.dirichlet([4] * 4))
            return np.eye(4)[letters].reshape(self.rows, -1)[:, :width]
        changes = rng.rand(rng.randint(1, 3), self.rows, width) < log_uniform(rng, 0.05, 0.5)
        changes[..., 0] = rng.rand(*changes.shape[:2]) < rng.uniform(0.2, 0.5)
        return np.asarray((changes.cumsum(axis=2) % 2).sum(axis=0))

    def _response(self, cause: Array, count: int) -> Array:
        """Mostly linear, and some of the cause's columns matter far more than others."""
        rng, width = self.rng, cause.shape[1]
        if rng.rand() < 0.3:  # what counts is the order of magnitude, as with a dose
            cause = scaled(np.log(cause - cause.min(axis=0) + log_uniform(rng, 0.02, 1)))
        importance = np.exp(rng.uniform(0, 1.3) * rng.randn(width, 1))

        def mixed(columns: Array, size: int = count) -> Array:
            return scaled(columns @ (importance * rng.randn(width, size)))

        signal = mixed(cause)
        if rng.rand() < 0.5:
            bends = np.tanh(rng.uniform(0.5, 2) * (cause + 0.7 * rng.randn(width))) ** 2
            signal = signal + rng.uniform(0, 0.9) * mixed(bends)
        if rng.rand() < 0.45:
            units = np.tanh(rng.uniform(0.5, 2) * mixed(cause, 6) + rng.randn(6))
            joint = scaled((units * np.roll(units, 1, axis=1)) @ rng.randn(6, count))
            signal = signal + rng.uniform(0, 0.9) * joint
        signal = scaled(signal)
        shape, shifted = rng.rand(), signal + 0.7 * rng.randn(count)
        if shape < 0.18:  # it saturates
            return scaled(np.tanh(rng.uniform(0.4, 1.5) * shifted))
        if shape < 0.26:  # it has a threshold, or an optimum
            return scaled(np.logaddexp(2 * shifted, rng.uniform(-1.5, 0.3) * shifted))
        return signal

    def _loadings(self, count: int, width: int) -> Array:
        rng = self.rng
        kind = rng.choice(["free", "alike", "own", "spectrum"], p=[0.3, 0.3, 0.25, 0.15])
        if kind == "own":
            own = np.eye(count)[:, np.arange(width) % count]
            return own + rng.uniform(0, 0.5) * rng.randn(count, width)
        if kind == "spectrum":
            apart = np.linspace(0, 1, width) - rng.rand(count, 1)
            return np.exp(-((apart / log_uniform(rng, 0.2, 0.8)) ** 2))
        return rng.randn(count, width) + (kind == "alike") * rng.uniform(1, 3)

    def _disturbance(self, count: int) -> Array:
        """Noise, and at times a hidden switch, such as a holiday or a failed run."""
        rng, noise = self.rng, self._noise(count)
        if rng.rand() < 0.15:
            is_on = rng.rand(self.rows, 1) < log_uniform(rng, 0.02, 0.5)
            noise += is_on * rng.uniform(1, 5) * (rng.choice([-1, 1]) + 0.4 * rng.randn(count))
        return scaled(noise)

    def _noise(self, width: int) -> Array:
        rng = self.rng
        noise = rng.standard_t(rng.choice([3, 5, 8, 50, 50]), (self.rows, width))
        return scaled(np.exp(noise.clip(-4, 4) / 3) if rng.rand() < 0.2 else noise)

    def _on_scales(self, values: Array, scales: Shares, alike: float) -> Array:
        """With the chance `alike`, all columns are on one kind of scale."""
        usual = self._one_of(scales) if self.rng.rand() < alike else ""
        columns = [self._on_scale(each, usual or self._one_of(scales)) for each in values.T]
        return scaled(np.column_stack(columns))

    def _on_scale(self, column: Array, scale: str) -> Array:
        rng, column = self.rng, column.clip(-5, 5)
        if scale == "skewed":
            return np.exp(rng.uniform(0.15, 1) * column)
        if scale == "bounded":
            return np.asarray(expit(rng.uniform(0.6, 2.5) * (column + 0.8 * rng.randn())))
        if scale == "floored":
            floor = np.quantile(column, rng.uniform(0.05, 0.7))
            return np.asarray((column - floor).clip(min=0) ** rng.uniform(1, 1.8))
        if scale == "rounded":
            return np.round(rng.uniform(1, 4) * column + rng.rand())
        if scale == "counted":
            return rng.poisson(log_uniform(rng, 0.3, 30) * np.exp(rng.uniform(0.4, 1.2) * column))
        if scale == "binary":
            return np.asarray(column > np.quantile(column, rng.uniform(0.15, 0.85)))
        return column

    def _one_of(self, shares: Shares) -> str:
        return str(self.rng.choice(list(shares), p=list(shares.values())))


def some_columns(rng: RandomState, values: Array, count: int) -> Array:
    """Of a very wide side, its leading components."""
    if values.shape[1] == max(WIDTHS):
        return scaled(np.linalg.svd(values, full_matrices=False)[0][:, :count])
    return values[:, rng.permutation(values.shape[1])[:count]]


def normal_scores(rng: RandomState, values: Array) -> Array:
    """Of each column's ranks, with ties broken at random."""
    order = np.lexsort((rng.rand(*values.shape), values), axis=0)
    return np.asarray(ndtri((order.argsort(axis=0) + 0.5) / len(values)))


def simulate_textbook(rng: RandomState, graph: str, rows: int, width: int) -> tuple[Array, Array]:
    """Plain curves, column by column, as people write them to try a method out.

    A noisy copy of a common cause looks much like a cause, and a logarithm like an exponential.
    """
    shape = rows, width

    def root() -> Array:
        draws = rng.randn(*shape), rng.uniform(-2, 2, shape), rng.exponential(size=shape)
        skewed = np.exp(rng.uniform(0.5, 1.3) * draws[0])
        return np.asarray((*draws, skewed)[rng.choice(4, p=[0.5, 0.15, 0.15, 0.2])])

    def noise(least: float) -> Array:
        return log_uniform(rng, least, 0.9) * rng.randn(*shape)

    def curve(values: Array) -> Array:
        curves = OF_POSITIVE if values.min() > 0 else OF_ANY
        return scaled(curves[rng.randint(len(curves))](values))

    z = root()
    if graph == "G3":
        return z, curve(root()) + noise(0.05)
    if graph == "G6":
        return scaled(z) + noise(0.25), curve(z) + noise(0.15)
    x = z if graph == "G1" else z + np.abs(noise(0.3))
    return x, curve(x) + noise(0.03) + (graph == "G4") * rng.uniform(0.2, 0.7) * scaled(z)
