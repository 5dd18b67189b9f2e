"""The route that CONTRIBUTING.md gives for a new study of real-pairs."""

import hashlib
import runpy
from pathlib import Path

import numpy as np
import pytest

from repcause import RepcauseError

check = runpy.run_path(Path(__file__).parents[2] / "scripts/check_study.py")["check"]
ENTRY = """[mine]
cause = "set"
files."data.csv" = "{}"
read = {{ names = ["u", "v", "w"] }}
x = ["u..v"]
y = ["w"]
shape = [{}, 2, 1]
"""
WORDS = ("field", "what", "why", "credit", "licence", "repository", "commit")


def offer(clone, rows, stated):
    np.savetxt(file := clone / "data.csv", np.random.RandomState(0).randn(rows, 3), delimiter=",")
    entry = ENTRY.format(hashlib.sha256(file.read_bytes()).hexdigest(), stated)
    (clone / "offered.toml").write_text(entry + "".join(f"{word} = 'a'\n" for word in WORDS))
    return clone / "offered.toml"


def test_an_offered_study_is_checked_against_its_files(tmp_path):
    offered = offer(tmp_path, 150, 150)
    assert check("mine", tmp_path, offered) == "mine gives 7 tasks, from 150 rows."
    (tmp_path / "data.csv").write_text("1,2,3")
    with pytest.raises(RepcauseError, match="SHA-256"):
        check("mine", tmp_path, offered)


@pytest.mark.parametrize(
    ("name", "rows", "stated", "message"),
    [("mine", 149, 149, "needs 150"), ("mine", 160, 150, "shape"), ("mien", 150, 150, "mien")],
)
def test_what_is_wrong_with_it_is_said(tmp_path, name, rows, stated, message):
    with pytest.raises(RepcauseError, match=message):
        check(name, tmp_path, offer(tmp_path, rows, stated))
