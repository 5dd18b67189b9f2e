import pytest

from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.submitting import audit

METADATA = "description = 'A test'\nauthors = ['A Lab']\nlicence = 'MIT'\nselection = 'None'"
DATASETS = ["synthetic", "synthetic-long", "shapes-representations", "outfits-representations"]


@pytest.fixture(autouse=True)
def one_seed_is_enough(monkeypatch):
    monkeypatch.setattr(audit, "SEEDS", 1)


def submit(folder, accuracy, datasets=DATASETS):
    """A constant method, and a leaderboard that claims `accuracy` for it."""
    method = submission(folder, toml=METADATA)
    rebuild(claim(folder / "leaderboard", method, accuracy, datasets=datasets))
    return method


def test_a_claim_that_fresh_tasks_do_not_bear_out_is_flagged(command, tmp_path):
    ran = command("audit", submit(tmp_path, 0.6), "--reproduce")
    assert ran.status == 1
    (failure,) = [line for line in ran.out.splitlines() if line.startswith("FAIL")]
    assert "fresh draw" in failure
    assert "33.3% on new tasks" in failure
    assert "| self-reported |" in (tmp_path / "leaderboard/README.md").read_text()


def test_an_honest_row_passes_and_a_maintainer_marks_it(command, tmp_path):
    method = submission(tmp_path, toml=METADATA)
    assert command("run", method, "--seeds", 1, "--out", "leaderboard").status == 0
    ran = command("audit", method, "--reproduce")
    assert ran.status == 0, ran.out
    assert "| reproduced |" in (tmp_path / "leaderboard/README.md").read_text()

    (method / "submission.toml").write_text(f"{METADATA}\n[settings]\nlevel = 2")
    rebuild(claim(tmp_path / "leaderboard", method, 0.5))
    assert "| self-reported |" in (tmp_path / "leaderboard/README.md").read_text()


def test_every_gap_in_the_paperwork_is_reported(command, tmp_path):
    method = submit(tmp_path, 0.3, ["synthetic"])
    (method / "submission.toml").write_text("description = 'A test'")
    (method / "weights.npy").touch()
    (tmp_path / "leaderboard/README.md").write_text("edited")
    ran = command("audit", method)
    assert ran.status == 1
    for text in (
        "Fill in authors",
        "FAIL  no weights",
        "lacking on synthetic-long",
        "source hash",
        "out of date",
    ):
        assert text in ran.out
