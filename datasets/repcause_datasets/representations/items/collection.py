"""The items of the five pools: ten classes, and in each the same number of items."""

import shutil
import subprocess
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from repcause_datasets.errors import DatasetUnavailable
from repcause_datasets.representations.items import shapes
from repcause_datasets.representations.items.media import Sound
from repcause_datasets.representations.items.outfits import CLASSES, SIDE, WARDROBES, Outfits
from repcause_datasets.representations.items.shapes import FACTORS
from repcause_datasets.representations.labels.splits import draw_splits
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import Array

PER_CLASS = 2000
# An item's number, modulo the length of this, says which part of the pool it is in.
TURNS = ("fit", "training", "training", "frozen", "frozen")

NOUNS = Path("/usr/share/wordnet/data.noun")
LEXICOGRAPHER_FILES = (4, 5, 6, 8, 10, 13, 15, 18, 20, 27)

FONTS = Path("/usr/share/fonts/truetype/aenigma")
LETTERS, SQUARE = "ABCDEFGHIJ", 64

# The camera stands halfway between two of its usual places, so no item is an image of `shapes`.
OTHER_FACTORS = (10, 10, FACTORS["scale"], FACTORS["shape"], FACTORS["orientation"] - 1)

WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
ACCENTS = ("en", "en-us", "en-gb-scotland", "en-gb-x-gbclan", "en-gb-x-rp", "en-029")
RATE, WAV_HEADER = 22050, 44
DECIBELS_OVER_NOISE = (5, 25)


class Collection(ABC):
    @abstractmethod
    def item(self, label: int, number: int) -> Any:
        """A picture, a text or a sound of class `label`; the same one on every call."""


def numbers_in(part: str, per_class: int = PER_CLASS) -> Array:
    return np.flatnonzero(np.resize(TURNS, per_class) == part)


def in_turn(makers: list[Any], number: int) -> Any:
    """The font or voice of an item, so that none serves two parts."""
    whole_rounds = len(makers) // len(TURNS)
    return makers[number % (whole_rounds * len(TURNS))]


class Definitions(Collection):
    """WordNet's definitions of nouns; the class is the kind of thing that is defined."""

    def __init__(self) -> None:
        if not NOUNS.is_file():
            raise DatasetUnavailable(f"{NOUNS} is missing. Install Debian's wordnet-base.")
        files = {}  # by definition, so that one that WordNet repeats counts once
        for line in NOUNS.read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):  # the licence is indented
                head, _, gloss = line.partition(" | ")
                definition, _, _examples = gloss.partition('; "')
                files[definition.strip()] = int(head.split()[1])
        self._texts = [
            [text for text, found in files.items() if found == file] for file in LEXICOGRAPHER_FILES
        ]
        for label, texts in enumerate(self._texts):
            stream("definitions", label).shuffle(texts)

    def item(self, label: int, number: int) -> str:
        return self._texts[label][number]


