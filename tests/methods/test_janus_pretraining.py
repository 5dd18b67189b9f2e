import numpy as np
import pandas as pd
import pytest

import repcause
from repcause_baselines.janus.model import Training
from repcause_baselines.janus.pretraining import __main__ as pretraining
from repcause_baselines.janus.pretraining import regions, studies
from repcause_baselines.janus.pretraining.simulator import MECHANISM_NAMES, Labels, simulate


@pytest.mark.slow
def test_pretraining_writes_parameters_shaped_like_the_shipped_ones(tmp_path, monkeypatch):
    shipped, rng = np.load(pretraining.PARAMETERS), np.random.RandomState(0)
    monkeypatch.setattr(regions, "_models", lambda *_: list(rng.randn(2, 3, 2400, 40)))
    monkeypatch.setattr(regions, "POOL_TASKS", 6)
    monkeypatch.setattr(regions, "USUAL_ROWS", (10, 25, 50, 50, 50, 50))
    monkeypatch.setattr(regions, "WIDE", (20, 20, 24))
    monkeypatch.setattr(regions, "STUDY_ROWS", (30, 50))
    for world in ("CLEAN_REGIONS", "NOISY_REGIONS", "CLEAN_SAMPLE"):
        monkeypatch.setattr(regions, world, dict.fromkeys(getattr(regions, world), 1))
    monkeypatch.setattr(pretraining, "PARAMETERS", tmp_path / "pretrained.npz")
    for name, training in pretraining.TRAININGS.items():
        monkeypatch.setitem(pretraining.TRAININGS, name, Training(training.hidden, steps=2))
    folder = tmp_path / "work"
    pretraining.main(folder)
    new = dict(np.load(tmp_path / "pretrained.npz"))
    assert {n: new[n].shape for n in new} == {n: shipped[n].shape for n in shipped}
    for name, values in new.items():
        assert (values == shipped[name] if "statistics" in name else np.isfinite(values)).all()
    assert len(list(folder.glob("without-*.npz"))) == 10
    repcause.method("janus-pretrained", parameters=str(folder / "without-spline.npz"))
    repcause.method("janus-pretrained", parameters=str(folder / "pretrained.npz"))

    pretraining.main(folder, keep_clean=True)
    np.testing.assert_equal(dict(np.load(tmp_path / "pretrained.npz")), new)


def test_parameters_of_an_earlier_janus_are_refused_with_the_command(tmp_path):
    with np.load(pretraining.PARAMETERS) as shipped:
        np.savez(tmp_path / "old.npz", **{n: shipped[n] for n in shipped if n != "design"})
    with pytest.raises(
        repcause.RepcauseError, match=r"python -m repcause_baselines\.janus\.pretraining"
    ):
        repcause.method("janus-pretrained", parameters=str(tmp_path / "old.npz"))


def test_a_family_is_left_out_with_its_label_mechanisms():
    tasks = pd.DataFrame(
        [
            ("probes@2", "speech", "low-rank"),
            ("embeddings@2", "speech", "shift"),
            ("embeddings@2", "letters", "low-rank"),
            (None, None, "low-rank"),
            ("synthetic", "nn", None),
            ("probes@2", "letters", "shift"),
            (None, None, None),
        ],
        columns=["recipe", "family", "mechanism"],
        dtype="string",
    )
    assert list(pretraining.without(tasks, ("speech", "nn")).index) == [5, 6]


def test_the_world_has_2_to_20_classes_and_effects_finer_than_their_causes():
    rng, counts = np.random.RandomState(0), []
    for mechanism in MECHANISM_NAMES * 30:
        world = Labels(rng, 500, mechanism, observe=lambda labels, _: labels)
        counts.append([len(set(labels)) for labels in simulate(world, "G1", 1, 1)])
    causes, effects = np.transpose(counts)
    assert (causes.min(), causes.max()) == (2, 20)
    assert np.mean(effects > causes) > 0.15


@pytest.mark.parametrize("graph", ["G1", "G3", "G4", "G6"])
def test_a_simulated_study_has_the_widths_asked_for_and_only_g3_is_independent(graph):
    rng, strongest = np.random.RandomState(0), []
    for dx, dy in rng.choice(studies.WIDTHS[:-3], (40, 2)):
        x, y = studies.simulate_study(rng, graph, 400, dx, dy)
        assert (x.shape, y.shape) == ((400, dx), (400, dy))
        strongest.append(np.abs(x.T @ y / 400).max())
    assert np.isfinite(strongest).all()
    assert (np.median(strongest) < 0.15) == (graph == "G3")


def verdicts(is_arrow, is_wrong):
    chance = np.repeat([0.7, 0.8, 0.9], 100)
    columns = {"chance": chance, "is_arrow": is_arrow, "is_wrong": is_wrong & (chance < 0.85)}
    return pd.DataFrame(columns).assign(recipe="probes@2")


def test_the_threshold_is_the_least_at_which_arrows_too_are_seldom_wrong():
    is_rare = np.arange(300) % 50 == 0
    assert pretraining.decided_from(verdicts(is_arrow=is_rare, is_wrong=is_rare), 0.085) == 0.81
    assert pretraining.decided_from(verdicts(is_arrow=True, is_wrong=is_rare), 0.085) == 0.6


def test_the_threshold_also_bounds_the_wrong_verdicts_among_all_tasks():
    is_wrong = np.arange(300) % 20 == 0  # 5 in 100 at each of the two lower chances
    assert pretraining.decided_from(verdicts(is_arrow=True, is_wrong=is_wrong), 0.085) == 0.71
