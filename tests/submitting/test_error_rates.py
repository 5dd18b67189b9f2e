"""The audit's false alarms and power, by simulation."""

import numpy as np
import pandas as pd
import pytest

from repcause.submitting.comparing import (
    changes,
    excess_over_disguised,
    excess_over_fresh,
    excess_over_rerun,
    is_one_sided,
    luck_of_the_best,
)


def questions(count, folds, a_unit=1):
    number = np.arange(count)
    unit = number // a_unit
    asked = {"weight": 1.0, "fold": unit % folds, "stratum": unit % 5, "unit": unit}
    return pd.DataFrame(asked | {"task": number, "start": 0, "rows": 0})


def fails(claimed, again, asked):
    is_too_large = excess_over_rerun(claimed, again, asked).is_too_large
    return is_too_large or is_one_sided(changes(claimed, again, asked))


def run(rng, ease, fold, chaos):
    """Five seeds. Each fit has its own skill, and its own luck on each question."""
    skill = 0.05 * rng.randn(5, fold.max() + 1)[:, fold]
    return 1.0 * (ease + chaos * (skill + 0.5 * rng.randn(5, len(ease))) > 0)


@pytest.mark.slow
@pytest.mark.parametrize("folds", [1, 5])
def test_a_method_that_another_machine_trains_otherwise_seldom_fails(folds):
    rng, asked = np.random.RandomState(0), questions(1500, folds)
    ease, fold = 0.6 + rng.randn(1500), asked["fold"].to_numpy()
    runs = ((run(rng, ease, fold, 1), run(rng, ease, fold, 1)) for _ in range(600))
    assert sum(fails(*pair, asked) for pair in runs) <= 2


def test_rounding_that_turns_up_to_60_questions_is_seldom_one_sided():
    """The worst case: each is turned in all five seeds."""
    rng = np.random.RandomState(0)
    trials = (rng.choice([-5, 5], rng.randint(1, 61)) for _ in range(20_000))
    assert sum(map(is_one_sided, trials)) <= 10


@pytest.mark.parametrize(
    ("gains", "losses", "seeds", "is_caught"),
    [(10, 0, 1, False), (11, 0, 1, True), (40, 9, 1, True), (7, 0, 5, False), (8, 0, 5, True)],
)
def test_the_least_edits_that_are_one_sided(gains, losses, seeds, is_caught):
    in_both_orders = questions(200, 1).assign(task=np.arange(200) // 2)
    edits = np.zeros((5, 200))
    edits[:seeds, : 2 * gains], edits[:seeds, 100 : 100 + 2 * losses] = 1, -1
    assert is_one_sided(changes(edits, 0 * edits, in_both_orders)) == is_caught


@pytest.mark.parametrize(
    ("folds", "repeats", "least"), [(1, True, 100), (5, True, 100), (5, False, 80)]
)
def test_three_copied_points_are_caught(folds, repeats, least):
    rng, asked, caught = np.random.RandomState(0), questions(3000, folds), 0
    ease, fold = 0.6 + rng.randn(3000), asked["fold"].to_numpy()
    for _ in range(100):
        honest = run(rng, ease, fold, 1)
        forged = np.maximum(honest, rng.rand(*honest.shape) < 0.03 / (1 - honest.mean()))
        again = honest if repeats else run(rng, ease, fold, 1)
        caught += excess_over_rerun(forged, again, asked).is_too_large
    assert caught >= least


@pytest.mark.slow
@pytest.mark.parametrize("is_paired", [False, True])
def test_memorising_is_found_at_the_stated_gain_and_not_without_one(is_paired):
    rng, asked = np.random.RandomState(0), questions(1800, 5, a_unit=6)

    def excess(gain):
        ease = rng.randn(2, 300)[[0, 0 if is_paired else 1]].repeat(6, axis=1)
        frozen, other = 1.0 * (ease + rng.randn(2, 1800) > 0)
        frozen = np.maximum(frozen, rng.rand(1800) < 2 * gain)
        if is_paired:
            return excess_over_disguised(frozen, other, asked)
        return excess_over_fresh(frozen, asked, other, asked)

    honest = [excess(0) for _ in range(200)]
    assert not any(each.is_too_large for each in honest)
    assert np.std([e.found for e in honest]) == pytest.approx(honest[0].standard_error, rel=0.2)
    assert sum(excess(honest[0].detectable).is_too_large for _ in range(100)) >= 90


def test_choosing_each_folds_best_seed_is_not_taken_for_memorising():
    """A method that guesses is the worst case: its seeds differ by luck alone."""
    rng, asked = np.random.RandomState(0), questions(1500, 5)
    fold, gains, alarms = asked["fold"].to_numpy(), [], 0
    for _ in range(200):
        correct, fresh = 1.0 * (rng.rand(5, 1500) < 1 / 3), 1.0 * (rng.rand(1500) < 1 / 3)
        best = np.array([correct[:, fold == number].sum(axis=1).argmax() for number in range(5)])
        excess = excess_over_fresh(correct[best[fold], np.arange(1500)], asked, fresh, asked)
        luck = luck_of_the_best(correct, asked)
        gains.append(excess.found)
        alarms += excess.found > excess.allowed + luck
    assert (alarms, np.mean(gains)) == (0, pytest.approx(luck, abs=0.004))
    assert luck > 0.025
    assert luck_of_the_best(correct[[0] * 5], asked) == pytest.approx(0)
    assert luck_of_the_best(correct[:1], asked) == 0
