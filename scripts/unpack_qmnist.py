"""Turn MNIST's test images and QMNIST's labels into an image folder and an attribute table.

    python scripts/unpack_qmnist.py t10k-images-idx3-ubyte.gz qmnist-test-labels.tsv.gz qmnist

The attributes are the digit, the writer's group, and the image's third by amount of ink.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

parser = argparse.ArgumentParser(description=__doc__)
for argument in ("images", "labels", "out"):
    parser.add_argument(argument, type=Path)
paths = parser.parse_args()

pixels = np.frombuffer(gzip.decompress(paths.images.read_bytes()), np.uint8, offset=16)
pixels = pixels.reshape(-1, 28, 28)
table = pd.read_csv(paths.labels, sep="\t", header=None, usecols=range(3), nrows=len(pixels))
table = table.set_axis(["digit", "group", "identity"], axis=1).assign(
    ink=pd.qcut(pixels.sum(axis=(1, 2)), 3, labels=["light", "medium", "heavy"]),
    image=table.index.map("{}.png".format),
)
paths.out.mkdir(parents=True, exist_ok=True)
for name, image in zip(table["image"], pixels, strict=True):
    Image.fromarray(image).save(paths.out / name)
table.to_csv(paths.out / "attributes.csv", index=False)
