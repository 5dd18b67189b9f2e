import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

import repcause
from repcause import Relation
from repcause.intervals import wilson_interval
from repcause_datasets.errors import InvalidInput
from repcause_datasets.reduction import principal_axes
from repcause_datasets.tasks import standardise

RNG = np.random.RandomState(0)
X = RNG.uniform(-2, 2, (600, 4)).astype(np.float32)
Y = (np.tanh(X @ RNG.randn(4, 3)) + 0.1 * RNG.randn(600, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def verdict():
    return repcause.infer(X, Y)


def test_it_finds_the_direction_and_mirrors_a_swap(verdict):
    assert (verdict.relation, verdict.dependent, verdict.undecided) == (
        Relation.X_CAUSES_Y,
        True,
        False,
    )
    assert (verdict.subsets, verdict.subset_rows, verdict.shares[1]) == (1, 600, 1)
    swapped = repcause.infer(Y, X)
    np.testing.assert_allclose(swapped.probabilities, verdict.probabilities[[0, 2, 1]])
    assert swapped.direction == pytest.approx(1 - verdict.direction)
    assert (verdict.direction > 0.6, swapped.explained[::-1]) == (True, verdict.explained)


def test_sorted_rows_give_the_same_verdict(verdict):
    order = np.argsort(Y[:, 0])
    np.testing.assert_array_equal(
        repcause.infer(X[order], Y[order]).probabilities, verdict.probabilities
    )


def test_independent_sides_have_no_relation():
    found = repcause.infer(X, Y[::-1])
    assert (found.probabilities.argmax(), found.dependent) == (Relation.NONE, False)
    assert (found.direction, max(found.explained) < 0.02) == (0.5, True)


def test_one_subset_is_thin_evidence():
    assert repcause.infer(X[:60], Y[:60]).undecided


def test_wide_embeddings_with_dead_units_lose_only_those():
    rng = np.random.RandomState(1)
    x, y = (np.maximum(v @ rng.randn(v.shape[1], d) + 1, 0) for v, d in ((X, 300), (Y, 128)))
    x[:, :20] = 0
    found = repcause.infer(x, y)
    assert found.probabilities.argmax() == Relation.X_CAUSES_Y
    assert "Dropped the constant columns of x: 20 of 300." in found.notes
    assert "Reduced" not in str(found.notes)


WRITERS = {
    "npy": np.save,
    "npz": lambda path, v: np.savez(path, embeddings=v),
    "safetensors": lambda path, v: save_file({"z": torch.tensor(v)}, path),
    "parquet": lambda path, v: pd.DataFrame(v).add_prefix("d").to_parquet(path),
    "csv": lambda path, v: pd.DataFrame(v).to_csv(path),
    "tsv": lambda path, v: pd.DataFrame(v).to_csv(path, sep="\t", header=False, index=False),
    "txt": lambda path, v: np.savetxt(path, v, header="my embeddings"),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_file_type_gives_the_arrays_verdict(command, verdict, suffix):
    for name, values in (("x", X), ("y", Y)):
        WRITERS[suffix](f"{name}.{suffix}", values)
    found = json.loads(command("infer", f"x.{suffix}", f"y.{suffix}", "--json").out)
    assert found["relation"] == "x_causes_y"
    assert found["direction"] == pytest.approx(verdict.direction, abs=1e-3)
    np.testing.assert_allclose(found["probabilities"], verdict.probabilities, atol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: torch.tensor(v, requires_grad=True),
        lambda v: pd.DataFrame(v).reset_index(),
        lambda v: pd.Series(list(v)),
        lambda v: v.tolist(),
        lambda v: pd.DataFrame({"v": list(v), "w": 1.0}),
        lambda v: list(torch.tensor(v, requires_grad=True)),
        lambda v: pd.DataFrame(v).assign(image_id=np.arange(len(v)) * 7),
    ],
)
def test_every_container_gives_the_arrays_verdict(verdict, convert):
    found = repcause.infer(convert(X), convert(Y))
    np.testing.assert_allclose(found.probabilities, verdict.probabilities, atol=1e-4)


def test_scalars_by_name_from_one_archive_with_another_method(command):
    np.savez("both.npz", a=X[:, 0], b=X[:, 0] ** 2 + 0.1 * X[:, 1])
    assert "Choose one: both.npz:NAME" in command("infer", "both.npz", "both.npz").err
    ran = command("infer", "both.npz:b", "both.npz:a", "--method", "reci")
    assert "reci finds that both.npz:a causes both.npz:b." in ran.out
    assert ran.out.count("Observational data") == 1
    assert "Fitting reci" in ran.err


def test_a_method_of_fixed_dimension_gets_sides_of_that_dimension():
    found = repcause.infer(X, Y, method="ncc", settings={"steps": 3})
    assert found.notes == ("Reduced x from 4 columns to 3 principal components for ncc.",)


def with_cell(value, dtype=float):
    values = Y.astype(dtype)
    values[17, 2] = value
    return values


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:599], "x has 600 rows and y has 599"),
        (Y.T, "transposed"),
        (with_cell(np.nan), "y, row 17, column 2: the cell is empty or NaN"),
        (with_cell(np.inf), "y, row 17, column 2: 'inf' is not a finite"),
        (
            pd.DataFrame(with_cell("n/a", object), columns=list("abc")),
            "row 17, column 'c': 'n/a'",
        ),
        (X, "identical"),
        ((2 * X + 1).astype(np.float16), "identical"),
        (np.ones((600, 2)), "y is constant"),
        (Y.reshape(600, 3, 1), "one row of numbers an item"),
        (Y * 1j, "not real numbers"),
        ("missing.npy", "missing.npy is missing"),
    ],
)
def test_bad_input_is_named_with_its_place(y, message):
    with pytest.raises(repcause.RepcauseError, match=message):
        repcause.infer(X, y)


