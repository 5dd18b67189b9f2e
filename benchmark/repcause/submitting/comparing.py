"""The audit's statistics. Marks are arrays of (seeds, questions); gains are shares, not percent."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import bdtr, ndtri, stdtrit

from repcause.board.collect import Marks, decision_curves
from repcause.storing.results import Result
from repcause_datasets.tasks import Array

# For each test. With about two a dataset, under 1% of honest methods fail an audit.
SIGNIFICANCE = 5e-4
ROUNDING = 0.005
LAST_BIT = 2**-10  # of a number near 1, in the half precision of a stored answer
# A larger excess is pointed out, even where the seeds' spread allows it.
NOTABLE = 0.03
# Another machine's rounding changes answers both ways. An edit changes them one way.
GAINED_FOR_EACH_LOST = 4
NEVER_BY_ROUNDING = 40  # answers that are gained while none is lost
# Fresh tasks are not quite the frozen ones' like: a pool's other items, or our copy of a recipe.
UNLIKENESS = 0.01


@dataclass(frozen=True)
class Excess:
    """How far a figure lies above its check, and how far it may."""

    found: float
    allowed: float
    standard_error: float = 0.0

    @property
    def is_too_large(self) -> bool:
        return self.found > self.allowed

    @property
    def detectable(self) -> float:
        """The smallest gain caught 95 times in 100, though memorising adds variance."""
        return self.allowed + float(ndtri(0.99)) * self.standard_error


def is_repeated(claimed: Result, again: Result) -> bool:
    """Whether all answers are the rerun's: nearly all to the last bit, and the rest but for it.

    A wider tolerance would let tiny edits break ties, and so raise the direction and the AUDRC.
    """
    order = pc.index_in(again.ids, claimed.ids).to_numpy()
    if np.isnan(claimed.stored_lean).all():
        again = replace(again, stored_lean=claimed.stored_lean)
    old = np.column_stack([claimed.probabilities, claimed.lean])[order]
    new = np.column_stack([again.probabilities, again.lean])
    return bool(
        np.array_equal(claimed.predicted[order], again.predicted)
        and np.array_equal(np.sign(claimed.lean[order]), np.sign(again.lean))
        and np.allclose(old, new, rtol=LAST_BIT, atol=LAST_BIT)
        and (old != new).any(axis=1).mean() <= ROUNDING
    )


def changes(claimed: Array, again: Array, questions: pd.DataFrame) -> Array:
    """For each question, in how many more seeds the claim is right than the rerun.

    A task's two orders count as one question, since one rounding turns both.
    """
    keys = [questions[name].to_numpy() for name in ("task", "start", "rows")]
    return pd.Series((claimed - again).sum(axis=0)).groupby(keys).mean().to_numpy()


def is_one_sided(changed: Array) -> bool:
    """Whether chance does not explain the gains, however few points they are worth.

    One rounding may turn a question in every seed, so the coin is tossed once for each question.
    """
    gains, losses = np.sum(changed > 0), np.sum(changed < 0)
    if not losses and changed.sum() >= NEVER_BY_ROUNDING:
        return True
    by_a_fair_coin = bdtr(losses, gains + losses, 0.5)
    return bool(gains > GAINED_FOR_EACH_LOST * losses and by_a_fair_coin < SIGNIFICANCE)


def measures(marks: Marks, questions: pd.DataFrame, has_curve: bool) -> dict[str, Array]:
    """What lies behind each figure of a method, from 0 to 1 for each answer; higher is better."""
    found = {
        "accuracy": marks.correct,
        "direction": marks.direction,
        "probability of the truth": np.exp(-marks.log_loss),
    }
    if has_curve:
        weights = questions["weight"].to_numpy()
        found["AUDRC"] = decision_curves(marks.correct, marks.confidence, weights)
    return found


def excess_over_rerun(claimed: Array, again: Array, questions: pd.DataFrame) -> Excess:
    """With every seed run again. Only the rerun's own spread counts, as the claim may be forged."""
    weights = (questions["weight"] / questions["weight"].sum()).to_numpy()
    change, seeds = claimed - again, len(again)
    lost = float((-change).clip(min=0).mean(axis=0) @ weights)
    allowed = (GAINED_FOR_EACH_LOST - 1) * lost
    if seeds > 1:
        by_fold = pd.DataFrame((again * weights).T).groupby(questions["fold"].to_numpy()).sum()
        variances = by_fold.var(axis=1).to_numpy() + 1e-18
        freedom = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()  # Welch's
        spread = np.sqrt(2 * variances.sum() / seeds)
        allowed = min(allowed, float(stdtrit(freedom, 1 - SIGNIFICANCE) * spread))
    one_task = 2 * weights.max()  # in both orders: rounding may turn the heaviest
    return Excess(float(change.mean(axis=0) @ weights), max(allowed, ROUNDING, one_task))


def excess_over_fresh(
    frozen: Array, asked: pd.DataFrame, fresh: Array, drawn: pd.DataFrame
) -> Excess:
    """The same fits on two independent sets of tasks, with one mark for each question."""
    (one, variance, freedom), (other, more, _) = _mean(frozen, asked), _mean(fresh, drawn)
    return _excess(one - other, variance + more, freedom)


def excess_over_disguised(frozen: Array, disguised: Array, questions: pd.DataFrame) -> Excess:
    return _excess(*_mean(frozen - disguised, questions))


def luck_of_the_best(correct: Array, questions: pd.DataFrame) -> float:
    """What each fold's best seed gains by lucky answers, which new tasks will not repeat."""
    weights = (questions["weight"] / questions["weight"].sum()).to_numpy()
    keys = [questions[name].to_numpy() for name in ("fold", "unit")]
    by_unit = pd.DataFrame((correct * weights).T).groupby(keys).sum()
    spreads = np.sqrt(by_unit.var(axis=1).groupby(level=0).sum())
    seeds = len(correct)
    expected_largest = ndtri((seeds - 0.375) / (seeds + 0.25))  # of so many normal values (Blom)
    return float(expected_largest * spreads.sum())


def _excess(found: float, variance: float, freedom: float) -> Excess:
    error = float(np.sqrt(variance))
    return Excess(found, UNLIKENESS + float(stdtrit(freedom, 1 - SIGNIFICANCE)) * error, error)


def _mean(marks: Array, questions: pd.DataFrame) -> tuple[float, float, float]:
    """The weighted mean, its variance over each stratum's units, and the degrees of freedom."""
    weights = questions["weight"] / questions["weight"].sum()
    units = pd.DataFrame({"sum": marks * weights, "weight": weights})
    units = units.groupby([questions["stratum"], questions["unit"]]).sum().query("weight > 0")
    strata = units.groupby("stratum").transform("sum")
    residuals = units["sum"] - units["weight"] * strata["sum"] / strata["weight"]
    freedom = max(len(units) - units.index.get_level_values("stratum").nunique(), 1)
    return float(units["sum"].sum()), float((residuals**2).sum() * len(units) / freedom), freedom