class Letters(Collection):
    """The capitals A to J in Brian Kent's fonts, each a little turned, moved and resized."""

    def __init__(self) -> None:
        if not (files := sorted(FONTS.glob("*.ttf"))):
            raise DatasetUnavailable(f"{FONTS} has no fonts. Install Debian's fonts-aenigma.")
        fonts = (ImageFont.truetype(file, SQUARE) for file in files)
        whole = [font for font in fonts if all(font.getmask(c).getbbox() for c in LETTERS)]
        self._fonts = [whole[number] for number in stream("fonts").permutation(len(whole))]

    def item(self, label: int, number: int) -> Image.Image:
        rng = stream("letter", label, number)
        sheet = Image.new("L", (3 * SQUARE, 3 * SQUARE))
        font = in_turn(self._fonts, number)
        ImageDraw.Draw(sheet).text((SQUARE, SQUARE), LETTERS[label], "white", font)
        glyph = sheet.crop(sheet.getbbox())
        glyph = glyph.rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR, expand=True)
        zoom = rng.uniform(0.7, 0.9) * SQUARE / max(glyph.size)
        width, height = (max(round(length * zoom), 1) for length in glyph.size)
        glyph = glyph.resize((width, height))
        picture = Image.new("L", (SQUARE, SQUARE))
        left, top = ((SQUARE - length) // 2 + rng.randint(-3, 4) for length in glyph.size)
        picture.paste(glyph, (left, top))
        return picture


class Solids(Collection):
    """The scenes of `shapes` from new angles; the class is the wall's hue."""

    def __init__(self) -> None:
        count = int(np.prod(OTHER_FACTORS))
        self._scenes = [stream("solids", hue).permutation(count)[:PER_CLASS] for hue in range(10)]

    def item(self, label: int, number: int) -> Image.Image:
        scene = self._scenes[label][number]
        floor, solid, scale, shape, place = np.unravel_index(scene, OTHER_FACTORS)
        clean = shapes.paint((floor, label, solid), scale, shape, place + 0.5)
        # Negative, as the images of `shapes` seed their noise with the numbers from 0.
        return shapes.noisy(clean, -1 - label * PER_CLASS - number)


class Garments(Collection):
    """Single Fashion-MNIST photographs, kept apart from those on which `outfits` tests."""

    first_wardrobe = 1000  # those below are left to the plans in the catalog

    def __init__(self) -> None:
        outfits = Outfits()
        self._photographs = outfits.photographs.reshape(len(CLASSES), -1, SIDE, SIDE)
        self._chosen = _chosen_photographs(self.first_wardrobe, _held_out(outfits))

    def item(self, label: int, number: int) -> Image.Image:
        return Image.fromarray(self._photographs[label, self._chosen[label, number]])


def _chosen_photographs(first_wardrobe: int, held_out: Array) -> Array:
    """By class and item: twice the photograph's wardrobe, plus its side."""
    frozen = numbers_in("frozen")
    others = np.setdiff1d(np.arange(PER_CLASS), frozen)
    chosen = np.empty((len(CLASSES), PER_CLASS), int)
    for label, is_held_out in enumerate(held_out):
        order = stream("garments", label).permutation(np.arange(2 * first_wardrobe, 2 * WARDROBES))
        chosen[label, others] = order[~is_held_out[order]][: len(others)]
        chosen[label, frozen] = order[~np.isin(order, chosen[label, others])][: len(frozen)]
    return chosen


def _held_out(outfits: Outfits) -> Array:
    """By class and photograph: whether a build with the usual settings tests on it."""
    splits = draw_splits(outfits.name, outfits.attributes, outfits.settings).to_pandas()
    images = splits.loc[splits["part"] == "test", "image"].astype(int)
    wardrobe, left, right = np.unravel_index(images, (WARDROBES, 10, 10))
    held_out = np.zeros((len(CLASSES), 2 * WARDROBES), bool)
    held_out[left, 2 * wardrobe] = held_out[right, 2 * wardrobe + 1] = True
    return held_out


class Speech(Collection):
    """The ten digits, spoken by eSpeak NG in many voices, accents, speeds and pitches, in noise.

    Every item lasts one second.
    """

    def __init__(self) -> None:
        if not shutil.which("espeak-ng"):
            raise DatasetUnavailable("espeak-ng is missing. Install Debian's espeak-ng.")
        listed = _espeak("--voices=variant").decode().splitlines()[1:]
        self._voices = sorted(line.partition("!v/")[2].split()[0] for line in listed)
        stream("voices").shuffle(self._voices)

    def item(self, label: int, number: int) -> Sound:
        rng = stream("word", label, number)
        word = _spoken(in_turn(self._voices, number), number)[label][:RATE]
        start = rng.randint(RATE - len(word) + 1)
        samples = rng.standard_normal(RATE) * 10 ** (-rng.uniform(*DECIBELS_OVER_NOISE) / 20)
        samples[start : start + len(word)] += word / word.std()
        samples *= rng.uniform(0.3, 0.9) / np.abs(samples).max()
        return Sound(samples.astype(np.float32), RATE)


@lru_cache(maxsize=1)
def _spoken(voice: str, number: int) -> list[Array]:
    """All ten words from one process, whose start costs more than the speaking does."""
    rng = stream("speaker", number)
    wave = _espeak(
        *("-v", f"{rng.choice(ACCENTS)}+{voice}"),
        *("-s", str(rng.randint(130, 220)), "-p", str(rng.randint(20, 80))),
        *("--stdout", "-m", '<break time="1200ms"/>'.join(WORDS)),
    )
    samples = np.frombuffer(wave[WAV_HEADER:], "<i2").astype(np.float32)
    loud = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max())
    pauses = np.sort(np.diff(loud).argsort()[1 - len(WORDS) :])
    return [samples[word[0] : word[-1] + 1] for word in np.split(loud, pauses + 1)]


def _espeak(*arguments: str) -> bytes:
    return subprocess.run(["espeak-ng", *arguments], capture_output=True, check=True).stdout
