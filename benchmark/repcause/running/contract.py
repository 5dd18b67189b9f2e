"""How a method is asked, and the tests of its behaviour, inside its job's process."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from repcause.protocol import LOADS, CausalMethod, UnsupportedShape, checked_probabilities
from repcause.running.exchange import FAIL, NOTE, Finding, Fit, log_failure, verdict
from repcause.tracks.samples import ROW_COUNTS
from repcause_datasets.managing.loading import LOAD_EVENT
from repcause_datasets.recipes import RECIPES, SOURCE_EVENT
from repcause_datasets.reduction import reduce
from repcause_datasets.seeds import stream
from repcause_datasets.synthetic import SYNTHETIC
from repcause_datasets.tasks import Array, standardise

# Single-precision sums differ by about this much when a batch is cut differently.
TOLERANCE = 1e-3
OTHER_WIDTHS = "other numbers of columns"
WIDTH_ADVICE = "Take the width from source.dim, and raise repcause.UnsupportedShape for any other."


class Watch:
    """Stays on until the process ends. It catches mistakes; it is no sandbox."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self.allowed = allowed
        self.trespasses: set[str] = set()
        sys.addaudithook(self._notice)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == LOAD_EVENT:
            self.trespasses.add(f"{LOADS} {arguments[0]}")
        elif event == SOURCE_EVENT and (held_out := set(arguments[0]) - set(self.allowed)):
            families = ", ".join(sorted(held_out))
            self.trespasses.add(f"builds a source with a held-out family ({families})")


def answer(method: CausalMethod, x: Array, y: Array, dim: int) -> tuple[Array, bool]:
    """A method of fixed dimension gets wider sides reduced, so that it skips no task."""
    try:
        return checked_probabilities(method.predict(x, y), len(x)), False
    except UnsupportedShape:
        if x.shape[2] == y.shape[2] == dim:
            raise
    x, y = (np.stack([reduce(task, dim) for task in side]) for side in (x, y))
    return checked_probabilities(method.predict(x, y), len(x)), True


def examine(make: Callable[[], CausalMethod], fit: Fit, watch: Watch) -> list[Finding]:
    def fitted(fit: Fit) -> CausalMethod:
        watch.allowed = fit.families
        method = make()
        method.fit(fit.source(), fit.seed)
        return method

    tasks = SYNTHETIC.test_set(stream("contract"), per_graph=1)
    trials = Trials(fitted(fit), tasks.x, tasks.y)
    findings = [_attempt("valid probabilities", trials.validity)]
    if findings[0].verdict == FAIL:
        return findings
    # A twin that sees other batches first shows both faults; only then are they told apart.
    twin = fitted(fit)
    batches = _attempt("no dependence on other tasks", lambda: trials.batches(twin))
    seeds = _attempt(
        "same answer for the same seed",
        lambda: batches.explanation and trials.repeat(fitted(fit)),
    )
    if seeds.verdict == FAIL:
        batches = _attempt(batches.requirement, lambda: trials.batches(trials.method))
    return [
        *findings,
        _attempt("inputs left unchanged", trials.inputs),
        seeds,
        batches,
        _attempt("few rows, many rows and constant columns", trials.edges),
        _attempt(OTHER_WIDTHS, lambda: _widths(fit, trials.method, fitted)),
        *trials.symmetries(),
    ]


