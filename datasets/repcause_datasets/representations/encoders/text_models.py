"""How texts go through a network of transformers."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.modalities import (
    TransformersEncoder,
    Usage,
    has_towers,
    in_groups,
)
from repcause_datasets.terminal import say

MAX_TOKENS = 512
LENGTHS_A_GROUP = 8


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
        tower = network.text_model if has_towers(network) else network
        self._longest = min(MAX_TOKENS, self._tokenizer.model_max_length, _positions(tower))
        # SigLIP reads its embedding off the last position, so it needs every text at full length.
        self._has_fixed_length = network.config.model_type.startswith("siglip")
        self._has_cut = False

    def _pooled(self, items: Sequence[str]) -> list[Tensor]:
        tokens = self._tokenizer(list(items), truncation=True, max_length=self._longest).input_ids
        if not all(tokens):
            raise InvalidInput("its tokenizer finds no token in this text.")
        if not self._has_cut and self._longest in map(len, tokens):
            self._has_cut = True
            say(f"Long texts are cut to {self._longest} tokens.")
        return in_groups(tokens, self._group, self._padded)

    def _group(self, ids: list[int]) -> int:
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
    return count if count > 0 else MAX_TOKENS
