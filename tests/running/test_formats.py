"""What earlier releases stored still opens, is reused, and is converted without loss."""

import ast
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from plugins import claim, exams_on, results_in, submission
from repcause.board.collect import collect
from repcause.board.document import read_document
from repcause.plugins.finding import find
from repcause.running.job import plan
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.result_files import read_results, write_results
from repcause.storing.results import Result
from repcause_datasets.errors import DamagedData

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAME = "submission-format-1"
AS_IT_RAN = ["--quick", "--dataset", "synthetic", "--out", "out"]
# As the last release with format 1 marked the fixture's results.
MARK = "5cd2494f9cf8a938e6e638d10c896075b2da2dadae827ae92a296bb8b9bc1c74"


@pytest.fixture
def old(command):
    shutil.copytree(FIXTURES / NAME, NAME)
    return OutputFolder(Path(shutil.copytree(FIXTURES / "results-format-1", "out")))


@pytest.mark.parametrize("format", [1, 2])
def test_stored_results_still_open(format):
    scores = read_document(OutputFolder(FIXTURES / f"results-format-{format}")).scores
    averages = scores.query("slice == 'average' and metric in ('accuracy', 'consistency')")
    assert dict(zip(averages["dataset"], averages["value"].round(4), strict=True)) == {
        "synthetic": 0.5517,
        "paper": 0.5417,
        "synthetic-long": 0.5486,
        "shapes-representations": 0.5771,
    }


def test_a_submission_of_format_1_still_opens_with_the_hashes_that_its_results_have():
    first, second = (
        collect(OutputFolder(FIXTURES / f"results-format-{format}")).records[NAME]
        for format in (1, 2)
    )
    plugin = find(FIXTURES / NAME)
    assert (plugin.code.hash, plugin.about) == (first.provenances[0].source_hash, first.about)
    assert plugin.code.logic_hash == second.provenances[0].logic_hash


def test_a_run_reuses_and_converts_them_and_keeps_every_score_and_the_mark(command, old):
    (old.root / "reproduced.toml").write_text(f'"{NAME}" = "{MARK}"')
    before = read_document(old)
    assert "Nothing to run" in command("run", NAME, *AS_IT_RAN).err
    after = read_document(old)
    assert after.scores.equals(before.scores)
    assert after.status == before.status == {NAME: "reproduced"}
    assert (len(old.result_files()), len(results_in(old.results))) == (4, 16)
    with Path(NAME, "method.py").open("a") as file:
        file.write("# Having gained the logic hash, they outlive a comment.")
    assert "Nothing to run" in command("run", NAME, *AS_IT_RAN).err
    assert read_document(old).status == {NAME: "self-reported"}


def test_an_older_result_whose_bytes_differ_is_outdated_and_returns_with_them(command, old):
    source = Path(NAME, "method.py")
    original = source.read_bytes()
    source.write_bytes(original + b"# Nothing says what its logic was.")
    (recorder := Recorder(old, find(NAME))).save()
    assert recorder.record.provenances == []
    source.write_bytes(original)
    assert "Nothing to run" in command("run", NAME, *AS_IT_RAN).err
    assert len(recorder.record.provenances) == 5


def test_what_format_1_superseded_returns(command, old):
    old.superseded.mkdir()
    for file in old.result_files():
        file.rename(old.superseded / f"{read_results(file)[0].provenance.cache_key}.parquet")
    assert "Nothing to run" in command("run", NAME, *AS_IT_RAN).err
    assert len(results_in(old.results)) == 5


def test_a_failure_that_format_1_noted_still_costs_the_rank(old):
    (variant,) = {result.provenance.variant for result in results_in(old.results)}
    note = f'["{variant}", ["lofo", "synthetic", "1", true, "nn", 1]]'
    (old.folder_of(NAME) / "lofo-synthetic@1-quick-nn-seed1.failed").write_text(note)
    ranked = read_document(old).scores.query("metric == 'rank'")["dataset"]
    assert set(ranked) == {"paper", "synthetic-long", "shapes-representations"}


@pytest.mark.parametrize("keeps_both", [False, True])
def test_one_record_may_mix_the_formats_as_a_stopped_conversion_leaves_it(command, old, keeps_both):
    before = read_document(old).scores
    shutil.copy(
        FIXTURES / f"results-format-2/results/{NAME}/lofo-synthetic@1-quick.parquet",
        old.folder_of(NAME),
    )
    for file in [] if keeps_both else old.folder_of(NAME).glob("lofo-synthetic@1-quick-*"):
        file.unlink()
    assert read_document(old).scores.equals(before)
    assert "Nothing to run" in command("run", NAME, *AS_IT_RAN).err
    assert (len(old.result_files()), read_document(old).scores.equals(before)) == (4, True)


def test_a_mixed_record_outlives_a_comment_whole(command, old):
    name = "lofo-synthetic@1-quick"
    for file in old.folder_of(NAME).glob(f"{name}-*"):
        file.unlink()
    shutil.copy(FIXTURES / f"results-format-2/results/{NAME}/{name}.parquet", old.folder_of(NAME))
    with Path(NAME, "method.py").open("a") as file:
        file.write("# The converted results say what logic the others' bytes have.")
    ran = command("run", NAME, *AS_IT_RAN)
    assert ("Nothing to run" in ran.err, "55.2" in ran.out) == (True, True)
    assert len(results_in(old.results)) == 16


def test_two_formats_that_disagree_on_a_job_conflict(old):
    Recorder(old, find(NAME)).save()
    *others, last = read_results(file := old.folder_of(NAME) / "lofo-synthetic@1-quick.parquet")
    write_results([*others, Result.of(last.provenance, last.ids, last.probabilities[::-1])], file)
    shutil.copytree(FIXTURES / "results-format-1", old.root, dirs_exist_ok=True)
    with pytest.raises(DamagedData, match="both answer one fold and seed"):
        read_document(old)


@pytest.mark.parametrize(
    ("fit", "dataset", "holds"),
    [
        ("source.sample(6)", "probes", False),
        ("source.sample(6, rows=50); draw = source.sample", "probes", False),
        ("import lab; lab.train(source)", "probes", False),
        ("repcause.TaskSource('embeddings').sample(6)", "synthetic", False),
        ("source.sample(6)", "synthetic", True),
        ("source.sample(6, source.rows); source.sample(6, rows=50)", "probes", True),
        ("pass", "probes", True),
    ],
)
def test_a_result_that_may_rest_on_100_rows_by_default_is_outdated_and_opens(
    tmp_path, fit, dataset, holds
):
    method = submission(tmp_path, fit=fit)
    out = claim(tmp_path / "out", method, 1.0, datasets=[dataset], quick=True)
    recorder = Recorder(out, find(method))
    assert recorder.is_current
    (file,) = out.result_files()
    table = pq.read_table(file)
    fields = json.loads(pq.read_metadata(file).metadata[b"repcause"])
    del fields["samples_source_rows"]
    pq.write_table(table.replace_schema_metadata({"repcause": json.dumps(fields)}), file)
    assert read_document(out).standings[0].value("mine") == 1
    for _ in range(2):  # nor does it come back, once it is superseded
        assert len(plan(recorder, exams_on((dataset,), True), 1)[0]) == (0 if holds else 5)
        recorder.move_out_stale()


def test_every_baseline_states_the_rows_that_it_samples():
    sources = [file.read_text() for file in (FIXTURES.parents[1] / "baselines").rglob("*.py")]
    calls = [n for text in sources for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Call)]
    samples = [call for call in calls if ast.unparse(call.func).endswith("source.sample")]
    assert {len(call.args) + len(call.keywords) for call in samples} == {2}
