"""What an edit of a method does to its results."""

import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import repcause
from plugins import claim
from repcause.board.document import read_document
from repcause.board.status import OUTDATED
from repcause.plugins import code
from repcause.plugins.code import logic_hash
from repcause.plugins.finding import find, installed_names
from repcause.running import isolation, runner
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.result_files import read_results, write_results
from repcause.tracks.track import SEEDS

ROOT = Path(__file__).parents[2]
# What the Pythons from 3.11 to 3.14 parse or print differently.
SOURCE = """
class A(B):
    def f(self, a, /, *, b=None):
        return f"{a!r:>{b}} and {a=}" "more", u"\\U0001fae8", {**a, 1: 2.5}, b"x", ..., 10**3

try:
    g = lambda: [x for x in y if x]
except* E:
    pass
"""


def hash_of(source):
    return logic_hash("any.py", source.encode())


def test_the_logic_hash_is_the_same_on_every_python_and_in_every_release():
    assert hash_of(SOURCE) == "5509e335bf008b2f2158f50354ea2fa38f800c667ddd39e26e8d0502cc155e8e"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("class A(B):", '"""Module."""\n# A comment\nclass A(B,):  # another\n    """Class."""'),
        ("b=None):", "b = None,\n):\n        'Function.'"),
        ("    pass", '    """Nothing."""'),
        ('" "more", u"', 'more", "'),
        ("2.5", "(25e-1)"),
        ("\n", "\r\n\r\n"),
        ("    ", "\t"),
    ],
)
def test_comments_docstrings_and_formatting_leave_it(old, new):
    assert old in SOURCE
    assert hash_of(SOURCE.replace(old, new)) == hash_of(SOURCE)


def test_every_other_edit_changes_it():
    edits = [
        ("", ""),
        ("1: 2.5", "1.0: 2.5"),
        ("1: 2.5", "True: 2.5"),
        ("1: 2.5", "'1': 2.5"),
        ("{**a, 1: 2.5}", "{1: 2.5, **a}"),
        ("b=None", "b"),
        ("a, /, *", "a, *"),
        ("!r", ""),
        (" and {a=}", "{a=} and "),
        ("more", "# more"),
        ('b"x"', '"x"'),
        ("10**3", "3**10"),
        ("    def f", "    async def f"),
        ("except*", "except"),
        ("    pass", "    pass\nelse:\n    h()"),
        ("    pass", "    h()"),
        ("    pass", "    pass\nh()"),
        ("class A", "clas A"),
        ("class A", "cls A"),
    ]
    assert len({hash_of(SOURCE.replace(*edit)) for edit in edits}) == len(edits)
    assert logic_hash("data.txt", b"1 # a") != logic_hash("data.txt", b"1 # b")


def outdated_full_runs(out):
    """A provisional score is only marked. One of all its seeds must be kept or run again."""
    for recorder in (
        Recorder(out, find(name)) for name in installed_names() if out.folder_of(name).exists()
    ):
        if not recorder.is_current and any(
            of.seed == SEEDS - 1 for of in recorder.record.provenances
        ):
            yield recorder.plugin.label


def test_no_committed_record_of_a_full_run_is_outdated():
    out = OutputFolder(ROOT / "leaderboard")
    assert all(out.folder_of(name).is_dir() for name in installed_names())
    assert list(outdated_full_runs(out)) == [], "See scripts/keep_results.py."


@pytest.fixture
def edit(git, monkeypatch):
    """Edits a copy of the baselines, which then stands in for them, also in jobs."""
    root = Path(shutil.copytree(ROOT / "baselines", Path.cwd() / "baselines"))
    git("add", ".")
    git("commit", "-m", "Before the edit")
    locate = code.locate
    monkeypatch.setattr(
        code, "locate", lambda m: (root, root / locate(m)[1].relative_to(locate(m)[0]))
    )
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.setattr(runner, "Launchers", isolation.Launchers)

    def change(module, old, new):
        file = root / "repcause_baselines" / module
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    return change


def test_the_check_of_the_committed_records_can_fail(edit):
    shutil.copytree(ROOT / "leaderboard/results/reci", "leaderboard/results/reci")
    out = claim(Path("leaderboard"), "igci", 0.5)
    instance = find(repcause.method("reci")).variant
    edit("numerics/arrays.py", '"""', '# A comment.\n"""Other words. ')
    assert list(outdated_full_runs(out)) == []
    assert find(repcause.method("reci")).variant == instance
    edit("numerics/arrays.py", "np.float64", "np.float32")
    assert list(outdated_full_runs(out)) == ["reci"]


def keep_results(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["keep_results.py", "constant"])
    runpy.run_path(ROOT / "scripts/keep_results.py", run_name="__main__")


@pytest.mark.slow
@pytest.mark.parametrize("ran_elsewhere", [False, True])
def test_a_short_rerun_keeps_a_record_only_if_it_answers_alike(
    command, edit, monkeypatch, ran_elsewhere
):
    command(
        "run",
        "constant",
        "--dataset",
        "synthetic",
        "--seeds",
        1,
        "--out",
        "leaderboard",
        "--jobs",
        1,
    )
    out = OutputFolder(Path("leaderboard"))
    for file in out.result_files() if ran_elsewhere else []:
        rounded = [replace(r, probabilities=r.probabilities + 2**-12) for r in read_results(file)]
        write_results(rounded, file)
    before = read_document(out).scores

    edit("controls/constant.py", "np.full((len(x), 3), 1 / 3)", "np.eye(3)[[1] * len(x)]")
    with pytest.raises(SystemExit, match="repcause run constant --out leaderboard --refresh"):
        keep_results(monkeypatch)
    edit("controls/constant.py", "np.eye(3)[[1] * len(x)]", "np.ones((len(x), 3)) / 3")
    assert read_document(out).status == {"constant": OUTDATED}
    keep_results(monkeypatch)
    after = read_document(out)
    assert (after.status, after.scores.equals(before)) == ({"constant": "self-reported"}, True)
