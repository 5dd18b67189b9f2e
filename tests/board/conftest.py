import shutil
from pathlib import Path

import pytest

from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.storing.folder import OutputFolder

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("board")
    for name, accuracy, division in [
        ("best", 0.8, "standard"),
        ("close", 0.799, "standard"),
        ("behind", 0.6, "standard"),
        ("outsider", 0.9, "open"),
        ("ceiling-like", 0.95, "control"),
    ]:
        method = submission(root, name, toml=f"division = '{division}'")
        out = claim(root / "out", method, accuracy, seeds=2)
    rebuild(out)
    return out.root


@pytest.fixture
def board(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "leaderboard"))


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Some committed records, which have every dataset, as a visitor gets them."""
    root = tmp_path_factory.mktemp("published") / "leaderboard"
    for name in ("reci", "ncinet", "janus-pretrained", "constant", "marginals", "true-labels"):
        shutil.copytree(REPOSITORY / "leaderboard/results" / name, root / "results" / name)
    (root / "RECORDS").touch()
    rebuild(OutputFolder(root), "https://example.org/lab/repcause")
    return root
