"""`repcause study layers`."""

import numpy as np
import pandas as pd
import pytest

from repcause_datasets.representations.probed_tasks import design


def attributes(items=3000):
    rng = np.random.RandomState(0)
    return pd.DataFrame({"a": rng.randint(10, size=items), "b": rng.randint(6, size=items)})


def test_a_task_never_shows_an_item_twice_or_one_that_fitted_the_probe():
    table = attributes().astype(str)
    plan = design(table["a"], table["b"], seed=0)
    assert plan.drawn.shape == (2, 300, np.bincount(plan.labels[0, plan.spare]).min())
    assert np.isin(plan.drawn, plan.spare).all()
    assert not np.isin(plan.spare, plan.fitted).any()
    assert (np.diff(np.sort(plan.drawn), axis=2) > 0).all()


def test_a_class_that_lacks_the_other_attribute_is_left_out():
    table = attributes().astype(str)
    plan = design(table["a"], table["b"].mask(table["a"] == "3", "NA"), seed=0)
    assert plan.labels.max(axis=1).tolist() == [8, 5]


@pytest.mark.slow
def test_only_the_layer_that_holds_the_attributes_keeps_their_relation(command):
    rng, table = np.random.RandomState(1), attributes()
    table.to_csv("items.csv", index=False)
    noise = rng.randn(len(table), 96)
    signal = noise + 0.65 * (rng.randn(10, 96)[table["a"]] + rng.randn(6, 96)[table["b"]])
    np.savez("e.npz", layer_10=signal, layer_2=noise)
    study = ["study", "layers", "--embeddings", "e.npz", "--attributes", "items.csv", "--pair"]
    ran = command(*study, "A", "b", "--method", "janus-pretrained", "--out", "s")
    assert ran.status == 0, ran.err
    first, last = pd.read_csv("s/study.csv").to_dict("records")
    assert (first["layer"], first["probe_accuracy_x"] < 0.2) == ("layer_2", True)
    assert first["high"] < 0.55 < last["low"]
    assert last["natural none"] > 0.8
    again = command(*study, "A", "b", "--method", "janus-pretrained", "--out", "s")
    assert ("Nothing to run" in again.err, again.out) == (True, ran.out)

    table[:-1].to_csv("items.csv", index=False)
    assert "has 3,000 rows and items.csv has 2,999" in command(*study, "a", "b").err