def _widths(usual: Fit, method: CausalMethod, fitted: Callable[[Fit], CausalMethod]) -> str:
    """The tracks fit on one column and on the widest recipe, and ask about unequal sides."""
    # With these two fits every family is held out once, so the watch sees any of them named.
    scalar = replace(usual, families=usual.held_out, dim=1)
    recipe = max(RECIPES.values(), key=lambda recipe: recipe.dim)
    widest = Fit(recipe.label, recipe.families[1:], recipe.dim, usual.seed_index)
    cases = {
        scalar: [(1, 1), (1, 3), (3, 1)],
        usual: [(usual.dim, 2 * usual.dim), (3 * usual.dim, usual.dim)],
        widest: [(widest.dim, widest.dim)],
    }
    for fit, widths in cases.items():
        case = f"In a fit on {fit.recipe} of dimension {fit.dim}"
        try:
            asked = method if fit is usual else fitted(fit)
            for dx, dy in widths:
                case = f"With {dx} and {dy} columns, after a fit of dimension {fit.dim}"
                tasks = SYNTHETIC.draw(
                    stream("contract"), ["linear"] * 2, ["G1", "G6"], 100, max(dx, dy)
                )
                answer(asked, tasks.x[:, :, :dx].copy(), tasks.y[:, :, :dy].copy(), fit.dim)
        except Exception as error:
            return f"{case}, which the tracks contain: {log_failure(error)}. {WIDTH_ADVICE}"
    return ""


def _attempt(requirement: str, test: Callable[[], str]) -> Finding:
    try:
        fault = test()
    except Exception as error:
        fault = log_failure(error)
    return verdict(requirement, fault)


class Trials:
    """Each test returns what is wrong, or an empty string."""

    def __init__(self, method: CausalMethod, x: Array, y: Array) -> None:
        self.method, self.x, self.y = method, x, y

    def validity(self) -> str:
        self.answer = _ask(self.method, self.x, self.y)
        return ""

    def inputs(self) -> str:
        x, y = self.x.copy(), self.y.copy()
        self.method.predict(x, y)
        if np.array_equal(x, self.x) and np.array_equal(y, self.y):
            return ""
        return "predict changed x or y in place. Work on a copy: x = x - 1, not x -= 1."

    def repeat(self, twin: CausalMethod) -> str:
        advice = "between two fits with one seed. Draw all randomness from the seed given to fit."
        return self._fault(_ask(twin, self.x, self.y), advice)

    def batches(self, method: CausalMethod) -> str:
        parts = np.split(np.arange(len(self.x)), [1, 2, 9])
        apart = np.concatenate([_ask(method, self.x[p], self.y[p]) for p in parts])
        backwards = _ask(method, self.x[::-1], self.y[::-1])[::-1]
        advice = (
            "when tasks come in another order or batch. Use no statistic over the batch, "
            "put networks in eval mode, and draw nothing at random for each task."
        )
        return self._fault(apart, advice) or self._fault(backwards, advice)

    def edges(self) -> str:
        constant = self.x[:3].copy()
        constant[:, :, 0] = 0
        few, many = min(ROW_COUNTS), max(ROW_COUNTS)
        long = SYNTHETIC.test_set(stream("contract"), 1, many, ["linear"])[:2]
        cases = {
            f"{few} rows": (standardise(self.x[:, :few]), standardise(self.y[:, :few])),
            f"{many} rows": (long.x, long.y),
            "a constant column": (constant, self.y[:3]),
        }
        for case, (x, y) in cases.items():
            try:
                _ask(self.method, x, y)
            except Exception as error:
                return f"With {case}, which the tracks contain: {log_failure(error)}"
        return ""

    def symmetries(self) -> Iterator[Finding]:
        order = stream("contract", "rows").permutation(self.x.shape[1])
        swapped = _ask(self.method, self.y, self.x)[:, [0, 2, 1]]
        shuffled = _ask(self.method, self.x[:, order], self.y[:, order])
        yield Finding(NOTE, "swap of x and y", self._describe(swapped, "the answer is mirrored"))
        yield Finding(NOTE, "row order", self._describe(shuffled, "it does not matter"))

    def _describe(self, other: Array, if_equal: str) -> str:
        changed = np.mean(other.argmax(axis=1) != self.answer.argmax(axis=1))
        return self._fault(other, f"and {changed:.0%} of the answers change") or if_equal

    def _fault(self, other: Array, circumstance: str) -> str:
        gap = np.abs(other - self.answer).max()
        return f"Probabilities differ by up to {gap:.3f} {circumstance}" if gap > TOLERANCE else ""


def _ask(method: CausalMethod, x: Array, y: Array) -> Array:
    return checked_probabilities(method.predict(x.copy(), y.copy()), len(x))
