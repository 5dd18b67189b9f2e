"""The table between two sides' clusters, and the criteria that read it."""

import numpy as np
import pytest
from scipy.stats import binom, power_divergence

import repcause
from repcause_baselines.numerics.cluster_tables import cluster_tables
from repcause_datasets.representations.labels.entropic import gap


def shown(rng, labels, dim, nuisance=0):
    """Stretched and turned blobs, beside `nuisance` columns of far stronger noise."""
    rows, width = len(labels), dim + nuisance
    blobs = 5 * rng.randn(labels.max() + 1, dim)[labels] + rng.randn(rows, dim)
    side = np.hstack([blobs * rng.uniform(0.5, 2, dim), 20 * rng.randn(rows, nuisance)])
    return side @ np.linalg.qr(rng.randn(width, width))[0]


def related_labels(rng, classes, rows=1000):
    x = rng.choice(classes, rows, p=rng.dirichlet(np.full(classes, 10)))
    return x, np.where(rng.rand(rows) < 0.7, x, rng.randint(classes, size=rows))


@pytest.mark.parametrize(("classes", "nuisance"), [(2, 0), (5, 0), (10, 0), (20, 0), (6, 56)])
def test_the_clusters_are_about_the_classes(classes, nuisance):
    rng, found = np.random.RandomState(0), []
    for _ in range(8):
        labels = related_labels(rng, classes)
        table = cluster_tables(*(shown(rng, side, 8, nuisance)[None] for side in labels))[0]
        assert table.sum() == pytest.approx(1000)
        assert table.max(axis=1).sum() / 1000 == pytest.approx(np.equal(*labels).mean(), abs=0.15)
        found += [table.any(axis=0).sum(), table.any(axis=1).sum()]
    assert np.median(found) == pytest.approx(classes, abs=1, rel=0.1)


@pytest.mark.parametrize(("tasks", "rows", "dim"), [(1000, 10, 1), (600, 100, 8), (150, 200, 40)])
def test_one_independent_task_in_a_hundred_is_a_false_alarm(tasks, rows, dim):
    rng = np.random.RandomState(0)
    sides = [shown(rng, rng.geometric(0.4, rows), dim) for _ in range(2 * tasks)]
    alarms = cluster_tables(np.array(sides[::2]), np.array(sides[1::2]))[:, 0, 0] != rows
    assert alarms.sum() <= binom.ppf(0.995, tasks, 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["entropic", "uniform-channel"])
def test_a_fit_answers_none_for_independent_sides_and_never_turns_an_arrow(name):
    source, method = repcause.TaskSource("probes@2"), repcause.method(name, quick=True)
    method.fit(source, seed=0)
    tasks = source.sample(24, rows=source.rows)
    answers, scores = method.predict(tasks.x, tasks.y), method.score(tasks.x, tasks.y)
    assert (answers[tasks.meta["graph"] == "G3"].argmax(axis=1) == 0).all()
    assert (answers[tasks.relation != 0].argmax(axis=1) != 0).mean() > 0.7
    np.testing.assert_array_equal(np.sign(answers[:, 1] - answers[:, 2]), np.sign(scores))


def test_the_costs_are_those_of_the_papers_whatever_clusters_are_unused():
    counts = np.random.RandomState(0).randint(1, 50, (20, 4, 6))
    rows = counts.sum(axis=(1, 2))
    joint = np.pad(counts, [(0, 0), (1, 2), (2, 0)]) / rows[:, None, None]
    cost = repcause.method("entropic").cost
    np.testing.assert_allclose((cost(joint.mT) - cost(joint)) / np.log(2), list(map(gap, counts)))

    ranked = np.sort(counts, axis=2)
    expected = ranked.sum(axis=2)[:, :, None] * ranked.sum(axis=1)[:, None] / rows[:, None, None]
    g_squared, _ = power_divergence(ranked.reshape(20, -1), expected.reshape(20, -1), 0, 1, 0)
    np.testing.assert_allclose(2 * rows * repcause.method("uniform-channel").cost(joint), g_squared)
