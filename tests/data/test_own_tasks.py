"""Tasks that a user brings, and the two real datasets of pairs."""

import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import repcause
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.readers.matrices import read_positions
from repcause_datasets.readers.outside import downloads, light_tunnel, tuebingen
from repcause_datasets.readers.own_tasks import read_folder
from repcause_datasets.store import cache, catalog

RNG = np.random.RandomState(0)
X, Y = RNG.randn(4, 12, 2).round(3), RNG.randn(4, 12, 1).round(3)
TASKS = {"x": X, "y": Y, "relation": [1, 2, 0, 1]}


def write_folder(folder, separator=" "):
    """Pair 1 has its cause first; pair 2 its effect, a counter as its cause, and a spare column."""
    folder.mkdir(parents=True)
    (folder / "pairmeta.txt").write_text("0001 1 2 3 3 0.5\n0002 2 2 1 1 1\n")
    for name in ("._pairmeta.txt", "._pair0001.txt"):  # as macOS adds them
        (folder / name).write_bytes(b"\0\5\26\7Mac OS X")
    np.savetxt(folder / "pair0001.txt", np.hstack([X[0], Y[0]]), delimiter=separator)
    spare = np.column_stack([np.arange(12), Y[1], np.full(12, np.nan)])
    np.savetxt(folder / "pair0002.txt", spare, delimiter=separator)
    return folder


def test_the_same_tasks_get_one_hash_in_every_form(data):
    np.savez("a.npz", **TASKS)
    np.savez("b.npz", X=X, Y=Y[..., 0], Relation=["X→Y", "y -> x", "None", "x_causes_y"])
    numbered = {f"{side}_{n}": TASKS[side][n] for side in "xy" for n in range(4)}
    np.savez("c.npz", **numbered, relation=[1.0, 2.0, 0.0, 1.0])
    pd.DataFrame(TASKS | {"x": X.tolist(), "y": Y.tolist()}).to_parquet("d.parquet")
    for file in ("a.npz", "b.npz", "c.npz", "d.parquet"):
        assert "4 tasks (1 none, 2 X→Y, 1 Y→X)" in data("import", "mine", file)
    assert len(loading.versions()["mine"]) == 1
    np.testing.assert_array_equal(repcause.load("mine").x, X.astype(np.float32))


def test_parquets_own_types_are_read_as_what_they_stand_for(data):
    from datasets import ClassLabel, Dataset

    np.savez("a.npz", **TASKS)
    tensors = {side: pa.FixedShapeTensorArray.from_numpy_ndarray(TASKS[side]) for side in "xy"}
    pq.write_table(pa.table(TASKS | tensors), "b.parquet")
    coded = Dataset.from_dict({"x": X.tolist(), "y": Y.tolist(), "relation": [0, 1, 2, 0]})
    classes = ClassLabel(names=["x->y", "y->x", "none"])
    coded.cast_column("relation", classes).to_parquet("c.parquet")
    for file in ("a.npz", "b.parquet", "c.parquet"):
        data("import", "mine", file)
    assert len(loading.versions()["mine"]) == 1


@pytest.mark.parametrize("kind", [list, pd.Categorical])
def test_a_missing_relation_is_not_none(data, kind):
    relation = kind(["x->y", None, "none", "y->x"])
    pd.DataFrame({"x": X.tolist(), "y": Y.tolist(), "relation": relation}).to_parquet("a.parquet")
    with pytest.raises(InvalidInput, match="'task-1': its relation is missing"):
        data("import", "mine", "a.parquet")


@pytest.mark.parametrize("separator", ",\t")
def test_an_index_column_does_not_shift_a_pairs_columns(data, separator):
    folder = write_folder(Path("pairs"))
    pd.DataFrame(np.hstack([X[0], Y[0]])).to_csv(folder / "pair0001.txt", sep=separator)
    with pytest.raises(InvalidInput, match="index=False"):
        data("import", "mine", folder)


def test_a_pairs_column_with_no_value_is_pointed_out(tmp_path, capsys):
    (file := tmp_path / "pair.txt").write_text("1.5\t\t2.5\n3.5\t\t4.5\n")
    assert read_positions(file, [0, 1], refuses_index=True).tolist() == [[1.5, 2.5], [3.5, 4.5]]
    assert "has a column with no value" in capsys.readouterr().err


