"""What every built-in method owes, tested in this process on a short fit."""

from functools import cache

import numpy as np
import pytest

import repcause
from repcause.plugins.finding import find, installed_names
from repcause.protocol import checked_probabilities

TASKS = repcause.TaskSource(dim=4, seed=1).sample(12, rows=40)
FIXED_DIMENSION = {"ncc", "ncinet", "rcc"}


class SmallSource(repcause.TaskSource):
    def sample(self, n, rows=100):
        return super().sample(min(n, 96), min(rows, 30))


def fit(name):
    settings = {"ncc": {"steps": 6}, "ncinet": {"steps": 6}, "ceiling": {"tasks": 60}}
    method = repcause.method(name, quick=True, **settings.get(name, {}))
    method.fit(SmallSource(families=["linear", "spline"], dim=4), seed=0)
    return method


fitted = cache(fit)
pytestmark = [
    pytest.mark.parametrize("name", installed_names()),
    pytest.mark.filterwarnings("error"),
]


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
