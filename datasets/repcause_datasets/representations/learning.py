"""From an image source to splits whose images can be read, and on to representations."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from repcause_datasets.arrow import task_table
from repcause_datasets.errors import InvalidInput
from repcause_datasets.representations.encoders.training import Encoded, check_device, train_encoder
from repcause_datasets.representations.items.images import ImageSource, readable_splits
from repcause_datasets.representations.settings import BuildSettings
from repcause_datasets.tasks import originals, with_mirrors
from repcause_datasets.terminal import say

MAX_VALUES = 10**9


@dataclass(frozen=True, eq=False)
class Learned:
    """Row i of a task is the i-th image of its part in the split."""

    splits: pa.Table
    test: pa.Table
    train: pa.Table | None


def learn(source: ImageSource, settings: BuildSettings) -> Learned:
    """Draw the splits, and train two encoders on each: one task a split and kept epoch."""
    _check_size(settings)
    check_device(settings.device)
    splits = readable_splits(source, replace(settings, graphs=originals(settings.graphs)))
    groups = splits.to_pandas().groupby(["graph", "table"])
    tasks: dict[str, list[dict[str, object]]] = {}
    for number, ((graph, joint), split) in enumerate(groups, start=1):
        pixels = source.pixels(split["image"].tolist(), settings.size)
        head = split.iloc[0]
        if not np.ptp(pixels, axis=0).any():
            raise InvalidInput(f"The images drawn, such as {head['image']}, are all the same.")
        x, y = (
            train_encoder(pixels, pd.factorize(split[v])[0], head[f"attribute_{v}"], settings)
            for v in "xy"
        )
        for part, epoch in sorted(x):
            task = _task(source.name, head, epoch, x[part, epoch], y[part, epoch])
            tasks.setdefault(part, []).append(task)
        last = "test", settings.epochs
        say(
            f"[{number}/{len(groups)}] {graph}, label distribution {joint}: held-out accuracy "
            f"{x[last].accuracy:.1%} for x, {y[last].accuracy:.1%} for y"
        )
    tables = {part: _table(found, settings) for part, found in tasks.items()}
    splits = with_mirrors(splits, settings.graphs)
    return Learned(splits, tables["test"], tables.get("train"))


def task_id(family: str, graph: str, joint: int, epoch: int) -> str:
    return f"{family}-{graph}-{joint}-{epoch:03d}"


def _task(family: str, split: pd.Series, epoch: int, x: Encoded, y: Encoded) -> dict[str, object]:
    return {
        "id": task_id(family, split["graph"], split["table"], epoch),
        "x": x.representations,
        "y": y.representations,
        "relation": split["relation"],
        "family": family,
        "graph": split["graph"],
        "table": split["table"],
        "epoch": epoch,
        "rows": len(x.representations),
        "strength": split["strength"],
        "accuracy_x": x.accuracy,
        "accuracy_y": y.accuracy,
    }


def _table(tasks: list[dict[str, object]], settings: BuildSettings) -> pa.Table:
    meta = pd.DataFrame(tasks)
    x, y, relation = (np.stack(meta.pop(name)) for name in ("x", "y", "relation"))
    if not all((np.abs(side) <= np.finfo(np.float16).max).all() for side in (x, y)):
        raise InvalidInput("Training diverged: its outputs do not fit float16. Try another --seed.")
    table = task_table(x.astype(np.float16), y.astype(np.float16), relation, meta)
    return with_mirrors(table, settings.graphs)


def _check_size(settings: BuildSettings) -> None:
    tasks = len(settings.graphs) * settings.tables * min(settings.kept_epochs, settings.epochs)
    rows = settings.test + (settings.train if settings.with_train else 0)
    if (values := 2 * tasks * rows * settings.dim) > MAX_VALUES:
        raise InvalidInput(
            f"These representations would hold {values:,} values, and the limit is "
            f"{MAX_VALUES:,}. Lower --dim, --test or --tables, or keep fewer epochs."
        )
