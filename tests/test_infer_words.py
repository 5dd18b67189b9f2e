"""What a method is given, and what is said of its answers, whatever they are."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import repcause
from repcause.cli.infer import ASSUMPTION, TITLES, in_words
from repcause.inference.evidence import examine
from repcause.inference.judging import verdict_of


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
    "short": (X[:50, :2], X[:50, :2] + 0.5 * NOISE[:50, :2]),
}
ANSWERS = [np.roll([top, 1 - top, 0], by) for top in (0.99, 0.868, 0.55) for by in range(3)]
# What must be so, for each reason to be true.
PREMISES = {
    "probability is below 0.87": lambda v: v.probabilities.max() < 0.87,
    "probability is below 0.6": lambda v: v.probabilities.max() < 0.6,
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
    "unlike what": lambda v: v.method == "Unfamiliar",
    "series in time": lambda v: True,
}


@cache
def evidence(pair):
    return examine(*PAIRS[pair])


def test_no_combination_of_doubts_contradicts_itself_or_the_figures():
    met = set()
    probes = (set(), {"x"}, {"y"}, {"x", "y"})
    for pair, kind, answer, probed in product(
        PAIRS, (Fitted, Weighing, Unfamiliar), ANSWERS, probes
    ):
        verdict = verdict_of(kind(answer), kind.__name__, evidence(pair), probed)
        text = in_words([verdict])
        for doubt in verdict.doubts:
            (reason,) = (reason for reason in PREMISES if reason in doubt)
            assert PREMISES[reason](verdict), text
            assert f"- {doubt}\n" in text
            met.add(reason)
        headline = "Undecided" if verdict.doubts else TITLES[verdict.relation]
        assert text.splitlines()[0] == headline
        assert (ASSUMPTION in text) == ("causes" in headline)
        assert ("x and y are dependent" in text) == verdict.dependent
        assert ("(95%)" in text) == (verdict.subsets > 1)
        assert " 0.87 " not in text  # 0.868 is below the bar
    assert met == set(PREMISES)


def test_several_methods_have_a_verdict_only_if_all_decide_on_it():
    forward, backward, unsure = (
        verdict_of(Weighing(answer), "m", evidence("dependent"), set())
        for answer in ([0, 1, 0], [0, 0, 1], [0.4, 0.6, 0])
    )
    assert in_words([forward, forward]).startswith(f"X causes Y\n{ASSUMPTION}")
    for other, word in ((backward, "Y"), (unsure, "Undecided")):
        text = in_words([forward, other])
        assert text.startswith("Undecided")
        assert [line.split()[0] for line in text.splitlines() if " 600" in line] == ["X", word]


@pytest.mark.parametrize(
    ("kind", "rows", "shape"),
    [(Weighing, 2500, (1, 2500, 20)), (Weighing, 2501, (2, 1250, 20)), (Fitted, 450, (4, 100, 16))],
)
def test_every_figure_comes_from_one_call_on_disjoint_subsets(kind, rows, shape):
    method = kind([0, 0.9, 0.1], [0.6, 0.4, 0])
    found = verdict_of(method, "m", examine(*np.random.RandomState(0).randn(2, rows, 20)), set())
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
    verdict = verdict_of(Weighing([0, 0.01, 0.99]), "sure", examine(x, y), set())
    assert ["mirror image" in doubt for doubt in verdict.doubts].count(True) == 1


@pytest.mark.parametrize(("topics", "parts", "width", "noise"), [(4, 3, 8, 0.5), (3, 2, 2, 0.1)])
def test_finer_classes_are_never_decided_to_cause_their_groups(topics, parts, width, noise):
    rng = np.random.RandomState(0)
    topic = rng.geometric(0.3, 1000) % topics
    part = parts * topic + rng.randint(parts, size=1000)
    x, y = (rng.randn(12, width)[each] + noise * rng.randn(1000, width) for each in (topic, part))
    backward, forward = (
        verdict_of(Weighing(answer), "sure", examine(x, y), set()) for answer in np.eye(3)[[2, 1]]
    )
    assert ("finer classes" in str(backward.doubts), forward.doubts) == (True, ())


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "uniform"])
def test_continuous_sides_have_no_classes(draw):
    x, y = getattr(np.random.RandomState(0), draw)(size=(2, 500, 2))
    assert not examine(x, y).even_sides
