import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.board.collect import collect
from repcause.board.document import read_document
from repcause.board.pages.writing import escape
from repcause.board.status import OUTDATED
from repcause.storing.folder import OutputFolder
from repcause.storing.result_files import read_results, write_results
from repcause_datasets.synthetic import SYNTHETIC

FIXTURES = Path(__file__).parents[1] / "fixtures"


def generated(folder):
    files = [file for place in ("*.*", "figures/*", "pages/*") for file in folder.glob(place)]
    return {file.name: file.read_bytes() for file in files}


def metric(folder, name, column="value"):
    scores = pd.read_csv(folder / "scores.csv").query("slice == 'average' and metric == @name")
    return dict(zip(scores["method"], scores[column], strict=True))


def rewrite(file, change=lambda table: table, **fields):
    metadata = json.loads(pq.read_metadata(file).metadata[b"repcause"]) | fields
    table = change(pq.read_table(file))
    pq.write_table(table.replace_schema_metadata({"repcause": json.dumps(metadata)}), file)


def rewrite_last(file, **fields):
    *others, last = json.loads(pq.read_metadata(file).metadata[b"repcause"])["results"]
    rewrite(file, results=[*others, last | fields])


def test_ranks_are_shared_within_noise_and_kept_apart_by_division(board):
    assert metric(board, "rank") == {"best": 1, "close": 1, "behind": 3, "outsider": 1}
    accuracy = metric(board, "accuracy")
    assert accuracy["behind"] == pytest.approx(0.6, abs=0.02)
    share = accuracy["best"]
    expected_loss = -share * np.log(0.8) - (1 - share) * np.log(0.1)
    assert metric(board, "log_loss")["best"] == pytest.approx(expected_loss, abs=1e-3)
    assert 0.15 < metric(board, "gap", "low")["behind"] < metric(board, "gap")["behind"]


def test_a_rebuild_is_byte_identical_whatever_the_order_of_rows(command, board):
    rebuild(OutputFolder(board))
    before = generated(board)
    for file in board.glob("results/best/*.parquet"):
        rewrite(file, lambda table: table.take(np.random.RandomState(0).permutation(len(table))))
    shutil.rmtree(board / "figures")
    assert command("leaderboard", "--check").status == 1
    assert command("leaderboard").status == 0
    assert generated(board) == before


@pytest.mark.parametrize("name", ["scores.csv", "index.html", "pages/lofo.md", "pages/added.md"])
def test_check_notices_an_edited_record_and_changes_nothing(command, board, name):
    (board / "RECORDS").touch()
    rebuild(OutputFolder(board))
    assert command("leaderboard", "--check").status == 0
    (board / name).write_text("bent")
    ran = command("leaderboard", "--check")
    assert (ran.status, f"{name} is out of date" in ran.err) == (1, True)
    assert (board / name).read_text() == "bent"


def set_column(name, value):
    return lambda t: t.set_column(t.column_names.index(name), name, pa.array([value] * len(t)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: rewrite(f, lambda t: t.slice(1)), "is missing the task id 'bilinear-0000'"),
        (
            lambda f: rewrite(f, lambda t: pa.concat_tables([t, t.slice(5, 1)])),
            "doubles the task id",
        ),
        (lambda f: rewrite(f, set_column("id", "other")), "unknown task id"),
        (lambda f: rewrite(f, set_column("predicted", 1)), "not its most probable"),
        (lambda f: rewrite(f, set_column("p_none", float("nan"))), "do not sum to one"),
        (lambda f: rewrite(f, dataset_hash="0" * 64), "wrong dataset hash"),
        (lambda f: rewrite_last(f, source_hash="0" * 64, logic_hash="0" * 64), "must share source"),
        (lambda f: rewrite_last(f, settings={"level": 2}), "must share source and settings"),
        (lambda f: rewrite_last(f, dataset_hash="0" * 64), "mixes methods, exams or datasets"),
        (lambda f: rewrite_last(f, seed=0), "both answer one fold and seed"),
        (lambda f: rewrite(f, lambda t: t.filter(pc.field("result") != 3)), "other results than"),
        (lambda f: rewrite(f, set_column("result", 99)), "other results than"),
        (lambda f: rewrite(f, results=7), "damaged metadata"),
        (lambda f: rewrite(f, method="=cmd|' /C calc'!A0"), "damaged metadata"),
        (lambda f: rewrite(f, format=3), "Upgrade repcause"),
        (lambda f: shutil.copy(f, f.with_name("copy.parquet")), "both answer one fold and seed"),
        (lambda f: f.write_bytes(f.read_bytes()[:300]), "not a readable Parquet"),
    ],
)
def test_a_bad_result_is_refused_by_file_name(command, board, damage, message):
    before, file = generated(board), board / "results/best/lofo-synthetic@1.parquet"
    damage(file)
    ran = command("leaderboard")
    assert ran.status == 1
    assert message in ran.err
    assert file.name in ran.err
    assert generated(board) == before


