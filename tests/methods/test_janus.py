import numpy as np
import pytest

import repcause
from repcause_baselines.janus import sides
from repcause_baselines.janus.evidence import clusters, read, regression
from repcause_baselines.janus.evidence.measurements import measurement_statistics
from repcause_baselines.janus.method import EVIDENCE
from repcause_baselines.janus.pretraining.studies import simulate_study
from repcause_baselines.numerics.kernels import squared_distances


@pytest.fixture(scope="module")
def standard():
    method = repcause.method("janus", tasks=360)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("repcause_baselines.janus.method.ROW_COUNTS", {25: 0.2})
        method.fit(repcause.TaskSource(families=["linear", "hadamard", "nn"]), seed=0)
    return method


@pytest.fixture(scope="module")
def pretrained():
    return repcause.method("janus-pretrained")


@pytest.fixture(params=["standard", "pretrained"])
def method(request):
    return request.getfixturevalue(request.param)


def classes_in_weak_columns(rng, labels, width):
    """Twenty strong factors that have nothing to do with the classes lead the components."""
    factors = rng.randn(len(labels), 20) @ rng.randn(20, width)
    return factors + 0.5 * rng.randn(20, width)[labels] + rng.randn(len(labels), width)


@pytest.mark.slow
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
    # With more columns than rows, directions tie too, and rounding picks among them.
    tolerance = 0.05 if can_tie or rows < dx else 1e-4
    moved = np.abs(method.predict(*shuffled) - answer).max(axis=1)
    # If the values are rounded too, that can move one task further, on some processors.
    assert np.sum(moved > tolerance) <= (is_discrete and rows < dx), moved
    assert moved.max() < 0.2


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


@pytest.mark.slow
def test_on_probes_it_beats_mere_dependence():
    method = repcause.method("janus", quick=True)
    method.fit(repcause.TaskSource("probes@2", ["fashion", "shapes"]), seed=0)
    tasks = repcause.TaskSource("probes@2", ["speech"]).sample(180, rows=400)
    answer = method.predict(tasks.x, tasks.y)
    assert np.mean(answer.argmax(axis=1) == tasks.relation) > 0.6
    np.testing.assert_array_equal(method.predict(tasks.y, tasks.x)[:, [0, 2, 1]], answer)


def test_a_fit_on_functions_points_from_fine_clusters_to_coarse_ones(standard):
    rng = np.random.RandomState(0)
    fine, task = rng.randint(8, size=(40, 100)), np.arange(40)[:, None]
    coarse = np.where(rng.rand(40, 100) < 0.9, fine // 2, rng.randint(4, size=fine.shape))
    x, y = (rng.randn(40, 8, 8)[task, k] + 0.4 * rng.randn(40, 100, 8) for k in (fine, coarse))
    _, to_y, to_x = standard.predict(x, y).T
    assert np.mean(to_y > to_x) > 0.9


@pytest.mark.slow
def test_hidden_units_change_the_answers_and_keep_the_symmetry():
    tasks, answers = repcause.TaskSource("probes@2", seed=1).sample(6, 400), []
    for hidden in (0, 8):
        method = repcause.method("janus", tasks=60, hidden=hidden, quick=True)
        method.fit(repcause.TaskSource("probes@2"), seed=0)
        answers.append(method.predict(tasks.x, tasks.y))
        np.testing.assert_array_equal(method.predict(tasks.y, tasks.x)[:, [0, 2, 1]], answers[-1])
    assert np.abs(answers[0] - answers[1]).max() > 0.01


def test_the_standard_one_computes_only_what_it_reads_and_gets_the_same_values(monkeypatch):
    tasks = repcause.TaskSource(dim=3).sample(3, 30)
    everything, _ = read(tasks.x, tasks.y, EVIDENCE)
    for costly in ("functions._nearest", "width._held_out_error", "clusters._second_correlation"):
        monkeypatch.delattr(f"repcause_baselines.janus.evidence.{costly}")
    needed, _ = read(tasks.x, tasks.y, EVIDENCE, repcause.method("janus").needed)
    assert (len(needed), len(everything)) == (28, 53)
    np.testing.assert_equal(needed, {name: everything[name] for name in needed})


def test_values_that_differ_only_by_rounding_share_their_rank():
    ranks = regression.ranks_of(np.array([0.3, 1, 0.1 + 0.2, 0]))
    np.testing.assert_array_equal(4 * ranks, [2, 3.5, 2, 0.5])


def test_the_trace_condition_holds_only_along_the_arrow():
    rng = np.random.RandomState(0)
    x = rng.randn(20, 500, 12) @ rng.randn(20, 12, 12)
    y = x / x.std(axis=1, keepdims=True) @ rng.randn(20, 12, 12) + 0.05 * rng.randn(*x.shape)
    forward, backward = read(x, y, [measurement_statistics])
    assert abs(forward["trace"].mean()) < 0.2
    assert backward["trace"].mean() < -0.5


def test_it_finds_the_arrows_of_noisy_studies(pretrained):
    rng, right = np.random.RandomState(0), []
    for dx, dy in rng.randint(1, 9, (40, 2)):
        x, y = simulate_study(rng, "G1", 200, dx, dy)
        _, to_y, to_x = pretrained.predict(x[None], y[None])[0]
        right.append(to_y > to_x)
    assert np.mean(right) > 0.8


@pytest.mark.parametrize(("rows", "width"), [(300, 1), (1000, 1), (500, 4)])
def test_it_is_never_sure_and_wrong_about_everyday_curves(pretrained, rows, width):
    z, first, second = np.random.RandomState(0).randn(3, 6, rows, width)
    skewed, bar = np.exp(z), pretrained.least_probability(width)
    assert pretrained.predict(z + first / 2, z**2 + second / 2)[:, 1:].max() < bar
    for curve in (np.log, np.sqrt):
        assert pretrained.predict(skewed, curve(skewed) + first / 5)[:, [0, 2]].max() < bar


def test_cubes_are_effects(method):
    rng = np.random.RandomState(0)
    x = rng.randn(10, 1000, 16)
    _, to_y, to_x = method.predict(x, x**3 + 0.1 * rng.randn(*x.shape)).T
    assert (to_y > to_x).all()


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "rows"), [("synthetic", 100), ("probes@2", 400)])
def test_rounding_to_half_precision_hardly_moves_the_answers(method, recipe, rows):
    tasks = repcause.TaskSource(recipe, seed=1).sample(40, rows)
    rounded = method.predict(tasks.x.astype(np.float16), tasks.y)
    moves = np.abs(rounded - method.predict(tasks.x, tasks.y)).max(axis=1)
    assert np.median(moves) < 0.003
    assert np.quantile(moves, 0.9) < 0.02


