"""How images, texts and sounds go through a network of timm or of (sentence-)transformers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.items.media import Sound
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import steps

TOWERS = {"image": "get_image_features", "text": "get_text_features", "sound": "get_audio_features"}
PROJECTIONS = ("image_embeds", "text_embeds", "audio_embeds")  # of a tower that was saved alone
Inputs = Mapping[str, Tensor]

LENGTHS_A_GROUP = 8
LONGEST_IN_A_GROUP = 512  # longer texts run alone, to save memory
NO_LIMIT = 10**9  # in tokens

WHISPER_STEPS_A_SECOND = 50
LAST_SECONDS = 0.05  # more than the part of a frame that an extractor may drop


@dataclass(frozen=True)
class Usage:
    """Where a model runs, and what is wanted of it: its layers, its own embedding, or both."""

    device: str
    layers: bool
    output: bool

    def place(self, value: Any) -> Any:
        """Move a network or a tensor; whole numbers stay whole."""
        if isinstance(value, Tensor) and not value.is_floating_point():
            return value.to(self.device)
        return value.to(self.device, torch.float32)


class Encoder(ABC):
    """`kind` says what it takes: "image" (PIL), "text" (str) or "sound" (`Sound`)."""

    kind: str
    batch: int  # items at a time: enough for full speed, and few enough for a laptop's memory
    folder: Path  # where the model's files are
    has_towers = False  # whether it takes a second kind of item too

    def __init__(self, network: Any, usage: Usage) -> None:
        self.usage, self._network = usage, usage.place(network).eval()

    def encode(self, items: Sequence[Any]) -> list[Array]:
        """Arrays (items, width) of float32: the layers, the earliest first, and then the output."""
        with torch.inference_mode():
            vectors = [layer.float().cpu().numpy() for layer in self._pooled(items)]
        if not all(np.isfinite(layer).all() for layer in vectors):
            raise InvalidInput(self._why_no_numbers())
        return vectors

    def cuts(self, items: Sequence[Any]) -> list[str]:
        """Notes that count the items of which the model sees only the beginning."""
        return []

    @abstractmethod
    def _pooled(self, items: Sequence[Any]) -> list[Tensor]: ...

    def _why_no_numbers(self) -> str:
        weights = self._network.state_dict()
        if lacking := [name for name, values in weights.items() if values.isnan().any()]:
            more = ", and more" if len(lacking) > 3 else ""
            return f"its weights lack {', '.join(lacking[:3])}{more}."
        return "it gives values that are no numbers."


class TransformersEncoder(Encoder):
    def __init__(self, network: Any, usage: Usage) -> None:
        super().__init__(network, usage)
        self.has_towers = has_towers(network)

    def _run(self, inputs: Inputs, mean: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """Of a model with two towers, such as CLIP, only the one for this kind runs."""
        forward = self._network
        if self.has_towers:
            forward = getattr(self._network, TOWERS[self.kind])
        placed = {name: self.usage.place(value) for name, value in inputs.items()}
        result = forward(**placed, output_hidden_states=self.usage.layers, return_dict=True)
        states = []
        if self.usage.layers:
            if not result.get("hidden_states"):
                raise InvalidInput("it does not give out its layers.")
            states += result.hidden_states
        if self.usage.output:
            states.append(self._own_embedding(result))
        return [state if state.ndim == 2 else mean(state) for state in states]

    def _own_embedding(self, result: Any) -> Tensor:
        for name in PROJECTIONS:
            if name in result:
                return result[name]
        pooled = result.get("pooler_output")
        if self.has_towers:
            return pooled
        # A pooler that the checkpoint lacks gives NaN. It was never a part of this model.
        return result.last_hidden_state if pooled is None or pooled.isnan().all() else pooled


def joined_layers(batches: Sequence[list[Array]]) -> list[Array]:
    """What several calls of `encode` gave, as if from one call."""
    return [np.concatenate(layer) for layer in zip(*batches, strict=True)]


def has_towers(network: Any) -> bool:
    return hasattr(network, "text_model") and hasattr(network, TOWERS["text"])


def mean_of(state: Tensor, mask: Tensor | None = None) -> Tensor:
    """Over the places of (items, width, rows, columns), or the steps of (items, steps, width).

    `mask` is 0 for the padding at each item's end, and may be finer than the steps.
    """
    if state.ndim > 4:
        raise InvalidInput(f"its states have {state.ndim} axes, and the width could be any.")
    if state.ndim == 4 or mask is None or mask.all():
        return state.mean(dim=(2, 3) if state.ndim == 4 else 1, dtype=torch.float32)
    counts = [math.ceil(state.shape[1] * int(row.sum()) / len(row)) for row in mask]
    unpadded = (steps[:count] for steps, count in zip(state, counts, strict=True))
    return torch.stack([steps.mean(dim=0, dtype=torch.float32) for steps in unpadded])


def in_groups(
    items: Sequence[Any], key: Callable[[Any], Hashable], pool: Callable[[list[Any]], list[Tensor]]
) -> list[Tensor]:
    """Pool the items of each key together, and put the results back in the items' order."""
    groups: dict[Hashable, list[int]] = {}
    for position, item in enumerate(items):
        groups.setdefault(key(item), []).append(position)
    results = [pool([items[position] for position in group]) for group in groups.values()]
    order = np.concatenate(list(groups.values())).argsort()
    return [torch.cat(layer)[order] for layer in zip(*results, strict=True)]