def pair_file(separator, header="", row_name="", gap=None):
    rows = [list(map(str, row)) for row in np.hstack([X[0], Y[0], Y[1]])]
    if gap is not None:
        rows[2][gap] = ""
    lines = [row_name.format(2 * n + 1) + separator.join(row) for n, row in enumerate(rows)]
    return header.replace(" ", separator) + "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        *(pair_file(separator, "0 1 2 3\n") for separator in ",\t "),
        pair_file("\t", gap=3),
        pair_file("\t\t", "a b c d\n"),
        pair_file(";", "Results\n\na b c d\n").replace(".", ","),
    ],
    ids=range(6),
)
def test_a_pair_as_people_save_it(text):
    (write_folder(Path("pairs")) / "pair0001.txt").write_text(text)
    Path("pairs/pairmeta.txt").write_text("id,from,to,from,to,weight\n1,1,2,3,3,1\n")
    pairs = read_folder(Path("pairs"))
    assert (pairs["x"][0].tolist(), pairs["y"][0].tolist()) == (X[0].tolist(), Y[0].tolist())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pair_file(" ", '"a" "b" "c" "d"\n', '"{}" '), "row.names=FALSE"),
        (pair_file(",", '"" "a" "b" "c" "d"\n', '"{}",'), "row.names=FALSE"),
        (pair_file(" ", "a b c d\n", "{} "), "row.names=FALSE"),
        (pair_file(",", "id a b c d\n", "{},"), "only names the rows"),
        (pair_file("\t", gap=0), "line 3, column 1: the cell is empty"),
        (pair_file("\t", gap=1), "line 3, column 2: the cell is empty"),
        (pair_file(" ", gap=1), "line 3, column 4: this row has 3 cells"),
    ],
    ids=range(7),
)
def test_nothing_shifts_a_pairs_columns(text, cause):
    (write_folder(Path("pairs")) / "pair0001.txt").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        read_folder(Path("pairs"))


@pytest.mark.parametrize("name", ["rows", "DX"])
def test_a_column_that_is_named_like_a_size_is_not_replaced_in_silence(data, name):
    np.savez("a.npz", **TASKS, **{name: [1, 1, 2, 2]}, dy=[1] * 4)
    said = data("import", "mine", "a.npz")
    assert (f"Keeping {name.lower()!r} as" in said, "'dy'" in said) == (True, False)
    assert repcause.load("mine").meta[f"{name.lower()}_in_file"].tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize("separator", [" ", "\t", " \t", ",", ";"])
def test_a_folder_like_tuebingens(data, separator):
    data("import", "mine", write_folder(Path("pairs"), separator))
    tasks = repcause.load("mine")
    assert (tasks.relation.tolist(), tasks.meta["weight"].tolist()) == ([1, 2], [0.5, 1])
    assert (tasks.x[0].shape, tasks.x[1].ravel().tolist()) == ((12, 2), list(range(12)))


@pytest.mark.parametrize("suffix", ["npz", "parquet"])
@pytest.mark.parametrize("source", ["pairs", "even.npz"])
def test_an_export_imports_as_the_same_version(data, source, suffix):
    write_folder(Path("pairs"))
    np.savez("even.npz", **TASKS, site=list("aabb"), group=[7, 7, 8, 9])
    data("import", "mine", source)
    data("export", "mine", f"out.{suffix}")
    data("import", "again", f"out.{suffix}")
    assert loading.fetch("again").hash == loading.fetch("mine").hash


def test_a_colleague_pulls_the_same_dataset(data, hub, move_home):
    data("import", "mine", write_folder(Path("pairs")))
    mine = loading.fetch("mine")
    data("publish", "--repo", "lab/pairs", "--private", "mine")
    move_home()
    data("pull", "--repo", "lab/pairs", "mine")
    assert (loading.fetch("mine").hash, loading.fetch("mine").kind) == (mine.hash, "pairs")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "has no y"),
        ({"y": Y[:3]}, "x has 4, y has 3"),
        ({"y": Y[:, :11]}, "task 'task-0': x has 12 rows and y has 11"),
        ({"x": np.where(X[2, 5, 1] == X, np.nan, X)}, r"task 'task-2': x\[5, 1\] is nan"),
        ({"relation": [1, 2, -1, 1], "id": list("abcd")}, "task 'c': unknown relation '-1'"),
        ({"relation": 1}, "relation has 0. Even a single task"),
        ({"x": X[:, 0, 0]}, "an entry of x is one number"),
        ({"weights": [1, 2, 3, 4]}, "Name it weight"),
        ({"weight": [1, -1, 1, 1]}, "task 'task-1': its weight"),
        ({"weight": [0, 0, 0, 0]}, "every task has the weight 0"),
        ({"id": list("aabc")}, "two tasks have the id 'a'"),
        ({"x": X[:, :5], "y": Y[:, :5]}, "needs at least 10"),
        ({"x": np.array([X[0], X[1, :11], X[2], X[3]], object)}, "unpickled"),
    ],
)
def test_a_fault_names_its_task(data, change, message):
    np.savez("a.npz", **{k: v for k, v in (TASKS | change).items() if v is not None})
    with pytest.raises(InvalidInput, match=message):
        data("import", "mine", "a.npz")
    assert "mine" not in loading.names()


