import numpy as np
import pandas as pd
import pytest
from scipy.special import entr
from scipy.stats import ks_2samp

from repcause import RepcauseError, TaskSource
from repcause_datasets.recipes import recipe_named
from repcause_datasets.representations.labels.balanced import (
    FIRST_MECHANISMS,
    balanced_tables,
    draw_labels,
)
from repcause_datasets.representations.pool_recipes import ITEMS_A_CLASS, draw_items
from repcause_datasets.representations.pools import read_pool
from repcause_datasets.tasks import GRAPHS


@pytest.fixture(scope="module")
def drawn():
    graphs = np.array(list(GRAPHS) * 500)
    return graphs, *balanced_tables(np.random.RandomState(0), graphs.tolist())


def test_the_marginals_of_a_table_do_not_tell_its_direction(drawn):
    graphs, tables, _ = drawn
    excess = entr(tables.sum(axis=2)).sum(axis=1) - entr(tables.sum(axis=1)).sum(axis=1)
    for graph in GRAPHS:
        assert ks_2samp(excess[graphs == graph], excess[graphs == "G3"]).pvalue > 0.05


def test_every_graph_has_every_mechanism_equally_and_only_g3_is_independent(drawn):
    graphs, tables, mechanisms = drawn
    assert (pd.crosstab(graphs, np.array(mechanisms)) == 500 / len(FIRST_MECHANISMS)).all(axis=None)
    np.testing.assert_allclose(tables.sum(axis=(1, 2)), 1)
    product = tables.sum(axis=2, keepdims=True) * tables.sum(axis=1, keepdims=True)
    assert ((abs(tables - product).max(axis=(1, 2)) < 1e-9) == (graphs == "G3")).all()


def test_the_noise_of_a_uniform_channel_is_alike_only_from_cause_to_effect(drawn):
    graphs, tables, mechanisms = drawn
    for graph, axis in (("G1", 2), ("G2", 1)):
        chosen = tables[(graphs == graph) & (np.array(mechanisms) == "uniform-channel")]
        noise = [
            entr(chosen / chosen.sum(a, keepdims=True)).sum(a).std(1) for a in (axis, 3 - axis)
        ]
        assert noise[0].max() < 1e-9 < noise[1].min()


def test_labels_follow_their_table(drawn):
    table = drawn[1][0]
    x, y = draw_labels(np.random.RandomState(0), table, 100_000)
    np.testing.assert_allclose(
        np.bincount(10 * x + y, minlength=100) / 1e5, table.ravel(), atol=4e-3
    )


def test_no_item_comes_twice_even_where_a_class_is_nearly_used_up():
    table, rng = np.diag([0.55, *[0.05] * 9]), np.random.RandomState(0)
    for _ in range(30):
        classes, items = draw_items(rng, table, 1000)
        assert len(np.unique(classes * ITEMS_A_CLASS + items)) == 2000
        assert items.max() < ITEMS_A_CLASS


@pytest.mark.parametrize(("name", "shape"), [("probes", (400, 8)), ("embeddings", (1000, 16))])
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


@pytest.mark.parametrize(("dim", "rows"), [(4, 100), (8, 2001)])
def test_a_size_that_the_pools_cannot_give_is_refused(dim, rows):
    with pytest.raises(RepcauseError, match="dimension 8 and at most 2,000 rows"):
        TaskSource("probes", dim=dim).sample(1, rows)