def by_shape(prepared: Sequence[Inputs], pool: Callable[[Inputs], list[Tensor]]) -> list[Tensor]:
    """Join only inputs of one shape, so that no item is padded to fit another."""

    def shapes(inputs: Inputs) -> Hashable:
        return tuple(value.shape for value in inputs.values())

    def joined(group: list[Inputs]) -> list[Tensor]:
        return pool({name: torch.cat([inputs[name] for inputs in group]) for name in group[0]})

    return in_groups(prepared, shapes, joined)


class TimmImages(Encoder):
    kind, batch = "image", 16

    def __init__(self, folder: Path, usage: Usage, size: int | None) -> None:
        import timm

        network = timm.create_model(f"local-dir:{folder}", pretrained=True)
        if usage.layers and not hasattr(network, "forward_intermediates"):
            raise InvalidInput("timm does not give out its layers. Use --layers output.")
        config = timm.data.resolve_model_data_config(network)
        if size:
            config |= {"input_size": (3, size, size), "crop_pct": 1.0}
        self._transform = timm.data.create_transform(**config)
        self._mode = "L" if config["input_size"][0] == 1 else "RGB"
        super().__init__(network.to(memory_format=torch.channels_last), usage)

    def _pooled(self, items: Sequence[Image.Image]) -> list[Tensor]:
        pixels = torch.stack([self._transform(item.convert(self._mode)) for item in items])
        pixels = self.usage.place(pixels).contiguous(memory_format=torch.channels_last)
        if self.usage.layers:
            final, states = self._network.forward_intermediates(pixels)
        else:
            final, states = self._network.forward_features(pixels), []
        pooled = [mean_of(state) for state in states]
        if self.usage.output:
            pooled.append(self._network.forward_head(final, pre_logits=True).flatten(1))
        return pooled


class Images(TransformersEncoder):
    kind, batch = "image", 16

    def __init__(self, folder: Path, network: Any, usage: Usage, size: int | None) -> None:
        from transformers import AutoImageProcessor

        super().__init__(network, usage)
        self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._size = size

    def _pooled(self, items: Sequence[Image.Image]) -> list[Tensor]:
        return by_shape([self._prepared(item) for item in items], self._of_one_shape)

    def _prepared(self, item: Image.Image) -> Inputs:
        picture, options = item.convert("RGB"), {}
        if self._size:
            picture = ImageOps.fit(picture, (self._size, self._size))
            options = {"do_resize": False, "do_center_crop": False}
        return self._processor([picture], return_tensors="pt", **options)

    def _of_one_shape(self, inputs: Inputs) -> list[Tensor]:
        rows, columns = inputs["pixel_values"].shape[-2:]

        def mean(state: Tensor) -> Tensor:
            if state.ndim == 4 and self._has_width_last(state, is_square=rows == columns):
                return mean_of(state.flatten(1, 2))
            return mean_of(state, inputs.get("pixel_attention_mask"))

        return self._run(inputs, mean)

    def _has_width_last(self, state: Tensor, is_square: bool) -> bool:
        """As in SAM. The rows and the columns of a square image are the two equal axes."""
        _, first, middle, last = state.shape
        if is_square and first != last:
            return first == middle
        return last == getattr(self._network.config, "hidden_size", None)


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


class Sounds(TransformersEncoder):
    """Only the model's own extractor pads, and what it marks as padding is left out of the mean."""

    kind, batch = "sound", 8

    def __init__(self, folder: Path, network: Any, usage: Usage) -> None:
        from transformers import AutoFeatureExtractor

        super().__init__(network, usage)
        self._extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        self._rate = self._extractor.sampling_rate
        self._longest_heard = 0

    def shorten_whisper(self, seconds: int) -> None:
        """Replace its window of 30 seconds. That is far cheaper, and gives other vectors."""
        if self._network.config.model_type == "whisper":
            steps = seconds * WHISPER_STEPS_A_SECOND
            positions = self._network.embed_positions.weight[:steps].detach()
            self._network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
            self._network.config.max_source_positions = steps
            self._extractor.n_samples = seconds * self._rate

    def _pooled(self, items: Sequence[Sound]) -> list[Tensor]:
        waves = [item.resampled(self._rate) for item in items]
        self._refuse_to_cut(max(map(len, waves)))
        return by_shape([self._prepared(wave) for wave in waves], self._of_one_shape)

    def _prepared(self, wave: Array) -> Inputs:
        return self._extractor(
            [wave], sampling_rate=self._rate, return_attention_mask=True, return_tensors="pt"
        )

    def _of_one_shape(self, inputs: Inputs) -> list[Tensor]:
        mask = inputs.get("attention_mask")
        if not self._extractor.return_attention_mask:  # the network was trained without one
            inputs = {name: value for name, value in inputs.items() if name != "attention_mask"}
        return self._run(inputs, lambda state: mean_of(state, mask))

    def _refuse_to_cut(self, length: int) -> None:
        """An extractor that takes a whole sound answers alike twice, and notices another ending."""
        if length <= self._longest_heard:
            return
        noise = np.random.RandomState(0).uniform(-1, 1, length).astype(np.float32)
        faded = noise.copy()
        faded[-round(LAST_SECONDS * self._rate) :] = 0
        name = self._extractor.model_input_names[0]
        first, again, other = (self._prepared(wave)[name] for wave in (noise, noise, faded))
        if first.equal(other) or not first.equal(again):
            raise InvalidInput(
                f"it would hear only a part of this sound of {length / self._rate:.2f} s. "
                "Cut the sound to a length that the model takes."
            )
        self._longest_heard = length
