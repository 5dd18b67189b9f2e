import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from data.samples import flag_table
from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.managing.builds import open_source
from repcause_datasets.representations.labels import entropic
from repcause_datasets.representations.labels.balanced import mutual_information
from repcause_datasets.representations.labels.networks import draw_network
from repcause_datasets.representations.labels.splits import draw_splits
from repcause_datasets.representations.settings import NATURAL, BuildSettings
from repcause_datasets.store import catalog, parquet
from repcause_datasets.tasks import GRAPHS, Relation

SMALL = BuildSettings(train=300, test=200)


def splits_of(table, **changes):
    return draw_splits("flags", table, replace(SMALL, **changes)).to_pandas()


def grid(first, second, copies):
    a, b, _ = np.indices((first, second, copies)).reshape(3, -1)
    return pd.DataFrame({"image": range(len(a)), "a": a, "b": b})


@pytest.mark.parametrize(
    ("rows", "masses"),
    [
        ([[0.5, 0.3, 0.2], [0.2, 0.5, 0.3]], [0.5, 0.3, 0.2]),
        ([[0.6, 0.4], [0.5, 0.5]], [0.5, 0.4, 0.1]),
        ([[1, 0, 0], [0.25, 0.25, 0.5]], [0.5, 0.25, 0.25]),
    ],
)
def test_greedy_coupling_on_known_answers(rows, masses):
    assert entropic.greedy_coupling(np.array(rows)) == pytest.approx(masses)


def test_the_gap_on_known_answers():
    # Y = T(X) needs no noise. Back, one noise must serve a choice of two and a choice of three.
    joint = np.array([[1, 0], [1, 0], [0, 1], [0, 1], [0, 1]])
    back = entropic.entropy(np.array([2, 3]) / 5) + entropic.entropy(np.array([2, 2, 1, 1]) / 6)
    assert entropic.gap(joint) == pytest.approx(back - np.log2(5))
    assert entropic.direction(entropic.gap(joint)) == Relation.X_CAUSES_Y
    assert entropic.direction(entropic.gap(joint.T)) == Relation.Y_CAUSES_X
    assert entropic.gap(np.eye(4)) == pytest.approx(0)
    assert entropic.gap(np.outer([1, 2, 5], [3, 4])) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("classes", "count"), [((10, 3), 4000), ((3, 3), 250)])
def test_sampling_noise_gives_independent_labels_no_direction(classes, count):
    rng = np.random.RandomState(0)
    draws = [[rng.randint(size, size=count) for size in classes] for _ in range(40)]
    assert sum(entropic.direction(entropic.gap(pd.crosstab(*xy).values)) > 0 for xy in draws) > 10
    assert sum(entropic.direction_beyond_chance(*xy, rng) > 0 for xy in draws) <= 3


