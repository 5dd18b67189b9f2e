"""Do methods point from a text to its human translation, or at a language?

CausalMT (Ni et al., NAACL 2022) has five pairs of languages, each translated both ways. Each
direction becomes one task, whose X is the original. Run this again to resume, or to add methods.
"""

import argparse
import html
import re
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

import repcause
from repcause import Relation

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CLASSICAL = ["anm", "bfit", "bqcd", "heci", "igci", "kcdc", "lingam", "reci", "trace"]
FOR_GROUPS = ["entropic", "uniform-channel", "vecci"]
METHODS = [*CLASSICAL, *FOR_GROUPS, "unscaled-hsic", "ncinet", "janus", "janus-pretrained"]
DATASET = "translations"
LANGUAGE_PAIRS = [("de", "en"), ("en", "es"), ("en", "fr"), ("de", "fr"), ("es", "fr")]
# The original's language, and then the translation's.
DIRECTIONS = [direction for pair in LANGUAGE_PAIRS for direction in permutations(pair)]
# Spaces that the tokeniser put before a closing mark, after "(", and around an apostrophe.
ADDED_SPACES = re.compile(r" (?=[,.;:!?)'])|(?<=[(']) ")


def plain(line: str) -> str:
    return ADDED_SPACES.sub("", html.unescape(line.strip()))


def read_texts(clone: Path, count: int) -> list[str]:
    """For each direction, `count` originals and then their translations."""
    texts = []
    for direction in DIRECTIONS:
        folder = clone / "data" / "raw_datasets" / "-".join(direction)
        for language in direction:
            with (folder / f"test.{language}").open(encoding="utf-8") as file:
                lines = file.readlines()
            if len(lines) < count:
                raise ValueError(f"{file.name} has {len(lines):,} sentences, not {count:,}.")
            texts += map(plain, lines[:count])
    return texts


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "repcause", *map(str, arguments)]
    if status := subprocess.call(line, stdout=sys.stderr):
        sys.exit(status)


def import_tasks(texts: list[str], model: str, work: Path) -> None:
    table, vectors, tasks = work / "texts.parquet", work / "texts.safetensors", work / "tasks.npz"
    work.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"text": texts}).to_parquet(table)
    command("embed", model, table, "--column", "text", "--layers", "output", "--out", vectors)
    sides = np.split(load_file(vectors)["output"], 2 * len(DIRECTIONS))
    np.savez(
        tasks,
        x=sides[0::2],
        y=sides[1::2],
        relation=[Relation.X_CAUSES_Y] * len(DIRECTIONS),
        id=["-".join(direction) for direction in DIRECTIONS],
        group=["-".join(sorted(direction)) for direction in DIRECTIONS],
    )
    command("data", "import", DATASET, tasks)


def counts(answers: pd.DataFrame) -> dict[str, int]:
    """Each task was asked in both orders. An arrow counts only if it is the likelier in both."""
    task = answers["id"].str.partition("/")[0]
    correct = answers["correct"].groupby(task).mean()
    right = {direction for direction in DIRECTIONS if correct["-".join(direction)] == 1}
    wrong = {direction for direction in DIRECTIONS if correct["-".join(direction)] == 0}
    causes = {direction: direction[0] for direction in right}
    causes |= {direction: direction[1] for direction in wrong}
    chances = answers[["p_none", "p_x_causes_y", "p_y_causes_x"]]
    says_none = (chances.idxmax(axis=1) == "p_none").groupby(task).all()
    both_ways = [(causes.get((a, b)), causes.get((b, a))) for a, b in LANGUAGE_PAIRS]
    return {
        "Right, of 10": len(right),
        "Backwards, of 10": len(wrong),
        '"None", of 10': int(says_none.sum()),
        "English as the cause, of 6": list(causes.values()).count("en"),
        "Right both ways, of 5": sum(set(permutations(pair)) <= right for pair in LANGUAGE_PAIRS),
        "One language both ways, of 5": sum(a is not None and a == b for a, b in both_ways),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="of github.com/EdisonNi-hku/CausalMT")
    parser.add_argument("methods", nargs="*", default=METHODS, metavar="METHOD")
    parser.add_argument("--work", type=Path, default=Path("runs", DATASET))
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--sentences", type=int, default=1000, help="for each direction")
    options = parser.parse_intermixed_args()
    if options.sentences < 10:
        parser.error("a task needs at least 10 sentences")
    import_tasks(read_texts(options.clone, options.sentences), options.model, options.work)
    out = options.work / "results"
    scores = repcause.evaluate(options.methods, dataset=DATASET, seeds=1, out=out)
    rows = {name: counts(repcause.predictions(name, out)) for name in sorted(set(scores["method"]))}
    print(pd.DataFrame.from_dict(rows, orient="index").rename_axis("Method").to_markdown())


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, repcause.RepcauseError) as error:
        sys.exit(f"Error: {error}")
