import numpy as np
import pytest
from scipy.special import ndtr

from repcause.board.bootstrap import (
    TaskBootstrap,
    few_units_interval,
    gap_interval,
    mean_of,
    seed_deviations,
    shared_ranks,
)
from repcause.board.comparison import LEAST_UNITS, paired_interval
from repcause.board.marking import decision_curves
from repcause.intervals import interval
from repcause_datasets.store import bundle, catalog


@pytest.mark.parametrize(
    ("seeds", "units", "seed_spread", "most"),
    [
        (1, 240, 0, 0.975),
        (5, 240, 0, 0.995),
        (5, 240, 0.1, 0.995),
        (5, 240, 0.6, 0.98),
        (1, 16, 0, 0.985),
    ],
)
def test_intervals_cover_the_truth_about_95_times_in_100(seeds, units, seed_spread, most):
    """Tasks differ in difficulty and seeds in skill; 16 units are like the label tables."""
    rng, trials = np.random.RandomState(0), 600
    unit = np.arange(240) % units
    stratum_skill = np.linspace(0, 1, 4)[unit % 4]
    truth = ndtr(stratum_skill / np.sqrt(1 + 0.3**2 + seed_spread**2)).mean()
    bootstrap = TaskBootstrap(unit, unit % 4, rng, draws=500)
    covered = 0
    for _ in range(trials):
        skill = stratum_skill + rng.randn(units)[unit] + seed_spread * rng.randn(seeds, 1)
        correct = skill + 0.3 * rng.randn(seeds, 240) > 0
        by_tasks = bootstrap.estimate(correct, np.ones(240)).task_deviations
        low, high = interval(correct.mean() + by_tasks + seed_deviations(correct.mean(1), rng, 500))
        covered += low <= truth <= high
    assert 0.92 <= covered / trials <= most


def test_an_interval_is_the_quantiles_of_its_draws():
    draws = np.random.RandomState(0).randn(2000)
    assert interval(draws) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=1e-12)


def test_pairing_separates_methods_whose_intervals_overlap():
    shared = np.random.RandomState(0).normal(0, 0.02, 1000)
    own = np.random.RandomState(1).normal(0, 0.02, 1000)
    values = {"a": 0.8, "twin": 0.8, "b": 0.79, "c": 0.78}
    draws = {"a": 0.8 + shared, "twin": 0.8 + shared, "b": 0.79 + shared, "c": 0.78 + own}
    assert shared_ranks(values, draws) == {"a": 1, "twin": 1, "b": 3, "c": 3}


@pytest.mark.parametrize("accuracy", [0.5, 0.7, 0.9])
@pytest.mark.parametrize(
    ("dataset", "tasks"), [("tuebingen", 108), ("tuebingen", 30), ("light-tunnel", 216)]
)
def test_weighted_intervals_cover_the_truth_with_few_groups(dataset, tasks, accuracy):
    """On the real weights and groups. Tasks of one group are alike, and groups differ."""
    key = bundle.catalog_key(catalog.find(dataset, "1"))[:tasks]
    rng, weights, group = (
        np.random.RandomState(0),
        key["weight"].to_numpy(),
        key["group"].factorize()[0],
    )
    bootstrap, covered = TaskBootstrap(group, 0 * group, rng, draws=400), 0
    for _ in range(600):
        correct = ndtr(0.8 * rng.randn(group.max() + 1)[group] + 0.6 * rng.randn(tasks)) < accuracy
        share = np.average(correct, weights=weights)
        draws = bootstrap.estimate(correct[None, weights > 0], weights).task_deviations
        low, high = few_units_interval(share, draws, bootstrap.effective_units(weights))
        covered += low <= accuracy <= high
    assert 0.92 <= covered / 600 <= 0.998


@pytest.mark.parametrize("seeds", [1, 5])
@pytest.mark.parametrize("units", [LEAST_UNITS, 30, 240])
def test_a_paired_interval_covers_the_true_difference(units, seeds):
    """Units are hard or easy for both methods alike, and each also has its own weak spots."""
    rng, unit, weights = np.random.RandomState(0), np.arange(240) % units, np.ones(240)
    bootstrap, skills, seed_spread = TaskBootstrap(unit, 0 * unit, rng, 400), (0.7, 0.3), 0.1
    seed_spread *= seeds > 1
    truth = np.subtract(*ndtr(np.array(skills) / np.sqrt(1 + 0.5**2 + 0.3**2 + seed_spread**2)))
    covered = 0
    for _ in range(600):
        ease = rng.randn(units)
        own = [(s + ease + 0.5 * rng.randn(units))[unit] for s in skills]
        luck = [seed_spread * rng.randn(seeds, 1) + 0.3 * rng.randn(seeds, 240) for _ in own]
        first, second = (
            bootstrap.estimate(each > 0, weights) for each in np.add(luck, np.array(own)[:, None])
        )
        low, high = paired_interval(first, second, rng)
        covered += low <= truth <= high
    assert 0.92 <= covered / 600 <= 0.99


def test_the_interval_of_a_gap_stays_within_what_a_gap_can_be():
    high, low = np.linspace(0.8, 1.2, 41), np.zeros(41)
    assert gap_interval(high, low) == pytest.approx((0.81, 1))
    assert gap_interval(low, high) == pytest.approx((-1, -0.81))


def test_the_interval_of_a_mean_of_tables_covers_where_they_share_their_fits():
    rng, tasks, weights = np.random.RandomState(0), np.arange(200), np.ones(200)
    bootstraps = {skill: TaskBootstrap(tasks, 0 * tasks, rng, 400) for skill in (0, 0.5, 1)}
    truth, covered = ndtr(np.array(list(bootstraps)) / np.sqrt(1 + 0.3**2)).mean(), 0
    for _ in range(600):
        by_seed = 0.3 * rng.randn(5, 1)
        tables = [
            b.estimate(s + by_seed + rng.randn(200) > 0, weights) for s, b in bootstraps.items()
        ]
        low, high = interval(mean_of(tables).draws(rng))
        covered += low <= truth <= high
    assert 0.92 <= covered / 600 <= 0.98


def test_the_decision_curve_on_values_worked_by_hand():
    correct, confidence = np.array([[1, 0, 1, 0]]), np.array([[9, 5, 5, 1]])
    curve = decision_curves(correct, confidence, np.array([1, 2, 1, 4]))
    np.testing.assert_allclose(curve, [[1, 2 / 4, 2 / 4, 2 / 8]])
