from pathlib import Path

import pandas as pd
import pytest
import soundfile
from PIL import Image
from safetensors.numpy import load_file


@pytest.fixture
def embed(command):
    """Lists the items, if any are given, and embeds the list. The result also has `arrays`."""

    def written(number, item):
        if isinstance(item, str):
            return item
        if isinstance(item, Image.Image):
            item.save(name := f"{number}.png")
        else:
            soundfile.write(name := f"{number}.wav", item, 16000, subtype="FLOAT")
        return name

    def run(items, *options, model="model", out="e.safetensors"):
        if items:
            cells = [written(number, item) for number, item in enumerate(items)]
            pd.DataFrame({"item": cells}).to_csv("items.csv", index=False)
        ran = command("embed", model, "items.csv", "--column", "item", "--out", out, *options)
        ran.arrays = load_file(out) if ran.status == 0 and Path(out).exists() else {}
        return ran

    return run
