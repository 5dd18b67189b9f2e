from dataclasses import replace

import numpy as np
import pytest

from repcause.board.bootstrap import Estimate
from repcause.board.collect import Row
from repcause.board.document import Document, Standings
from repcause.board.overview import Overview
from repcause.board.pages.front import front_page, summary
from repcause.board.scores import combined_scores
from repcause.plugins.about import About
from repcause.running.exams import _default_datasets
from repcause.tracks import track_for
from repcause.tracks.suites import SUITE
from repcause_datasets.store import catalog

SKILLS = {"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.6, "e": 0.5}
DIVISIONS = dict.fromkeys([*SKILLS, "partial"], "standard")


def table(label, accuracies):
    name, version = label.split("@")
    track, noise = track_for(catalog.find(name, "1").kind), np.linspace(-0.01, 0.01, 50)
    averages = {m: Estimate(value, noise, np.full(5, value)) for m, value in accuracies.items()}
    scores = list(combined_scores({m: [own] for m, own in averages.items()}, DIVISIONS))
    scores += [s._replace(metric=track.metric) for s in scores if s.metric == "accuracy"]
    return Standings(track, name, version, DIVISIONS, scores, [], [], averages=averages)


def overview(*tables):
    rows = {method: Row(About(), []) for method in DIVISIONS}
    return Overview(Document(list(tables), rows, dict.fromkeys(rows, "")))


def test_the_overall_rank_is_the_plain_mean_of_the_suites_tables():
    first, *others = SUITE.datasets
    seen = overview(
        table(first, SKILLS | {"e": 1.0, "partial": 1.0}),
        *(table(label, SKILLS) for label in others),
        *(table(label, {"e": 1.0}) for label in ("paper@1", "tuebingen@1", "synthetic@dev")),
        table("shapes-representations@1", {"e": 1.0}),
    )
    assert len(others) == 5
    assert seen.overall.value("e") == pytest.approx((1 + 5 * 0.5) / 6)
    ranks = [row[:2] for row in summary(seen).rows]
    assert ranks == [*([str(n), m] for n, m in enumerate(SKILLS, start=1)), ["–", "partial"]]


@pytest.mark.parametrize(("name", "version"), [("newcomer", "1"), ("probes", "9")])
def test_a_new_dataset_or_version_changes_no_overall_rank(monkeypatch, name, version):
    suite = [table(label, SKILLS) for label in SUITE.datasets]
    before = overview(*suite).overall.scores
    entries = (*catalog.entries(), replace(catalog.find("probes", "1"), name=name, version=version))
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    assert before
    assert overview(*suite).overall.scores == before
    assert overview(*suite, table(f"{name}@{version}", {"e": 1.0})).overall.scores == before
    assert set(SUITE.datasets) <= set(_default_datasets())


def test_a_folder_that_lacks_one_of_them_has_no_overall_rank():
    seen = overview(*(table(label, SKILLS) for label in SUITE.datasets[1:]))
    assert "Overall (95%)" not in summary(seen).headers


def test_a_dev_score_never_sorts_among_frozen_ones():
    seen = overview(table("synthetic@1", SKILLS), table("synthetic@dev", {"partial": 1.0}))
    assert summary(seen).rows[-1][1] == "partial"


def test_advice_names_the_column_where_its_choice_is_furthest_behind():
    page = front_page(
        overview(
            table("synthetic@1", SKILLS),
            table("probes@1", SKILLS | {"a": 0.75}),
            table("embeddings@1", SKILLS | {"a": 1.0, "b": 0.5}),
            table("outfits-representations@2", SKILLS | {"a": 0.7, "e": 0.95}),
        )
    )
    simulated, learned = (line for line in page.splitlines() if line.startswith("- "))
    assert "behind" not in simulated
    assert learned.endswith("On outfits, a is 25.0 points behind e.")


def test_agreement_is_the_rank_correlation_where_there_are_enough_methods():
    seen = overview(
        table("synthetic@1", SKILLS),
        table("probes@1", SKILLS | {"a": 0.75}),
        table("tuebingen@1", {method: 1 - skill for method, skill in SKILLS.items()}),
        table("paper@1", {"a": 0.1, "b": 0.2}),
    )
    assert seen.agreement_between("simulated", "learned") == pytest.approx(0.9)
    assert seen.agreement_between("simulated", "real") == pytest.approx(-1)
    assert seen.agreement_between("simulated", "simulated") is None
