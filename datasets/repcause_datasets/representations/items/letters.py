"""The capitals A to J in Brian Kent's fonts, each a little turned, moved and resized."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from repcause_datasets.errors import DatasetUnavailable
from repcause_datasets.representations.items.collection import Collection, in_turn
from repcause_datasets.seeds import stream

FONTS = Path("/usr/share/fonts/truetype/aenigma")
LETTERS, SIDE = "ABCDEFGHIJ", 64


class Letters(Collection):
    def __init__(self) -> None:
        if not (files := sorted(FONTS.glob("*.ttf"))):
            raise DatasetUnavailable(f"{FONTS} has no fonts. Install Debian's fonts-aenigma.")
        fonts = (ImageFont.truetype(file, SIDE) for file in files)
        whole = [font for font in fonts if all(font.getmask(c).getbbox() for c in LETTERS)]
        self._fonts = [whole[number] for number in stream("fonts").permutation(len(whole))]

    def item(self, label: int, number: int) -> Image.Image:
        rng = stream("letter", label, number)
        sheet = Image.new("L", (3 * SIDE, 3 * SIDE))
        font = in_turn(self._fonts, number)
        ImageDraw.Draw(sheet).text((SIDE, SIDE), LETTERS[label], "white", font)
        glyph = sheet.crop(sheet.getbbox())
        glyph = glyph.rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR, expand=True)
        zoom = rng.uniform(0.7, 0.9) * SIDE / max(glyph.size)
        width, height = (max(round(length * zoom), 1) for length in glyph.size)
        glyph = glyph.resize((width, height))
        picture = Image.new("L", (SIDE, SIDE))
        left, top = ((SIDE - length) // 2 + rng.randint(-3, 4) for length in glyph.size)
        picture.paste(glyph, (left, top))
        return picture