def test_too_few_rows_and_misaligned_frames_are_refused():
    with pytest.raises(ValueError, match="Too few rows: x has 5"):
        repcause.infer(X[:5], Y[:5])
    with pytest.raises(ValueError, match="different orders"):
        repcause.infer(pd.DataFrame(X), pd.DataFrame(Y)[::-1])


def test_a_pickle_is_never_loaded(command, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save("x.npy", np.array([Trap()]))
    np.savez("x.npz", np.array([Trap()]))
    torch.save(Trap(), "x.pt")
    for file in ("x.npy", "x.npz", "x.pt"):
        assert "pickle" in command("infer", file, file).err
    assert not (tmp_path / "ran").exists()


def test_the_wilson_interval_on_a_known_value():
    assert wilson_interval(0.8, 10) == pytest.approx((0.490, 0.943), abs=1e-3)


def test_an_undecided_verdict_names_no_relation(command):
    found = repcause.infer(X[:60], Y[:60])
    assert (found.relation.name, found.relation in list(Relation)) == ("UNDECIDED", False)
    assert repr(found).startswith("Verdict(UNDECIDED, doubts=(")
    np.savez("both.npz", x=X[:60], y=Y[:60])
    sides = "infer", "both.npz:x", "both.npz:y"
    assert json.loads(command(*sides, "--json").out)["relation"] == "undecided"
    assert "Decided" not in command(*sides).out


def test_a_column_of_classes_may_start_with_zero(command):
    np.save("x.npy", X[:100])
    np.savetxt("y.txt", np.digitize(X[:100, 0], [X[0, 0] + 1e-3, 1.5]), fmt="%d")
    assert json.loads(command("infer", "x.npy", "y.txt", "--json").out)["dependent"]


def test_the_leading_components_are_those_of_a_full_decomposition():
    rng = np.random.RandomState(0)
    values = standardise(rng.randn(300, 5) @ rng.randn(5, 80) + rng.randn(300, 80))
    scores, sizes, _ = np.linalg.svd(values, full_matrices=False)
    found = values @ principal_axes(values, 4)
    np.testing.assert_allclose(np.abs(found), np.abs(scores * sizes)[:, :4], atol=1e-2)


def test_fewer_rows_than_components_still_get_a_verdict():
    x, y = np.random.RandomState(0).randn(2, 20, 200)
    assert repcause.infer(x, y).undecided


def test_a_dependence_is_found_in_a_short_table_of_repeated_measures():
    rng = np.random.RandomState(0)
    day = np.tile(np.arange(10), 9)
    delay = day + np.repeat(rng.randn(9), 10) + 0.3 * rng.randn(90)
    found = repcause.infer(day, delay)
    assert ("series in time" in str(found.doubts), found.dependent) == (True, True)


@pytest.mark.parametrize("name", ["empty.csv", "empty.jsonl"])
def test_an_empty_file_is_called_empty(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InvalidInput, match="is empty"):
        repcause.infer(tmp_path / name, Y)
