import numpy as np
import pandas as pd
import pytest

import repcause
from repcause_baselines.janus import pretraining
from repcause_baselines.janus.evidence import regression
from repcause_baselines.janus.evidence.clusters import cluster_statistics
from repcause_baselines.janus.model import Training
from repcause_baselines.janus.world import regions
from repcause_baselines.numerics.kernels import squared_distances


@pytest.fixture(scope="module", params=["janus", "janus-pretrained"])
def method(request):
    method = repcause.method(request.param, quick=True)
    with pytest.MonkeyPatch.context() as patch:
        # The pilot's choice is clear on these families, and its model is thrown away.
        patch.setattr("repcause_baselines.janus.method.PILOT_TASKS", 60)
        method.fit(repcause.TaskSource(families=["linear", "hadamard", "nn"]), seed=0)
    return method


@pytest.mark.parametrize(("rows", "dx", "dy"), [(8, 12, 3), (25, 1, 1), (100, 8, 8), (230, 1, 5)])
@pytest.mark.parametrize("is_discrete", [False, True])
def test_its_symmetries_are_exact_for_any_shape(method, rows, dx, dy, is_discrete):
    rng, tasks = np.random.RandomState(0), repcause.TaskSource(dim=12).sample(6, rows)
    x, y = (
        side.round() if is_discrete else side for side in (tasks.x[..., :dx], tasks.y[..., :dy])
    )
    answer, order = method.predict(x, y), rng.permutation(rows)
    np.testing.assert_array_equal(method.predict(y, x)[:, [0, 2, 1]], answer)
    shuffled = x[:, order][..., rng.permutation(dx)], y[:, order][..., rng.permutation(dy)]
    # Unlike rows of two rounded scalars can tie in the sorting, and then keep their given order.
    can_tie = is_discrete and dx == dy == 1
    np.testing.assert_allclose(method.predict(*shuffled), answer, atol=0.05 if can_tie else 1e-4)


def test_it_solves_the_easy_graphs_of_the_bilinear_family(method):
    tasks = repcause.TaskSource(families=["bilinear"]).sample(60)
    tasks = tasks[tasks.meta["graph"].isin(["G1", "G2", "G3"])]
    assert np.mean(method.predict(tasks.x, tasks.y).argmax(axis=1) == tasks.relation) > 0.9


@pytest.mark.parametrize("kind", ["linear", "gaussian"])
def test_leave_one_out_residuals_equal_refitting_without_the_row(kind, monkeypatch):
    monkeypatch.setattr(regression, "PENALTIES", np.array([0.1]))
    x, y = np.random.RandomState(0).randn(2, 1, 15, 3)
    if kind == "linear":
        kernel, fit = x[0] @ x[0].T / 3 + 1, regression.linear(x, y)
    else:
        distances = squared_distances(x)
        kernel, fit = np.exp(-distances[0] / 4) + 1, regression.gaussian(distances, 4, y)
    for row in range(15):
        rest = np.arange(15) != row
        weights = np.linalg.solve(kernel[rest][:, rest] + 0.1 * np.eye(14), y[0, rest])
        np.testing.assert_allclose(fit.residuals[0, row], y[0, row] - kernel[row, rest] @ weights)


def test_on_embeddings_it_reads_clusters_and_beats_mere_dependence():
    method = repcause.method("janus", quick=True)
    method.fit(repcause.TaskSource("probes", ["fashion", "shapes"]), seed=0)
    tasks = repcause.TaskSource("probes", ["speech"]).sample(180, rows=400)
    answer = method.predict(tasks.x, tasks.y)
    assert method.evidence is cluster_statistics
    assert np.mean(answer.argmax(axis=1) == tasks.relation) > 0.6
    np.testing.assert_array_equal(method.predict(tasks.y, tasks.x)[:, [0, 2, 1]], answer)


def test_pretraining_writes_parameters_shaped_like_the_shipped_ones(tmp_path, monkeypatch):
    shipped, rng = np.load(pretraining.PARAMETERS), np.random.RandomState(0)
    monkeypatch.setattr(regions, "_models", lambda *_: list(rng.randn(2, 3, 1000, 40)))
    monkeypatch.setattr(regions, "POOL_TASKS", 6)
    monkeypatch.setattr(regions, "USUAL_ROWS", (10, 25, 50, 50))
    monkeypatch.setattr(
        pretraining, "REGIONS", dict.fromkeys(regions.REGIONS, 1) | {regions.probes: 4}
    )
    monkeypatch.setattr(pretraining, "PARAMETERS", tmp_path / "new.npz")
    monkeypatch.setattr(pretraining, "TRAINING", Training(pretraining.TRAINING.hidden, steps=2))
    pretraining.main(tmp_path)
    new = np.load(tmp_path / "new.npz")
    assert {n: new[n].shape for n in new} == {n: shipped[n].shape for n in shipped}
    assert all(np.isfinite(new[name]).all() for name in new)
    assert len(list(tmp_path.glob("without-*.npz"))) == 5


def test_the_threshold_is_the_least_at_which_arrows_too_are_seldom_wrong():
    chance, is_arrow = np.repeat([0.7, 0.8, 0.9], 100), np.arange(300) % 10 == 0
    is_wrong = is_arrow & (chance < 0.85)
    verdicts = pd.DataFrame({"chance": chance, "is_arrow": is_arrow, "is_wrong": is_wrong})
    assert pretraining.decided_from(verdicts.assign(region="probes")) == 0.81
