"""Writes the pretrained parameters: `python -m repcause_baselines.janus.pretraining [FOLDER]`.

FOLDER keeps the work, so that a stopped run resumes, and the parameters that leave out families.
It also gets a copy of the parameters, which the setting `parameters` takes.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause import TaskSource
from repcause_baselines.janus.evidence import Ways, read
from repcause_baselines.janus.model import (
    GRAPH_ORDER,
    RELATION_OF,
    Training,
    matrix,
    probabilities,
    train,
)
from repcause_baselines.janus.pretrained_method import (
    DESIGN,
    EVIDENCE,
    MEMBERS,
    PARAMETERS,
    members,
    stray_count,
)
from repcause_baselines.janus.pretraining.regions import POOLS, REGIONS, Drawn

TRAINING = Training(hidden=96, steps=3000, rate=0.005, penalty=7e-5, dropout=0.08)
SHARDS = 5
NO_LIMIT = 100.0
# A calibration leaves out one pool, with its label mechanisms, and one family of functions.
FOLDS = list(zip(POOLS, TaskSource("synthetic").families, strict=True))
# Wrong verdicts among the decided, and among all tasks. The aims are 10% and 3%; the rest is a
# margin for families unlike these. On wide sides families differ most, as some hide their classes.
WRONG_OF_DECIDED, WRONG_OF_DECIDED_IF_WIDE, WRONG_OF_ALL = 0.06, 0.015, 0.025
STRAY_TAIL, UNFAMILIAR_SHARE = 0.001, 0.01


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tasks = world_statistics(folder)
    fits = {fold: fitted(without(tasks, fold), folder, fold[0]) for fold in FOLDS}
    of_recipes = tasks[tasks["recipe"].notna()]
    verdicts = {
        fold: _verdicts(of_recipes[of_recipes["family"].isin(fold)], fits[fold]) for fold in FOLDS
    }
    for fold in FOLDS:
        bars = _bars(pd.concat(verdicts[other] for other in FOLDS if other != fold))
        for family in fold:
            np.savez(folder / f"without-{family}.npz", **fits[fold], **bars)
    bars = _bars(pd.concat(verdicts.values()))
    parameters = fitted(tasks, folder, "none")
    for file in (folder / PARAMETERS.name, PARAMETERS):
        np.savez_compressed(file, **parameters, **bars)
        print(f"Wrote {file}, with {bars}.")


def without(tasks: pd.DataFrame, families: tuple[str, ...]) -> pd.DataFrame:
    is_of_families = tasks["family"].isin(families)
    own_mechanisms = tasks.loc[is_of_families & (tasks["recipe"] == "probes@2"), "mechanism"]
    return tasks[~is_of_families & ~tasks["mechanism"].isin(own_mechanisms)]


def world_statistics(folder: Path) -> pd.DataFrame:
    """One row a task: what is known about it, and both directions' statistics."""
    frames, code = [], _source_hash("sides.py", "evidence/*.py", "pretraining/[!_]*.py")
    for number, (region, batches) in enumerate(REGIONS.items()):
        for shard, seeds in enumerate(np.array_split(np.arange(batches), SHARDS)):
            file = folder / f"{region.__name__}-{shard}-{code}.parquet"
            if len(seeds) and not file.exists():
                drawn = (region(RandomState([number, seed]), folder) for seed in seeds)
                frame = pd.concat(_described(batch) for batch in drawn)
                frame.assign(region=region.__name__).to_parquet(file.with_suffix(".partial"))
                file.with_suffix(".partial").replace(file)
            frames += [pd.read_parquet(file)] if len(seeds) else []
        print(f"Read the region {region.__name__}.", flush=True)
    return pd.concat(frames, ignore_index=True)


def fitted(tasks: pd.DataFrame, folder: Path, left_out: str) -> dict[str, Any]:
    file = folder / f"fit-{left_out}-{_source_hash('**/*.py')}.npz"
    if not file.exists():
        np.savez(folder / "partial.npz", **_parameters(tasks))
        (folder / "partial.npz").replace(file)
    with np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def _parameters(tasks: pd.DataFrame) -> dict[str, Any]:
    ways, graphs = ways_of(tasks), tasks["graph"].to_numpy()
    models = [train(*ways, graphs, TRAINING, seed) for seed in range(MEMBERS)]
    values = np.vstack([matrix(statistics) for statistics in ways])
    low, high = np.quantile(values, [STRAY_TAIL, 1 - STRAY_TAIL], axis=0)
    usual_range = np.stack([low - 1e-3, high + 1e-3])
    for model in models:  # its world has every level of noise, so it never falls back
        model.parameters["most_noise"] = np.array(NO_LIMIT)
    stored = {f"{n}/{k}": v for n, model in enumerate(models) for k, v in model.parameters.items()}
    most_strays = np.quantile(stray_count(ways, usual_range), 1 - UNFAMILIAR_SHARE)
    return stored | {"usual_range": usual_range, "most_strays": most_strays, "design": DESIGN}


def _bars(verdicts: pd.DataFrame) -> dict[str, Any]:
    is_wide = verdicts["recipe"].str.startswith("embeddings")
    return {
        "decided_from": decided_from(verdicts[~is_wide], WRONG_OF_DECIDED),
        "wide_decided_from": decided_from(verdicts[is_wide], WRONG_OF_DECIDED_IF_WIDE),
    }


def decided_from(verdicts: pd.DataFrame, wrong_of_decided: float) -> float:
    """The least probability from which few verdicts are wrong: in each recipe, and among arrows."""
    groups = [part for _, part in verdicts.groupby("recipe")] + [verdicts[verdicts["is_arrow"]]]

    def holds(part: pd.DataFrame, least: float) -> bool:
        is_wrong = part.loc[part["chance"] >= least, "is_wrong"]
        allowed = min(wrong_of_decided * len(is_wrong), WRONG_OF_ALL * len(part))
        return bool(is_wrong.sum() <= allowed)

    bars = np.arange(0.6, 1, 0.01).round(2).tolist()
    return next((bar for bar in bars if all(holds(part, bar) for part in groups)), 1.0)


def ways_of(tasks: pd.DataFrame) -> Ways:
    forward, backward = (
        {name[len(way) :]: tasks[name].to_numpy() for name in tasks if name.startswith(way)}
        for way in ("xy/", "yx/")
    )
    return forward, backward


def _described(batch: Drawn) -> pd.DataFrame:
    ways = zip(("xy", "yx"), read(batch.x, batch.y, EVIDENCE), strict=True)
    columns = {f"{way}/{name}": values for way, found in ways for name, values in found.items()}
    about = batch.about.reindex(columns=["graph", "recipe", "family", "mechanism"]).astype("string")
    return pd.DataFrame(columns, dtype=np.float32).join(about)


def _verdicts(tasks: pd.DataFrame, parameters: dict[str, Any]) -> pd.DataFrame:
    chances = probabilities([model.logits(*ways_of(tasks)) for model in members(parameters)])
    answer, truth = chances.argmax(axis=1), RELATION_OF[tasks["graph"].map(GRAPH_ORDER.index)]
    verdicts = tasks[["recipe"]].assign(chance=chances.max(axis=1))
    return verdicts.assign(is_arrow=answer > 0, is_wrong=answer != truth)


def _source_hash(*patterns: str) -> str:
    """Of the code that a kept file depends on."""
    janus = Path(__file__).parents[1]
    files = sorted(file for pattern in patterns for file in janus.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/janus"))
