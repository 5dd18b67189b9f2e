import numpy as np
import pytest
from scipy.special import ndtr

from repcause.board.collect import decision_curves
from repcause.board.scores import contests
from repcause.intervals import (
    LEAST_UNITS,
    Estimate,
    TaskBootstrap,
    few_units_interval,
    gap_interval,
    interval,
    mean_of,
    seed_deviations,
    shared_ranks,
)
from repcause_datasets.store import cache, catalog
from repcause_datasets.tasks import standardise


def estimate(bootstrap, correct, weights):
    return bootstrap.estimates([(correct[:, weights > 0], weights)])[0]


def around(value, deviations, units=100):
    return Estimate(value, deviations, np.array([value]), units)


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
    """Tasks differ in difficulty and seeds in skill; 16 units are like the label distributions."""
    rng, trials = np.random.RandomState(0), 600
    unit = np.arange(240) % units
    stratum_skill = np.linspace(0, 1, 4)[unit % 4]
    truth = ndtr(stratum_skill / np.sqrt(1 + 0.3**2 + seed_spread**2)).mean()
    bootstrap = TaskBootstrap(unit, unit % 4, rng, draws=500)
    covered = 0
    for _ in range(trials):
        skill = stratum_skill + rng.randn(units)[unit] + seed_spread * rng.randn(seeds, 1)
        correct = skill + 0.3 * rng.randn(seeds, 240) > 0
        by_tasks = estimate(bootstrap, correct, np.ones(240)).task_deviations
        low, high = interval(correct.mean() + by_tasks + seed_deviations(correct.mean(1), rng, 500))
        covered += low <= truth <= high
    assert 0.92 <= covered / trials <= most


def test_an_interval_is_the_quantiles_of_its_draws():
    draws = np.random.RandomState(0).randn(2000)
    assert interval(draws) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=1e-12)


def test_pairing_separates_methods_whose_intervals_overlap():
    shared = np.random.RandomState(0).normal(0, 0.02, 1000)
    own = np.random.RandomState(1).normal(0, 0.02, 1000)
    pairs = {"a": (0.8, shared), "twin": (0.8, shared), "b": (0.79, shared), "c": (0.78, own)}
    ranks = shared_ranks({name: around(*pair) for name, pair in pairs.items()})
    assert ranks == {"a": 1, "twin": 1, "b": 3, "c": 3}
    with_few_units = {name: around(*pair, LEAST_UNITS - 1) for name, pair in pairs.items()}
    assert set(shared_ranks(with_few_units).values()) == {1}


@pytest.mark.parametrize("accuracy", [0.5, 0.7, 0.9])
@pytest.mark.parametrize(
    ("dataset", "tasks"),
    [("tuebingen", 108), ("tuebingen", 30), ("light-tunnel", 216), ("real-pairs", 287)],
)
def test_weighted_intervals_cover_the_truth_with_few_groups(dataset, tasks, accuracy):
    """On the real weights and groups. Tasks of one group are alike, and groups differ."""
    key = cache.catalog_key(catalog.find(dataset, "1"))[:tasks]
    rng, weights, group = (
        np.random.RandomState(0),
        key["weight"].to_numpy(),
        key["group"].factorize()[0],
    )
    bootstrap, covered = TaskBootstrap(group, 0 * group, rng, draws=400), 0
    for _ in range(600):
        correct = ndtr(0.8 * rng.randn(group.max() + 1)[group] + 0.6 * rng.randn(tasks)) < accuracy
        share = np.average(correct, weights=weights)
        found = estimate(bootstrap, correct[None], weights)
        low, high = few_units_interval(share, found.draws, found.units)
        covered += low <= accuracy <= high
    assert 0.92 <= covered / 600 <= 0.998


@pytest.mark.parametrize("seeds", [1, 5])
@pytest.mark.parametrize("units", [LEAST_UNITS, 30, 40, 240])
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
            estimate(bootstrap, each > 0, weights).with_seeds(rng)
            for each in np.add(luck, np.array(own)[:, None])
        )
        low, high = gap_interval(first, second)
        covered += low <= truth <= high
    assert 0.92 <= covered / 600 <= 0.99


def test_the_interval_of_a_gap_stays_within_what_a_gap_can_be():
    high, low = around(1, np.linspace(-0.2, 0.2, 41)), around(0, np.zeros(41))
    assert gap_interval(high, low) == pytest.approx((0.81, 1))
    assert gap_interval(low, high) == pytest.approx((-1, -0.81))


