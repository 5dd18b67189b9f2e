import numpy as np
import pandas as pd
import pytest

import repcause
from plugins import submission
from repcause_datasets.arrow import ragged

# It leans by a hair to the wider side as the cause, and says "none" all the same.
WIDER_CAUSES = """
lean = 1e-6 * np.sign(x.shape[2] - y.shape[2])
return np.tile([0.6, 0.2 + lean, 0.2 - lean], (len(x), 1))
"""
FIXED = """
if (x.shape[2], y.shape[2]) != (self.dim, self.dim):
    raise repcause.UnsupportedShape("Fixed.")
return np.full((len(x), 3), 1 / 3)
"""


def task_set(widths, relation, **meta):
    rng = np.random.RandomState(0)
    x, y = (ragged([rng.randn(20 + n, w[side]) for n, w in enumerate(widths)]) for side in (0, 1))
    return repcause.TaskSet(x, y, np.array(relation), pd.DataFrame(meta))


def scored(tmp_path, tasks, **method):
    out = tmp_path / "out"
    scores = repcause.evaluate(submission(tmp_path, **method), dataset=tasks, seeds=1, out=out)
    return scores.set_index(["slice", "metric"])["value"], (out / "pages/pairs.md").read_text()


def test_with_only_arrows_the_likelier_one_counts_and_a_tie_is_half_right(tmp_path):
    widths = [(2, 1), (1, 3), (1, 1), (4, 1)]
    tasks = task_set(widths, [1, 1, 2, 1], weight=[4, 1, 2, 0], task=["a", "a", "<b>", "<b>"])
    scores, page = scored(tmp_path, tasks, predict=WIDER_CAUSES)
    assert scores["average", "accuracy"] == pytest.approx((4 + 0 + 2 / 2) / 7)
    assert scores["multivariate", "accuracy"] == pytest.approx(2 / 3)
    assert scores["task=a", "accuracy"] == pytest.approx(4 / 5)
    assert scores["average", "audrc"] == pytest.approx((5 * 4 / 5 + 2 * 5 / 7) / 7, abs=1e-5)
    assert "<b>" not in page


def test_multivariate_tasks_keep_their_weights_if_each_has_one(tmp_path):
    tasks = task_set([(2, 1), (1, 3), (1, 1)], [1, 1, 2], weight=[4, 1, 2])
    scores, page = scored(tmp_path, tasks, predict=WIDER_CAUSES)
    assert scores["multivariate", "accuracy"] == pytest.approx(4 / 5)
    assert "unweighted" not in page


def test_with_a_none_among_the_tasks_it_is_an_answer(tmp_path):
    scores, _ = scored(tmp_path, task_set([(2, 1)] * 3, [1, 1, 0]), predict=WIDER_CAUSES)
    assert scores["average", "accuracy"] == pytest.approx(1 / 3)
    assert scores["average", "direction"] == 1


def test_a_method_of_fixed_dimension_answers_every_task_and_is_marked(tmp_path):
    tasks = task_set([(1, 5), (12, 30)], [1, 2])
    scores, page = scored(tmp_path, tasks, fit="self.dim = source.dim", predict=FIXED)
    assert scores["average", "accuracy"] == 0.5
    assert "[mine](../pages/methods.md#mine)† (reduced)" in page


def test_a_reference_is_shown_the_labels_and_runs_nowhere_else(command, tmp_path):
    shown = "assert set(np.unique(x)) <= set(range(10)); return np.full((len(x), 3), 1 / 3)"
    method = submission(tmp_path, predict=shown, toml="division = 'control'\ngiven = 'labels'")
    ran = command("run", method, "--quick", "--dataset", "probes,synthetic")
    assert (ran.status, "on probes" in ran.out, "on synthetic" in ran.out) == (0, True, False)
    assert "only a control" in command("run", submission(tmp_path, toml="given = 'labels'")).err
