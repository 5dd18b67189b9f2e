import numpy as np
import pytest

import repcause
from plugins import CONSTANT, claim, submission
from repcause.plugins.finding import find
from repcause.running.exams import choose_exams
from repcause.running.job import plan
from repcause.running.run import Request
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.studies.answering import answers

SHAPES = "shapes-representations@2"
LIKE_CEILING = "division = 'control'\nneeds_held_out = true"


@pytest.mark.slow
def test_it_answers_as_janus_does_after_a_fit_on_all_families(monkeypatch):
    assert vars(repcause.method("ceiling")) == vars(repcause.method("janus"))
    monkeypatch.setattr("repcause_baselines.janus.method.ROW_COUNTS", {25: 1.0})
    tasks = repcause.TaskSource(dim=4, seed=9).sample(6, 25)

    def chances(name, families):
        method = repcause.method(name, tasks=60, quick=True)
        method.fit(repcause.TaskSource(families=families, dim=4, seed=3), seed=3)
        return method.predict(tasks.x, tasks.y)

    np.testing.assert_array_equal(chances("ceiling", ["linear"]), chances("janus", None))


def test_it_gets_jobs_only_where_a_family_is_held_out(tmp_path, capsys):
    exams = choose_exams([], ["synthetic", "synthetic-long", SHAPES], quick=True, dev=False)
    jobs, _ = plan(Recorder(OutputFolder(tmp_path), find("ceiling")), exams, 1)
    assert {exam.track.name for job in jobs for exam in job.exams} == {"lofo", "samples"}
    assert f"Skipping ceiling on {SHAPES}: it needs a held-out family" in capsys.readouterr().err


def test_results_from_before_a_control_was_skipped_still_open(command, tmp_path):
    method = submission(tmp_path, toml="division = 'control'")
    claim(tmp_path / "out", method, 0.5, datasets=[SHAPES], quick=True)
    (method / "submission.toml").write_text(LIKE_CEILING)
    ran = command("run", method, "--dataset", SHAPES, "--quick", "--seeds", 2, "--out", "out")
    assert (ran.status, "Skipping mine" in ran.err) == (0, True)
    assert set(repcause.predictions("mine", "out")["seed"]) == {0}


def test_a_study_that_asks_for_it_gets_its_answers(tmp_path):
    (exam,) = choose_exams([], [SHAPES], quick=True, dev=False)
    plugin = find(submission(tmp_path, predict=CONSTANT, toml=LIKE_CEILING))
    (given,) = answers([plugin], [exam], Request(out=tmp_path / "out"))["mine"]
    assert len(given) == len(exam.questions)
