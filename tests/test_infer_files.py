"""What `infer` reads: the formats that people save embeddings in, identifiers, and labels."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from repcause import RepcauseError, infer
from sides import read_pair, through_probes

X, Y = np.random.RandomState(0).randn(2, 60, 3).round(4)
FRAME = pd.DataFrame(X).add_prefix("d")
VECTORS = pd.DataFrame({"text": "a text", "embedding": list(X)})


def to_hdf5(path):
    with h5py.File(path, "w") as file:
        file["model/vectors"] = X


def to_disk(path):
    from datasets import Dataset

    Dataset.from_pandas(VECTORS).save_to_disk(path)


WRITERS = {
    "x.csv.gz": FRAME.to_csv,
    "x.csv.bz2": FRAME.to_csv,
    "x.csv.xz": FRAME.to_csv,
    "x.csv.zip": FRAME.to_csv,
    "x.jsonl": lambda path: VECTORS.to_json(path, orient="records", lines=True),
    "x.parquet": pd.DataFrame({"embedding": X[:, None].tolist()}).to_parquet,
    "x.feather": FRAME.to_feather,
    "x.arrow": VECTORS.to_feather,
    "x.h5": to_hdf5,
    "saved": to_disk,
    "x.npz": lambda path: sparse.save_npz(path, sparse.csr_array(X)),
    "x.npy": lambda path: np.save(path, X[:, None]),
    "x.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_matrix(tmp_path, name):
    WRITERS[name](str(tmp_path / name))
    np.testing.assert_array_equal(read_pair(tmp_path / name, Y)[0], X)


def test_another_format_is_refused_by_name(tmp_path):
    (tmp_path / "x.xlsx").write_bytes(b"PK")
    with pytest.raises(RepcauseError, match="is an Excel"):
        read_pair(tmp_path / "x.xlsx", Y)


def test_the_size_of_an_archived_array_is_checked_before_it_is_loaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("x.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 1000)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(RepcauseError, match="the limits are"):
        read_pair(tmp_path / "x.npz", Y)


def test_a_masked_cell_is_treated_as_nan():
    with pytest.raises(RepcauseError, match="x, row 4, column 1: the cell is empty or NaN"):
        read_pair(np.ma.masked_equal(X, X[4, 1]), Y)


@pytest.mark.parametrize(
    "other", [lambda frame: frame[::-1], lambda frame: frame.sort_values("d0")]
)
def test_a_range_index_must_agree_with_the_other_index(tmp_path, other):
    FRAME.to_parquet(tmp_path / "x.parquet")
    other(np.cos(FRAME)).to_parquet(tmp_path / "y.parquet")
    with pytest.raises(RepcauseError, match="different orders"):
        read_pair(tmp_path / "x.parquet", tmp_path / "y.parquet")


@pytest.mark.parametrize("name", ["ImageID", "imageId", "Image ID", "imageid", "row_number"])
@pytest.mark.parametrize("is_file", [False, True])
def test_an_identifier_is_left_out_by_name(tmp_path, name, is_file):
    frame = FRAME.assign(grid=Y[:, 0], **{name: np.arange(60)[::-1] + 7})
    frame.to_csv(tmp_path / "x.csv", index=False)
    x, _, notes = read_pair(tmp_path / "x.csv" if is_file else frame, Y)
    assert (x.shape, repr(name) in notes[0]) == ((60, 4), True)


def test_an_identifier_is_noticed_by_its_values():
    numbers = 3 * np.arange(60)[::-1, None]
    for other in (numbers, numbers[::-1]):
        with pytest.raises(RepcauseError, match="hold the same numbers"):
            read_pair(np.hstack([X, numbers]), np.hstack([other, Y]))
    assert "the column '3' counts as a coordinate" in read_pair(np.hstack([X, numbers]), Y)[2][0]


LABELS = np.where(X[:, 0] > 0, "ankle boot", "bag")
LABEL_FILES = {
    "l.npy": lambda: np.save("l.npy", LABELS),
    "l.txt": lambda: Path("l.txt").write_text("\n".join(LABELS)),
    "l.csv": lambda: pd.Series(LABELS, name="kind").to_csv("l.csv", index=False),
    "l.csv:Kind": lambda: FRAME.assign(kind=LABELS).to_csv("l.csv"),
}


@pytest.mark.parametrize("spec", LABEL_FILES)
def test_labels_from_a_file_give_the_same_probe_and_other_rows_are_judged(command, spec):
    LABEL_FILES[spec]()
    notes = []
    x, y, *_ = through_probes(X, Y, {"x": spec}, notes)
    np.testing.assert_array_equal(x, through_probes(X, Y, {"x": list(LABELS)}, [])[0])
    assert (x.shape, y.shape, "fitted on 20 rows" in notes[0]) == ((40, 1), (40, 3), True)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS[1:], "y_labels has 59"),
        (X[:, 0], "60 different values"),
        ([None] * 60, "0 different values"),
    ],
)
def test_faulty_labels_are_named(labels, message):
    with pytest.raises(RepcauseError, match=message):
        through_probes(X, Y, {"y": labels}, [])


def test_labels_in_another_order_are_refused_or_doubted():
    with pytest.raises(RepcauseError, match="different orders"):
        infer(FRAME, Y, x_labels=pd.Series(LABELS)[::-1])
    assert "better than guessing" in through_probes(X, Y, {"x": LABELS[::-1]}, [])[2][0]
    assert not through_probes(X, Y, {"x": LABELS}, [])[2]


def test_an_arrow_into_the_only_probed_side_is_doubted():
    rng = np.random.RandomState(0)
    x = rng.uniform(-2, 2, (600, 4))
    y = np.tanh(x @ rng.randn(4, 4)) + 0.2 * rng.randn(600, 4)
    found = infer(x, y, y_labels=y[:, 0] > 0)
    assert (found.probabilities.argmax(), "one side alone" in str(found.doubts)) == (1, True)
