"""Do our baselines answer scalar pairs as their reference implementations do?

usage: python scripts/compare_references.py FOLDER
docs/methods.md says what FOLDER holds.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import repcause
from repcause_datasets.readers.tuebingen import read_folder

METHODS = ["heci", "igci", "bqcd", "anm"]


def is_right(name: str, pairs: dict) -> np.ndarray:
    """By the sign of the score, on all of a pair's rows."""
    method = repcause.method(name)
    sides = zip(pairs["x"], pairs["y"], strict=True)
    scores = np.concatenate([method.score(x[None], y[None]) for x, y in sides])
    is_forward = np.equal(pairs["relation"], repcause.Relation.X_CAUSES_Y)
    return np.where(is_forward, scores > 0, scores < 0)


def comparison(folder: Path) -> pd.DataFrame:
    """In percent, for each method and suite."""
    lines = {}
    for suite, reference in pd.read_csv(folder / "reference.csv").groupby("suite"):
        pairs = read_folder(folder / suite)
        numbers = [int(name.removeprefix("pair")) for name in pairs["id"]]
        for name in METHODS:
            ours, theirs = is_right(name, pairs), reference.set_index("pair")[name][numbers] == 1
            lines[name, suite] = ours.mean(), theirs.mean(), np.mean(ours == theirs)
    table = pd.DataFrame(lines, index=["Ours", "Reference", "Same answer"]).T.loc[METHODS]
    return 100 * table.rename_axis(["Method", "Suite"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if not Path(sys.argv[1], "reference.csv").is_file():
        sys.exit(f"{sys.argv[1]} has no reference.csv. docs/methods.md says what it holds.")
    print(comparison(Path(sys.argv[1])).reset_index().to_markdown(index=False, floatfmt=".0f"))
