from dataclasses import replace

import numpy as np
import pytest

import repcause
from repcause.running.exams import choose_exams
from repcause_datasets.managing import loading
from repcause_datasets.managing.builds import open_source
from repcause_datasets.representations import second_version
from repcause_datasets.representations.learning import learn
from repcause_datasets.store import parquet

NAMES = [f"{source}-representations" for source in second_version.SOURCES]


@pytest.mark.parametrize("name", NAMES)
def test_each_graph_has_ten_tables_at_each_strength(name):
    tasks = repcause.load(f"{name}@2")
    tables = tasks.meta.groupby(["graph", "strength"])["table"].nunique()
    assert (len(tables), set(tables), tasks.x.shape) == (6 * 3, {10}, (6 * 30 * 2, 500, 8))
    assert tasks.meta["id"].is_unique
    forward, backward = (tasks.meta["graph"] == graph for graph in ("G1", "G2"))
    np.testing.assert_array_equal(tasks.x[forward], tasks.y[backward])


def test_a_run_takes_version_2_and_a_bare_name_means_version_1():
    exams = choose_exams(["consistency"], [], quick=False, dev=False)
    assert [exam.dataset.label for exam in exams] == [f"{name}@2" for name in NAMES]
    assert [loading.resolve(name)[1] for name in NAMES] == ["1", "1"]


def test_a_small_build_has_the_columns_of_the_frozen_one(monkeypatch):
    def briefly(source, settings):
        return learn(source, replace(settings, train=100, test=100, epochs=1, size=16))

    monkeypatch.setattr(second_version, "learn", briefly)
    monkeypatch.setattr(second_version, "TABLES_A_STRENGTH", 1)
    monkeypatch.setattr(second_version, "STRENGTHS", (0.9, 1.0))
    key = parquet.answer_key(second_version.learn_second_version(open_source("shapes")))
    frozen = parquet.answer_key(loading.fetch("shapes-representations@2").table)
    assert key.column_names == frozen.column_names
    assert key.to_pandas().groupby("strength")["table"].first().to_dict() == {0.9: 0, 1.0: 1}
