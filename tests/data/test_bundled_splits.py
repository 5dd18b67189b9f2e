"""The bundled splits are those on which the bundled representations were learned."""

import numpy as np
import pyarrow.compute as pc
import pytest

from repcause_datasets.managing import loading
from repcause_datasets.managing.builds import open_source


@pytest.fixture(scope="module", params=["shapes", "outfits"])
def bundled(request):
    name = request.param
    table = loading.fetch(f"{name}-splits@2").table
    return name, table, loading.load(f"{name}-representations@2")


def explained(vectors, labels):
    """The share of the vectors' variance that lies between the labels' classes."""
    centred = vectors - vectors.mean(axis=0)
    is_in_class = np.unique(labels)[:, None] == labels
    between = (is_in_class @ centred) ** 2 / is_in_class.sum(axis=1, keepdims=True)
    return between.sum() / (centred**2).sum()


def test_row_i_of_a_task_has_the_labels_of_the_i_th_test_image(bundled):
    _, table, tasks = bundled
    needed = ["graph", "table", "x", "y", "relation", "strength", "entropic_gap"]
    held_out = table.filter(pc.field("part") == "test").select(needed)
    splits = held_out.to_pandas().groupby(["graph", "table"])
    last = tasks[tasks.meta["epoch"] == tasks.meta["epoch"].max()]
    assert len(splits) == len(last) == 6 * 30
    in_order, shifted = [], []
    for at, task in enumerate(last.meta.itertuples()):
        split = splits.get_group((task.graph, task.table))
        facts = [split[name].iloc[0] for name in ("relation", "strength", "entropic_gap")]
        assert facts == [last.relation[at], task.strength, task.entropic_gap]
        for vectors, labels in ((last.x[at], split["x"]), (last.y[at], split["y"])):
            classes, _ = labels.factorize()
            in_order.append(explained(vectors, classes))
            shifted.append(explained(vectors, np.roll(classes, 1)))
    assert max(shifted) < 0.1 < 0.5 < min(in_order)


def test_each_image_has_its_rows_labels(bundled):
    name, table, _ = bundled
    items = open_source(name).attributes.set_index("image")
    for side in "xy":
        rows = table.select(["image", side, f"attribute_{side}"]).to_pandas()
        for attribute, part in rows.groupby(f"attribute_{side}"):
            labels = items[attribute].loc[part["image"].astype(int)]
            assert labels.astype(str).tolist() == part[side].tolist()


@pytest.mark.slow
def test_the_plan_of_the_representations_draws_these_splits(bundled, data):
    name, _, _ = bundled
    assert f"{name}-splits@2 is ready" in data("build", f"{name}-splits@2")  # or local-<hash>
