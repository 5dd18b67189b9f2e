from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import repcause
from plugins import submission
from repcause.plugins.finding import find
from repcause.studies import STUDIES
from repcause.studies.report import Findings, check_folder

TINY = ["--train", 200, "--test", 200, "--size", 16, "--method", "constant"]


def averages(name):
    table = pd.read_csv(f"runs/studies/{name}/study.csv", dtype={"value": str})
    return table[table["slice"] == "average"].set_index(["method", "part", "value"])["share"]


@pytest.mark.slow
def test_overfitting_scores_both_parts_beside_the_encoders_and_resumes(command, tmp_path):
    assert command("study", "overfitting", *TINY, "--epochs", 2).status == 0
    found = averages("overfitting")
    assert list(found["constant"].index) == [(p, e) for p in ("held-out", "training") for e in "12"]
    assert found["constant"].tolist() == pytest.approx([1 / 3] * 4, abs=1e-5)
    assert found["encoder accuracy", "training", "2"] > found["encoder accuracy", "training", "1"]
    assert "<svg" in (tmp_path / "runs/studies/overfitting/study.svg").read_text()
    assert "Nothing to run" in command("study", "overfitting", *TINY, "--epochs", 2).err


@pytest.mark.slow
def test_each_dimension_gets_a_fit_of_its_own(command, tmp_path):
    says_none_in_3d = "return np.eye(3)[[0 if x.shape[2] == self.dim == 3 else 1] * len(x)]"
    method = submission(tmp_path, fit="self.dim = source.dim", predict=says_none_in_3d)
    ran = command(
        "study", "dimension", *TINY[:6], "--method", method, "--epochs", 1, "--values", "3,5"
    )
    assert ran.status == 0
    table = pd.read_csv("runs/studies/dimension/study.csv").query("method == 'mine' and share == 1")
    assert table.groupby("value")["slice"].agg(set).to_dict() == {3: {"G3", "G6"}, 5: {"G1", "G4"}}


def test_a_study_takes_the_timeout_that_its_failure_recommends(command, tmp_path):
    slow = submission(tmp_path, fit="import time; time.sleep(60)")
    ran = command("study", "epochs", *TINY[:6], "--method", slow, "--epochs", 1, "--timeout", 0.1)
    assert (ran.status, "timed out after 0.1 s (--timeout raises" in ran.err) == (1, True)


def test_natural_attributes_are_compared_with_their_labels(command):
    ran = command("study", "natural", *TINY, "--epochs", 1)
    assert "entropic gap" in ran.out
    # The factors of shapes are independent, however wide the gap in 400 of them.
    shares = pd.read_csv("runs/studies/natural/study.csv", index_col="method")
    assert shares["none"].to_dict() == {"labels": 1, "constant": 1}

    other = command("study", "epochs", *TINY, "--out", "runs/studies/natural")
    assert (other.status, "not of the epochs study" in other.err) == (1, True)


