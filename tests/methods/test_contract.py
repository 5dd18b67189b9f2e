"""What every built-in method owes, tested in this process on a short fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import repcause
from repcause.plugins.finding import find, installed_names
from repcause.protocol import checked_probabilities
from repcause_baselines.janus.model import train

TASKS = repcause.TaskSource(dim=4, seed=1).sample(12, rows=40)
FIXED_DIMENSION = {"ncc", "ncinet", "rcc"}


def small_sample(source, n, rows=100, sample=repcause.TaskSource.sample):
    return sample(source, min(n, 48), min(rows, 30))


def short_training(forward, backward, graphs, how, seed):
    return train(forward, backward, graphs, replace(how, steps=20), seed)


def fit(name):
    settings = {"ncc": {"steps": 6}, "ncinet": {"steps": 6}, "ceiling": {"tasks": 60}}
    method = repcause.method(name, quick=True, **settings.get(name, {}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repcause.TaskSource, "sample", small_sample)  # `ceiling` opens its own source
        patch.setattr("repcause_baselines.janus.method.train", short_training)
        method.fit(repcause.TaskSource(families=["linear", "spline"], dim=4), seed=0)
    return method


fitted = cache(fit)
pytestmark = [
    pytest.mark.parametrize("name", installed_names()),
    pytest.mark.filterwarnings("error"),
]


@pytest.mark.slow
def test_degenerate_tasks_get_valid_probabilities(name):
    constant_column = TASKS.x.copy()
    constant_column[:, :, 1] = 0.1
    for x, y in [
        (TASKS.x[:, :3], TASKS.y[:, :3]),
        (TASKS.x[:, :1], TASKS.y[:, :1]),
        (constant_column, TASKS.y),
        (0 * TASKS.x, 0 * TASKS.y),
        (TASKS.x, TASKS.x),
        (np.sign(TASKS.x), np.sign(TASKS.y)),
    ]:
        assert checked_probabilities(fitted(name).predict(x, y), 12).shape == (12, 3)


@pytest.mark.slow
def test_an_answer_follows_from_the_seed_and_its_own_task_alone(name):
    x, y = TASKS.x.copy(), TASKS.y.copy()
    together = fitted(name).predict(x, y)
    twin = fit(name)
    apart = [twin.predict(x[[task]], y[[task]])[0] for task in range(len(x))]
    np.testing.assert_allclose(apart, together, atol=1e-3)
    np.testing.assert_array_equal(x, TASKS.x)


def test_other_dimensions_are_answered_or_refused_by_name(name):
    x, y = TASKS.x[:, :, :1], TASKS.y[:, :, :3]
    if name in FIXED_DIMENSION:
        with pytest.raises(repcause.UnsupportedShape, match="fitted on 4 dimensions"):
            fitted(name).predict(x, y)
    else:
        assert checked_probabilities(fitted(name).predict(x, y), 12).shape == (12, 3)


def test_its_metadata_says_how_its_settings_were_chosen(name):
    about = find(name).about
    assert all([about.description, about.authors, about.selection])