def test_the_interval_of_a_mean_of_datasets_covers_where_they_share_their_fits():
    rng, tasks, weights = np.random.RandomState(0), np.arange(200), np.ones(200)
    bootstraps = {skill: TaskBootstrap(tasks, 0 * tasks, rng, 400) for skill in (0, 0.5, 1)}
    truth, covered = ndtr(np.array(list(bootstraps)) / np.sqrt(1 + 0.3**2)).mean(), 0
    for _ in range(600):
        by_seed = 0.3 * rng.randn(5, 1)
        datasets = [
            estimate(b, s + by_seed + rng.randn(200) > 0, weights) for s, b in bootstraps.items()
        ]
        low, high = interval(mean_of(datasets, [1, 1, 1]).with_seeds(rng).draws)
        covered += low <= truth <= high
    assert 0.92 <= covered / 600 <= 0.98


def real_world(rng):
    """Draws methods' scores on the real datasets' own weights and groups, for some accuracies."""
    keys = [cache.catalog_key(catalog.find(name, "1")) for name in ("real-pairs", "tuebingen")]
    datasets = [(key["weight"].to_numpy(), key["group"].factorize()[0]) for key in keys]
    bootstraps = [TaskBootstrap(group, 0 * group, rng, draws=400) for _, group in datasets]

    def draw(*accuracies):
        found = []
        for (weights, group), bootstrap in zip(datasets, bootstraps, strict=True):
            # A group is hard for all methods, and each has its own weak groups and tasks.
            shared, *own = rng.randn(1 + len(accuracies), group.max() + 1)[:, group]
            hardness = 0.48 * shared + 0.64 * np.array(own) + 0.6 * rng.randn(len(own), len(group))
            correct = ndtr(hardness) < np.array(accuracies)[:, None]
            found.append(bootstrap.estimates([(c[None, weights > 0], weights) for c in correct]))
        return [mean_of(own, [1, 1]) for own in zip(*found, strict=True)]

    return draw


@pytest.mark.parametrize("accuracy", [0.45, 0.75])
def test_the_interval_of_the_real_world_covers_the_truth(accuracy):
    draw = real_world(np.random.RandomState(0))
    bounds = np.array([interval(draw(accuracy)[0].draws) for _ in range(600)])
    assert 0.92 <= np.mean((bounds[:, 0] <= accuracy) & (accuracy <= bounds[:, 1])) <= 0.98


@pytest.mark.parametrize(("accuracy", "least", "most"), [(0.5, 0.005, 0.045), (0.7, 0.9, 1)])
def test_a_method_like_the_best_control_seldom_leads_it_and_a_good_one_does(accuracy, least, most):
    draw = real_world(np.random.RandomState(0))
    divisions = {"mine": "standard", "marginals": "control", "dependence": "control"}
    leads = []
    for _ in range(600):
        estimates = dict(zip(divisions, draw(accuracy, 0.5, 0.35), strict=True))
        leads += [
            s.low > 0 for s in contests({"accuracy": estimates}, divisions) if s.metric == "lead"
        ]
    assert least <= np.mean(leads) <= most


def test_the_decision_curve_on_values_worked_by_hand():
    correct, confidence = np.array([[1, 0, 1, 0]]), np.array([[9, 5, 5, 1]])
    curve = decision_curves(correct, confidence, np.array([1, 2, 1, 4]))
    np.testing.assert_allclose(curve, [[1, 2 / 4, 2 / 4, 2 / 8]])


def test_resampling_in_pieces_gives_the_same_draws(monkeypatch):
    marks = np.random.RandomState(0).randint(2, size=(1, 41)).astype(float)

    def draws():
        bootstrap = TaskBootstrap(np.arange(41), np.arange(41) // 20, np.random.RandomState(1))
        return bootstrap.estimates([(marks, np.ones(41))])[0].draws

    whole = draws()
    monkeypatch.setattr("repcause.intervals.COUNTS_AT_ONCE", 1000)
    np.testing.assert_allclose(draws(), whole, atol=1e-12)


@pytest.mark.parametrize("shape", [(7, 20, 3), (20, 12), (1, 200, 1)])
def test_standardising_in_pieces_gives_the_same_values(monkeypatch, shape):
    whole = standardise(values := np.random.RandomState(0).randn(*shape))
    monkeypatch.setattr("repcause_datasets.tasks.VALUES_AT_ONCE", 50)
    np.testing.assert_array_equal(standardise(values), whole)
