"""No column is dropped or added in silence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repcause import RepcauseError, infer
from repcause.inference.evidence import index_doubts
from sides import read_pair

X, Y = np.random.RandomState(0).randn(2, 60, 2).round(4)
COUNT = np.arange(60)
FRAME = pd.DataFrame(X, columns=["a", "b"])
WRITERS = {
    "t.csv": lambda table: table.to_csv("t.csv", index=False),
    "t.parquet": lambda table: table.to_parquet("t.parquet"),
    "t.jsonl": lambda table: table.to_json("t.jsonl", orient="records", lines=True),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, file):
    WRITERS[file](table)
    return file


@pytest.mark.parametrize("form", [*WRITERS, "memory", "savetxt"])
def test_a_named_column_that_counts_is_kept_and_refused_if_both_sides_have_it(form):
    given = table = pd.DataFrame({"dose": COUNT, "a": X[:, 0]})
    if form == "savetxt":
        np.savetxt(given := "t.txt", table, header="dose a")
    elif form in WRITERS:
        given = saved(table, form)
    x, _, (note,) = read_pair(given, Y)
    assert (x.tolist(), "'dose' counts as a coordinate" in note) == (table.values.tolist(), True)
    with pytest.raises(RepcauseError, match="hold the same numbers"):
        read_pair(given, table.assign(a=Y[:, 0]))


@pytest.mark.parametrize("form", [*WRITERS, "memory"])
@pytest.mark.parametrize("name", ["index", "ID", "uv_index", "sample_no"])
@pytest.mark.parametrize("values", [Y[:, 0], COUNT % 11], ids=["fractions", "repeats"])
def test_a_measurement_is_kept_whatever_its_name(form, name, values):
    table = FRAME.assign(**{name: values})
    x, _, _ = read_pair(saved(table, form) if form in WRITERS else table, Y)
    assert x.tolist() == table.values.tolist()


def test_a_first_column_that_counts_is_refused_with_the_columns_to_pick():
    FRAME.to_csv("t", header=False)
    with pytest.raises(RepcauseError, match="as in t:2,3"):
        read_pair("t", Y)
    assert read_pair("t:2,3", Y)[0].tolist() == X.tolist()
    assert read_pair("t:1,3", Y)[0].tolist() == np.column_stack([COUNT, X[:, 1]]).tolist()


def test_a_column_that_may_be_an_index_leaves_the_verdict_undecided():
    rng, dose = np.random.RandomState(0), np.arange(200)
    file = saved(pd.DataFrame({"dose": dose, "noise": rng.randn(200)}), "t.csv")
    found = infer(file, np.sin(dose / 40))
    assert (found.dependent, "may be an index" in found.doubts[0]) == (True, True)


@pytest.mark.parametrize(
    ("column", "doubts"),
    [(COUNT[::-1] + 7, 1), (COUNT**2, 1), (COUNT * 37 % 101, 0), (COUNT / 2, 0)],
)
def test_what_may_be_an_index(column, doubts):
    assert len(index_doubts(X, np.column_stack([Y, column]))) == doubts


INDEXED = {
    "pandas": lambda: FRAME.to_csv("t"),
    "R": lambda: FRAME.set_axis(3 * COUNT).to_csv("t", index_label=False),
    "readr": lambda: FRAME.to_csv("t", index_label="...1"),
    "Parquet's index": lambda: FRAME.set_axis(COUNT**2).to_parquet("t"),
    "a named index": lambda: FRAME.set_axis(pd.Index(COUNT**2, name="key")).to_parquet("t"),
}


@pytest.mark.parametrize("form", INDEXED)
def test_an_index_is_dropped_with_a_note(form):
    INDEXED[form]()
    x, _, (note,) = read_pair("t", Y)
    assert (x.tolist(), note.endswith("only names the rows.")) == (X.tolist(), True)


@pytest.mark.parametrize("file", ["t.parquet", "t.jsonl"])
def test_numbers_beside_vectors_are_left_out_with_a_note(file):
    table = pd.DataFrame({"label": COUNT % 2, "emb": X.tolist(), "words": [["a"]] * 60})
    x, _, (note,) = read_pair(saved(table, file), Y)
    assert (x.tolist(), note.endswith("left out 'label', 'words'.")) == (X.tolist(), True)
    assert "joined the vectors" in read_pair(saved(table.assign(more=Y.tolist()), file), Y)[2][1]


def test_tokens_beside_vectors_are_no_coordinates():
    table = pd.DataFrame({"emb": X.tolist(), "input_ids": [[7] * (1 + n % 3) for n in COUNT]})
    x, _, (note,) = read_pair(saved(table, "t.parquet"), Y)
    assert (x.tolist(), note.endswith("left out 'input_ids'.")) == (X.tolist(), True)


def test_a_label_among_plain_columns_is_pointed_out():
    x, _, (note,) = read_pair(saved(FRAME.assign(Label=COUNT % 2), "t.csv"), Y)
    assert (x.shape, "'Label' counts as a coordinate" in note) == ((60, 3), True)


@pytest.mark.parametrize("file", WRITERS)
def test_one_column_is_picked_by_its_name(file):
    saved(FRAME.assign(id=COUNT, kind="#1, a cat", gap=np.nan)[::-1], file)
    x, y, notes = read_pair(f"{file}:B", f"{file}:id")
    assert (x.tolist(), y.ravel().tolist(), notes) == (X[::-1, 1:].tolist(), [*COUNT[::-1]], [])
    assert read_pair(f"{file}:b, a", Y)[0].tolist() == X[::-1, ::-1].tolist()
    with pytest.raises(RepcauseError, match="Did you mean 'kind'"):
        read_pair(f"{file}:kin", Y)
    with pytest.raises(RepcauseError, match=r"(line [12]|row 1), column 'kind'"):
        read_pair(f"{file}:kind", Y)


def test_a_row_that_is_skipped_is_named(capsys):
    rows = [f"{a},{b}" for a, b in X]
    Path("t.csv").write_text("\n".join(["a,b", rows[0], ",", "#1,2", "# a remark", *rows[1:]]))
    assert read_pair("t.csv", Y)[0].tolist() == X.tolist()
    assert capsys.readouterr().err.splitlines() == [
        "Skipped line 4 of t.csv, as it starts with #.",
        "Skipped line 3 of t.csv, as its cells are empty.",
    ]
