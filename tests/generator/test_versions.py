"""A new pool, label mechanism or version of a recipe changes no draw that exists."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import repcause
from repcause import RepcauseError, TaskSource
from repcause.storing.result_files import read_provenances
from repcause_datasets.recipes import RECIPES, draw_dataset, recipe_named
from repcause_datasets.representations import pool_recipes
from repcause_datasets.representations.labels.balanced import MECHANISMS
from repcause_datasets.representations.pools import POOLS
from repcause_datasets.store import catalog
from repcause_datasets.store.parquet import content_hash, table_from_tasks

# The hashes of a few training, development and frozen tasks.
STREAMS = {
    "synthetic": ["2e46b6880ed6f916", "c37213276e2ff27f", "bda838b501603cd9"],
    "paper": ["359d5fce11762f7a", "f18c3473646d7bc1", "16148f3fcfed4867"],
    "probes@2": ["988b7a4fecf710dd", "c5c36c34f321b9cf", "988952ec729ad2c4"],
    "embeddings@2": ["71a1ff4ecf2bfd20", "5c8975e587d48b77", "8d0c38b8ba3c63b9"],
}


def small_entry(name, **changes):
    name, _, version = name.partition("@")
    return replace(catalog.find(name, version or "1"), per_graph=1, task_rows=20, **changes)


def streams(entry):
    training = table_from_tasks(TaskSource(entry.recipe).sample(30, 20), np.float16)
    tables = training, draw_dataset(entry, entry.dev_version), draw_dataset(entry, entry.version)
    return [content_hash(table)[:16] for table in tables]


@pytest.fixture
def additions(monkeypatch):
    """Another pool and another mechanism."""
    monkeypatch.setitem(POOLS, "sixth", POOLS["fashion"])
    monkeypatch.setitem(MECHANISMS, "sixth", MECHANISMS["free-rows"])
    # As if the two had been there when the recipes were imported.
    defined = runpy.run_path(pool_recipes.__file__)
    for name in ("PROBES", "EMBEDDINGS"):
        recipe = defined[name]
        monkeypatch.setitem(RECIPES, recipe.name, recipe)


@pytest.mark.parametrize("name", STREAMS)
def test_additions_leave_every_stream_as_it_was(additions, name):
    assert streams(small_entry(name)) == STREAMS[name]


@pytest.mark.slow
def test_probes_is_drawn_with_its_hash_after_the_additions(additions, drawn_anew):
    assert len(repcause.load("probes")) == 3000  # any other hash raises DamagedData


def test_a_bare_name_is_the_newest_recipe():
    assert (TaskSource("probes").recipe, TaskSource("synthetic@1").recipe) == (
        "probes@2",
        "synthetic",
    )
    with pytest.raises(RepcauseError, match="probes@1 is retired, and the commit 71c187c"):
        TaskSource("probes@1")


@pytest.mark.parametrize("label", ["probes@2", "probes@2/labels"])
def test_a_label_names_its_recipe(additions, label):
    assert recipe_named(label).label == label
    assert TaskSource(label).subset(["speech"]).recipe == label


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "printed"), [("synthetic", "synthetic@dev"), ("probes@2", "probes@2-dev")]
)
def test_load_opens_the_very_tasks_that_a_dev_run_scores(command, monkeypatch, label, printed):
    entries = [replace(entry, per_graph=min(entry.per_graph, 2)) for entry in catalog.entries()]
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    ran = command("run", "trace", "--dev", "--dataset", printed)
    assert f"lofo on {printed}:" in ran.out
    tasks, answers = repcause.load(printed), repcause.predictions("trace", "runs/dev")
    assert answers["id"].sort_values().tolist() == tasks.meta["id"].sort_values().tolist()
    (file,) = Path("runs/dev/results/trace").glob("*.parquet")
    assert read_provenances(file)[0].dataset_hash == content_hash(
        table_from_tasks(tasks, np.float16)
    )
    for spelling in (f"{printed.upper()}-quick", f"{label.partition('@')[0]}@dev"):
        np.testing.assert_array_equal(repcause.load(spelling).x, tasks.x)


@pytest.mark.parametrize("name", ["tuebingen@dev", "bayes-nets@dev", "probes@3-dev"])
def test_a_development_draw_that_does_not_exist_is_refused(name):
    with pytest.raises(RepcauseError, match=r"no development draw|Unknown development draw"):
        repcause.load(name)


def test_a_run_on_a_development_draws_name_is_pointed_to_the_flag(command):
    ran = command("run", "trace", "--dataset", "probes@2-dev")
    assert "`run --dev` take. Here, name probes@2" in ran.err


def test_a_second_version_shares_no_stream_even_with_an_equal_first(monkeypatch):
    monkeypatch.setitem(RECIPES, "paper", replace(RECIPES["paper"], version=2))
    second = streams(small_entry("paper", version="2", recipe="paper@2"))
    assert len({*second, *STREAMS["paper"]}) == 6


def test_an_unlisted_version_is_refused():
    with pytest.raises(RepcauseError, match="Unknown recipe 'probes@7'"):
        TaskSource("probes@7")


@pytest.mark.parametrize("slip", ["probes@dev-2", "probes@2-dev-qiuck"])
def test_a_mistyped_development_draw_is_not_taken_for_another(slip):
    with pytest.raises(RepcauseError, match="probes@2-dev"):
        repcause.load(slip)
