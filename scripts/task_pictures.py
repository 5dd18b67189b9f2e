"""Writes the points of the site's pictures of tasks, so that a rebuild opens no dataset.

Run it after adding a dataset. It takes only those that ship with repcause; the others' pages
show the schematic.
"""

import json

import numpy as np

import repcause
from repcause.board.pages.writing import TEMPLATES
from repcause_datasets.seeds import stream
from repcause_datasets.store import catalog
from repcause_datasets.tasks import Array, Relation

POINTS = 200
ORDER = (Relation.X_CAUSES_Y, Relation.Y_CAUSES_X, Relation.NONE)


def path_of(x: Array, y: Array) -> str:
    """An SVG path of dots, within a panel of templates/task.svg."""
    across, up = ((side - side.min()) / np.ptp(side) for side in (x[:POINTS], y[:POINTS]))
    dots = zip(10 + 150 * across, 150 - 140 * up, strict=True)
    return "".join(f"M{left:.0f} {top:.0f}h0" for left, top in dots)


def schematic() -> list[str]:
    rng = stream("task figure")
    root, noise = rng.uniform(-2, 2, POINTS), 0.2 * rng.standard_normal((2, POINTS))
    effect, other = np.sin(1.5 * root) + noise[0], np.cos(1.5 * root) + noise[1]
    return [path_of(root, effect), path_of(effect, root), path_of(other, effect)]


def picture(label: str) -> list[str]:
    """The first task of the graphs G1, G2 and G6, in its most correlated pair of columns."""
    tasks, paths = repcause.load(label), []
    assert isinstance(tasks, repcause.TaskSet)
    if "graph" in tasks.meta:
        is_shown = tasks.meta["graph"].isin(["G1", "G2", "G6"])
    else:
        is_shown = tasks.meta["structure"].isin(["arrow", "common cause"])
    for relation in ORDER:
        first = np.flatnonzero(is_shown & (tasks.relation == relation))[0]
        x, y = tasks.x[first], tasks.y[first]
        strength = abs(np.corrcoef(x.T, y.T)[: x.shape[1], x.shape[1] :])
        of_x, of_y = np.unravel_index(np.nanargmax(strength), strength.shape)
        paths.append(path_of(x[:, of_x], y[:, of_y]))
    return paths


if __name__ == "__main__":
    shipped = [e.label for e in catalog.live() if e.is_shipped and e.world != "other"]
    pictures = {"schematic": schematic()} | {label: picture(label) for label in shipped}
    (TEMPLATES / "pictures.json").write_text(json.dumps(pictures, indent=0) + "\n")
