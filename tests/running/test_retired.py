"""A retired version is neither drawn nor bundled, but what was stored of it keeps its meaning."""

import shutil
from pathlib import Path

import pytest

import repcause
from repcause.board.document import read_document
from repcause.running.exams import choose_exams
from repcause.storing.folder import OutputFolder
from repcause.tracks.suites import SUITE
from repcause_datasets.managing import builds, loading
from repcause_datasets.representations.labels.splits import draw_splits
from repcause_datasets.store import catalog, parquet

FIXTURE = Path(__file__).parents[1] / "fixtures/results-on-retired"
RETIRED = [entry for entry in catalog.entries() if entry.origin == "retired"]


def test_stored_results_still_score_and_their_names_keep_their_meaning(command):
    document = read_document(OutputFolder(FIXTURE))
    scores = {view.version: view.value("saw-probes") for view in document.standings}
    assert scores == pytest.approx({"1-quick": 0.34, "dev-quick": 0.337}, abs=5e-4)
    assert document.records["saw-probes"].about.seen == ["probes@1"]
    for view in document.standings:
        assert (view.entry.label, view.seen_by) == ("probes@1", {"saw-probes"})
    assert [view.version for view in document.named("probes@dev")] == ["dev-quick"]
    with pytest.raises(repcause.RepcauseError, match="probes@1-quick"):
        document.named("probes")
    shutil.copytree(FIXTURE, "out")
    assert command("leaderboard", "out").status == 0


@pytest.mark.parametrize("entry", RETIRED, ids=lambda entry: entry.label)
def test_a_bare_name_is_the_successor_and_the_error_says_how_to_get_a_copy(entry):
    assert loading.resolve(entry.name) == (entry.name, "2")
    with pytest.raises(repcause.RepcauseError, match=f"data export {entry.label} .* 71c187c"):
        repcause.load(entry.label)


def test_an_exported_copy_goes_into_the_cache_and_opens_from_there(command):
    source = builds.open_source("shapes")
    splits = draw_splits("shapes", source.attributes, source.settings)
    parquet.write_parquet(splits.slice(1), Path("other.parquet"))
    assert command("data", "import", "shapes-splits@1", "other.parquet").status == 1
    parquet.write_parquet(splits, Path("copy.parquet"))
    assert command("data", "import", "shapes-splits@1", "copy.parquet").status == 0
    assert len(repcause.load("shapes-splits@1")) == 96_000


def test_a_run_takes_the_suite_or_one_of_its_worlds(monkeypatch):
    monkeypatch.setattr(loading, "fetch", lambda label: label)

    def chosen(*names, tracks=()):
        return [exam.dataset for exam in choose_exams(tracks, names, quick=False, dev=False)]

    assert chosen() == SUITE.worlds["simulated"] + SUITE.worlds["learned"]  # the others need a pull
    assert chosen("Overall") == SUITE.datasets
    assert chosen("real", "paper") == [*SUITE.worlds["real"], "paper@1"]
    assert chosen("learned", tracks=["lofo"]) == ["probes@2", "embeddings@2"]
