import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from repcause.board.collect import collect
from repcause.board.document import Document
from repcause.board.pages.grids import agreement, by_dataset, by_study, summary
from repcause.board.pages.sentences import findings, verdict
from repcause.board.scores import Score, Scorer, bounds_of, contests
from repcause.board.standings import Standings, combine, standings_of
from repcause.intervals import Estimate
from repcause.plugins.about import About
from repcause.storing.folder import OutputFolder
from repcause.tracks import track_for
from repcause.tracks.suites import SUITE
from repcause_datasets.store import catalog

SKILLS = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.6, "e": 0.5}
DIVISIONS = dict.fromkeys([*SKILLS, "partial"], "standard") | {"marginals": "control"}
DIVISIONS["outsider"] = "open"


def scored(label, accuracies, directions=None, seen_by=()):
    name, version = label.split("@")
    track, averages, scores = track_for(catalog.find(name, "1").kind), {}, []
    for metric, values in [("accuracy", accuracies), ("direction", directions or accuracies)]:
        averages[metric] = {}
        for method, value in values.items():
            noise = np.random.RandomState(list(method.encode())).normal(0, 0.005, 200)
            own = averages[metric][method] = Estimate(value, noise, np.full(5, value), 100)
            scores.append(Score(method, "average", metric, value, 5, *bounds_of(own)))
    scores += [Score(m, "average", "cpu_seconds", 20 if m == "a" else 1, 5) for m in accuracies]
    return Standings(
        place=(track.name, name, version),
        division=DIVISIONS,
        scores=[*scores, *contests(averages, DIVISIONS)],
        averages=averages,
        seen_by=frozenset(seen_by),
        track=track,
    )


def overview(*views):
    records = {m: SimpleNamespace(about=About(division=of)) for m, of in DIVISIONS.items()}
    return Document([*views], records, dict.fromkeys(records, ""), {}, [*combine(views)])


def suite(**changed):
    """Its datasets, some of them replaced by name."""
    names = {label: label.partition("@")[0].replace("-", "_") for label in SUITE.datasets}
    return [changed.get(name) or scored(label, SKILLS) for label, name in names.items()]


def texts(grid):
    return [[cell.text for cell in line] for line in grid.lines]


def test_overall_is_the_mean_of_the_worlds_and_no_other_dataset_counts():
    seen = overview(
        *suite(probes=scored("probes@2", SKILLS | {"e": 0.9})),
        *(scored(label, {"e": 1.0}) for label in ("paper@1", "bayes-nets@1", "synthetic@dev")),
        scored("shapes-representations@1", {"e": 1.0}),
    )
    assert [view.value("e") for view in seen.worlds] == pytest.approx([0.5, 0.6, 0.5])
    assert seen.overall.value("e") == pytest.approx((0.5 + 0.6 + 0.5) / 3, abs=1e-6)
    assert [row[:2] for row in texts(summary(seen))[1:5]] == [[*"1a"], [*"2b"], [*"3c"], [*"4d"]]


def test_a_method_that_lacks_a_dataset_keeps_its_ranks_in_the_other_worlds():
    partial = SKILLS | {"partial": 1.0}
    views = [scored(label, SKILLS if "tuebingen" in label else partial) for label in SUITE.datasets]
    lines = overview(*views).scores.query("track == 'overall' and method == 'partial'")
    ranks = lines.query("metric == 'rank'").set_index("slice")["value"]
    assert ranks.to_dict() == {"simulated": 1, "learned": 1}


def test_scores_csv_lets_a_reader_recompute_the_suite(published):
    scores = pd.read_csv(published / "scores.csv").query("method == 'reci'")
    of_datasets = scores.query("track != 'overall' and slice == 'average'")
    for metric in ("accuracy", "direction", "cpu_seconds"):
        own = of_datasets[of_datasets["metric"] == metric]
        by_label = own["value"].set_axis(own["dataset"] + "@" + own["version"].astype(str))
        of_suites = scores[(scores["track"] == "overall") & (scores["metric"] == metric)]
        stated = of_suites.set_index(["version", "slice"])["value"]
        worlds = {w: by_label[labels].mean() for w, labels in SUITE.worlds.items()}
        expected = worlds | {"average": np.mean(list(worlds.values()))}
        assert stated[SUITE.version].to_dict() == pytest.approx(expected, abs=2e-6)
    assert "| chance | 38.9 | 33.3 | 33.3 | 50.0 | 50.0 |" in (published / "README.md").read_text()


@pytest.mark.parametrize(("name", "version"), [("newcomer", "1"), ("probes", "9")])
def test_a_new_dataset_or_version_changes_no_overall_rank(monkeypatch, name, version):
    before = overview(*suite()).overall.scores
    entries = (*catalog.entries(), replace(catalog.find("probes", "1"), name=name, version=version))
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    assert before
    assert overview(*suite(), scored(f"{name}@{version}", {"e": 1.0})).overall.scores == before


def test_a_folder_that_lacks_one_of_them_has_no_overall_rank():
    headers = texts(summary(overview(*suite()[1:])))[0]
    assert headers[:3] == ["Method", "Learned", "Real"]


def test_a_dev_score_never_sorts_among_frozen_ones():
    seen = overview(scored("synthetic@1", SKILLS), scored("synthetic@dev", {"partial": 1.0}))
    assert [row[0] for row in texts(by_dataset(seen))[1:7]] == [*SKILLS, "partial"]


@pytest.mark.parametrize(
    ("control", "bold"), [({"marginals": 0.85}, ["a"]), ({"marginals": 0.895}, []), ({}, [])]
)
def test_a_first_rank_is_bold_only_if_it_beats_the_controls(control, bold):
    grid = by_dataset(overview(scored("tuebingen@1", SKILLS | control)))
    assert [name.text for name, score, *_ in grid.lines if score.is_bold] == bold


