"""`embed` keeps earlier work only if it would give the same vectors again."""

import os
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image
from safetensors.numpy import save_file

from embedding import tiny_models as tiny
from repcause_datasets import terminal
from repcause_datasets.embedding import Batches


@pytest.fixture(autouse=True)
def model(command):
    tiny.saved("ViTModel", tiny.processor(), **tiny.VISION)


def test_a_stopped_run_resumes_to_the_same_file(embed):
    whole = embed(tiny.pictures(20), out="whole.safetensors").arrays
    Path("18.png").rename("kept")
    Path("18.png").write_text("no image")
    assert "Row 19 of the data: 18.png is not a readable image" in embed([]).err

    Path("kept").replace("18.png")
    with Path("e.safetensors.partial/layer_0").open("r+b") as stored:
        stored.write(bytes(4))  # a mark, to show that the first rows are not made again
    whole["layer_0"][0, 0] = 0
    ran = embed([])
    assert "Resuming after row 16." in ran.err
    np.testing.assert_equal(ran.arrays, whole)
    assert embed([]).status == 0
    assert sorted(Path().glob("e.safetensors*")) == [Path("e.safetensors")]


def test_the_same_names_sizes_and_times_are_not_the_same_items(embed):
    for seed, folder in enumerate(map(Path, ("one", "other"))):
        folder.mkdir()
        tiny.pictures(1, seed)[0].save(folder / "a.bmp")
        os.utime(folder / "a.bmp", (0, 0))
    assert embed(["a.bmp"], "--root", "one").status == 0
    assert "was not made from this model, these items" in embed([], "--root", "other").err


def test_the_same_sizes_and_times_are_not_the_same_weights(embed):
    weights = Path("model/model.safetensors")
    os.utime(weights, (0, 0))
    assert embed(tiny.pictures()).status == 0
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\x80\x3f")
    os.utime(weights, (0, 0))
    assert "was not made from this model" in embed([]).err


def test_what_an_earlier_release_left_unfinished_starts_again(embed):
    whole = embed(tiny.pictures(20), out="whole.safetensors").arrays
    Path("e.safetensors.partial").mkdir()
    Path("e.safetensors.partial/batches").write_text("0" * 64 + "\n")
    for name in whole:
        Path("e.safetensors.partial", name).write_bytes(bytes(16 * 8 * 4))
    ran = embed([])
    assert "Starting again" in ran.err
    np.testing.assert_equal(ran.arrays, whole)


def test_what_an_earlier_release_finished_is_left_as_it_is(embed):
    save_file({"layer_0": np.ones((3, 8), "f4")}, "e.safetensors", {"digest": "0" * 64})
    before = Path("e.safetensors").read_bytes()
    assert "made by an earlier release" in embed(tiny.pictures()).err
    assert Path("e.safetensors").read_bytes() == before


def test_two_runs_never_write_one_file(embed):
    with FileLock("e.safetensors.partial/lock"):
        assert "Another run is writing" in embed(tiny.pictures()).err


def test_no_cache_is_needed(embed, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("REPCAUSE_HOME", "file/cache")
    assert embed(tiny.pictures()).status == 0


def test_vectors_of_two_whites_never_meet(embed):
    deep = [Image.fromarray(np.full((8, 8), 200 * n, np.uint16)) for n in range(20)]
    whole = embed(deep, "--white", 4095, out="whole.safetensors").arrays
    assert "and this --white" in embed([], out="whole.safetensors").err
    Path("18.png").write_text("no image")
    assert "Row 19" in embed([]).err
    ran = embed(deep, "--white", 4095)
    assert "Starting again" in ran.err
    np.testing.assert_equal(ran.arrays, whole)


def test_the_cuts_before_a_stop_are_counted_after_it(embed):
    sizes = tiny.TEXT | {"vocab_size": 10, "max_position_embeddings": 8}  # it lacks the word f
    tiny.saved("BertModel", tiny.tokenizer(), **sizes)
    texts = ["a " * 9] * 2 + ["b"] * 64
    assert "Row 67" in embed([*texts, "f"]).err
    ran = embed([*texts, "c " * 7])
    assert "Resuming after row 64" in ran.err
    assert "3 of 67 texts are cut to 8 tokens" in ran.err


@pytest.mark.parametrize(
    "name", ["e.safetensors", "e.safetensors.partial", "e.safetensors.partial/notes.txt"]
)
def test_a_users_file_is_never_replaced(embed, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    assert embed(tiny.pictures()).status == 1
    assert Path(name).read_text() == "mine"


def test_nor_is_a_link_or_a_file_that_appears_during_the_run(embed, monkeypatch):
    Path("link.safetensors").symlink_to("unmounted/file")
    assert "exists" in embed(tiny.pictures(), out="link.safetensors").err
    vectors = Batches.vectors

    def overtaken(run, rows):
        Path("e.safetensors").write_text("mine")
        return vectors(run, rows)

    monkeypatch.setattr(Batches, "vectors", overtaken)
    assert "exists" in embed([]).err
    assert Path("e.safetensors").read_text() == "mine"


def test_paths_may_start_with_a_tilde(command, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    tiny.pictures(1)[0].save("~a.png")
    Path("items.csv").write_text("image\n~a.png\n~/~a.png\n")
    ran = command("embed", "~/model", "~/items.csv", "--root=~", "--out=~/e.safetensors")
    assert ran.status == 0, ran.err
    assert Path("e.safetensors").stat().st_mode == Path("items.csv").stat().st_mode


def test_what_macos_keeps_beside_a_model_is_no_part_of_it(embed):
    assert embed(tiny.pictures()).status == 0
    for file in list(Path("model").iterdir()):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
    assert embed([]).status == 0


def test_a_log_shows_progress(embed, monkeypatch):
    monkeypatch.setattr(terminal, "LOG_SECONDS", 0)
    assert "Embedding: 50% after 0:00:" in embed(tiny.pictures(20)).err
