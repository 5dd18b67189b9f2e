"""`help()` is enough for every public name, and the guide's submission works."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import repcause

NAMES = sorted(set(repcause.__all__) - {"infer", "Verdict"})
GUIDE = Path(__file__).parents[1] / "docs/submitting.md"


@pytest.mark.parametrize("name", NAMES)
def test_a_docstring_has_the_parameters_the_result_and_an_example(name):
    thing = getattr(repcause, name)
    assert ">>> " in thing.__doc__
    if inspect.isfunction(thing) or name in ("SplitImages", "TaskSet", "TaskSource"):
        described = re.findall(r"^    \**(\w+): ", inspect.getdoc(thing), re.MULTILINE)
        assert described[: len(asked := list(inspect.signature(thing).parameters))] == asked
    assert inspect.isclass(thing) or "Returns:" in thing.__doc__


@pytest.mark.slow
def test_the_examples_run(command, in_this_process, monkeypatch):
    monkeypatch.setattr("repcause.score_method.CALIBRATION_ROWS", 12_000)
    runner, report = doctest.DocTestRunner(), []
    for name in NAMES:
        text, names = getattr(repcause, name).__doc__, {"repcause": repcause, "np": np}
        runner.run(
            doctest.DocTestParser().get_doctest(text, names, name, None, 0), out=report.append
        )
    assert "".join(report) == ""
    assert runner.tries > len(NAMES)


@pytest.mark.slow
def test_the_guides_submission_keeps_the_contract_and_learns(command):
    command("new", "my-idea")
    code = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    Path("submissions/my-idea/method.py").write_text(code)
    ran = command("check", "submissions/my-idea")
    assert ran.status == 0, ran.out
    method = repcause.method("submissions/my-idea", rounds=20)
    method.fit(repcause.TaskSource(), seed=0)
    tasks = repcause.TaskSource(seed=1).sample(600)
    assert np.mean(method.predict(tasks.x, tasks.y).argmax(axis=1) == tasks.relation) > 0.45
