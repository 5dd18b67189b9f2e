import numpy as np
import pandas as pd
import pytest
from scipy.special import entr
from scipy.stats import ks_2samp

from repcause import RepcauseError, TaskSource
from repcause_datasets.recipes import recipe_named
from repcause_datasets.representations.labels.balanced import (
    MECHANISMS,
    balanced_joints,
    draw_labels,
)
from repcause_datasets.representations.pool_recipes import CLASS_COUNTS, ITEMS_A_CLASS, draw_items
from repcause_datasets.representations.pools import read_pool
from repcause_datasets.tasks import GRAPHS


@pytest.fixture(scope="module")
def drawn():
    graphs = np.array(list(GRAPHS) * 500)
    joints, mechanisms = balanced_joints(np.random.RandomState(0), graphs.tolist())
    return graphs, np.stack(joints), mechanisms


def test_the_marginals_of_a_joint_do_not_tell_its_direction(drawn):
    graphs, joints, _ = drawn
    excess = entr(joints.sum(axis=2)).sum(axis=1) - entr(joints.sum(axis=1)).sum(axis=1)
    for graph in GRAPHS:
        assert ks_2samp(excess[graphs == graph], excess[graphs == "G3"]).pvalue > 0.05


def test_every_graph_has_every_mechanism_equally_and_only_g3_is_independent(drawn):
    graphs, joints, mechanisms = drawn
    assert (pd.crosstab(graphs, np.array(mechanisms)) == 100).all(axis=None)
    np.testing.assert_allclose(joints.sum(axis=(1, 2)), 1)
    product = joints.sum(axis=2, keepdims=True) * joints.sum(axis=1, keepdims=True)
    assert ((abs(joints - product).max(axis=(1, 2)) < 1e-9) == (graphs == "G3")).all()


def test_the_noise_of_a_uniform_channel_is_alike_only_from_cause_to_effect(drawn):
    graphs, joints, mechanisms = drawn
    for graph, axis in (("G1", 2), ("G2", 1)):
        chosen = joints[(graphs == graph) & (np.array(mechanisms) == "uniform-channel")]
        noise = [
            entr(chosen / chosen.sum(a, keepdims=True)).sum(a).std(1) for a in (axis, 3 - axis)
        ]
        assert noise[0].max() < 1e-9 < noise[1].min()


def test_labels_follow_their_joint(drawn):
    joint = drawn[1][0]
    x, y = draw_labels(np.random.RandomState(0), joint, 100_000)
    np.testing.assert_allclose(
        np.bincount(10 * x + y, minlength=100) / 1e5, joint.ravel(), atol=4e-3
    )


def test_no_item_comes_twice_even_where_a_class_is_nearly_used_up():
    joint, rng = np.diag([0.55, *[0.05] * 9]), np.random.RandomState(0)
    for _ in range(30):
        classes, items = draw_items(rng, joint, 1000)
        assert len(np.unique(classes * ITEMS_A_CLASS + items)) == 2000
        assert items.max() < ITEMS_A_CLASS


SHAPES = {
    "probes": (400, 8),
    "embeddings@2": (1000, 64),
}


@pytest.mark.parametrize(("name", "shape"), SHAPES.items())
def test_a_source_has_the_pools_as_families_and_never_opens_a_frozen_part(name, shape, monkeypatch):
    opened = set()
    monkeypatch.setattr(
        "repcause_datasets.representations.pool_recipes.read_pool",
        lambda pool, part: opened.add(part) or read_pool(pool, part),
    )
    source = TaskSource(name)
    tasks = source.sample(30, source.rows)
    assert source.families == ("definitions", "speech", "fashion", "shapes", "letters")
    assert tasks.x.shape[1:] == tasks.y.shape[1:] == shape
    np.testing.assert_allclose(tasks.x.std(axis=1, ddof=1), 1, atol=1e-4)
    assert opened == {"training"}


