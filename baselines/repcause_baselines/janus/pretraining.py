"""Writes the pretrained parameters: `python -m repcause_baselines.janus.pretraining [FOLDER]`.

FOLDER keeps the work, so that a stopped run resumes, and the parameters that leave out one pool.
Delete its fit-* files after a change to the model or its training.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import RandomState

from repcause_baselines.janus.model import Training, matrix, probabilities, train
from repcause_baselines.janus.pretrained_method import (
    EVIDENCE,
    MEMBERS,
    MOST_ROWS,
    PARAMETERS,
    members,
    stray_count,
)
from repcause_baselines.janus.reading import Ways, read
from repcause_baselines.janus.world.regions import POOLS, REGIONS, Drawn

TRAINING = Training(hidden=96, steps=3000, rate=0.004, penalty=1e-4, dropout=0.1)
SHARDS = 5
# The aim is 10%; the rest is a margin for pools unlike these, and for chance.
MOST_WRONG = 0.085
CALIBRATED_ON = ("probes", "embeddings")
RELATION_OF = {"G1": 1, "G4": 1, "G2": 2, "G5": 2, "G3": 0, "G6": 0}
STRAY_TAIL, UNFAMILIAR_SHARE = 0.001, 0.01


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tasks = world_statistics(folder)
    fits = {pool: fitted(tasks[tasks["pool"] != pool], folder, pool) for pool in POOLS}
    unseen = tasks[tasks["region"].isin(CALIBRATED_ON)].groupby("pool")
    verdicts = {pool: _verdicts(of_pool, fits[pool]) for pool, of_pool in unseen}
    for pool in POOLS:
        others = pd.concat(found for other, found in verdicts.items() if other != pool)
        np.savez(folder / f"without-{pool}.npz", **fits[pool], decided_from=decided_from(others))
    least = decided_from(pd.concat(verdicts.values()))
    np.savez_compressed(PARAMETERS, **fitted(tasks, folder, "none"), decided_from=least)
    print(f"Wrote {PARAMETERS}. A verdict is decided from a probability of {least:.2f}.")


def world_statistics(folder: Path) -> pd.DataFrame:
    """One row a task: its region, pool and graph, and both directions' statistics."""
    frames = []
    for number, (region, batches) in enumerate(REGIONS.items()):
        for shard, seeds in enumerate(np.array_split(np.arange(batches), SHARDS)):
            file = folder / f"{region.__name__}-{shard}-{_source_hash()}.parquet"
            if len(seeds) and not file.exists():
                drawn = (region(RandomState([number, seed]), folder) for seed in seeds)
                frame = pd.concat(_described(batch) for batch in drawn)
                frame.assign(region=region.__name__).to_parquet(file.with_suffix(".partial"))
                file.with_suffix(".partial").replace(file)
            frames += [pd.read_parquet(file)] if len(seeds) else []
        print(f"Read the region {region.__name__}.", flush=True)
    return pd.concat(frames, ignore_index=True)


def fitted(tasks: pd.DataFrame, folder: Path, left_out: str) -> dict[str, Any]:
    file = folder / f"fit-{left_out}-{_source_hash()}.npz"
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
    stored = {f"{n}/{k}": v for n, model in enumerate(models) for k, v in model.parameters.items()}
    stored["usual_range"] = usual_range
    stored["most_strays"] = np.quantile(stray_count(ways, usual_range), 1 - UNFAMILIAR_SHARE)
    return stored


def decided_from(verdicts: pd.DataFrame) -> float:
    """The least probability from which few verdicts are wrong: in each recipe, and among arrows."""
    groups = [part for _, part in verdicts.groupby("region")] + [verdicts[verdicts["is_arrow"]]]
    for least in np.arange(0.6, 1, 0.01).round(2):
        shares = [part.loc[part["chance"] >= least, "is_wrong"].mean() for part in groups]
        if not any(share > MOST_WRONG for share in shares):
            return float(least)
    return 1.0


def ways_of(tasks: pd.DataFrame) -> Ways:
    forward, backward = (
        {name[len(way) :]: tasks[name].to_numpy() for name in tasks if name.startswith(way)}
        for way in ("xy/", "yx/")
    )
    return forward, backward


def _described(batch: Drawn) -> pd.DataFrame:
    ((forward, backward),) = read(batch.x, batch.y, EVIDENCE, MOST_ROWS)
    columns = {f"xy/{k}": v for k, v in forward.items()} | {
        f"yx/{k}": v for k, v in backward.items()
    }
    frame = pd.DataFrame(
        np.column_stack(list(columns.values())).astype(np.float32), columns=columns
    )
    return frame.assign(graph=list(batch.graphs), pool=batch.pool)


def _verdicts(tasks: pd.DataFrame, parameters: dict[str, Any]) -> pd.DataFrame:
    """Those that `infer` could decide: on raw embeddings it never trusts a "none"."""
    chances = probabilities([model.logits(*ways_of(tasks)) for model in members(parameters)])
    answer = chances.argmax(axis=1)
    verdicts = tasks[["region"]].assign(chance=chances.max(axis=1), is_arrow=answer > 0)
    verdicts["is_wrong"] = answer != tasks["graph"].map(RELATION_OF)
    return verdicts.query("is_arrow or region != 'embeddings'")


def _source_hash() -> str:
    """Of the code that the kept statistics depend on."""
    here = Path(__file__).parent
    files = [*here.glob("*/*.py"), here / "sides.py", here.parent / "numerics" / "label_tables.py"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/janus"))
