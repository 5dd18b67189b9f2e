import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from plugins import METADATA, claim, submission
from repcause.board.build import rebuild

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "scripts" / "audit_changes.py"


def commit_all(git):
    git("add", "--all")
    git("commit", "-m", "Change")


@pytest.fixture
def judged(monkeypatch, command):
    """Runs audit_changes.py in this process, where fewer results can be made enough."""

    def audit(arguments):
        ran = command(*arguments[arguments.index("audit") :])
        printed.append(ran.out)
        return ran.status

    def judge(base):
        monkeypatch.setattr(sys, "argv", [SCRIPT.name, base])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(SCRIPT, run_name="__main__")
        return stop.value.code, "".join(printed)

    printed = []
    monkeypatch.setattr(subprocess, "call", audit)
    return judge


@pytest.fixture
def main(git):
    """A repository whose leaderboard has one method and its pages."""
    shutil.copy(ROOT / ".gitignore", ".")
    out = claim(Path("leaderboard"), submission(Path("submissions"), "first"), 0.3)
    (out.root / "RECORDS").touch()
    rebuild(out)
    commit_all(git)


@pytest.mark.slow
def test_two_submissions_pass_and_merge_in_either_order(main, git, command, judged, requiring):
    options = requiring("shapes-representations", seeds=1)
    for name in "ab":
        git("switch", "--create", name, "main")
        ran = command("run", submission(Path("submissions"), name, toml=METADATA), *options)
        assert re.search(rf"\n1 +{name} .* 33.3\b", ran.out)  # its row, with its rank
        commit_all(git)
        assert len(git("diff", "--name-only", "main").split()) == 5
        assert command("leaderboard", "--check").status == 1
        status, printed = judged("main")
        assert (status, f"{name} passes." in printed) == (0, True), printed
    trees = set()
    for order in ("ab", "ba"):
        git("switch", "--create", order, "main")
        for name in order:
            git("merge", "--no-ff", "--no-edit", name)
        trees.add(git("rev-parse", "HEAD^{tree}"))
    assert len(trees) == 1
    assert command("leaderboard").status == 0
    assert set(pd.read_csv("leaderboard/scores.csv")["method"]) == {"first", "a", "b"}


@pytest.mark.slow
@pytest.mark.parametrize("is_protected", [False, True])
def test_the_pages_are_pushed_after_a_merge_and_no_method_runs(main, git, tmp_path, is_protected):
    method = submission(Path("submissions"), "new")
    (method / "method.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    claim(Path("leaderboard"), method, 0.5)
    commit_all(git)
    git("clone", "--bare", ".", origin := tmp_path / "origin.git")
    git("remote", "add", "origin", origin)
    git("push", "origin", "HEAD:refs/heads/rebuilt-pages")
    if is_protected:
        (hook := origin / "hooks/update").write_text('#!/bin/sh\n[ "$1" != refs/heads/main ]')
        hook.chmod(0o755)
    subprocess.run(["bash", ROOT / "scripts/push_pages.sh", sys.executable], check=True)
    branch = "rebuilt-pages" if is_protected else "main"
    assert "\nnew,standard" in git("-C", origin, "show", f"{branch}:leaderboard/scores.csv")
    assert ("rebuilt-pages" in git("-C", origin, "branch")) == is_protected
    assert not (tmp_path / "ran").exists()


def test_a_pull_request_is_audited(main, git, judged):
    Path("submissions/first/notes.txt").touch()
    commit_all(git)
    status, printed = judged("HEAD~")
    assert (status, "FAIL  results are of this code" in printed) == (1, True)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("leaderboard/reproduced.toml", "mine = 'abc'", "not leaderboard/reproduced.toml"),
        ("leaderboard/scores.csv", "", "rebuilt after the merge"),
        ("leaderboard/results/first/lofo-synthetic@1.parquet", "", "not a readable Parquet"),
        ("leaderboard/results/reci/method.toml", "", "Only a maintainer may change the results"),
        ("scripts/audit_changes.py", "", "not scripts/audit_changes.py"),
        (
            "submissions/first/submission.toml",
            "requirements = 'repcause @ file:///x'",
            "no address",
        ),
    ],
)
def test_a_pull_request_brings_no_mark_no_page_and_no_judge(main, git, judged, file, text, message):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)
    commit_all(git)
    assert message in judged("HEAD^1")[0]
