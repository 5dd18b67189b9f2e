import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import repcause
from embedding import tiny_models as tiny
from plugins import submission

SCRIPT = Path(__file__).parents[2] / "scripts/translations.py"
script = runpy.run_path(SCRIPT)
DIRECTIONS = script["DIRECTIONS"]
# An original below is one of two sentences, and a translation one of many.
FEWER_IS_THE_CAUSE = """
kinds = np.array([[len(np.unique(s.round(1), axis=0)) for s in task] for task in zip(x, y)])
return np.eye(3)[1 + kinds.argmin(axis=1)]
"""


def test_entities_and_added_spaces_are_undone():
    line = "L &apos; Union ( R &amp; D ) , c &apos; est tout .\n"
    assert script["plain"](line) == "L'Union (R & D), c'est tout."


@pytest.mark.parametrize(
    ("correct", "expected"),
    [
        (lambda a, b: (1, 1), [10, 0, 3, 5, 0]),
        (lambda a, b: (0, 0), [0, 10, 3, 0, 0]),
        (lambda a, b: (a == "en" or ("en" not in (a, b) and a == "fr"),) * 2, [5, 5, 6, 0, 5]),
        (lambda a, b: (1, 0), [0, 0, 0, 0, 0]),
        (lambda a, b: (0.5, 0.5), [0, 0, 0, 0, 0]),
    ],
    ids=["direction", "backwards", "language", "always X", "ties"],
)
def test_the_counts_tell_the_direction_from_the_language(correct, expected):
    lines = [
        (f"{a}-{b}/{order}", float(mark), 0.8 if a == "fr" else 0.0, 0.1, 0.1)
        for a, b in DIRECTIONS
        for order, mark in zip(("xy", "yx"), correct(a, b), strict=True)
    ]
    columns = ["id", "correct", "p_none", "p_x_causes_y", "p_y_causes_x"]
    counts = script["counts"](pd.DataFrame(lines, columns=columns))
    assert counts.pop('"None", of 10') == 3
    assert list(counts.values()) == expected


def test_a_clone_becomes_ten_tasks_and_a_second_run_resumes(command, monkeypatch, capsys, tmp_path):
    rng = np.random.RandomState(0)
    for original, translation in DIRECTIONS:
        folder = Path(f"clone/data/raw_datasets/{original}-{translation}")
        folder.mkdir(parents=True)
        (folder / f"test.{original}").write_text("a b .\nc d .\n" * 7)
        sentences = (" ".join(rng.choice(list("abcdef"), 5)) + "\n" for _ in range(14))
        (folder / f"test.{translation}").write_text("".join(sentences))
    tiny.saved("BertModel", tiny.tokenizer(), **tiny.TEXT)
    method = submission(tmp_path, predict=FEWER_IS_THE_CAUSE)
    # A process of its own would spend most of this test on imports.
    monkeypatch.setattr(subprocess, "call", lambda line, **_: command(*line[3:]).status)

    def run(sentences):
        arguments = ["clone", str(method), "--model", "model", "--sentences", str(sentences)]
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *arguments])
        runpy.run_path(SCRIPT, run_name="__main__")
        return capsys.readouterr()

    first = run(12)
    assert first.out.splitlines()[-1].replace(" ", "") == "|mine|10|0|0|3|5|0|"
    assert len(load_file("runs/translations/texts.safetensors")["output"]) == 240
    assert len(repcause.load("translations")) == 10
    second = run(12)
    assert (second.out, "Nothing to run" in second.err) == (first.out, True)
    with pytest.raises(SystemExit, match="has 14 sentences, not 15"):
        run(15)
