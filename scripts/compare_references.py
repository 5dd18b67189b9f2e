"""Do our baselines answer scalar pairs as their reference implementations do?

usage: python scripts/compare_references.py FOLDER

FOLDER holds a folder for each suite, with pairmeta.txt and the pairs of Mooij et al. (2016), as in
data/ of github.com/AlexImmer/loci at 35933b2b38470c817f114c1d31308f41f39e4a99. Beside them,
reference.csv has the columns suite, pair (its number), and one for each method: 1 where the
reference was right, else 0.

Those are other people's results, so we do not ship the file. Ours was made from each pair's score
in github.com/quangdzuytran/ROCHE at bed79bd965fdb68c9a4e9ee7ade992ddaaa8e5bb, where bqcd is called
QCCD. The reference for anm is RESIT on standardised data, and that for igci has the uniform
reference measure and the entropy estimator.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import repcause
from repcause_datasets.readers.own_tasks import read_folder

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
        sys.exit(f"{sys.argv[1]} has no reference.csv. This script says what it holds.")
    print(comparison(Path(sys.argv[1])).reset_index().to_markdown(index=False, floatfmt=".0f"))
