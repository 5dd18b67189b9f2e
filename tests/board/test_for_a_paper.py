import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import repcause
from plugins import claim, submission
from repcause.board.pages.latex_text import SIGNS, as_latex

HOSTILE = r"\input{/x} % $a_b^c$ & #~ <|> [*] é中"


def numbers(line):
    return [float(number) for number in re.findall(r"[-+]?\d+\.\d", line)]


def test_predictions_stand_beside_the_truth_and_give_the_score(board):
    answers, tasks = repcause.predictions("best", board), repcause.load("synthetic")
    truth = tasks.meta.assign(relation=tasks.relation).set_index("id").loc[answers["id"]]
    for column in ("relation", "family", "graph"):
        assert list(answers[column]) == list(truth[column])
    assert len(answers) == 2 * 3000
    assert (answers["correct"] == (answers["predicted"] == answers["relation"])).all()
    scores = pd.read_csv(board / "scores.csv").query("method == 'best' and metric == 'accuracy'")
    by_graph = answers.groupby("graph")["correct"].mean()
    np.testing.assert_allclose(by_graph, scores.set_index("slice")["value"][by_graph.index])


def test_predictions_on_pairs_keep_the_users_columns_and_answer_with_an_arrow(tmp_path):
    x, y = np.random.RandomState(0).randn(2, 3, 30, 1)
    meta = pd.DataFrame({"site": list("abb"), "seed": [7, 8, 8]})
    leans = "return np.tile([0.7, 0.2, 0.1], (len(x), 1))"
    method, tasks = submission(tmp_path, predict=leans), repcause.TaskSet(x, y, [1, 1, 2], meta)
    repcause.evaluate(method, dataset=tasks, seeds=1, out=tmp_path / "out")
    answers = repcause.predictions(method, tmp_path / "out").query("not is_swapped")
    assert answers[["site", "predicted", "correct", "seed"]].to_numpy().tolist() == [
        ["a", 1, 1, 0],
        ["b", 1, 1, 0],
        ["b", 1, 0, 0],
    ]


def test_compare_gives_paired_differences_and_both_confusion_matrices(command, board):
    lines = command("compare", "Best", "behind").out.splitlines()
    (average,) = (line for line in lines if line.startswith("Average"))
    first, second, difference, low, high = numbers(average)
    assert (first, second) == pytest.approx((80, 60), abs=2)
    assert 0 < low < difference < high
    assert average.endswith("*")
    assert sum(line.startswith(("Spline", "G4")) for line in lines) == 2
    # A wrong answer of theirs is always the next relation.
    (confusion,) = (line for line in lines if re.match(r"behind +X→Y", line))
    assert numbers(confusion) == pytest.approx([0, 60, 40], abs=3)
    assert not re.search(r"^Average.*\*", command("compare", "best", "close").out, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["best", "bset"], "'bset'"),
        (["best", "BEST"], "two different methods"),
        (["best", "close", "--dataset", "probes"], "both have results: 'probes'"),
        (["best", "hasty"], "no dataset in common"),
        (["best", "close", "--leaderboard", "nowhere"], "holds no results"),
    ],
)
def test_compare_names_what_is_wrong(command, board, tmp_path, arguments, message):
    claim(board, submission(tmp_path, "hasty"), 1.0, quick=True)
    ran = command("compare", *arguments)
    assert (ran.status, message in ran.err) == (1, True)


@pytest.mark.slow
def test_compare_gives_the_boards_own_differences(published):
    found = repcause.compare("reci", "marginals", published)
    scores = pd.read_csv(published / "scores.csv", dtype={"version": str})
    keys = ["track", "dataset", "version", "slice"]
    for metric, lead in [("accuracy", "lead"), ("direction", "direction_lead")]:
        ours = found[found["metric"] == metric].set_index(keys)
        board = scores[(scores["method"] == "reci") & (scores["metric"] == lead)].set_index(keys)
        ours = ours.loc[board.index]
        is_over_marginals = (ours["difference"] - board["value"]).abs() < 1e-9
        assert {"overall", "lofo", "pairs"} <= set(ours[is_over_marginals].reset_index()["track"])
        for bound in ("low", "high"):
            np.testing.assert_allclose(
                *(t[bound][is_over_marginals] for t in (ours, board)), 0, 2e-6
            )


@pytest.mark.slow
def test_few_units_leave_a_score_its_interval_but_not_a_difference(published, command):
    scores = pd.read_csv(published / "scores.csv").query("dataset == 'bayes-nets'")
    assert scores.query("metric == 'accuracy'")["low"].notna().all()
    assert scores.query("metric in ('gap', 'lead')")["low"].isna().all()
    assert set(scores.query("metric == 'rank'")["value"]) == {1}
    found = repcause.compare("reci", "ncinet", published, dataset="bayes-nets")
    assert (set(found["dataset"]), found["low"].isna().all()) == ({"bayes-nets"}, True)
    ran = command(
        "compare", "reci", "ncinet", "--leaderboard", published, "--dataset", "bayes-nets"
    )
    assert re.search(r"^Direction alone.*too few independent tasks", ran.out, re.MULTILINE)


@pytest.mark.slow
def test_a_bare_name_is_the_newest_version(published, command):
    ran = command(
        "compare", "reci", "ncinet", "--leaderboard", published, "--dataset", "probes,real"
    )
    assert re.findall(r"on (\S+): scores", ran.out) == ["probes@2"]
    assert "Real, direction alone" in ran.out


