"""Classes and instances as methods, also where they exist only in the caller's process."""

import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import repcause
from plugins import submission
from repcause.plugins.finding import find
from repcause_baselines.classical.reci import RECI
from repcause_baselines.controls.true_labels import TrueLabels

X, Y = np.random.RandomState(0).randn(2, 3, 30, 1)
TASKS = repcause.TaskSet(X, Y, np.array([0, 0, 1]), pd.DataFrame())
# `python -c` has no source file, as a notebook has none.
NOTEBOOK = """
import numpy as np, pandas as pd, repcause, tools.helper

class Mine:
    def fit(self, source, seed):
        pass

    def predict(self, x, y):
        return np.tile(np.eye(3)[tools.helper.answer()], (len(x), 1))

x, y = np.random.RandomState(0).randn(2, 3, 30, 1)
tasks = repcause.TaskSet(x, y, np.array([0, 0, 1]), pd.DataFrame())
scores = repcause.evaluate(Mine, dataset=tasks, seeds=1)
print(round(scores.query("slice == 'average' and metric == 'accuracy'")["value"].item(), 2))
"""
HELPER = "import functools\n@functools.cache\ndef answer(): return {}"


def always():
    class Always:
        def __init__(self, answer=0):
            self.answer, self.is_fitted = answer, False

        def fit(self, source, seed):
            self.is_fitted = True

        def predict(self, x, y):
            return np.tile(np.eye(3)[self.answer], (len(x), 1))

    return Always


def accuracies(*methods, **options):
    scores = repcause.evaluate(*methods, dataset=TASKS, seeds=1, **options)
    scores = scores.query("slice == 'average' and metric == 'accuracy'")
    return dict(zip(scores["method"], scores["value"].round(2), strict=True))


def test_a_class_takes_settings_and_instances_are_named_by_theirs(tmp_path):
    cls = always()
    given = cls(1)
    assert accuracies(cls, given, out=tmp_path) == {"Always": 0.67, "Always(answer=1)": 0.17}
    assert not given.is_fitted
    assert accuracies(cls, settings={"answer": 2}, out=tmp_path) == {"Always(answer=2)": 0.17}
    with pytest.raises(repcause.RepcauseError, match="Give the class"):
        accuracies(given, settings={"answer": 2}, out=tmp_path)


@pytest.mark.slow
def test_the_cache_holds_across_processes_until_a_helper_is_edited(tmp_path):
    (tmp_path / "tools").mkdir()

    def run(answer):
        (tmp_path / "tools/helper.py").write_text(HELPER.format(answer))
        command = [sys.executable, "-B", "-c", NOTEBOOK]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip(), "Nothing to run" in ran.stderr

    assert [run(0), run(0), run(1)] == [("0.67", False), ("0.67", True), ("0.17", False)]


def test_a_change_of_an_instances_state_changes_its_hash():
    given = always()()
    before = find(given).code.hash
    given.weights = np.zeros(3)
    assert find(given).code.hash != before


def test_an_edit_of_an_installed_helper_changes_the_hash(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "installed_helper.py").write_text("def answer(): return 1")
    monkeypatch.syspath_prepend(folder)
    given = always()()
    given.helper = __import__("installed_helper").answer
    before = find(given).code.hash
    (folder / "installed_helper.py").write_text("def answer(): return 2")
    assert find(given).code.hash != before


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (np.int64(2), "(answer=2)"),
        ((1, 2), "(answer=[1, 2])"),
        (np.inf, '(answer="Infinity")'),
        (np.ones(2), ""),
    ],
)
def test_an_instance_shows_the_arguments_that_fit_a_name(answer, shown):
    assert find(always()(answer)).label == f"Always{shown}"


def test_a_crash_stays_in_its_job(tmp_path):
    class Crashes(always()):
        def fit(self, source, seed):
            import os

            os._exit(3)

    with pytest.raises(repcause.RepcauseError, match="Jobs failed: 1 of Crashes"):
        accuracies(Crashes, out=tmp_path)


def test_an_installed_class_is_its_method_and_its_instance_keeps_its_division():
    assert find(RECI).variant == find("reci").variant
    plugin = find(repcause.method("constant"))
    assert (plugin.label, plugin.about.division) == ("constant-instance", "control")
    assert find(type("Mine", (type(repcause.method("constant")),), {})).about.division == "control"


def test_what_is_no_method_or_cannot_travel_is_refused(tmp_path):
    with pytest.raises(repcause.RepcauseError, match="came from a file or folder"):
        find(repcause.method(submission(tmp_path)))
    with pytest.raises(repcause.RepcauseError, match="This function is none of them"):
        find(always)
    locked = always()()
    locked.lock = threading.Lock()
    with pytest.raises(repcause.RepcauseError, match="Always cannot be sent"):
        find(locked)


def test_infer_takes_a_class_or_an_instance_and_leaves_it_unfitted():
    cls, x = always(), np.random.RandomState(0).randn(200, 2)
    given = cls(1)
    verdicts = repcause.infer(x, x**2, method=[cls, given])
    verdicts.append(repcause.infer(x, x**2, method=cls, settings={"answer": 2}))
    assert {each.method for each in verdicts} == {"Always"}
    assert [each.probabilities.argmax() for each in verdicts] == [0, 1, 2]
    assert not given.is_fitted


@pytest.mark.parametrize("method", ["reci", RECI])
def test_infer_passes_on_a_refused_setting_however_the_method_is_given(method):
    with pytest.raises(repcause.RepcauseError, match="degree must be at least 1"):
        repcause.infer(X[0], Y[0], method=method, settings={"degree": 0})


@pytest.mark.parametrize("reference", ["true-labels", TrueLabels, TrueLabels()])
def test_infer_refuses_a_control_that_reads_classes_however_it_is_given(reference):
    with pytest.raises(repcause.RepcauseError, match="true-labels is a reference"):
        repcause.infer(X[0], Y[0], method=reference)
