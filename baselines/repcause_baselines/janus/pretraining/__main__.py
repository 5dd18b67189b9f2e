"""Writes the pretrained parameters, into the package and into FOLDER.

FOLDER keeps the work, so that a stopped run resumes, and the parameters that leave out families.
"""

import argparse
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause import TaskSource
from repcause_baselines.janus.evidence import EvidenceKind, Ways
from repcause_baselines.janus.model import GRAPH_ORDER, RELATION_OF, Training, probabilities
from repcause_baselines.janus.networks import Networks, trained
from repcause_baselines.janus.pretrained_method import (
    CLEAN,
    CLEAN_EVIDENCE,
    DESIGN,
    NOISY,
    NOISY_EVIDENCE,
    PARAMETERS,
    statistics_of,
)
from repcause_baselines.janus.pretraining import regions
from repcause_baselines.janus.pretraining.regions import POOLS, Drawn, Region

TRAININGS = {
    "clean": Training(hidden=96, steps=3000, rate=0.005, penalty=7e-5, dropout=0.08),
    "noisy": Training(hidden=48, steps=3000, rate=0.008, penalty=1.5e-4, dropout=0.15),
    "gate": Training(hidden=48, steps=2500, rate=0.008, penalty=1e-4, dropout=0.08),
}
SHARDS = 5
# A calibration leaves out one pool, with its label mechanisms, and one family of functions.
FOLDS = list(zip(POOLS, TaskSource("synthetic").families, strict=True))
# Wrong verdicts among the decided, and among all tasks. The aims are 10% and 3%; the rest is a
# margin for families unlike these. On wide sides families differ most, as some hide their classes.
WRONG_OF_DECIDED, WRONG_OF_DECIDED_IF_WIDE, WRONG_OF_ALL = 0.06, 0.015, 0.025
Parameters = dict[str, Any]


def main(folder: Path, keep_clean: bool = False) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    others = noisy_parameters(folder)
    if keep_clean:
        with np.load(PARAMETERS, allow_pickle=False) as shipped:
            clean = dict(shipped)
    else:
        clean = clean_parameters(folder, others)
    for file in (folder / PARAMETERS.name, PARAMETERS):
        np.savez_compressed(file, **clean | others)
        print(f"Wrote {file}.")


def noisy_parameters(folder: Path) -> Parameters:
    """The network for noisy studies, and the gate."""
    noisy = world_statistics(folder, regions.NOISY_REGIONS, NOISY_EVIDENCE)
    clean = world_statistics(folder, regions.CLEAN_SAMPLE, NOISY_EVIDENCE)
    both, kinds = pd.concat([noisy, clean]), [NOISY] * len(noisy) + [CLEAN] * len(clean)
    gate = trained(ways_of(both), kinds, TRAININGS["gate"])
    network = trained(ways_of(noisy), noisy["graph"], TRAININGS["noisy"])
    return network.stored_as("noisy") | gate.stored_as("gate") | {"design": DESIGN}


def clean_parameters(folder: Path, others: Parameters) -> Parameters:
    """The other network, and the probabilities from which a verdict is decided."""
    tasks = world_statistics(folder, regions.CLEAN_REGIONS, CLEAN_EVIDENCE)
    fits = {fold: fitted(without(tasks, fold), folder, fold[0]) for fold in FOLDS}
    of_recipes = tasks[tasks["recipe"].notna()]
    verdicts = {
        fold: _verdicts(of_recipes[of_recipes["family"].isin(fold)], fits[fold]) for fold in FOLDS
    }
    for fold in FOLDS:
        bars = _bars(pd.concat(verdicts[other] for other in FOLDS if other != fold))
        for family in fold:
            np.savez(folder / f"without-{family}.npz", **fits[fold], **bars, **others)
    return fitted(tasks, folder, "none") | _bars(pd.concat(verdicts.values()))


def without(tasks: pd.DataFrame, families: tuple[str, ...]) -> pd.DataFrame:
    is_of_families = tasks["family"].isin(families)
    own_mechanisms = tasks.loc[is_of_families & (tasks["recipe"] == "probes@2"), "mechanism"]
    return tasks[~is_of_families & ~tasks["mechanism"].isin(own_mechanisms)]


def world_statistics(
    folder: Path, world: dict[Region, int], kinds: Sequence[EvidenceKind]
) -> pd.DataFrame:
    """One row a task: what is known about it, and both directions' statistics."""
    frames, code = [], _source_hash("sides.py", "evidence/*.py", "pretraining/[!_]*.py")
    for region, batches in world.items():
        number, name = regions.REGIONS.index(region), region.__name__
        for shard, seeds in enumerate(np.array_split(np.arange(batches), min(SHARDS, batches))):
            file = folder / f"{name}-{shard}-{kinds[0].__name__}-{code}.parquet"
            if not file.exists():
                drawn = (region(RandomState([number, seed]), folder) for seed in seeds)
                frame = pd.concat(_described(batch, kinds) for batch in drawn)
                frame.assign(region=name).to_parquet(file.with_suffix(".partial"))
                file.with_suffix(".partial").replace(file)
            frames.append(pd.read_parquet(file))
        print(f"Read the region {name}.", flush=True)
    return pd.concat(frames, ignore_index=True)


def fitted(tasks: pd.DataFrame, folder: Path, left_out: str) -> Parameters:
    file = folder / f"fit-{left_out}-{_source_hash('**/*.py')}.npz"
    if not file.exists():
        network = trained(ways_of(tasks), tasks["graph"], TRAININGS["clean"])
        parameters: Parameters = network.stored_as("clean")
        np.savez(folder / "partial.npz", **parameters)
        (folder / "partial.npz").replace(file)
    with np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def _bars(verdicts: pd.DataFrame) -> Parameters:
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


def _described(batch: Drawn, kinds: Sequence[EvidenceKind]) -> pd.DataFrame:
    ways = zip(("xy", "yx"), statistics_of(batch.x, batch.y, kinds), strict=True)
    columns = {f"{way}/{name}": values for way, found in ways for name, values in found.items()}
    about = batch.about.reindex(columns=["graph", "recipe", "family", "mechanism"]).astype("string")
    return pd.DataFrame(columns, dtype=np.float32).join(about)


def _verdicts(tasks: pd.DataFrame, parameters: Parameters) -> pd.DataFrame:
    chances = probabilities([Networks.named("clean", parameters).logits(ways_of(tasks))])
    answer, truth = chances.argmax(axis=1), RELATION_OF[tasks["graph"].map(GRAPH_ORDER.index)]
    verdicts = tasks[["recipe"]].assign(chance=chances.max(axis=1))
    return verdicts.assign(is_arrow=answer > 0, is_wrong=answer != truth)


def _source_hash(*patterns: str) -> str:
    """Of the code that a kept file depends on."""
    janus = Path(__file__).parents[1]
    files = sorted(file for pattern in patterns for file in janus.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="runs/janus", metavar="FOLDER")
    parser.add_argument("--keep-clean", action="store_true", help="keep the slowest network")
    main(**vars(parser.parse_args()))