def test_a_wild_cell_changes_few_answers(method):
    tasks = repcause.TaskSource(seed=1).sample(60)
    spoiled = tasks.x.copy()
    spoiled[:, 7, 2] = -9999
    clean, answers = (method.predict(x, tasks.y).argmax(axis=1) for x in (tasks.x, spoiled))
    assert np.mean(clean == answers) > 0.85


@pytest.mark.parametrize("draw", ["standard_normal", "lognormal", "standard_cauchy"])
def test_tails_stay_however_heavy(draw):
    values = getattr(np.random.RandomState(0), draw)(size=(50, 100, 8))
    is_changed = (sides.tamed(values) != values).any(axis=(1, 2))
    assert is_changed.mean() <= 0.06


@pytest.mark.parametrize("width", [1, 8])
def test_a_wild_cell_is_drawn_in_to_its_column(width):
    values = np.random.RandomState(0).randn(20, 100, width)
    spoiled = values.copy()
    spoiled[:, :3, 0] = -9999
    tame = sides.tamed(spoiled)
    assert np.abs(tame).max() < 6
    assert spoiled.min() == -9999
    np.testing.assert_array_equal(tame[:, 3:], values[:, 3:])


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "width"), [(60, 40), (300, 64)])
def test_the_reduction_seldom_makes_independent_sides_look_dependent(pretrained, rows, width):
    x, y = np.random.RandomState(0).randn(2, 150, rows, width)
    held_out = sides.sides_of(x, y)[0].correlations[:, 0]
    assert abs(held_out.mean()) < 0.02
    assert np.mean(np.sqrt(rows) * held_out > 3.5) <= 0.02
    assert np.mean(pretrained.predict(x, y)[:, 1:].max(axis=1) > 0.5) <= 0.02


def test_the_reduction_makes_no_arrow_out_of_unequal_widths(pretrained):
    rng = np.random.RandomState(0)
    common = rng.randn(20, 500, 6)
    x, y = (common @ rng.randn(20, 6, width) + rng.randn(20, 500, width) for width in (40, 200))
    assert (pretrained.predict(x, y)[:, 1:] < pretrained.least_probability(8)).all()


@pytest.mark.parametrize("count", [2, 5, 12])
def test_it_finds_any_number_of_classes_behind_the_leading_components(count):
    rng = np.random.RandomState(count)
    labels = rng.randint(count, size=1500)
    x, y = (classes_in_weak_columns(rng, labels, 200)[None] for _ in "xy")
    (_, table), _ = clusters.memberships(*sides.sides_of(x, y))
    sizes = table[0].sum(axis=1)
    assert abs(np.count_nonzero(sizes > 30) - count) <= 1
    assert table[0].max(axis=1).sum() > 0.8 * sizes.sum()


def test_a_curve_in_one_column_is_followed_among_many():
    rng = np.random.RandomState(0)
    x = rng.uniform(-2, 2, (1, 300, 10))
    y = np.dstack([np.sin(4 * x[..., 3]), rng.randn(1, 300)])
    followed, noise = np.median(np.abs(regression.along_one_column(x, y)[0]), axis=0)
    assert followed < 0.08
    assert noise > 0.55
