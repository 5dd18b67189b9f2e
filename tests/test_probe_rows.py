"""The labels and the rows of a probe, in `infer` and `study layers` alike."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from repcause import RepcauseError
from repcause_datasets.readers.attributes import ColumnMap, read_attributes
from repcause_datasets.readers.labels import parse_labels
from repcause_datasets.representations import probed_tasks
from repcause_datasets.representations.probes import item_numbers
from sides import classes_of, through_probes

SPELLINGS = ["a", "a ", "caf\u00e9", "cafe\u0301", "NA", "", "none", " a"]
CODES = [0, 0, 1, 1, -1, -1, 2, 0]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def design(monkeypatch):
    """With few tasks, of independent labels: finding real label tables takes seconds."""

    def even_tables(rng, graphs, shapes):
        (shape,) = shapes
        return np.full((len(graphs), *shape), 1 / np.prod(shape)), []

    monkeypatch.setattr(probed_tasks, "TASKS_A_GRAPH", 1)
    monkeypatch.setattr(probed_tasks, "balanced_joints", even_tables)
    return lambda a, b, *layers: probed_tasks.design(
        pd.Series(a, name="a"), pd.Series(b, name="b"), 0, layers
    )


def test_both_commands_read_the_same_classes_and_say_so(design, capsys):
    notes = []
    assert classes_of(SPELLINGS * 150, "'a'", 1200, notes).tolist() == CODES * 150
    assert notes == [
        r"'a' has both 'a' and 'a ' and ' a'; both 'café' and 'cafe\u0301', "
        "which print the same and become one class.",
        "Left out the rows whose label in 'a' is missing ('NA', empty): 300 of 1,200.",
    ]
    plan = design(SPELLINGS * 150, ["u", "v", "w"] * 400)
    assert (plan.labels[0].tolist(), capsys.readouterr().err.splitlines()) == (CODES * 150, notes)


def test_numbers_bytes_and_pythons_missing_values():
    labels = [1, 1.0, b"1", "01", -1, None, np.nan, pd.NA, "cat", "Na"]
    found = parse_labels(labels, "a", [])
    assert found.tolist() == ["1", "1", "1", "01", "-1", "", "", "", "cat", "Na"]


@pytest.mark.parametrize("alike", [("A", "a"), ("cat", "cat."), ("x2", "x²"), ("Maße", "Masse")])
def test_labels_that_may_be_one_class_or_two_are_refused(alike):
    with pytest.raises(RepcauseError, match="both {!r} and {!r}, which may be".format(*alike)):
        parse_labels([*alike, "b"], "a", [])


@pytest.mark.parametrize("dtype", [str, bytes])
def test_a_masked_text_is_a_missing_label(dtype):
    labels = np.ma.array(["cat", "dog", "?"] * 20, dtype, mask=[False, False, True] * 20)
    assert classes_of(labels, "x_labels", 60, []).tolist() == [0, 1, -1] * 20


def test_a_class_label_of_minus_one_is_missing():
    from datasets import ClassLabel, Dataset

    codes = [0, 1, -1] * 20
    images = [f"{number}.png" for number in range(60)]
    table = Dataset.from_dict({"image": images, "label": codes, "plain": codes})
    table = table.cast_column("label", ClassLabel(names=["cat", "dog"]))
    table.to_parquet("t.parquet")
    table.save_to_disk("saved")
    for given in ("t.parquet:label", "saved:label", table["label"]):
        assert classes_of(given, "x_labels", 60, []).tolist() == codes
    assert classes_of("t.parquet:plain", "x_labels", 60, []).tolist() == [1, 2, 0] * 20
    assert read_attributes(Path("t.parquet"), ColumnMap())["label"].to_pylist()[:3] == [
        "0",
        "1",
        "",
    ]


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("l.txt", "a\n\nb\n" * 10),
        ("l.txt", "kind\n" + "a\n\nb\n" * 10),
        ("l.txt", "a\n" + "a\nNA\nb\n" * 10),
        ("l.txt", 'My labels\n""\nkind\n' + 'a\n""\nb\n' * 10),
        ("l.txt:kind", "kind,n\n" + "a,1\n,\nb,2\n" * 10),
        ("l.txt:kind", "kind,n\n,\n" + "a,1\n,3\nb,2\n" * 10),
    ],
    ids=range(6),
)
def test_a_gap_in_a_file_of_labels_shifts_no_row(spec, text):
    Path("l.txt").write_text(text)
    assert classes_of(spec, "x_labels", 30, []).tolist() == [0, -1, 1] * 10


def test_a_first_line_that_means_no_label_is_no_header():
    Path("l.txt").write_text("NA\n" + "a\nb\n" * 15)
    assert classes_of("l.txt", "x_labels", 31, []).tolist() == [-1, *[0, 1] * 15]


@pytest.mark.parametrize("text", ["kind\n" + "a\nb\n" * 14 + "a", "kind\n" + "a\nb\n" * 15 + "a"])
def test_a_list_of_another_length_is_refused(text):
    Path("l.txt").write_text(text)
    with pytest.raises(RepcauseError, match=r"x has 30 rows and l\.txt has"):
        classes_of("l.txt", "x_labels", 30, [])


def test_rows_without_a_label_are_neither_fitted_nor_judged():
    x, y = np.random.RandomState(0).randn(2, 90, 3)
    labels = np.where(x[:, 0] > 0, "u", "v")
    with_gaps = through_probes(x, y, {"x": [*labels[:60], *["NA"] * 30]}, [])
    np.testing.assert_equal(with_gaps, through_probes(x[:60], y[:60], {"x": labels[:60]}, []))


@pytest.mark.parametrize("rounding", [0, 1e-5])
def test_copies_do_not_flatter_a_probe_of_noise(design, rounding):
    rng = np.random.RandomState(0)
    item = rng.permutation(np.arange(1200) // 4)
    noise = rng.randn(300, 150)[item] + rounding * rng.randn(1200, 150)
    a, b = rng.randint(4, size=(2, 300))[:, item]

    plan = design(a, b, rng.randn(1200, 2), noise)
    assert not np.isin(item[plan.spare], item[plan.fitted]).any()
    assert max(plan.read(noise, 0)[1]) < 0.35
    assert all(len(set(item[rows])) == len(rows) for rows in plan.drawn[0])
    assert "These are 300" in plan.caveat

    _, _, doubts, _ = through_probes(noise, rng.randn(1200, 2), {"x": a}, notes := [])
    assert "hardly better than guessing" in doubts[0]
    assert notes[0].endswith("900 of 1,200.")


def test_the_study_finds_the_copies_and_says_that_the_items_are_few(command, design):
    rng = np.random.RandomState(0)
    table = pd.DataFrame(rng.randint(4, size=(300, 2)).repeat(4, axis=0), columns=["a", "b"])
    table.mask(table.index.to_series() == 5, axis=0).to_csv("items.csv", index=False)
    np.savez("e.npz", noise=rng.randn(300, 150).repeat(4, axis=0))
    files = "--embeddings", "e.npz", "--attributes", "items.csv", "--out", "s"
    ran = command("study", "layers", *files, "--pair", "a", "b", "--method", "constant")
    assert "missing (empty): 1 of 1,200" in ran.err
    assert pd.read_csv("s/study.csv")["probe_accuracy_x"].max() < 0.35
    assert "too few to tell a weak model" in Path("s/study.md").read_text()


def test_vectors_that_stand_for_classes_are_no_copies():
    rng = np.random.RandomState(0)
    layers = [np.eye(20)[np.arange(200) % 20], np.ones((200, 9)), rng.randn(200, 1)]
    layers.append(np.vstack([np.zeros((50, 9)), rng.randn(150, 9)]))
    assert (item_numbers(layers, 200, 20, notes := []).tolist(), notes) == ([*range(200)], [])


@pytest.mark.parametrize(("items", "is_said"), [(1700, True), (3000, False)])
def test_too_few_items_are_said_to_be(design, items, is_said):
    plan = design(*np.random.RandomState(0).randint(10, size=(2, items)))
    assert ("too few to tell a weak model" in plan.caveat) == is_said
