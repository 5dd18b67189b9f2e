"""How often is the default `infer` decided, and how often then wrong?

usage: python scripts/measure_infer.py FOLDER [DATASET...]
FOLDER is the one given to Janus's pretraining. A whole one leaves there the parameters without each
family, which the development draws then get. Otherwise they get the shipped ones, as it says.
"models" stands for the cases that are made from pretrained models.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd

import repcause
from repcause_baselines.janus.pretraining.layers import embedded, of_classes
from repcause_datasets.representations.labels.balanced import balanced_joints, draw_labels
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import GRAPHS

# How many tasks of each dataset are asked, drawn at random.
DATASETS = {
    "probes@2-dev": 600,
    "embeddings@2-dev": 360,
    "synthetic@dev": 420,
    "synthetic-long@dev": 120,
    "paper@dev": 420,
    "bayes-nets": 468,
    "shapes-representations@2": 180,
    "outfits-representations@2": 180,
    "tuebingen": 108,
    "light-tunnel": 216,
}
# None of these is in Janus's world, but for the components of ResNet-18's last layer.
RESNET, DINO = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WHOLE_TASKS, WHOLE_ROWS = 120, 1000
Case = tuple[np.ndarray, np.ndarray, int, str]  # x, y, the relation, and a file of parameters


def of_dataset(name: str, folder: Path) -> Iterator[Case]:
    tasks, leaves_out = repcause.load(name), "dev" in name and any(folder.glob("without-*.npz"))
    print(f"{name} gets the {'held-out' if leaves_out else 'shipped'} parameters.")
    for at in stream("measure", name).permutation(len(tasks))[: DATASETS[name]]:
        file = str(folder / f"without-{tasks.meta['family'][at]}.npz") if leaves_out else ""
        yield tasks.x[at], tasks.y[at], tasks.relation[at], file


def of_whole_embeddings(layer: np.ndarray) -> Iterator[Case]:
    """Tasks like those of `embeddings`, with every column of the layer."""
    rng, graphs = stream("measure", "whole"), np.resize(list(GRAPHS), WHOLE_TASKS).tolist()
    tables, _ = balanced_joints(rng, graphs, largest_share=0.3)
    for graph, table in zip(graphs, tables, strict=True):
        labels = draw_labels(rng, table, WHOLE_ROWS)
        x, y = (of_classes(rng, [layer, layer], each, layer.shape[1]) for each in labels)
        yield x, y, GRAPHS[graph].relation, ""


def of_models(folder: Path) -> dict[str, Iterable[Case]]:
    resnet, dino = embedded("fashion", RESNET, folder, 96), embedded("fashion", DINO, folder, 112)
    text = embedded("definitions", MULTILINGUAL, folder)
    layers = [pair for model in (resnet, dino) for pair in pairwise(model)]
    return {
        "whole embeddings of texts": of_whole_embeddings(text[-1]),
        "whole embeddings of photographs": of_whole_embeddings(dino[-1]),
        "views": [(x, y, 0, "") for x, y in product(resnet, dino[2::5])],
        "layers": [(x, y, 1, "") for x, y in layers],
    }


@cache
def janus(file: str) -> repcause.CausalMethod:
    return repcause.method("janus-pretrained", parameters=file)


def report(name: str, cases: Iterable[Case]) -> None:
    lines = []
    for x, y, truth, file in cases:
        verdict = repcause.infer(x, y, method=janus(file))
        likeliest = verdict.probabilities.argmax()
        lines.append((not verdict.undecided, likeliest != 0, likeliest != truth))
    verdicts = pd.DataFrame(lines, columns=["decided", "arrow", "wrong"])
    decided = verdicts.query("decided")
    wrong = [f"{part['wrong'].sum()} of {len(part)}" for part in (decided, decided.query("arrow"))]
    shares = f"{1 - verdicts['wrong'].mean():.0%} right, {len(decided) / len(verdicts):.0%} decided"
    errors = f"wrong: {wrong[0]}; of arrows: {wrong[1]}"
    print(f"{name}: {len(verdicts)} asked, {shares}; {errors}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*DATASETS, "models"}:
        sys.exit(f"{__doc__}The datasets are: {', '.join(DATASETS)}")
    kept = Path(sys.argv[1])
    for dataset in sys.argv[2:] or [*DATASETS, "models"]:
        groups = of_models(kept) if dataset == "models" else {dataset: of_dataset(dataset, kept)}
        for title, cases in groups.items():
            report(title, cases)