def test_an_author_gets_one_table_of_their_choice(published, command):
    choice = "--dataset tuebingen --dataset Overall --method janus-pretrained,RECI"
    choice += " --metric accuracy --metric audrc"
    latex = command("leaderboard", published, "--latex", *choice.split()).out
    header, *rows = (line for line in latex.splitlines() if line.endswith(r"\\"))
    assert re.findall(r"}(\w+)\\\\.*?scriptsize (\w+)", header) == [
        ("tuebingen", "Accuracy"),
        ("tuebingen", "AUDRC"),
        ("Overall", "Accuracy"),
    ]
    assert [re.match(r"[\w-]+", row)[0] for row in rows] == ["janus-pretrained", "reci", "chance"]
    scores = pd.read_csv(published / "scores.csv").query(
        "method == 'reci' and dataset == 'tuebingen' and metric == 'accuracy'"
    )
    expected = 100 * scores[["value", "low", "high"]].to_numpy()[-1]  # the average
    assert numbers(rows[1])[:3] == pytest.approx(expected, abs=0.051)
    assert (latex.count(r"\label{tab:"), "(open)" in rows[0]) == (1, True)
    assert "janus-pretrained: repcause's own method, trained on the tested" in latex
    assert numbers(rows[2]) == [50.0, 38.9]
    assert "tuebingen: Pairs from one source" in latex


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dataset synthetic", "choose what --latex or --figure show"),
        ("--figure f.jpg", "takes a .pdf, .svg or .png"),
        ("--figure f.pdf --check", "only one of"),
        ("--figure f.pdf --method bset", "Did you mean 'best'"),
        ("--latex --dataset synthetc", "Did you mean 'synthetic'"),
        ("--latex --method bset", "Did you mean 'best'"),
        ("--latex --metric audrc", "Choose from: accuracy, rank"),
        ("--repository javascript:alert(1)", "not a repository's web address"),
    ],
)
def test_a_wrong_choice_is_named(command, board, arguments, message):
    ran = command("leaderboard", *arguments.split())
    assert (ran.status, message in ran.err) == (1, True)


def test_a_figure_has_the_chosen_methods_in_grey_at_a_columns_width(published, command):
    choice = ["--dataset", "synthetic-long,tuebingen", "--method", "reci,marginals"]
    ran = command("leaderboard", published, "--figure", "f.svg", *choice)
    assert (ran.status, "tuebingen: Pairs from one source" in ran.out) == (0, True)
    svg = Path("f.svg").read_text()
    texts = re.findall(r">([^<>]+)</text>", svg)
    scores = pd.read_csv(published / "scores.csv").query(
        "method == 'reci' and dataset == 'tuebingen' and metric == 'accuracy'"
    )
    assert {f"{100 * scores['value'].iloc[-1]:.1f}", "reci°", "Rows a task, m"} <= set(texts)
    assert not any("ncinet" in text for text in texts)
    assert all(len(set(rgb)) == 1 for rgb in re.findall(r": #(\w\w)(\w\w)(\w\w)", svg))
    assert 'width="237.6pt"' in svg
    assert min(map(float, re.findall(r"font(?:-size)?: (?:700 )?([\d.]+)px", svg))) >= 7


@pytest.mark.parametrize(("name", "start"), [("f.pdf", b"%PDF"), ("f.PNG", b"\x89PNG")])
def test_a_figure_replaces_only_an_earlier_one(command, board, name, start):
    drawn = []
    for metric in ("accuracy", "rank,gap,cpu_seconds", "accuracy"):
        assert command("leaderboard", "--figure", name, "--metric", metric).status == 0
        drawn.append(Path(name).read_bytes())
    assert drawn[0].startswith(start)
    assert drawn[0] == drawn[2] != drawn[1]
    Path(name).write_bytes(start)
    assert "did not write" in command("leaderboard", "--figure", name).err
    assert Path(name).read_bytes() == start


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("α≥0.5 王", r"$\alpha$$\geq$0.5 {[}U+738B]"),
        ("5 µm², Ω", r"5 $\mu$m\textsuperscript{2}, $\Omega$"),
        ("Łódź e\u0301 ά x₁", r"\L{}\'{o}d\'{z} \'{e} $\acute{\alpha}$ x\textsubscript{1}"),
    ],
)
def test_letters_and_signs_reach_latex_as_themselves(text, latex):
    assert as_latex(text) == latex


@pytest.mark.extra
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles_and_users_text_stays_text(command, board, published, tmp_path):
    method, (x, y) = submission(tmp_path), np.random.RandomState(0).randn(2, 3, 30, 1)
    tasks = repcause.TaskSet(x, y, [1, 0, 0], pd.DataFrame({"site": [HOSTILE, "α", "α"]}))
    repcause.evaluate(method, dataset=tasks, seeds=1, out=board, settings={"level": HOSTILE})
    tables = command("leaderboard", "--latex").out
    assert (tables.isascii(), r"\input" in tables, tables.count(r"\toprule")) == (True, False, 5)
    assert (r"$^\dagger$" in tables, "provisional score" in tables) == (True, True)
    assert r"site: $\alpha$" in tables
    every = [*SIGNS, *map(chr, range(0xA0, 0x500)), *map(chr, range(0x1E00, 0x2300))]
    every += [sign + accent for sign in [*SIGNS, *"aé² "] for accent in "\u0301\u0323\u0328"]
    tables += "".join(rf"\par\textbf{{{as_latex(sign)}}}" + "\n" for sign in every)
    tables += command("leaderboard", published, "--latex").out.replace("tab:", "tab:all-")
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\extrafloats{99}\begin{document}"
    Path("paper.tex").write_text(f"{head}\n{tables}\\end{{document}}")
    ran = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout[-800:]
    assert not re.search("Overfull|multiply", ran.stdout)
    assert "Missing character" not in Path("paper.log").read_text("latin-1")
