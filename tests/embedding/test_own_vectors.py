"""`embed` gives the vectors that the model's library gives for each item alone."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from embedding import tiny_models as tiny
from embedding.tiny_models import RATE, TEXT, TEXTS, VISION, assert_same, saved

BOTH = ("--layers", "all,output")


def each_alone(network, inputs):
    return [network(**each, output_hidden_states=True) for each in inputs]


def prepared(pictures):
    return transformers.AutoImageProcessor.from_pretrained("model")(pictures, return_tensors="pt")


def tokens(longest=512):
    options = {"truncation": True, "max_length": longest, "return_tensors": "pt"}
    return [tiny.tokenizer()(text, return_token_type_ids=False, **options) for text in TEXTS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "config", "longest", "mixes"),
    [
        ("BertModel", {"max_position_embeddings": 16}, 16, False),
        ("RobertaModel", {"max_position_embeddings": 16}, 15, False),
        ("FNetModel", {}, 512, True),
    ],
)
def test_a_text_is_cut_to_fit_and_ignores_its_neighbours(
    embed, architecture, config, longest, mixes
):
    results = each_alone(saved(architecture, tiny.tokenizer(), **TEXT, **config), tokens(longest))
    ran = embed(TEXTS, *BOTH)
    assert list(ran.arrays) == ["layer_0", "layer_1", "layer_2", "output"], ran.err
    assert_same(ran.arrays["layer_1"], torch.cat([r.hidden_states[1].mean(1) for r in results]))
    assert_same(ran.arrays["output"], torch.cat([r.pooler_output for r in results]))
    assert ("one item at a time" in ran.err) == mixes
    assert (f"1 of 4 texts are cut to {longest} tokens" in ran.err) == (longest < 512)


@pytest.mark.parametrize(
    ("architecture", "config"), [("BertForMaskedLM", TEXT), ("T5EncoderModel", tiny.T5)]
)
def test_a_checkpoint_without_a_pooler_or_a_decoder_gives_its_final_state(
    embed, architecture, config
):
    results = each_alone(saved(architecture, tiny.tokenizer(), **config), tokens())
    ran = embed(TEXTS, "--layers", "output")
    assert list(ran.arrays) == ["output"], ran.err
    assert_same(ran.arrays["output"], torch.cat([r.hidden_states[-1].mean(1) for r in results]))


def test_sentence_transformers_define_their_own_output(embed):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    saved("BertModel", tiny.tokenizer(), **TEXT)
    layers = embed(TEXTS, out="plain.safetensors").arrays
    steps = [modules.Transformer("model", max_seq_length=9), modules.Pooling(8, "max")]
    steps += [modules.Dense(8, 5), modules.Normalize()]
    model = SentenceTransformer(modules=steps, prompts={"p": "f f "}, default_prompt_name="p")
    model.save("sentences", create_model_card=False)
    tiny.tokenizer().save_pretrained("sentences")  # with no limit, as in the Hub's older models
    Path("sentences/sentence_bert_config.json").write_text('{"max_seq_length": 9}')
    ran = embed(TEXTS, "--layers", "2,output", model="sentences")
    assert_same(ran.arrays["output"], model.encode(TEXTS))
    assert_same(ran.arrays["layer_2"], layers["layer_2"])
    # With the prompt and the two marks, five words are nine tokens and six are one too many.
    ran = embed(["a " * 5, "a " * 6], "--layers", "output", model="sentences", out="o.safetensors")
    assert "1 of 2 texts are cut to 9 tokens, the model's limit for the layer output" in ran.err

    model[2].save("sentences/2_Dense", safe_serialization=False)
    Path("sentences/2_Dense/model.safetensors").unlink()
    assert "pickles" in embed(TEXTS, *BOTH, model="sentences", out="p.safetensors").err


def test_siglip_pads_every_text_to_its_full_length(embed):
    tokenizer = tiny.tokenizer(model_input_names=["input_ids"])
    text = TEXT | {"max_position_embeddings": 16}
    network = saved("SiglipModel", tokenizer, text_config=text, vision_config=VISION)
    ids = tokenizer(TEXTS, padding="max_length", truncation=True, max_length=16).input_ids
    expected = network.get_text_features(torch.tensor(ids)).pooler_output
    assert_same(embed(TEXTS, *BOTH).arrays["output"], expected)


@pytest.mark.parametrize(
    ("architecture", "config", "own"),
    [
        ("Dinov2Model", VISION, lambda network, pixels: network(pixels).pooler_output),
        (
            "ViTForImageClassification",
            VISION,
            lambda network, pixels: network.vit(pixels).last_hidden_state.mean(1),
        ),
        (
            "CLIPModel",
            {"text_config": TEXT, "vision_config": VISION, "projection_dim": 5},
            lambda network, pixels: network.get_image_features(pixels).pooler_output,
        ),
        (
            "CLIPVisionModelWithProjection",
            VISION | {"projection_dim": 5},
            lambda network, pixels: network(pixels).image_embeds,
        ),
        (
            "ResNetModel",
            {"embedding_size": 4, "hidden_sizes": [4, 8], "depths": [1, 1]},
            lambda network, pixels: network(pixels).pooler_output.flatten(1),
        ),
    ],
)
def test_an_images_output_is_the_librarys(embed, architecture, config, own):
    network = saved(architecture, tiny.processor(), **config)
    pixels = prepared(tiny.pictures()).pixel_values
    assert_same(embed(tiny.pictures(), *BOTH).arrays["output"], own(network, pixels))


@pytest.mark.parametrize("layers", ["output", "0,output"])
def test_timms_output_is_that_of_the_model_without_its_classifier(embed, layers):
    import timm

    network = timm.create_model("test_vit").eval().requires_grad_(False)
    timm.models._hub.save_for_hf(network, "model", safe_serialization=True)
    Path("model/pytorch_model.bin").write_text("never opened")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    network.reset_classifier(0)
    expected = network(torch.stack([transform(picture) for picture in tiny.pictures()]))
    assert_same(embed(tiny.pictures(), "--layers", layers).arrays["output"], expected)


def test_a_masked_autoencoder_sees_the_whole_image(embed):
    network = saved("ViTMAEModel", tiny.processor(), **VISION)
    network.config.mask_ratio = 0.0
    pixels = prepared(tiny.pictures()).pixel_values
    expected = network(pixels).last_hidden_state.mean(1)
    assert_same(embed(tiny.pictures(), *BOTH).arrays["output"], expected)


@pytest.mark.parametrize("side", [48, 64])  # the second has as many rows as its width
def test_states_with_their_width_last_are_pooled_over_their_places(embed, side):
    config = VISION | {"image_size": side, "mlp_dim": 8, "output_channels": 4}
    network = saved("SamVisionModel", tiny.processor(side), **config, initializer_range=0.1)
    pixels = prepared(tiny.pictures()).pixel_values
    result = network(pixels, output_hidden_states=True)
    arrays = embed(tiny.pictures(), *BOTH).arrays
    assert_same(arrays["layer_1"], result.hidden_states[1].mean((1, 2)))
    assert_same(arrays["output"], result.last_hidden_state.mean((2, 3)))


def test_an_image_is_not_padded_to_fit_another(embed):
    processor = transformers.YolosImageProcessor(size={"shortest_edge": 16, "longest_edge": 64})
    network = saved("YolosModel", processor, **VISION | {"image_size": [16, 16]})
    pictures = [*tiny.pictures(2), tiny.pictures(1)[0].resize((60, 20))]
    results = each_alone(network, map(prepared, pictures))
    expected = torch.cat([result.hidden_states[1].mean(1) for result in results])
    assert_same(embed(pictures).arrays["layer_1"], expected)


@pytest.mark.parametrize("white", [None, 4095])
def test_a_deep_image_ignores_its_neighbours(embed, white):
    saved("ViTModel", tiny.processor(), **VISION)
    ramp = np.linspace(0, 4000, 400).reshape(20, 20)
    dark, bright, darker = (Image.fromarray((ramp * by).astype("u2")) for by in (1, 16, 0.01))
    shown = Image.fromarray(np.rint(np.asarray(dark) / (white or 65535) * 255).astype("u1"))
    expected = embed([shown], out="shown.safetensors").arrays["layer_2"][0]
    for number, other in enumerate((bright, darker)):
        ran = embed([dark, other], *["--white", white] * bool(white), out=f"{number}.safetensors")
        assert_same(ran.arrays["layer_2"][0], expected)
        assert ("pass --white 4095" in ran.err) == (white is None)


def test_a_model_that_mixes_a_batch_is_found_though_the_first_rows_are_alike(embed, monkeypatch):
    saved("ViTModel", tiny.processor(), **VISION)
    monkeypatch.setattr(torch.nn.LayerNorm, "forward", lambda _, x: x - x.mean())
    first, other = tiny.pictures(2)
    expected = embed([first], out="alone.safetensors").arrays["layer_2"][0]
    assert_same(embed([first, first, other]).arrays["layer_2"][0], expected)


def test_a_model_that_a_short_text_changes(embed):
    saved(
        "BigBirdModel",
        tiny.tokenizer(),
        **TEXT,
        block_size=2,
        num_random_blocks=1,
        initializer_range=1.0,
        bos_token_id=1,
        eos_token_id=2,
        sep_token_id=3,
    )
    long = "a b c d e f f a " * 10
    expected = embed(["a", long], out="second.safetensors").arrays["layer_2"][1]
    assert_same(embed([long]).arrays["layer_2"][0], expected)


@pytest.mark.parametrize(
    ("architecture", "config", "note"),
    [
        (
            "BertModel",
            TEXT | {"max_position_embeddings": 602},
            "1 of 3 texts are cut to 602 tokens",
        ),
        ("T5EncoderModel", tiny.T5, ""),
    ],
)
def test_a_text_is_cut_only_at_the_models_limit(embed, architecture, config, note):
    network = saved(architecture, tiny.tokenizer(), **config)
    texts = ["a " * 550 + "b " * 50, "a " * 550 + "c " * 50, "a " * 601]
    ran = embed(texts)
    whole = network(torch.tensor(tiny.tokenizer()(texts[:2]).input_ids)).last_hidden_state
    assert_same(ran.arrays["layer_2"][:2], whole.mean(1))
    assert note in ran.err if note else "cut" not in ran.err


@pytest.mark.parametrize(
    ("architecture", "extractor", "config"),
    [
        ("Wav2Vec2Model", "Wav2Vec2FeatureExtractor", tiny.WAV2VEC2),
        ("WhisperModel", "WhisperFeatureExtractor", tiny.WHISPER),
    ],
)
def test_no_padding_enters_a_sounds_mean(embed, architecture, extractor, config):
    extractor = getattr(transformers, extractor)()
    network = saved(architecture, extractor, **config)
    network = network.encoder if architecture == "WhisperModel" else network
    waves = [tiny.wave(samples) for samples in (16000, 16001, 7000)]
    inputs = [extractor(wave, sampling_rate=RATE, return_tensors="pt") for wave in waves]
    states = [result.last_hidden_state[0] for result in each_alone(network, inputs)]
    expected = [state[:steps].mean(0) for state, steps in zip(states, (50, 51, 22), strict=True)]
    assert_same(embed(waves, *BOTH).arrays["output"], torch.stack(expected))


@pytest.mark.extra
def test_a_real_models_output_is_the_librarys_also_for_a_long_text(embed):
    from sentence_transformers import SentenceTransformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = ["a small dog", "# a puppy, very young", "income tax " * 130 + "a wet dog " * 80]
    arrays = embed(texts, "--layers", "0,-1,output", "--revision", "main", model=name).arrays
    assert sorted(arrays) == ["layer_0", "layer_6", "output"]
    assert_same(arrays["output"], SentenceTransformer(name).encode(texts))
    alike = np.corrcoef(arrays["layer_6"])
    assert alike[0, 1] > alike[0, 2] + 0.2