def test_a_catalog_name_takes_no_other_data(data):
    np.savez("a.npz", **TASKS)
    with pytest.raises(InvalidInput, match="another name"):
        data("import", "synthetic", "a.npz")
    with pytest.raises(DamagedData, match="is not tuebingen@1"):
        data("import", "tuebingen", write_folder(Path("pairs")))


def test_tuebingen_downloads_to_its_hash(data, authors, outside_data):
    archive, clone = io.BytesIO(), outside_data / "tuebingen"
    with zipfile.ZipFile(archive, "w") as packed:
        for file in (clone / tuebingen.FOLDER).glob("*"):
            packed.write(file, f"loci-{tuebingen.COMMIT}/{file.relative_to(clone)}")
    authors.files[f"/{tuebingen.REPOSITORY}/archive/{tuebingen.COMMIT}.zip"] = archive.getvalue()
    assert catalog.find("tuebingen", "1").hash in data("pull", "tuebingen")


def test_the_light_tunnel_downloads_to_its_hash(data, authors, outside_data):
    for name in (light_tunnel.GRAPH_FILE, light_tunnel.MEASUREMENTS_FILE):
        file = f"{light_tunnel.FOLDER}/{name}"
        content = (outside_data / "light-tunnel" / file).read_bytes()
        authors.files[f"/{light_tunnel.REPOSITORY}/raw/{light_tunnel.COMMIT}/{file}"] = content
    assert catalog.find("light-tunnel", "1").hash in data("pull", "light-tunnel")


def test_a_pinned_file_is_checked_named_and_kept(authors):
    url, sha256 = downloads.file_url("o/r", "c", "a b.csv"), hashlib.sha256(b"1,2").hexdigest()
    with pytest.raises(DatasetUnavailable, match=r"a%20b.csv: 404.* data import toy"):
        downloads.pinned_file("toy", url, sha256)
    authors.files["/o/r/raw/c/a b.csv"] = b"1,3"
    with pytest.raises(DamagedData, match=r"a%20b\.csv is not the file that toy pins"):
        downloads.pinned_file("toy", url, sha256)
    authors.files["/o/r/raw/c/a b.csv"] = b"1,2"
    downloads.pinned_file("toy", url, sha256).write_bytes(b"edited")
    assert downloads.pinned_file("toy", url, sha256).read_bytes() == b"1,2"
    authors.files.clear()
    kept = downloads.pinned_file("toy", url, sha256)
    assert downloads.checked_copy("toy", kept, sha256).read_bytes() == b"1,2"
    with pytest.raises(DamagedData, match=r"b\.csv is not the file that toy pins"):
        downloads.checked_copy("toy", kept, "0" * 64)
    with pytest.raises(InvalidInput, match=r"absent\.csv, which is missing"):
        downloads.checked_copy("toy", Path("absent.csv"), sha256)


def test_the_answer_keys_have_the_stated_design():
    pairs, tunnel = (cache.catalog_key(catalog.find(n, "1")) for n in ("tuebingen", "light-tunnel"))
    assert set(pairs.groupby("group")["weight"].sum().round(2)) == {0, 1}
    assert (len(pairs), pairs["rows"].max()) == (108, 1000)
    assert tunnel["relation"].value_counts().tolist() == [72, 72, 72]
    assert tunnel.query("relation == 0")["structure"].value_counts().tolist() == [36, 36]


def test_a_weak_edge_decides_no_pair_of_groups():
    edges = {("red", "ir_3"), ("red", "current"), ("pol_1", "angle_1"), ("pol_1", "ir_3")}
    pairs = light_tunnel.pairs_by_structure(edges)
    structure = {(a, b): name for name, found in pairs.items() for a, b in found}
    assert structure[("red",), ("ir_3", "vis_3")] == "arrow"
    assert structure[("current",), ("ir_3",)] == "common cause"
    assert structure[("red",), ("angle_1",)] == "independent"
    assert not {(("pol_1",), ("ir_3",)), (("angle_1",), ("ir_3",))} & structure.keys()
