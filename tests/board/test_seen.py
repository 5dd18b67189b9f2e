import re
from pathlib import Path

import pytest

from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.plugins.finding import find, own_modules
from repcause_datasets.store import catalog

EXAMPLE = Path(__file__).parents[2] / "submissions/nearest-neighbours"


@pytest.mark.parametrize(
    ("toml", "shown"),
    [
        ("", "not declared"),
        ("seen = []", "none"),
        ("Seen = ' Paper '", "paper@1"),
        ("seen = ['PROBES@2', 'probes', 'probes@1']", "probes@2, probes@1"),
        ("seen = ['of-a-later-release@3', '<b>']", "of-a-later-release@3, &#60;b&#62;@1"),
    ],
)
def test_the_methods_page_says_what_was_seen(tmp_path, toml, shown):
    rebuild(claim(tmp_path / "out", submission(tmp_path, toml=toml), 0.5, quick=True))
    assert f"makers saw:** {shown}\n" in (tmp_path / "out/pages/methods.md").read_text()


@pytest.mark.parametrize(
    ("toml", "is_marked"),
    [("", True), ("seen = 'synthetic'", True), ("seen = []", False), ("seen = 'paper'", False)],
)
def test_a_score_on_seen_data_is_marked_in_every_form(command, tmp_path, toml, is_marked):
    rebuild(claim(tmp_path / "out", submission(tmp_path, toml=toml), 1.0))
    texts = [
        (tmp_path / "out" / n).read_text() for n in ("README.md", "pages/lofo.md", "index.html")
    ]
    assert all("100.0" in text for text in texts)
    assert [bool(re.search("100.0(<abbr[^>]*>)?°", text)) for text in texts] == [is_marked] * 3
    ran = command("leaderboard", "out", "--latex", "--dataset", "synthetic")
    assert (ran.status, ran.err) == (0, "")
    latex = ran.out
    assert (r"100.0$^\circ$" in latex, "makers trained on" in latex) == (is_marked, is_marked)


@pytest.mark.parametrize("method", [*own_modules(), EXAMPLE], ids=lambda name: Path(name).name)
def test_our_own_methods_declare_datasets_of_the_catalog(method):
    seen = find(method).about.seen
    assert seen is not None
    assert set(seen) <= {entry.label for entry in catalog.entries()}