def test_a_real_direction_is_beyond_chance():
    rng = np.random.RandomState(0)
    x = rng.randint(5, size=2000)
    y = np.where(rng.rand(2000) < 0.95, x // 3, rng.randint(2, size=2000))
    assert entropic.direction_beyond_chance(x, y, rng) == Relation.X_CAUSES_Y
    assert entropic.direction_beyond_chance(y, x, rng) == Relation.Y_CAUSES_X


@pytest.mark.parametrize("seed", range(10))
def test_a_coupling_is_a_distribution_within_its_bounds(seed):
    rng = np.random.RandomState(seed)
    rows = rng.dirichlet(np.full(rng.randint(2, 9), 0.5), rng.randint(1, 9))
    masses, entropies = entropic.greedy_coupling(rows), list(map(entropic.entropy, rows))
    assert masses.sum() == pytest.approx(1)
    assert max(entropies) - 1e-9 <= entropic.entropy(masses) <= sum(entropies) + 1e-9


@pytest.mark.parametrize("graph", ["G1", "G3", "G4", "G6"])
def test_a_network_has_the_edges_of_its_graph_and_samples_its_joint(graph):
    rng = np.random.RandomState(0)
    network = draw_network(rng, graph, (4, 3), strength=0.8)
    edges = [
        np.ptp(t, axis=a).max() > 0 for t, a in [(network.x, 0), (network.y, 0), (network.y, 1)]
    ]
    is_confounded = graph in ("G4", "G6")
    assert edges == [is_confounded, is_confounded, graph in ("G1", "G4")]
    x, y = network.sample(rng, 100_000)
    assert pd.crosstab(x, y, normalize=True).to_numpy() == pytest.approx(network.joint, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shapes", "outfits", "3dshapes"])
def test_a_build_with_the_usual_settings_draws_the_splits_of_version_1(name):
    source = open_source(name)
    drawn = draw_splits(name, source.attributes, source.settings)
    assert parquet.content_hash(drawn) == catalog.find(f"{name}-splits", "1").hash


def test_the_rules_of_a_split():
    table = flag_table(3000)
    splits = splits_of(table).merge(table, on="image")
    for (graph, number), split in splits.groupby(["graph", "table"]):
        head, relation = split.iloc[0], GRAPHS[graph].relation
        assert split["part"].tolist() == ["train"] * 300 + ["test"] * 200
        assert split["image"].is_unique
        assert split.groupby("identity")["part"].nunique().max() == 1
        assert split["x"].equals(split[head["attribute_x"]])
        assert split["y"].equals(split[head["attribute_y"]])
        is_swapped = (number + (graph in ("G2", "G5"))) % 2
        assert head["attribute_x"] == ["top", "bottom"][is_swapped]
        gap = entropic.gap(pd.crosstab(split["x"], split["y"]).to_numpy())
        assert head["strength"] == pytest.approx(abs(gap), abs=1e-4)
        assert head["relation"] == relation
        assert head["entropic_relation"] == entropic.direction(gap)
        assert not relation or entropic.direction(gap) == relation


def test_the_stored_label_distribution_is_the_one_that_was_sampled():
    splits = loading.load("3dshapes-splits")
    split = splits[(splits["graph"] == "G5") & (splits["table"] == 1)]
    stored = json.loads(split["label_table"].iloc[0])
    joint = np.einsum("z,za,zab->ab", stored["p(z)"], stored["p(a|z)"], stored["p(b|z,a)"])
    assert stored["a"]["attribute"] == split["attribute_y"].iloc[0]
    seen = pd.crosstab(split["y"], split["x"], normalize=True)
    seen = seen.loc[stored["a"]["classes"], stored["b"]["classes"]]
    assert seen.to_numpy() == pytest.approx(joint, abs=0.015)


@pytest.mark.parametrize("classes", [(3, 3), (10, 4)])
def test_every_strength_can_be_drawn_and_dependence_grows_with_it(classes):
    table, shared = grid(*classes, copies=4000), []
    for strength in (0, 0.1, 0.4, 0.8, 1):
        splits = splits_of(
            table, strength=strength, tables=2, train=2000, graphs=("G1", "G4", "G6")
        )
        split = splits[(splits["graph"] == "G1") & (splits["table"] == 0)]
        joint = pd.crosstab(split["x"], split["y"], normalize=True).to_numpy()
        shared.append(mutual_information(joint))
    assert shared[0] < 0.05
    assert shared[1:] == sorted(shared[1:])
    assert split.groupby("x")["y"].nunique().max() == 1


@pytest.mark.parametrize("classes", [(2, 2), (10, 2)])
def test_two_classes_work_unless_the_effect_only_renames_them(classes):
    table = grid(*classes, copies=1000)
    splits = splits_of(table, graphs=("G1", "G4"), tables=2, train=1000)
    assert set(splits["entropic_relation"]) == {Relation.X_CAUSES_Y}
    with pytest.raises(InvalidInput, match="only renames them"):
        splits_of(table, strength=1)


def test_attributes_as_they_come_get_their_entropic_direction():
    table = grid(5, 1, copies=400).assign(b=lambda t: t["a"] < 2)
    splits = splits_of(table, graphs=(NATURAL,), tables=2)
    assert splits.groupby("attribute_x")["relation"].max().to_dict() == {"a": 1, "b": 2}


def test_a_cell_that_runs_out_is_named():
    table = flag_table(3000).query("top != 'red' or bottom != 'blue'")
    with pytest.raises(InvalidInput, match="cell top = 'red' and bottom = 'blue' runs out"):
        splits_of(table, train=1000)


def test_an_image_without_a_label_is_not_drawn():
    table = flag_table(6000)
    table.loc[::2, "top"], table.loc[::3, "identity"] = "", ""
    assert set(splits_of(table)["image"]) <= set(table["image"][1::2])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pair": ("top", "botom")}, "Did you mean 'bottom'"),
        ({"pair": ("top", "top")}, "two different attributes"),
        ({"train": 5000}, "train part needs 5,000 images"),
        ({"strength": 1.5}, "strength must be from 0 to 1"),
        ({"strength": float("nan")}, "strength must be from 0 to 1"),
        ({"graphs": ("G7",)}, "Unknown graph"),
    ],
)
def test_settings_that_cannot_work(changes, cause):
    with pytest.raises(InvalidInput, match=cause):
        splits_of(flag_table(), **changes)


def test_the_pair_named_the_other_way_round_draws_the_same_splits():
    table, options = grid(4, 4, 300), {"tables": 2, "graphs": ("G1",)}
    usual, turned = (splits_of(table, pair=tuple(pair), **options) for pair in ("ab", "ba"))
    columns = ["image", "x", "y", "attribute_x"]
    assert np.array_equal(usual.query("table == 1")[columns], turned.query("table == 0")[columns])


def test_a_stray_label_is_named_as_a_class_to_leave_out():
    table = grid(4, 4, 300)
    table.loc[0, "a"] = 7
    with pytest.raises(InvalidInput, match=r"a = '7'.*Leave a rare class out"):
        splits_of(table, graphs=("G1",), tables=1)
