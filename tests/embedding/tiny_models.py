"""Models with random weights, saved as their libraries save them, and items for them."""

import numpy as np
import torch
import transformers
from PIL import Image

SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
TEXT = SIZES | {"vocab_size": 12, "pad_token_id": 0}
VISION = SIZES | {"image_size": 16, "patch_size": 8}
T5 = {"vocab_size": 12, "d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 2, "num_heads": 1}
WAV2VEC2 = SIZES | {"conv_dim": [4] * 7, "num_conv_pos_embedding_groups": 1}
WHISPER = {
    "d_model": 8,
    **{f"{half}_layers": 1 for half in ("encoder", "decoder")},
    **{f"{half}_attention_heads": 1 for half in ("encoder", "decoder")},
    **{f"{half}_ffn_dim": 8 for half in ("encoder", "decoder")},
}
TEXTS = ["a b", "c d", "e f a b c", "b " * 40]
RATE = 16000


def saved(architecture, preparer=None, **config):
    """The network, which is now also in the folder `model`."""
    torch.manual_seed(0)
    kind = getattr(transformers, architecture)
    network = kind(kind.config_class(**config)).eval().requires_grad_(False)
    network.save_pretrained("model")
    if preparer is not None:
        preparer.save_pretrained("model")
    return network


def tokenizer(**options):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdef"]
    return transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}, **options)


def processor(side=16):
    return transformers.ViTImageProcessor(size={"height": side, "width": side})


def pictures(count=3, seed=0):
    rng = np.random.RandomState(seed)
    return [Image.fromarray(rng.randint(256, size=(20, 20, 3), dtype="u1")) for _ in range(count)]


def wave(samples):
    return np.random.RandomState(0).uniform(-0.5, 0.5, samples).astype(np.float32)


def assert_same(found, expected):
    np.testing.assert_allclose(found, np.asarray(expected), rtol=1e-4, atol=1e-5)
