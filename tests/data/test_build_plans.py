from dataclasses import replace

import numpy as np
import pytest

import repcause
from repcause.running.exams import choose_exams
from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.representations import learning
from repcause_datasets.representations.items import shapes
from repcause_datasets.representations.items.collection import Garments
from repcause_datasets.representations.items.shapes import Shapes
from repcause_datasets.store.catalog import BuildPlan

NAMES = ["shapes-representations", "outfits-representations"]


@pytest.mark.parametrize("name", NAMES)
def test_each_graph_has_ten_label_distributions_at_each_strength(name):
    tasks = repcause.load(f"{name}@2")
    tables = tasks.meta.groupby(["graph", "strength"])["table"].nunique()
    assert (len(tables), set(tables), tasks.x.shape) == (6 * 3, {10}, (6 * 30 * 2, 500, 8))
    assert tasks.meta["id"].is_unique
    assert set(tasks.meta["epoch"]) == {19, 20}
    forward, backward = (tasks.meta["graph"] == graph for graph in ("G1", "G2"))
    np.testing.assert_array_equal(tasks.x[forward], tasks.y[backward])


def test_a_run_and_a_bare_name_take_version_2():
    exams = choose_exams(["consistency"], [], quick=False, dev=False)
    assert [exam.dataset.label for exam in exams] == [f"{name}@2" for name in NAMES]
    assert [loading.resolve(name)[1] for name in NAMES] == ["2", "2"]


def test_a_new_plan_in_the_catalog_is_built_with_the_columns_of_the_frozen_ones(
    data, list_in_catalog, monkeypatch
):
    # One scene, and few images of it: all the rest only takes time.
    few = shapes.factor_table().query("scale == shape == orientation == 0")
    monkeypatch.setattr(shapes, "factor_table", lambda: few)
    monkeypatch.setattr(Shapes, "settings", replace(Shapes.settings, train=20, size=16))
    plan = BuildPlan((0.9, 1.0), tables=1, test=10, epochs=2, kept_epochs=1)
    list_in_catalog("shapes-representations", "3", plan=plan)
    label = data("build", "shapes-representations@3").splitlines()[-1].split()[0]
    built, frozen = (loading.fetch(each).table for each in (label, "shapes-representations@2"))
    assert built.column_names == frozen.column_names
    tasks = loading.load(label)
    assert tasks.x.shape == (6 * 2, 10, 8)
    assert tasks.meta.groupby("strength")["table"].first().to_dict() == {0.9: 0, 1.0: 1}
    assert tasks.meta["id"].tolist()[:3] == [f"shapes-{n}-002" for n in ("G1-0", "G1-1", "G2-0")]
    splits = loading.load(data("build", "shapes-splits").splitlines()[-1].split()[0])
    facts = ["graph", "table", "strength", "entropic_gap"]
    assert splits[facts].drop_duplicates().values.tolist() == tasks.meta[facts].values.tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shapes-representations@1"], "Only shapes-representations@2 or"),
        (["3dshapes-representations@2"], "have a plan to build by"),
        (["shapes-splits@1"], "have a plan to build by"),
        (["shapes-splits@2", "--test", 3], "has its own settings"),
        (["shapes-representations@2", "--epochs", 3], "has its own settings"),
    ],
)
def test_a_version_is_built_only_by_its_plan(data, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        data("build", *arguments)


def test_the_plan_of_outfits_shows_no_photograph_of_the_fashion_pool(data, monkeypatch):
    def stop(source, settings):
        raise LookupError(source.attributes["identity"].max())

    monkeypatch.setattr(learning, "learn", stop)
    with pytest.raises(LookupError, match=f"^{Garments.first_wardrobe - 1}$"):
        data("build", "outfits-representations@2")