def test_a_study_takes_a_users_images_with_their_identities(command, tmp_path):
    rng = np.random.RandomState(0)
    table = pd.DataFrame({"wing": rng.choice(list("abc"), 400), "ring": np.arange(400) // 2})
    table = table.assign(beak=rng.choice(list("de"), 400), image=table.index.map("{}.png".format))
    table.to_csv("birds.csv", index=False)
    for name in table["image"]:
        Image.fromarray(rng.randint(256, size=(16, 16), dtype=np.uint8)).save(tmp_path / name)
    ran = command(
        *("study", "natural", "--source=birds", "--images=.", "--attributes=birds.csv"),
        *("--map=identity=ring", "--pair", "wing", "beak", "--train=100", "--test=100"),
        *("--size=16", "--epochs=1", "--dim=3", "--architecture=cnn", "--method=constant"),
    )
    assert ran.status == 0
    page = (tmp_path / "runs/studies/natural/study.md").read_text()
    assert "on birds, with 100 training images" in page
    assert repcause.load("birds-attributes")["identity"].nunique() == 200


@pytest.mark.slow
def test_ncinets_three_losses_are_followed_over_training(command):
    assert command("study", "losses", "--quick").status == 0
    table = pd.read_csv("runs/studies/losses/study.csv")
    assert list(table) == ["Steps", "classification", "regression", "adversary"]
    assert table["classification"].iloc[-1] < table["classification"].iloc[0]
    assert "Nothing to run" in command("study", "losses", "--quick").err
    assert "timed out after 0.1 s" in command("study", "losses", "--timeout", 0.1).err


def test_the_pools_study_finds_the_layer_that_holds_the_classes_and_resumes(command, monkeypatch):
    rng = np.random.RandomState(0)
    noise = rng.randn(10, 2000, 64)
    layers = {"layer_0": noise, "layer_1": noise + 4 * rng.randn(10, 1, 64)}
    assert "repcause data pool speech" in command("study", "pools", "--values", "speech").err
    monkeypatch.setattr(
        "repcause_datasets.representations.pool_building.built_layers", lambda _: layers
    )
    monkeypatch.setattr("repcause.studies.pools.TASKS_A_GRAPH", 4)
    # It says "none" where the sides are uncorrelated, and so is right on G3 and on half the arrows.
    correlation = "strength = ((x.mT @ y / x.shape[1]) ** 2).mean(axis=(1, 2)) * x.shape[1]"
    method = submission(
        Path(),
        fit="assert len(source.families) == 4 and 'speech' not in source.families",
        predict=f"{correlation}; return np.eye(3)[1 * (strength > 2)]",
    )
    study = ("study", "pools", "--values", "speech", "--method", method)
    assert "Running 2 jobs, 1 at a time" in command(*study, "--jobs", 1).err
    table = pd.read_csv("runs/studies/pools/study.csv")
    assert list(table["recipe"]) == ["probes", "probes", "embeddings", "embeddings"]
    assert list(table["accuracy"]) == pytest.approx([1 / 3, 1 / 2] * 2, abs=0.05)
    assert list(table["probe_accuracy"]) == pytest.approx([0.1, 1] * 2, abs=0.02)
    assert "Nothing to run" in command(*study).err
    assert "timed out after 0.001 s" in command(*study[:-1], "reci", "--timeout", 0.001).err


def test_the_help_names_every_study_and_each_has_its_own_options(command):
    listed = command("study", "--help").out
    assert all(f"\n  {study.__name__} " in listed for study in STUDIES)
    helps = [command("study", name, "--help").out for name in ("layers", "losses", "epochs")]
    assert ["--embeddings" in text for text in helps] == [True, False, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["epoch"], "Did you mean 'epochs'"),
        (["strength", "--values", "0.5,2"], "strength must be from 0 to 1"),
        (["dimension", "--values", "big"], "look like 2"),
        (["epochs", "--values", "1"], "No such option: --values"),
        (["epochs", "--test", 50], "at least 100"),
        (["overfitting", "--train", 60], "--train must be at least 100"),
        (["natural", "--tables", 3], "takes no --tables"),
        (["dimension", "--dim", 3], "takes no --dim"),
        (["adversary", "--source", "outfits"], "No such option: --source"),
        (["losses", "--seed", 0], "No such option: --seed"),
        (["epochs", "--method", "nothing"], "Unknown method"),
        (["epochs", "--method", "true-labels"], "reads classes, not vectors"),
    ],
)
def test_a_mistake_is_refused_before_any_training(command, arguments, message):
    ran = command("study", *arguments)
    assert (ran.status > 0, message in ran.err.splitlines()[-1]) == (True, True)
    assert "Traceback" not in ran.err


def test_each_adversary_weight_gets_a_row_of_its_own(command, tmp_path, monkeypatch):
    guesses_above_1 = """
        error = lambda a, b: ((b - a @ (np.linalg.pinv(a) @ b)) ** 2).mean(axis=(1, 2))
        cubic = lambda a: np.concatenate([a, a**2, a**3], axis=2)
        score = np.log(error(cubic(y), x) / error(cubic(x), y)) * (self.level < 1)
        return np.eye(3)[np.select([score > 0.2, score < -0.2], [1, 2])]
    """
    stand_in = submission(tmp_path, predict=guesses_above_1)
    monkeypatch.setattr(
        "repcause.studies.ncinet.find",
        lambda _, changed: find(stand_in, {"level": changed["adversary"]}),
    )
    assert command("study", "adversary", "--values", "2,0.5", "--quick").status == 0
    table = pd.read_csv("runs/studies/adversary/study.csv", index_col=0)
    assert list(table.index) == [2, 0.5]
    assert table.loc[2, "Average"] == pytest.approx(100 / 3)
    assert table.loc[0.5, "Average"] > 50


@pytest.mark.parametrize("name", ["study.md", "study.csv", "study.svg"])
@pytest.mark.parametrize("has_run", [False, True])
def test_a_study_replaces_only_its_own_files(command, tmp_path, name, has_run):
    if has_run:
        Findings("", pd.DataFrame({"a": [1]}), [], "<svg/>").write(tmp_path, "epochs", False)
        check_folder(tmp_path, "epochs")
    Path(name).write_text("mine\n")
    ran = command("study", "epochs", *TINY, "--out", ".")
    assert (ran.status, name in ran.err, Path(name).read_text()) == (1, True, "mine\n")
    assert not Path("runs").exists()


def test_a_study_of_an_earlier_release_may_run_again():
    check_folder(Path(__file__).parents[1] / "docs/studies/epochs", "epochs")
