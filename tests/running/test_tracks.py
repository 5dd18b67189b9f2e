import numpy as np
import pandas as pd
import pytest

import repcause
from plugins import submission
from repcause.plugins.finding import find
from repcause.running.exams import choose_exams
from repcause.running.exchange import Outcome
from repcause.running.job import plan
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause_datasets.tasks import standardise


def jobs(tmp_path, datasets=(), dev=False, seeds=1):
    exams = choose_exams([], datasets, quick=False, dev=dev)
    return plan(Recorder(OutputFolder(tmp_path), find("reci")), exams, seeds)[0]


@pytest.mark.slow
def test_a_fit_serves_every_track_that_can_use_it(tmp_path, capsys):
    planned = jobs(tmp_path, seeds=2) + jobs(tmp_path, ["bayes-nets"], seeds=2)
    assert "Skipping tuebingen" in capsys.readouterr().err
    # For each seed: five folds of three recipes, and one fit each for consistency and bayes-nets.
    assert len({job.fit.seed for job in planned}) == len(planned) == 34
    for job in planned:
        held_out = set(job.fit.held_out)
        single_fold = "d8" if job.fit.recipe == "probes@2" else "all"
        assert {exam.fold_of(job.fit) for exam in job.exams} == (held_out or {single_fold})
        tracks = [exam.track.name for exam in job.exams]
        if job.fit.recipe.startswith(("probes", "embeddings")):
            assert tracks == (["lofo"] if held_out else ["pairs"])
        else:
            assert tracks == (["lofo", "samples"] if held_out else ["consistency"] * 2)


def test_shuffled_inputs_come_back_to_their_own_ids(tmp_path):
    job = jobs(tmp_path, ["synthetic"])[0]
    x = job.order("cpu", 60).inputs[0][0]
    (result,) = job.results(Outcome(probabilities=[x[:, 0, :3]], predict_cpu_seconds=[0]))
    tasks = repcause.load("synthetic")[:600]
    assert result.ids.to_pylist() == tasks.meta["id"].tolist()
    np.testing.assert_array_equal(result.probabilities, tasks.x[:, 0, :3])
    assert np.mean(x[:, 0, 0] == tasks.x[:, 0, 0]) < 0.05


@pytest.mark.parametrize(
    ("dataset", "suffix", "window", "count"),
    [
        ("synthetic-long", "/25", np.s_[:25], 3600),
        ("shapes-representations", "/3", np.s_[300:400], 1800),
    ],
)
def test_a_question_is_its_rows_standardised_again(dataset, suffix, window, count):
    (exam,) = choose_exams([], [dataset], quick=False, dev=False)
    task = repcause.load(dataset)[[7]]
    x, y = exam.inputs(exam.questions[exam.questions["id"] == task.meta["id"][0] + suffix])
    np.testing.assert_array_equal(x, standardise(task.x[:, window]))
    np.testing.assert_array_equal(y, standardise(task.y[:, window]))
    assert exam.questions["id"].nunique() == count


def test_dev_draws_share_no_task_with_the_frozen_set():
    (exam,) = choose_exams([], ["synthetic"], quick=False, dev=True)
    frozen = {row.tobytes() for row in repcause.load("synthetic").x[:, 0]}
    assert not frozen & {row.tobytes() for row in exam.arrays[0][:, 0].astype(np.float32)}


def test_dev_on_the_paper_recipe_needs_no_download_and_is_kept_apart(command, tmp_path):
    method = submission(tmp_path, fit="assert source.recipe == 'paper'")
    assert command("run", method, "--dev", "--dataset", "paper").status == 0
    assert set(pd.read_csv("runs/dev/scores.csv")["version"]) == {"dev"}
    assert command("leaderboard", "runs/dev", "--check").status == 0


@pytest.mark.parametrize("suffix", ["", "@2"])
def test_a_bare_name_is_the_ranked_version(suffix):
    (exam,) = choose_exams([], [f"shapes-representations{suffix}"], quick=True, dev=False)
    assert exam.dataset.label == "shapes-representations@2"


def test_a_link_to_nowhere_counts_as_a_damaged_result(tmp_path):
    out, plugin = OutputFolder(tmp_path), find("reci")
    out.folder_of("reci").mkdir(parents=True)
    (link := out.folder_of("reci") / "lofo-synthetic@1.parquet").symlink_to(tmp_path / "gone")
    assert Recorder(out, plugin).files() == {link: []}
