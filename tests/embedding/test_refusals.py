"""What `embed` cannot do right, it refuses in one message."""

import json
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from embedding import tiny_models as tiny
from embedding.tiny_models import TEXT, TEXTS, VISION, saved


def assert_refused(ran, message):
    assert (ran.status, message in ran.err) == (1, True), ran.err
    assert not Path("e.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--layers", "3,output"], "has no layer 3; it has 0 to 2"),
        (["--layers", "last"], "takes all, output or numbers"),
        (["--column", "iten"], "Did you mean 'item'"),
        (["--root", "elsewhere"], "Missing: 3 of the table's 3 image files"),
        (["--revision", "main"], "model is a folder"),
    ],
)
def test_a_mistake_gets_one_message(embed, options, message):
    saved("ViTModel", tiny.processor(), **VISION)
    assert_refused(embed(tiny.pictures(), *options), message)


@pytest.mark.parametrize(("architecture", "config"), [("BertModel", TEXT), ("T5Model", tiny.T5)])
def test_a_folder_without_a_vocabulary(embed, architecture, config):
    saved(architecture, **config)
    assert_refused(embed(TEXTS), "it has no vocabulary")


def test_a_checkpoint_that_lacks_a_weight_which_counts(embed):
    saved("BertModel", tiny.tokenizer(), **TEXT)
    weights = load_file("model/model.safetensors")
    del weights["encoder.layer.1.output.dense.bias"]
    save_file(weights, "model/model.safetensors")
    assert_refused(embed(TEXTS), "its weights lack encoder.layer.1.output.dense.bias.")


def test_a_model_that_draws_at_random(embed, monkeypatch):
    saved("BertModel", tiny.tokenizer(), **TEXT)
    monkeypatch.setattr(torch.nn.Dropout, "forward", lambda _, x: x + torch.rand_like(x))
    assert_refused(embed(TEXTS), "draws at random")


def test_an_error_in_the_forward_pass_names_its_row(embed):
    saved("BertModel", tiny.tokenizer(), **TEXT | {"vocab_size": 10})  # it lacks the word f
    assert_refused(embed(["a", "b b", "c", "f"]), "Row 4 of the data cannot be embedded by model")


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_a_sound_that_the_model_would_cut(embed):
    extractor = transformers.ASTFeatureExtractor(max_length=100)  # about a second
    saved("ASTModel", extractor, **tiny.SIZES, max_length=100)
    ran = embed([tiny.wave(samples) for samples in (9000, 16000, 18000)])
    assert_refused(ran, "Row 3 of the data cannot be embedded by model: it would hear only a part")


def test_a_sound_in_another_format_before_any_work(embed):
    saved("Wav2Vec2Model", transformers.Wav2Vec2FeatureExtractor(), **tiny.WAV2VEC2)
    Path("memo.M4A").touch()
    assert_refused(embed([tiny.wave(800), tiny.wave(800), "memo.M4A"]), "Convert them to WAV")
    assert not Path("e.safetensors.partial").exists()


def test_a_list_is_no_text(command):
    saved("BertModel", tiny.tokenizer(), **TEXT)
    Path("items.jsonl").write_text('{"text": "a"}\n{"text": ["a", "b"]}')
    ran = command("embed", "model", "items.jsonl", "--out", "e.safetensors")
    assert "Row 2 of the data, on line 2, has a list" in ran.err


def test_a_models_own_code_never_runs(embed):
    Path("model").mkdir()
    code = '{"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}'
    Path("model/config.json").write_text(code)
    Path("model/own.py").write_text("open('ran', 'w')")
    Path("model/model.safetensors").touch()
    assert_refused(embed(TEXTS), "never runs")
    assert not Path("ran").exists()


def test_a_pickle_stays_shut_even_if_the_index_names_it(embed):
    weights = saved("BertModel", tiny.tokenizer(), **TEXT).state_dict()
    torch.save(weights, "model/shard.bin")
    Path("model/model.safetensors").rename("model/model-1.safetensors")
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "shard.bin")}
    Path("model/model.safetensors.index.json").write_text(json.dumps(index))
    assert_refused(embed(TEXTS), "pickles")


def test_a_missing_extra_is_named(embed, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    assert_refused(embed(TEXTS), "[pretrained]")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (PermissionError(13, "Permission denied"), "Permission denied. Set HF_HUB_CACHE to"),
        (OSError("404"), "did not give its revision 'v2': 404"),
    ],
)
def test_a_failed_download_names_its_cause(embed, monkeypatch, error, message):
    def download(model, revision, **_):
        assert (model, revision) == ("a/b", "v2")
        raise error

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert_refused(embed(TEXTS, "--revision", "v2", model="a/b"), message)


def test_what_macos_keeps_beside_an_image(embed):
    saved("ViTModel", tiny.processor(), **VISION)
    Path("._0.png").touch()
    assert_refused(embed([*tiny.pictures(), "._0.png"]), "such as ._0.png, are no images")


def test_a_file_among_texts_for_a_model_that_takes_both(embed):
    saved("CLIPModel", tiny.tokenizer(), text_config=TEXT, vision_config=VISION)
    assert_refused(embed([*TEXTS, *tiny.pictures(1)]), "Row 5 of the data names the file 4.png")
    assert_refused(embed(TEXTS, "--white", "1"), "--white is for images")