@pytest.mark.parametrize(("folds", "seed"), [(["nn"], 0), (SYNTHETIC.families, 1)])
def test_a_missing_job_or_seed_costs_the_rank(command, board, folds, seed):
    (file,), lost = board.glob("results/best/*.parquet"), {(fold, seed) for fold in folds}
    write_results([r for r in read_results(file) if r.provenance.place[1:] not in lost], file)
    assert command("leaderboard").status == 0
    assert metric(board, "rank") == {"close": 1, "behind": 2, "outsider": 1}
    assert metric(board, "accuracy", "seeds")["best"] == 1


def test_a_quick_run_is_never_ranked_with_full_ones(board, tmp_path):
    scores = rebuild(claim(board, submission(tmp_path, "hasty"), 1.0, quick=True)).scores
    assert set(scores.query("method == 'hasty'")["version"]) == {"1-quick"}
    assert scores.query("method == 'best' and metric == 'rank'")["value"].item() == 1


def test_users_text_stays_text(tmp_path):
    hostile = "a|b <script>alert(1)</script> [x](y) $\\frac$"
    method = submission(tmp_path, toml=f"authors = ['{hostile}']\nselection = \"one\\n# two\"")
    out = claim(tmp_path / "out", method, 0.5, settings={"level": hostile})
    rebuild(out)
    page = "".join(file.read_text() for file in out.root.rglob("*.md"))
    assert escape(hostile) in page
    assert not any(raw in page for raw in ("<script", "\n# two", "a|b", "[x]("))
    assert not any("<script>alert" in file.read_text() for file in out.root.rglob("*.html"))
    assert pd.read_csv(out.root / "scores.csv")["method"].str.startswith("mine(level=").all()


@pytest.mark.parametrize("name", ["a|b", "<script>", "=1+1", "-x"])
def test_a_name_that_is_not_plain_text_is_refused(command, tmp_path, name):
    assert "cannot name a method" in command("run", submission(tmp_path, name)).err
    assert "cannot name a method" in command("new", "--", name).err


def test_a_constant_scores_exactly_one_third(command):
    assert command("run", "constant", "--dataset", "synthetic", "--seeds", 1).status == 0
    scores = pd.read_csv("runs/full/scores.csv", converters={"value": float})
    assert scores.query("slice == 'average' and metric == 'accuracy'")["value"].item() == 1 / 3


def test_a_record_whose_baseline_has_changed_is_marked(tmp_path):
    out = claim(tmp_path, "reci", 0.5, quick=True)
    assert read_document(out).status == {"reci": "self-reported"}
    (tmp_path / "RECORDS").touch()
    assert read_document(out).status == {"reci": "run by the maintainers"}
    for file in out.result_files():
        rewrite(file, source_hash="0" * 64)
    assert read_document(out).status == {"reci": "run by the maintainers"}
    for file in out.result_files():
        rewrite(file, logic_hash="0" * 64)
    assert read_document(out).status == {"reci": OUTDATED}


def test_each_chart_has_the_method_and_an_unfinished_record_breaks_none(tmp_path):
    datasets = ["synthetic", "synthetic-long", "shapes-representations"]
    rebuild(out := claim(tmp_path, "reci", 0.5, datasets=datasets, quick=True))
    pages = [tmp_path / "index.html", tmp_path / "pages/dataset-synthetic-long@1-quick.html"]
    assert all('<g data-method="reci"' in page.read_text() for page in pages)
    for file in out.result_files():
        write_results(read_results(file)[:1], file)
    rebuild(out)
    assert "incomplete" in pages[0].read_text()
    assert not any('<g data-method="reci"' in page.read_text() for page in pages)


def test_the_committed_results_are_valid():
    """The pages are not compared with them: those are rebuilt after a merge."""
    board = collect(OutputFolder(FIXTURES.parents[1] / "leaderboard"))
    answered = [len(sheet.marks(m).correct) for sheet in board.sheets for m in sheet.records]
    assert min(answered) > 0