def test_a_reference_sees_the_classes_of_the_very_same_rows():
    vectors, labels, read = (
        recipe_named(name).test_set(np.random.RandomState(0), 1)
        for name in ("probes", "probes/labels", "probes/probe-classes")
    )
    assert 0.7 < np.mean(labels.x == read.x) < 1
    for rows, classes in zip(vectors.y, labels.y[:, :, 0], strict=True):
        assert pd.DataFrame(rows).groupby(classes).transform("mean").var().mean() > 0.3


@pytest.mark.parametrize(("dim", "rows"), [(4, 100), (8, 1001)])
def test_a_size_that_the_pools_cannot_give_is_refused(dim, rows):
    with pytest.raises(RepcauseError, match="dimension 8 and at most 1,000 rows"):
        TaskSource("probes", dim=dim).sample(1, rows)


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.parametrize("shape", [(4, 4), (4, 8), (10, 6)])
def test_every_mechanism_gives_distributions_that_depend_on_the_cause(name, shape):
    rows = MECHANISMS[name](np.random.RandomState(0), 200, *shape)
    assert rows.shape == (200, *shape)
    assert rows.min() >= 0
    np.testing.assert_allclose(rows.sum(axis=2), 1)
    assert np.median(np.ptp(rows, axis=1).max(axis=1)) > 0.4


def test_the_later_mechanisms_have_their_stated_structure():
    def drawn(name):
        return MECHANISMS[name](np.random.RandomState(0), 50, 5, 10)

    for rows in drawn("ordinal"):  # a higher score moves the effect up at every cut
        below = rows.cumsum(axis=1)
        assert (np.diff(below[np.argsort(below.sum(axis=1))], axis=0) > -1e-12).all()
    logs = np.log(drawn("low-rank"))
    assert (np.linalg.matrix_rank(logs - logs.mean(axis=2, keepdims=True), tol=1e-8) == 3).all()
    refined = drawn("refinement")
    is_own = refined > refined.min(axis=1, keepdims=True)
    assert (is_own.sum(axis=1) == 1).all()
    assert (is_own.sum(axis=2) == 2).all()
    assert {len(np.unique(rows, axis=0)) for rows in drawn("compact")} == {3}
    assert {len(np.unique(rows, axis=0)) for rows in drawn("trigger")} == {3}


@pytest.fixture(scope="module")
def second_labels():
    return recipe_named("probes@2/labels").test_set(np.random.RandomState(0), 20)


def test_no_two_families_share_a_mechanism(second_labels):
    counts = pd.crosstab(second_labels.meta["mechanism"], second_labels.meta["family"])
    assert set(counts.index) == set(MECHANISMS)
    assert (np.count_nonzero(counts, axis=1) == 1).all()
    assert set(counts.max(axis=1)) == {60}


def test_the_class_counts_vary_and_do_not_tell_the_graph(second_labels):
    meta = second_labels.meta
    shapes = list(zip(meta["classes_x"], meta["classes_y"], strict=True))
    assert set(shapes) <= set(CLASS_COUNTS)
    assert len(set(shapes)) > 30
    by_graph = pd.crosstab([meta["classes_x"], meta["classes_y"]], meta["graph"])
    assert (by_graph.nunique(axis=1) == 1).all()


def test_what_a_task_records_is_true_of_its_labels(second_labels):
    def bits(labels):
        return entr(np.unique(labels, return_counts=True)[1] / len(labels)).sum() / np.log(2)

    meta, pairs = second_labels.meta, np.dstack([second_labels.x[..., 0], second_labels.y[..., 0]])
    seen = pd.DataFrame(
        (len(set(x)), len(set(y)), bits(x) - bits(y), bits(x) + bits(y) - bits(10 * x + y))
        for x, y in pairs.mT
    )
    assert (seen[[0, 1]].to_numpy() <= meta[["classes_x", "classes_y"]].to_numpy()).all()
    assert np.abs(seen[2] - meta["entropy_gap"]).mean() < 0.07
    assert np.abs(seen[3] - meta["mutual_information"]).mean() < 0.08
    assert (meta.loc[meta["graph"] == "G3", "mutual_information"] == 0).all()
