"""The tasks of `bayes-nets`, and the script that picks their tables."""

import json
import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import repcause
from repcause.running.exams import choose_exams
from repcause_datasets.representations.labels.balanced import mutual_information
from repcause_datasets.store import catalog

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "bayes_nets.py"))
# Weather drives both the crowd and the road; the coin is on its own; the queue follows the crowd.
NETWORK = """
variable queue { type discrete [ 3 ] { short, middling, long }; }
variable weather { type discrete [ 3 ] { sun, rain, snow }; }
variable crowd { type discrete [ 3 ] { few, some, many }; }
variable road { type discrete [ 4 ] { dry, wet, icy, closed }; }
variable coin { type discrete [ 2 ] { heads, tails }; }
variable die { type discrete [ 3 ] { low, mid, high }; }
probability ( queue | crowd, coin ) {
  (few, heads) 0.9, 0.1, 0.0;
  (some, heads) 0.1, 0.9, 0.0;
  (many, heads) 0.0, 0.5, 0.5;
  (few, tails) 0.7, 0.3, 0.0;
  (some, tails) 0.0, 0.4, 0.6;
  (many, tails) 0.0, 0.0, 1.0;
}
probability ( weather ) {
  table 0.5, 0.3, 0.2;
}
probability ( crowd | weather ) {
  (snow) 0.8, 0.1, 0.1;
  (sun) 0.1, 0.2, 0.7;
  (rain) 0.3, 0.6, 0.1;
}
probability ( road | weather ) {
  (sun) 1.0, 0.0, 0.0, 0.0;
  (rain) 0.0, 1.0, 0.0, 0.0;
  (snow) 0.0, 0.1, 0.89, 0.01;
}
probability ( coin ) {
  table 0.5, 0.5;
}
probability ( die ) {
  table 0.1, 0.2, 0.7;
}
"""


def test_the_rule_picks_the_right_pairs_of_a_small_network():
    found = SCRIPT["picked"]("town", SCRIPT["read_network"](NETWORK))
    pairs = {
        structure: {(pair["variable_x"], pair["variable_y"]): pair["table"] for pair in own}
        for structure, own in found.items()
    }
    assert set(pairs["arrow"]) == {("weather", "crowd"), ("weather", "road"), ("crowd", "queue")}
    # The road all but gives the weather, so its table with the crowd repeats an arrow's.
    assert set(map(frozenset, pairs["common cause"])) == {frozenset(("queue", "road"))}
    assert pairs["independent"]
    assert all("die" in pair and "coin" not in pair for pair in pairs["independent"])
    expected = [[0.05, 0.1, 0.35], [0.09, 0.18, 0.03], [0.16, 0.02, 0.02]]
    counts = np.array(pairs["arrow"]["weather", "crowd"])
    np.testing.assert_allclose(counts / counts.sum(), expected, atol=0.004)
    assert np.shape(pairs["arrow"]["weather", "road"]) == (3, 3)  # a closed road is too rare


def test_the_bundled_tables_follow_the_rule():
    lines = catalog.find("bayes-nets", "1").joints_file.read_text().splitlines()
    pairs = pd.DataFrame(map(json.loads, lines))
    pairs["table"] = pairs["table"].map(np.array)
    information = pairs["table"].map(lambda table: mutual_information(table / table.sum()))
    assert ((information < 1e-4) == (pairs["structure"] == "independent")).all()
    assert (information[pairs["structure"] != "independent"] >= 0.1).all()
    for _, own in pairs.groupby("network"):
        assert not any(SCRIPT["is_repeat"](*two) for two in combinations(own["table"], 2))


def test_the_relations_are_equal_thirds_and_a_network_is_one_unit():
    tasks = repcause.load("bayes-nets")
    assert np.bincount(tasks.relation).tolist() == [156] * 3
    assert tasks.x.shape == (468, 400, 8)
    none = tasks.meta.loc[tasks.relation == 0, "structure"].value_counts()
    assert none.to_dict() == {"common cause": 78, "independent": 78}
    (exam,) = choose_exams([], ["bayes-nets"], quick=False, dev=False)
    assert exam.questions["unit"].nunique() == 11
    (fit,) = exam.fits(0)
    assert (fit.recipe, fit.held_out) == ("probes@2", ())


def test_a_reference_is_shown_the_tables_classes_the_right_way_round():
    (exam,) = choose_exams([], ["bayes-nets"], quick=False, dev=False)
    x, y = exam.disclosing("labels").inputs(exam.questions.iloc[:2])
    first = json.loads(catalog.find("bayes-nets", "1").joints_file.read_text().splitlines()[0])
    table = np.divide(first["table"], np.sum(first["table"]))
    assert set(np.unique([x, y])) <= set(range(10))
    assert exam.questions["relation"][:2].tolist() == [1, 2]
    for cause in (x[0], y[1]):
        shares = np.unique(cause[:, 0], return_counts=True)[1] / 400
        assert np.sort(shares) == pytest.approx(np.sort(table.sum(axis=1)), abs=0.07)
