"""A new pool, label mechanism or version of a recipe changes no draw that exists."""

import runpy
from dataclasses import replace

import numpy as np
import pytest

import repcause
from repcause import RepcauseError, TaskSource
from repcause_datasets.recipes import DEV, RECIPES, draw_dataset, recipe_named
from repcause_datasets.representations import pool_recipes
from repcause_datasets.representations.labels.balanced import MECHANISMS
from repcause_datasets.representations.pools import POOLS
from repcause_datasets.store import catalog
from repcause_datasets.store.parquet import content_hash, table_from_tasks

# The hashes of a few training, development and frozen tasks.
STREAMS = {
    "synthetic": ["2e46b6880ed6f916", "c37213276e2ff27f", "bda838b501603cd9"],
    "paper": ["359d5fce11762f7a", "f18c3473646d7bc1", "16148f3fcfed4867"],
    "probes": ["38ebfe75b3cec174", "74bbc3f3f69e41b4", "eadf6b3d98c911f1"],
    "embeddings": ["dac1684b44eaea18", "24ba71c9e2fb6241", "c2fa1afa76a7cfd6"],
}


def small_entry(name, **changes):
    return replace(catalog.find(name, "1"), per_graph=1, task_rows=20, **changes)


def streams(entry):
    training = table_from_tasks(TaskSource(entry.recipe).sample(30, 20), np.float16)
    tables = training, draw_dataset(entry, DEV), draw_dataset(entry, entry.version)
    return [content_hash(table)[:16] for table in tables]


@pytest.fixture
def additions(monkeypatch):
    """A sixth pool, a sixth mechanism, and a `probes@2` that uses the mechanism."""
    monkeypatch.setitem(POOLS, "sixth", POOLS["fashion"])
    monkeypatch.setitem(MECHANISMS, "sixth", MECHANISMS["free-rows"])
    # As if the two had been there when the recipes were imported.
    defined = runpy.run_path(pool_recipes.__file__)
    second = replace(
        defined["PROBES"], version=2, families=("speech", "letters"), mechanisms=("sixth", "shift")
    )
    for recipe in (defined["PROBES"], defined["EMBEDDINGS"], second):
        monkeypatch.setitem(RECIPES, recipe.label, recipe)


@pytest.mark.parametrize("name", STREAMS)
def test_additions_leave_every_stream_as_it_was(additions, name):
    assert streams(small_entry(name)) == STREAMS[name]


def test_probes_is_drawn_with_its_hash_after_the_additions(additions, drawn_anew):
    assert len(repcause.load("probes")) == 3000  # any other hash raises DamagedData


def test_a_bare_name_and_version_1_are_one_recipe(additions):
    assert recipe_named("probes@1") is recipe_named("probes")
    assert TaskSource("probes@1").recipe == "probes"
    assert streams(small_entry("probes", recipe="probes@1")) == STREAMS["probes"]


@pytest.mark.parametrize("label", ["probes", "probes@2", "probes/labels", "probes@2/labels"])
def test_a_label_names_its_recipe(additions, label):
    assert recipe_named(label).label == label
    assert TaskSource(label).subset(["speech"]).recipe == label


def test_a_second_version_draws_on_its_own_families_and_mechanisms(additions):
    entry = small_entry("probes", version="2", recipe="probes@2")
    training = TaskSource("probes@2").sample(12, 20).meta
    for meta in (training, draw_dataset(entry, DEV).to_pandas()):
        assert set(meta["family"]) == {"speech", "letters"}
        assert set(meta["mechanism"]) == {"sixth", "shift"}


def test_a_second_version_shares_no_stream_even_with_an_equal_first(monkeypatch):
    monkeypatch.setitem(RECIPES, "paper@2", replace(RECIPES["paper"], version=2))
    second = streams(small_entry("paper", version="2", recipe="paper@2"))
    assert len({*second, *STREAMS["paper"]}) == 6


def test_an_unlisted_version_is_refused():
    with pytest.raises(RepcauseError, match="Unknown recipe 'probes@7'"):
        TaskSource("probes@7")
