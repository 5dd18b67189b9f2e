"""How texts go through a network of transformers, or a model of sentence-transformers."""

import math
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.modalities import (
    Encoder,
    TransformersEncoder,
    Usage,
    in_groups,
    joined_layers,
)
from repcause_datasets.terminal import steps

LENGTHS_A_GROUP = 8
LONGEST_IN_A_GROUP = 512  # longer texts run alone, to save memory
NO_LIMIT = 10**9  # in tokens


class Texts(TransformersEncoder):
    kind, batch = "text", 64

    def __init__(self, folder: Path, network: Any, usage: Usage) -> None:
        from transformers import AutoTokenizer

        super().__init__(network, usage)
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        words = self._tokenizer.get_vocab().keys() - self._tokenizer.get_added_vocab().keys()
        if len(words - set(self._tokenizer.all_special_tokens)) <= 1:  # some always have a space
            raise InvalidInput(
                "it has no vocabulary. Add one to its folder with tokenizer.save_pretrained()."
            )
        tower = network.text_model if self.has_towers else network
        self._longest = min(self._tokenizer.model_max_length, _positions(tower))
        # SigLIP reads its embedding off the last position, so it needs every text at full length.
        self._has_fixed_length = network.config.model_type.startswith("siglip")

    def cuts(self, items: Sequence[str]) -> list[str]:
        return _cuts(self._tokenizer, items, self._longest, "the model's limit")

    def _pooled(self, items: Sequence[str]) -> list[Tensor]:
        tokens = self._tokenizer(list(items), truncation=True, max_length=self._longest).input_ids
        if not all(tokens):
            raise InvalidInput("its tokenizer finds no token in this text.")
        return in_groups(tokens, self._group, self._padded)

    def _group(self, ids: list[int]) -> Hashable:
        if len(ids) > LONGEST_IN_A_GROUP:
            return object()
        return 0 if self._has_fixed_length else math.ceil(len(ids) / LENGTHS_A_GROUP)

    def _padded(self, tokens: list[list[int]]) -> list[Tensor]:
        length = self._longest if self._has_fixed_length else max(map(len, tokens))
        filler = self._tokenizer.pad_token_id or 0  # any token will do under the mask
        ids = torch.tensor([each + [filler] * (length - len(each)) for each in tokens])
        mask = (torch.arange(length) < torch.tensor([[len(each)] for each in tokens])).long()
        inputs = {"input_ids": ids, "attention_mask": mask}
        if self._has_fixed_length and "attention_mask" not in self._tokenizer.model_input_names:
            del inputs["attention_mask"]
        weights = (mask / mask.sum(dim=1, keepdim=True)).to(self.usage.device)[..., None]
        return self._run(inputs, lambda state: (state.float() * weights).sum(dim=1))


def _positions(network: Any) -> int:
    """How many tokens it has room for. RoBERTa and its kin count from after the padding's place."""
    count = getattr(network.config, "max_position_embeddings", None) or 0
    for name, module in network.named_modules():
        padding = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding is not None:
            count -= padding + 1
    return count if count > 0 else NO_LIMIT


def _cuts(tokenizer: Any, texts: Sequence[str], longest: int, limit: str) -> list[str]:
    count, step = 0, 1000
    for first in steps(range(0, len(texts), step), "Counting tokens"):
        tokens = tokenizer(list(texts[first : first + step]), truncation=False, verbose=False)
        count += sum(len(ids) > longest for ids in tokens.input_ids)
    note = f"{count:,} of {len(texts):,} texts are cut to {longest:,} tokens, {limit}."
    return [note] if count else []


class Sentences(Encoder):
    """The embedding that a sentence-transformers model defines, from that library itself.

    `inner` gives the layers. It runs apart, as the library cuts and prompts in its own way.
    """

    def __init__(self, folder: Path, inner: Encoder, usage: Usage) -> None:
        from sentence_transformers import SentenceTransformer

        # The library would fill in lacking weights at random, and `inner` refuses them.
        inner.encode([Image.new("RGB", (64, 64)) if inner.kind == "image" else "a"])
        network = SentenceTransformer(
            str(folder),
            device=usage.device,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"dtype": "float32"},
        )
        super().__init__(network, usage)
        self.kind, self._inner = inner.kind, inner if usage.layers else None
        self.has_towers = inner.has_towers
        # The library sorts the texts of a call by length, so a long call wastes less on padding.
        self.batch = 512 if inner.kind == "text" else inner.batch

    def cuts(self, items: Sequence[Any]) -> list[str]:
        notes = self._inner.cuts(items) if self._inner else []
        if self.kind != "text":
            return notes
        model = self._network
        prompt = model.prompts.get(model.default_prompt_name) or ""
        texts, limit = [prompt + text for text in items], "the model's limit for the layer output"
        return notes + _cuts(model.tokenizer, texts, model.max_seq_length, limit)

    def _pooled(self, items: Sequence[Any]) -> list[Tensor]:
        output = self._network.encode(
            list(items), batch_size=16, convert_to_tensor=True, show_progress_bar=False
        )
        if self._inner is None:
            return [output]
        step = self._inner.batch
        parts = [self._inner.encode(items[at : at + step]) for at in range(0, len(items), step)]
        return [*map(torch.from_numpy, joined_layers(parts)), output]
