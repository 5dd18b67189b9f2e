"""What a method is given, and what is said of its answers, whatever they are."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import repcause
from repcause.inference.evidence import MOST_CLUSTERS, examine
from repcause.inference.judging import verdict_of
from repcause.verdict import ASSUMPTION, in_words


class Fitted:
    """Gives its answers to the subsets in turn."""

    def __init__(self, *answers):
        self.answers, self.asked = answers, []

    def fit(self, source, seed):
        pass

    def predict(self, x, y):
        self.asked.append((x, y))
        return np.resize(self.answers, (len(x), 3))


class Weighing(Fitted):
    is_unfamiliar = False

    def least_probability(self, width):
        return 0.87

    def weigh(self, x, y):
        return self.predict(x, y), np.full(len(x), self.is_unfamiliar)


class Softened(Weighing):
    temperature = 16


class Unfamiliar(Weighing):
    is_unfamiliar = True


RNG = np.random.RandomState(0)
X, NOISE = RNG.randn(2, 600, 20)
TOPIC = RNG.randint(5, size=600)
OFFER = 2 * TOPIC + RNG.randint(2, size=600)
PAIRS = {
    "dependent": (X[:, :2], X[:, :2] + NOISE[:, :2]),
    "independent": (X[:, :2], NOISE[:, :2]),
    "wide": (X, X + 2 * NOISE),
    "wide and independent": (X, NOISE),
    "two views": (X[:, :2], X[:, 1::-1]),
    "even classes": (np.eye(5)[TOPIC], np.eye(10)[OFFER]),
    "independent even classes": (np.eye(5)[TOPIC], np.eye(10)[OFFER[::-1]]),
    "series": (X[:, :2].cumsum(axis=0), NOISE[:, :2].cumsum(axis=0)),
    "lopsided": (X[:, :2], X[:, :2] ** 2 + 0.1 * NOISE[:, :2]),
    "clusters on one side": (X[:, :2], 20 * (X[:, :2] > 0.5) + NOISE[:, :2]),
    "short numbers": (X[:150, :1], X[:150, :1] + NOISE[:150, :1]),
    "short": (X[:50, :2], X[:50, :2] + 0.5 * NOISE[:50, :2]),
}
ANSWERS = [np.roll([top, 1 - top, 0], by) for top in (0.99, 0.868, 0.55) for by in range(3)]
# What must be so, for each reason to be true.
PREMISES = {
    "a probability of 0.87": lambda v: v.probabilities.max() < 0.87,
    "a probability of 0.6": lambda v: v.probabilities.max() < 0.6,
    "clearly the likelier": lambda v: 0.4 < v.direction < 0.6,
    "hide a relation": lambda v: not v.probabilities.argmax() and not v.dependent,
    "hide an arrow": lambda v: not v.probabilities.argmax() and v.dependent,
    "none was found": lambda v: v.probabilities.argmax() and not v.dependent,
    "mirror image": lambda v: v.probabilities.argmax() and v.dependent,
    "finer classes": lambda v: v.probabilities.argmax(),
    "look like the effect": lambda v: v.probabilities.argmax(),
    "from a common cause": lambda v: v.dependent,
    "determines the other": lambda v: v.dependent,
    "rule out chance": lambda v: v.interval[0] <= 0.5,
    "fewer than 100 rows": lambda v: v.subset_rows < 100,
    "fewer than 200 rows": lambda v: v.subset_rows < 200,
    "better than the reverse": lambda v: not v.probabilities.argmax() and max(v.explained) > 0.5,
    "hide finer ones": lambda v: v.probabilities.argmax(),
    "unlike what": lambda v: v.method == "Unfamiliar",
    "series in time": lambda v: True,
}


BLIND_SPOTS = ("none was found", "mirror image", "finer classes", "look like the effect")


@cache
def evidence(pair, probed=""):
    return replace(examine(*PAIRS[pair]), labelled={side: np.array([400, 200]) for side in probed})


def test_no_combination_of_doubts_contradicts_itself_or_the_figures():
    met, kinds = set(), (Fitted, Weighing, Unfamiliar, Softened)
    cases = [*product(PAIRS, [""]), *product(["dependent", "independent"], ["x", "y", "xy"])]
    for (pair, probed), kind, answer in product(cases, kinds, ANSWERS):
        verdict = verdict_of(kind(answer), kind.__name__, evidence(pair, probed))
        text = str(verdict)
        for doubt in verdict.doubts:
            (reason,) = (reason for reason in PREMISES if reason in doubt)
            assert PREMISES[reason](verdict), text
            assert f"- {doubt}\n" in text
            assert verdict.direction == 0.5 or reason not in BLIND_SPOTS
            met.add(reason)
        dependence, prediction, lean, _, decision, *_ = text.splitlines()
        assert ("x and y are dependent" in dependence) == verdict.dependent
        assert f"x explains {max(verdict.explained[1], 0):.0%} of the variance of y" in prediction
        assert ("no lean" in lean) == (0.4 < verdict.direction < 0.6)
        assert ("leans to y → x" in lean) == (verdict.direction <= 0.4)
        assert verdict.dependent or "no lean" in lean
        assert ("a common cause" in lean) == ("leans" in lean and not np.argmax(answer))
        assert ("If only sorted" in prediction) == (pair == "series")
        assert decision.startswith("Undecided" if verdict.doubts else "Decided")
        assert (ASSUMPTION in text) == bool(verdict.relation)
        for relation, arrow, finding in ((1, "x → y", "x causes y"), (2, "y → x", "y causes x")):
            assert (finding in decision) == (verdict.relation == relation)
            assert f"leans to {arrow}" in lean or verdict.relation != relation
        assert ("95% interval" in text) == (verdict.subsets > 1)
        assert "gave 0.87 " not in text  # 0.868 is below the bar
    assert met == set(PREMISES)


@pytest.mark.parametrize(
    ("kind", "answer", "direction"),
    [
        (Weighing, [0.5, 0.4, 0.1], 0.8),
        (Softened, [0, 65536 / 65537, 1 / 65537], 2 / 3),
        (Weighing, [0, 1, 0], 1),
        (Weighing, [1, 0, 0], 0.5),
    ],
)
def test_the_direction_is_the_arrows_softened_odds_and_mirrors_exactly(kind, answer, direction):
    forward, backward = (
        verdict_of(kind(np.take(answer, order)), "m", evidence("dependent")).direction
        for order in ([0, 1, 2], [0, 2, 1])
    )
    assert (forward, backward) == (pytest.approx(direction), 1 - forward)


def test_common_features_of_real_data_leave_the_lean():
    walk = X[:, :2].cumsum(axis=0)
    pairs = {
        "series in time": (walk, walk + NOISE[:, :2]),
        "x takes only": (TOPIC[:, None], np.exp(TOPIC[:, None] / 4 + NOISE[:, :2] / 2)),
        "fewer than 100": PAIRS["short"],
        "unlike what": (np.exp(X[:, :3]), np.exp(X[:, :1] / 2 + NOISE[:, :1] / 4)),
    }
    for reason, pair in pairs.items():
        verdict = verdict_of(Unfamiliar([0, 0.9, 0.1]), "m", examine(*pair))
        assert (reason in str(verdict.doubts), verdict.direction) == (True, pytest.approx(0.9))


def test_several_methods_share_the_first_lines_and_each_has_its_own_answer():
    answers = {"one": [0, 1, 0], "two": [0, 0.1, 0.9], "three": [0.4, 0.3, 0.3]}
    text = in_words([verdict_of(Weighing(a), m, evidence("dependent")) for m, a in answers.items()])
    assert text.splitlines()[2:5] == [
        "If there is an arrow, one leans to x → y, with a probability over 0.99.",
        "If there is an arrow, two leans to y → x, with a probability of 0.90.",
        "If there is an arrow, three cannot tell its direction. There is no lean: x → y has a "
        "probability of 0.50.",
    ]
    assert all(each in text for each in ("one finds that x causes", "three does not decide"))


@pytest.mark.parametrize(
    ("x", "y", "names"),
    [
        ("data/t.csv:dose", "data/t.csv:mg/l,y", ("dose", "mg/l + y")),
        ("data/a.npy", "data/t.csv:dose", ("a.npy", "dose")),
        ("data/t.csv:y", "data/t.csv:dose", ("t.csv", "dose")),
        (pd.Series(X[:50, 0], name="age"), pd.DataFrame(NOISE[:50, :2]), ("age", "y")),
        (pd.Series(X[:50, 0], name="v"), pd.Series(X[:50, 1], name="v"), ("v", "y")),
        (pd.Series(X[:50, 0], name="long" * 20), pd.Series(X[:50, 1]), ("x", "y")),
    ],
)
def test_the_sides_go_by_their_columns_or_files(tmp_path, monkeypatch, x, y, names):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    pd.DataFrame(X[:50, :3], columns=["dose", "mg/l", "y"]).to_csv("data/t.csv", index=False)
    np.save("data/a.npy", NOISE[:50])
    assert repcause.infer(x, y, method=Weighing([0, 1, 0])).names == names


def test_a_notebook_gets_the_same_sentences_and_names_stay_text():
    x, y = (pd.Series(X[:, 0] + n * NOISE[:, 0], name=f"<b>\x1b${n}") for n in (0, 1))
    verdict = repcause.infer(x, y, method=Weighing([0, 0.8, 0.2]))
    shown = BeautifulSoup(verdict._repr_html_(), "html.parser")
    lines = [line.removeprefix("- ") for line in str(verdict).splitlines() if line]
    assert (list(shown.strings), shown.find("b")) == (lines, None)
    assert lines[0].startswith("<b>\ufffd$0 (x) and")
    assert len(pickle.dumps(verdict)) < 2000  # it keeps no rows


@pytest.mark.parametrize(
    ("kind", "rows", "shape"),
    [(Weighing, 2500, (1, 2500, 20)), (Weighing, 2501, (2, 1250, 20)), (Fitted, 450, (4, 100, 16))],
)
def test_every_figure_comes_from_one_call_on_disjoint_subsets(kind, rows, shape):
    method = kind([0, 0.9, 0.1], [0.6, 0.4, 0])
    found = verdict_of(method, "m", examine(*np.random.RandomState(0).randn(2, rows, 20)))
    ((x, y),) = method.asked
    assert x.shape == y.shape == shape
    assert len(np.unique(np.concatenate(x), axis=0)) == found.subsets * found.subset_rows
    assert (found.subsets, found.subset_rows) == shape[:2]
    is_one = found.subsets == 1
    np.testing.assert_allclose(found.probabilities, [0, 0.9, 0.1] if is_one else [0.3, 0.65, 0.05])
    np.testing.assert_array_equal(found.shares, [0, 1, 0] if is_one else [0.5, 0.5, 0])
    assert ("Reduced" in str(found.notes)) == (kind is Fitted)


@pytest.mark.parametrize("is_even", [True, False])
def test_even_classes_are_their_own_mirror_image(is_even):
    topic = TOPIC if is_even else TOPIC.clip(max=2)
    offer = 2 * topic + OFFER % 2
    x, y = np.eye(20)[topic], np.eye(20)[offer]
    method = Weighing([0, 0, 1])
    labelled = repcause.infer(
        x + 0.1 * X, y + 0.1 * NOISE, method=method, x_labels=topic, y_labels=offer
    )
    for found in (labelled, repcause.infer(x, y, method=method)):
        assert ("mirror image" in str(found.doubts)) == is_even


@pytest.mark.parametrize("second_offer", [0.5, 0.4])
@pytest.mark.parametrize("width", [4, 64])
def test_noisy_clusters_of_even_topics_are_no_decided_effect(second_offer, width):
    rng = np.random.RandomState(1)
    topic = rng.randint(5, size=1200)
    offer = 2 * topic + (rng.rand(1200) < second_offer)
    x, y = (rng.randn(10, width)[each] + 0.1 * rng.randn(1200, width) for each in (topic, offer))
    verdict = verdict_of(Weighing([0, 0.01, 0.99]), "sure", examine(x, y))
    assert ["mirror image" in doubt for doubt in verdict.doubts].count(True) == 1


@pytest.mark.parametrize(
    ("topics", "parts", "width", "noise"),
    [(4, 3, 8, 0.5), (3, 2, 2, 0.1), (16, 2, 10, 0.2), (40, 2, 10, 0.2)],
)
def test_finer_classes_are_never_decided_to_cause_their_groups(topics, parts, width, noise):
    rng = np.random.RandomState(0)
    topic = rng.geometric(min(0.3, 2 / topics), 1000) % topics
    part = parts * topic + rng.randint(parts, size=1000)
    centres = max(12, topics * parts), width
    x, y = (rng.randn(*centres)[each] + noise * rng.randn(1000, width) for each in (topic, part))
    backward, forward = (
        verdict_of(Weighing(answer), "sure", examine(x, y)) for answer in np.eye(3)[[2, 1]]
    )
    assert ("finer classes" in str(backward.doubts), backward.direction) == (True, 0.5)
    if topics < MOST_CLUSTERS:
        assert (forward.doubts, forward.direction) == ((), pytest.approx(1))


def test_finer_classes_that_overlap_are_not_decided_to_cause_their_groups():
    rng = np.random.RandomState(3)
    topic = rng.choice(10, 1000, p=rng.dirichlet(np.full(10, 2)))
    part = 3 * topic + rng.randint(3, size=1000)
    x, y = (rng.randn(30, 4)[each] + 0.3 * rng.randn(1000, 4) for each in (topic, part))
    assert "hide finer ones" in str(repcause.infer(x, y).doubts)


def test_a_wavy_effect_is_not_decided_to_have_a_common_cause():
    rng = np.random.RandomState(5)
    x = rng.uniform(-2, 2, (600, 4))
    verdict = repcause.infer(x, np.cos(x @ rng.randn(4, 3)) + 0.1 * rng.randn(600, 3))
    assert (verdict.undecided, verdict.direction > 0.6) == (True, True)


def test_a_rounded_effect_is_no_coarse_copy_of_a_cause_that_repeats():
    rng = np.random.RandomState(0)
    family = rng.randn(140, 2)[rng.randint(140, size=900)]
    found = examine(family, (7 * (family[:, :1] + rng.randn(900, 1) / 2)).round().clip(-12, 12))
    assert [len(sizes) for sizes in found.classes.values()] == [140, 25]
    assert verdict_of(Weighing([0, 1, 0]), "sure", found).direction == pytest.approx(1)


def test_an_experiment_keeps_its_lean_though_its_outcomes_fall_into_even_clusters():
    rng = np.random.RandomState(0)
    treatment = rng.randint(6, size=600)
    outcome = 5 * rng.randn(3, 4)[treatment // 2] + rng.randn(600, 4)
    found = examine(np.eye(6)[treatment], outcome)
    forward, backward = (verdict_of(Weighing(answer), "sure", found) for answer in np.eye(3)[1:])
    assert (forward.direction, backward.direction) == (pytest.approx(1), 0.5)


def test_many_codes_are_classes_but_a_rounded_number_is_not():
    code = np.random.RandomState(0).randint(40, size=600)
    assert examine(np.eye(5)[TOPIC], np.eye(40)[code]).even_sides == {"x", "y"}
    assert not examine((8 * X[:, :1]).round(), 1.0 * (X[:, :1] > NOISE[:, :1])).classes


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "uniform", "exponential"])
def test_continuous_sides_have_no_classes(draw):
    x, y = getattr(np.random.RandomState(0), draw)(size=(2, 500, 2))
    assert not examine(x, y).classes