def test_a_verdict_says_what_speaks_against_the_leader():
    weak = SKILLS | {"marginals": 0.95}
    changed = {
        "probes": scored("probes@2", SKILLS | {"a": 0.75}, seen_by="ab"),
        "outfits_representations": scored(
            "outfits-representations@2", SKILLS | {"e": 0.95, "a": 0.7}
        ),
        "embeddings": scored("embeddings@2", SKILLS | {"a": 1.0, "b": 0.5}),
        "tuebingen": scored("tuebingen@1", weak, weak | {"b": 1.0, "a": 0.5}),
        "real_pairs": scored("real-pairs@1", weak),
    }
    seen = overview(*suite(**changed))
    simulated, learned, real = (verdict(seen, view) for view in seen.worlds)
    assert simulated == "a has 90.0, ahead of b with 80.0."
    assert "a saw some of this data; the best whose makers did not is c with 70.0" in learned
    assert learned.endswith("On outfits-representations@2, a is 25.0 points behind e.")
    assert "does not beat the control marginals with 95.0" in real
    *_, direction, cheap = (text for _, text in findings(seen))
    assert direction.startswith("On direction alone, a has")
    assert cheap.startswith("On Overall, b has")


def test_a_verdict_also_names_the_best_open_method():
    view = scored("tuebingen@1", SKILLS | {"outsider": 0.95})
    assert verdict(overview(view), view).endswith("its own training data, outsider has 95.0.")


@pytest.mark.parametrize(("count", "named"), [(5, "b, c, d and e"), (6, "b, c, d and 2 more")])
def test_a_verdict_counts_the_rivals_only_where_that_is_shorter(count, named):
    close = {method: 0.9 - n / 10_000 for n, method in enumerate([*SKILLS, "partial"][:count])}
    view = scored("tuebingen@1", close | {"marginals": 0.899})
    assert f"told from {named}. That does not clearly beat" in verdict(overview(view), view)


@pytest.mark.parametrize(
    ("control", "said"),
    [(0.95, ["No method beats"]), (0.895, ["No method clearly beats"]), (0.85, [])],
)
def test_the_first_page_says_where_no_method_beats_a_control(control, said):
    found = findings(overview(scored("real-pairs@1", SKILLS | {"marginals": control})))
    assert [text.partition(" the control marginals")[0] for _, text in found] == said


def test_a_dataset_is_an_open_problem_until_one_method_beats_a_coin_on_direction():
    coins = dict.fromkeys(SKILLS, 0.505) | {"marginals": 0.9}
    seen = overview(
        scored("bayes-nets@1", SKILLS | coins, coins),
        scored("tuebingen@1", SKILLS | coins, coins | {"e": 0.55}),
        scored("paper@1", {"a": 0.4}),
    )
    assert "on direction in bayes-nets: " in dict(findings(seen))["Still unsolved"]


def test_agreement_is_the_rank_correlation_where_there_are_enough_methods():
    seen = overview(
        scored("synthetic@1", SKILLS),
        scored("probes@1", SKILLS | {"a": 0.75}),
        scored("tuebingen@1", {method: 1 - skill for method, skill in SKILLS.items()}),
        scored("paper@1", {"a": 0.1, "b": 0.2}),
    )
    (_, *names), *rows = texts(agreement(seen))
    found = pd.DataFrame([row[1:] for row in rows], names, names)["synthetic"]
    assert list(found[["probes@1", "tuebingen", "paper"]]) == ["0.90", "-1.00", "–"]


@pytest.mark.parametrize(
    ("page", "dataset", "slices", "quoted"),
    [
        ("lofo", "paper", ["linear", "hadamard", "bilinear", "spline", "nn", "average"], "64.16"),
        ("samples", "synthetic-long", ["10/linear", "10/hadamard"], "56.50"),
        ("consistency", "shapes-representations", ["G1", "G2", "G3", "G4", "G5", "G6"], "89"),
    ],
)
def test_the_papers_table_comes_first_with_its_row_beneath_ours(
    published, page, dataset, slices, quoted
):
    lines = (published / f"pages/{page}.md").read_text().splitlines()
    ours, theirs, gaps = [line.split(" | ") for line in lines if line.startswith("|")][2:5]
    assert (len(ours), theirs[1].split()[0]) == (len(theirs), quoted)
    scores = pd.read_csv(published / "scores.csv").query(
        "method == 'ncinet' and dataset == @dataset and metric in ('accuracy', 'consistency')"
    )
    newest = scores.drop_duplicates("slice", keep="last").set_index("slice")["value"]
    shown = [float(re.match(r"[\d.]+", cell)[0]) for cell in ours[1:]]
    assert float(gaps[1]) == pytest.approx(100 * newest[slices[0]] - float(quoted), abs=0.051)
    assert shown[: len(slices)] == pytest.approx(list(100 * newest[slices]), abs=0.051)


def test_the_table_of_studies_shows_the_scores_behind_the_average():
    out = OutputFolder(Path(__file__).parents[2] / "leaderboard")
    files = [out.folder_of(name) / "pairs-real-pairs@1.parquet" for name in ("ncc", "one-side")]
    board = collect(out, files)
    view = standings_of(Scorer(board.sheets[0]), board.records)
    assert view.by_study.shape == (40, 2)
    assert view.by_study["one-side"].mean() == pytest.approx(view.value("one-side"))
    (_, *studies), *rows = texts(by_study(view))
    shown = {name: list(map(float, scores)) for name, *scores in rows}
    assert shown["ncc"] == pytest.approx(list(100 * view.by_study["ncc"][studies]), abs=0.51)
    assert len(studies) == 40
