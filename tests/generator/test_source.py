import numpy as np
import pytest

import repcause
from repcause import TaskSource
from repcause_baselines.numerics.kernels import centred, gaussian_kernel
from repcause_datasets.recipes import recipe_named
from repcause_datasets.store.parquet import content_hash, table_from_tasks
from repcause_datasets.synthetic import FAMILIES, SYNTHETIC
from repcause_datasets.tasks import GRAPHS, standardise

RECIPES = ["synthetic", "paper"]


def share_found_dependent(tasks):
    rng, rejections = np.random.RandomState(0), []
    for a, b in zip(centred(gaussian_kernel(tasks.x)), gaussian_kernel(tasks.y), strict=True):
        shuffled = [np.vdot(a, b[p][:, p]) for p in (rng.permutation(len(a)) for _ in range(39))]
        rejections.append(np.sum(shuffled >= np.vdot(a, b)) < 2)  # the 5% level
    return np.mean(rejections)


@pytest.mark.parametrize(
    ("recipe", "graph", "least", "most"),
    [("synthetic", "G3", 0.02, 0.09), ("paper", "G3", 0.8, 1), ("synthetic", "G6", 0.8, 1)],
)
def test_only_the_repaired_recipe_makes_g3_independent(recipe, graph, least, most):
    tasks = recipe_named(recipe).draw(
        np.random.RandomState(0), FAMILIES * 60, [graph] * 300, 100, 8
    )
    assert least <= share_found_dependent(tasks) <= most


@pytest.mark.parametrize(("graph", "cause"), [("G1", "x"), ("G2", "y"), ("G4", "x"), ("G5", "y")])
def test_the_label_names_the_side_that_predicts_the_other(graph, cause):
    tasks = SYNTHETIC.draw(np.random.RandomState(0), ["hadamard"] * 40, [graph] * 40, 300, 4)

    def error(a, b):
        design = np.concatenate([a, a**2, np.ones_like(a[..., :1])], axis=2)
        return np.median(((b - design @ np.linalg.pinv(design) @ b) ** 2).mean(axis=(1, 2)))

    assert (error(tasks.x, tasks.y) < error(tasks.y, tasks.x)) == (cause == "x")
    assert set(tasks.relation) == {1 if cause == "x" else 2}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(("rows", "dim"), [(2, 1), (5, 20), (100, 8), (700, 2)])
def test_any_size_gives_finite_standardised_balanced_tasks(recipe, rows, dim):
    tasks = TaskSource(recipe, dim=dim).sample(60, rows=rows)
    for side in (tasks.x, tasks.y):
        assert (side.shape, side.dtype) == ((60, rows, dim), np.float32)
        assert np.abs(side.mean(axis=1)).max() < 1e-4
        assert np.median(side.std(axis=1, ddof=1)) == pytest.approx(1, abs=0.01)
    assert set(tasks.meta.groupby(["family", "graph"]).size()) == {2}
    assert tasks.relation.tolist() == [GRAPHS[graph].relation for graph in tasks.meta["graph"]]


def test_a_source_repeats_with_its_seed_and_is_fresh_at_every_call():
    first, second = TaskSource(seed=3), TaskSource(families=FAMILIES[::-1], seed=3)
    drawn = first.sample(12).x
    np.testing.assert_array_equal(drawn, second.sample(12).x)
    assert not np.array_equal(drawn, first.sample(12).x)
    assert not np.array_equal(drawn, TaskSource(seed=4).sample(12).x)


def test_a_subset_cannot_widen_its_source():
    source = TaskSource(families=["linear", "nn"])
    assert set(source.subset(["nn"]).sample(12).meta["family"]) == {"nn"}
    with pytest.raises(repcause.RepcauseError, match="Choose from: linear, nn"):
        source.subset(["spline"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TaskSource("papr"), "Did you mean 'paper'"),
        (lambda: TaskSource(families=[]), "at least one family"),
        (lambda: TaskSource(dim=0), "dim must be"),
        (lambda: TaskSource().sample(10, rows=1), "rows must be"),
        (lambda: TaskSource().sample(10**8), "at most"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("recipe", "golden"), [("synthetic", "0edf0be1e1bc61a3"), ("paper", "dae72aa16feef6af")]
)
def test_a_recipe_never_changes(recipe, golden):
    tasks = recipe_named(recipe).test_set(np.random.RandomState(0), per_graph=2)
    assert content_hash(table_from_tasks(tasks, np.float16))[:16] == golden


def test_the_frozen_set_is_sound():
    tasks = repcause.load("synthetic")
    values = np.concatenate([tasks.x, tasks.y], axis=2)
    assert values.shape == (3000, 100, 16)
    assert np.abs(values).max() < 10
    assert values.std(axis=1).min() > 0.99
    assert set(tasks.meta.groupby(["family", "graph"]).size()) == {100}


def test_a_constant_column_standardises_to_zeros():
    values = np.column_stack([np.full(7, 0.1), np.arange(7)])
    np.testing.assert_allclose(standardise(values).std(axis=0, ddof=1), [0, 1], atol=1e-6)
    assert not standardise(values)[:, 0].any()
