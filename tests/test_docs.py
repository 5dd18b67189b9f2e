"""The `sh` and `python` blocks of the README and the guides run as they stand.

Blocks marked `console` need a network, a checkout or hours.
"""

import json
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
]
PAGES += [ROOT / "leaderboard/README.md", *sorted(ROOT.glob("leaderboard/pages/*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", "docs/submitting.md", "docs/own-data.md", "docs/running.md"]
)
def test_the_examples_run(command, page, in_this_process, monkeypatch):
    monkeypatch.setattr("repcause.score_method.CALIBRATION_ROWS", 12_000)
    x, y = np.random.RandomState(0).randn(2, 4, 50, 1)
    np.savez("tasks.npz", x=x, y=y, relation=[0, 1, 2, 0])
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert {kind for kind, _ in blocks} == {"sh", "python"}
    for kind, text in blocks:
        if kind == "python":
            exec(text, {})
            continue
        for line in text.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "make":
                assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
            else:
                assert (program, command(*arguments).status) == ("repcause", 0), line


def first_table(page):
    lines = re.search(r"^\|.*?\n\n", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)[0]
    plain = re.sub(r"[*`[†]|\]\([^)]*\)| \([^)]*\)", "", lines).strip().splitlines()
    headers, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in plain)
    cells = (dict(zip(headers, row, strict=True)) for row in rows)
    return {row.pop("Method").partition(",")[0]: row for row in cells}


def test_the_readme_quotes_the_leaderboard():
    quoted, board = first_table("README.md"), first_table("leaderboard/README.md")
    assert len(quoted) > 3
    for method, scores in quoted.items():
        assert scores.items() <= board[method].items(), method
        overall, *worlds = (float(score.strip("°")) for score in list(scores.values())[:4])
        assert overall == pytest.approx(np.mean(worlds), abs=0.1)


@pytest.mark.parametrize(("tag", "faults"), [("v0.0.1", 1), (None, 0)])
def test_only_the_address_and_the_tag_stand_between_the_checkout_and_a_release(tag, faults):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    found = runpy.run_path(ROOT / "scripts/check_release.py")["faults"](tag or f"v{version}", ROOT)
    assert len([fault for fault in found if "Repository" not in fault]) == faults


@pytest.mark.extra
def test_the_tutorial_finds_the_arrow_that_it_made(command):
    cells, names = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"], {}
    for lines in (cell["source"] for cell in cells if cell["cell_type"] == "code"):
        if lines[0].startswith("!repcause"):
            assert all(command(*shlex.split(line)[1:]).status == 0 for line in lines)
        else:
            exec("".join(lines), names)
    assert (names["verdict"].relation, names["verdict"].undecided) == (1, False)
    assert (names["unpaired"].relation, names["unpaired"].dependent) == (0, False)
    assert "mirror image" in str(names["mirrored"].doubts)


@pytest.mark.parametrize(
    ("urls", "expected"),
    [
        ({}, "`janus-pretrained` (`docs/methods.md`)"),
        (
            {"Repository": "https://example.org/lab/repcause/"},
            "[`janus-pretrained`](https://example.org/lab/repcause/blob/main/docs/methods.md#janus)",
        ),
    ],
)
def test_the_readme_on_pypi_has_no_relative_link(urls, expected):
    metadata = {"urls": urls}
    runpy.run_path(ROOT / "scripts/pypi_readme.py")["ReadmeHook"](ROOT, {}).update(metadata)
    assert expected in metadata["readme"]["text"]
    assert not re.search(r"\]\((?!https://)", metadata["readme"]["text"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
