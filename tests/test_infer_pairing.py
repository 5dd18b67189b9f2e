"""Rows are paired by their ids, or refused; never by position against their ids."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from repcause import RepcauseError
from repcause.inference import pairing
from repcause.studies.layers import _layers_and_labels
from sides import read_pair

RNG = np.random.RandomState(0)
X, Y = RNG.randn(2, 40, 2).round(4)
COUNT, SHUFFLE = np.arange(40), RNG.permutation(40)
KINDS = np.array(["wren", "tit"])[COUNT % 2]
IDS = {
    "id": COUNT,
    "ImageID": 10**18 + 7 * COUNT,
    "paper_id": [f"2204.{n:04d}1" for n in COUNT],
    "path": [f"a/{n}.png" for n in COUNT],
    "bird": [f"bird {n}" for n in COUNT],
    "day": pd.date_range("2020-01-01", periods=40).astype(str),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def side(values, **ids):
    return pd.DataFrame(values, columns=["a", "b"]).assign(**ids)


def saved(table, name, form):
    file, ids = f"{name}.{form}", table.drop(columns=["a", "b"])
    arrays = {n: np.array(column.tolist()) for n, column in ids.items()}
    arrays["v"] = table[["a", "b"]].to_numpy()
    if form == "csv":
        table.reset_index(drop=True).to_csv(file)
    elif form == "parquet":
        ids.assign(v=list(arrays["v"])).reset_index(drop=True).to_parquet(file)
    elif form == "jsonl":
        table.to_json(file, orient="records", lines=True)
    elif form == "npz":
        np.savez(file, **arrays)
    elif form == "h5":
        with h5py.File(file, "w") as stored:
            stored.update(
                {n: a.astype("S") if a.dtype.kind == "U" else a for n, a in arrays.items()}
            )
    else:
        return table.reset_index(drop=True)
    return f"{file}:v" if form in ("npz", "h5") else file


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "npz", "h5", "memory"])
def test_shuffled_rows_are_paired_by_their_ids(name, form):
    x = saved(side(X, **{name: IDS[name]}), "x", "csv")
    y = side(Y, **{name: IDS[name]}).iloc[SHUFFLE]
    found = read_pair(x, saved(y, "y", form))
    np.testing.assert_array_equal(found[:2], [X, Y])
    assert f"Paired the rows by {name!r} of x.csv" in found[2][0]


def test_ids_pair_under_other_names_in_an_index_and_beside_picked_columns():
    side(X, image_id=IDS["bird"], class_id=COUNT % 3).to_csv("x.csv", index=False)
    y = side(Y).set_axis(IDS["bird"]).iloc[SHUFFLE]
    np.testing.assert_array_equal(read_pair("x.csv:a,b", y)[:2], [X, Y])


@pytest.mark.parametrize(
    ("of_x", "of_y", "cause"),
    [
        ({"id": COUNT}, {"id": COUNT + 1}, "only x has 0"),
        ({"id": COUNT}, {"id": IDS["bird"]}, "do not match one to one"),
        ({"id": SHUFFLE.clip(1)}, {"id": COUNT}, "x repeats 1"),
        ({"file": IDS["path"]}, {"file": [f.upper() for f in IDS["path"]]}, "only x has 'a/0.png'"),
        ({"bird": IDS["bird"]}, {"bird": ["?", *IDS["bird"][1:]]}, "only x has 'bird 0'"),
        ({"patient_id": COUNT // 2}, {"patient_id": SHUFFLE // 2}, "in different orders"),
        ({"key": COUNT}, {"key": SHUFFLE}, "in different orders"),
        ({"id": SHUFFLE, "f": IDS["path"]}, {"id": COUNT, "f": IDS["path"]}, "in another"),
    ],
    ids=range(8),
)
def test_ids_that_do_not_match_one_to_one_are_refused(of_x, of_y, cause):
    with pytest.raises(RepcauseError, match=cause):
        read_pair(side(X, **of_x), side(Y, **of_y))


def test_what_names_no_items_pairs_nothing():
    ranks = [side(values.argsort(axis=0).argsort(axis=0)) for values in (X, Y)]
    np.testing.assert_array_equal(read_pair(*ranks)[:2], ranks)
    filtered = side(Y).set_axis(COUNT + COUNT // 9)
    np.testing.assert_array_equal(read_pair(side(X), filtered)[:2], [X, Y])
    texts = [pd.DataFrame({"text": [f"{v} {n}" for n in COUNT], "v": list(v)}) for v in (X, Y)]
    np.testing.assert_array_equal(read_pair(*texts)[:2], [X, Y])


@pytest.mark.parametrize("name", ["id", "path", "bird"])
@pytest.mark.parametrize("labelled", ["x", "y"])
def test_labels_follow_the_ids_of_either_side(name, labelled):
    pd.DataFrame({name: IDS[name], "kind": KINDS}).iloc[SHUFFLE].to_csv("l.csv", index=False)
    y = side(Y, **{name: IDS[name]})
    *_, labels, _ = pairing.read_pair(X, y, {labelled: "l.csv:kind"}, [])
    assert labels[labelled].tolist() == KINDS.tolist()


def test_labels_without_ids_follow_the_rows_of_their_own_side():
    x, y = side(X, id=COUNT), side(Y, id=COUNT).iloc[SHUFFLE].reset_index(drop=True)
    *_, labels, _ = pairing.read_pair(x, y, {"x": KINDS, "y": KINDS[SHUFFLE]}, [])
    assert labels["x"].tolist() == labels["y"].tolist() == KINDS.tolist()


def test_the_attributes_of_layers_follow_their_ids():
    np.savez("e.npz", layer_0=X, files=IDS["path"])
    table = pd.DataFrame({"image": IDS["path"], "kind": KINDS, "n": COUNT % 3})
    table.iloc[SHUFFLE].to_csv("t.csv", index=False)
    _, cells = _layers_and_labels(Path("e.npz"), Path("t.csv"), ("kind", "n"))
    assert cells["kind"].tolist() == KINDS.tolist()


def test_empty_rows_in_different_places_shift_nothing():
    for name, values, gap in (("x.csv", X, 3), ("y.csv", Y, 30)):
        side(values).mask(pd.Series(gap == COUNT), axis=0).to_csv(name, index=False)
    with pytest.raises(RepcauseError, match="empty rows in different places"):
        read_pair("x.csv", "y.csv")


def test_each_side_of_one_file_has_its_own_ids():
    ids = np.array(IDS["path"])
    np.savez("b.npz", x=X, y=Y[SHUFFLE], x_ids=ids, y_ids=ids[SHUFFLE, None], z=ids.astype(object))
    with h5py.File("b.h5", "w") as file:
        file.update({"a/v": X, "a/ids": COUNT, "b/v": Y[SHUFFLE], "b/ids": SHUFFLE})
    for sides in (("b.npz:x", "b.npz:y"), ("b.h5:a/v", "b.h5:b/v")):
        np.testing.assert_array_equal(read_pair(*sides)[:2], [X, Y])
    np.savez("b.npz", x=X, y=Y[SHUFFLE], one=ids, two=ids[SHUFFLE])
    with pytest.raises(RepcauseError, match="as x_ids"):
        read_pair("b.npz:x", "b.npz:y")


@pytest.mark.parametrize(
    "keys", [{"subject": COUNT // 5, "trial": COUNT % 5}, {"time": COUNT / 8 + 0.01}], ids=str
)
def test_shared_columns_pair_the_rows_if_left_out_and_are_refused_as_coordinates(keys):
    x, y = side(X, **keys), side(Y, **keys).iloc[SHUFFLE].reset_index(drop=True)
    x.to_csv("x.csv", index=False)
    y.to_parquet("y.parquet")
    np.testing.assert_array_equal(read_pair("x.csv:a,b", "y.parquet:a,b")[:2], [X, Y])
    indexed = [table.set_index(list(keys)) for table in (x, y)]
    np.testing.assert_array_equal(read_pair(*indexed)[:2], [X, Y])
    with pytest.raises(RepcauseError, match="in different orders"):
        read_pair("x.csv", "y.parquet")


def test_names_beside_picked_columns_must_match_too():
    side(X, file=IDS["path"]).to_csv("x.csv", index=False)
    side(Y, name=[f"img{n}" for n in SHUFFLE]).to_csv("y.csv", index=False)
    with pytest.raises(RepcauseError, match="do not match one to one"):
        read_pair("x.csv", "y.csv:a,b")


def test_the_paths_in_a_column_of_images_are_ids():
    images = [{"bytes": b"", "path": path} for path in IDS["path"]]
    x, y = (pd.DataFrame({"image": images, "v": list(values)}) for values in (X, Y))
    np.testing.assert_array_equal(read_pair(x, y.iloc[SHUFFLE].reset_index(drop=True))[:2], [X, Y])
