"""The test of dependence, and data that are not independent draws of ordinary numbers."""

from itertools import chain, count, islice

import numpy as np
import pytest
from scipy.signal import lfilter

import repcause
from repcause.inference.evidence import are_even, examine
from repcause.inference.preparing import clipped, original_rows


def cause_and_effect(rng, rows=400):
    x = rng.uniform(-2, 2, (rows, 4))
    return x, np.tanh(x @ rng.randn(4, 4)) + 0.2 * rng.randn(rows, 4)


def series(rng, memory, columns):
    return lfilter([1], [1, -memory], rng.randn(2, 400, columns), axis=1)


INDEPENDENT = {
    "narrow": lambda rng: rng.randn(2, 60, 1),
    "wide": lambda rng: rng.randn(2, 120, 32),
    "wider than long": lambda rng: rng.randn(2, 24, 100),
    "heavy tails": lambda rng: rng.standard_cauchy((2, 60, 3)),
    "every row twice": lambda rng: np.repeat(rng.randn(2, 40, 3), 2, axis=1),
    "resampled": lambda rng: rng.randn(2, 50, 3)[:, rng.randint(50, size=100)],
    "counts, three times": lambda rng: np.tile(rng.poisson(3, (2, 60, 1)), (1, 3, 1)),
    "one-hot": lambda rng: np.eye(5)[rng.randint(5, size=(2, 100))],
    "uneven lengths": lambda rng: rng.randn(2, 60, 20) * np.exp(rng.randn(2, 60, 1)),
    "random walks": lambda rng: rng.randn(2, 120, 2).cumsum(axis=1),
}


def keeps_its_level(p_values):
    """Wald's sequential test, which reads p-values only until it can tell the rate of false alarms.

    At the 1% level, a true rate of 5% fails over 90% of the time, and one of 1% under 1%.
    That takes about 100 p-values, half of what a fixed number would.
    """
    odds_of_five_percent = 1.0
    while 0.09 < odds_of_five_percent < 100:
        odds_of_five_percent *= 0.05 / 0.01 if next(p_values) <= 0.01 else 0.95 / 0.99
    return odds_of_five_percent < 1


@pytest.mark.parametrize(("rate", "least", "most"), [(0.01, 0.99, 1), (0.05, 0, 0.1)])
def test_the_check_of_the_level_has_its_stated_power(rate, least, most):
    p_values = iter(np.random.RandomState(0).rand(10**6) * 0.01 / rate)
    assert least < np.mean([keeps_its_level(p_values) for _ in range(4000)]) < most


@pytest.mark.slow
@pytest.mark.parametrize("kind", INDEPENDENT)
def test_p_values_of_independent_sides_are_uniform(kind):
    rng = np.random.RandomState(0)
    p_values = (examine(*INDEPENDENT[kind](rng)).p_value for _ in count())
    first = list(islice(p_values, 40))
    assert 0.36 < np.mean(first) < 0.64  # three standard errors
    assert keeps_its_level(chain(first, p_values))


def test_dependence_without_correlation_is_found_and_a_swap_keeps_the_p_value():
    x, noise = np.random.RandomState(0).randn(2, 300, 3)
    assert examine(x, x**2 + noise).p_value == 0.005
    assert examine(x, noise).p_value == examine(noise, x).p_value > 0.01


@pytest.mark.parametrize("rotated", ["", "y", "xy"])
def test_a_dependence_that_is_spread_over_768_columns_is_found(rotated):
    rng = np.random.RandomState(0)
    x = rng.randn(1000, 768)
    sides = {"x": x, "y": np.cos(x)}
    for side in rotated:
        sides[side] = sides[side] @ np.linalg.qr(rng.randn(768, 768))[0]
    assert examine(*sides.values()).dependent


def test_a_dependence_of_the_weakest_components_is_found():
    rng = np.random.RandomState(0)
    sides = rng.randn(2, 400, 16)
    sides[1, :, 0] += sides[0, :, 0]
    sides[:, :, 0] *= 0.03
    assert examine(*(side @ np.linalg.qr(rng.randn(16, 16))[0] for side in sides)).dependent


@pytest.mark.parametrize("classes", [2, 5, 20])
@pytest.mark.parametrize("rows", [200, 1000])
def test_even_classes_are_told_from_uneven_ones(classes, rows):
    rng = np.random.RandomState(0)
    for weights, least, most in (
        (np.ones(classes), 0.99, 1),
        (1 / np.r_[1 : classes + 1], 0, 0.05),
    ):
        draws = rng.multinomial(rows, weights / weights.sum(), size=2000)
        assert least <= np.mean([are_even(counts) for counts in draws]) <= most


def test_a_stray_label_leaves_classes_even():
    assert are_even(np.array([200, 200, 200, 1, 0]))
    assert not are_even(np.array([600, 1]))


@pytest.mark.parametrize(("rows", "code"), [(1, -9999), (1, 1e30), (20, -9999), (100, 9999)])
def test_outliers_hide_no_dependence(rows, code):
    x, y = cause_and_effect(np.random.RandomState(0))
    x[:rows] = code
    assert examine(x, y).dependent


def test_an_outlier_is_clipped_with_a_note_and_leaves_the_verdict():
    x, y = cause_and_effect(np.random.RandomState(0), 1000)
    clean = repcause.infer(x, y)
    x[0] = -9999
    found = repcause.infer(x, y)
    assert (found.probabilities.argmax(), x[0, 0]) == (clean.probabilities.argmax(), -9999)
    assert found.notes == ("Clipped the wild outliers of x: 4 of 4,000 values.",)


def test_ordinary_columns_are_not_clipped():
    rng = np.random.RandomState(0)
    rare, sparse = rng.rand(1000) < 0.01, np.maximum(rng.randn(1000) - 2, 0)
    values = np.column_stack([rng.exponential(size=1000), rng.poisson(0.3, 1000), rare, sparse])
    np.testing.assert_array_equal(clipped(values)[0], values)


TAILS = {
    "cubed": lambda rng, shape: rng.randn(*shape) ** 3,
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Student's t": lambda rng, shape: rng.standard_t(3, shape),
    "cubic past a knot": lambda rng, shape: (z := rng.randn(*shape)) + 20 * (z - 1).clip(0) ** 3,
    "a rare class": lambda rng, shape: (rng.rand(*shape) < 0.05) + 0.01 * rng.randn(*shape),
}


@pytest.mark.parametrize("kind", TAILS)
def test_wild_cells_are_clipped_and_heavy_tails_are_not(kind):
    values = TAILS[kind](np.random.RandomState(0), (1000, 200))
    assert (clipped(values)[0] != values).any(axis=0).mean() <= 0.01
    for codes in ([-1e5], [1e30], [-1e5] * 100, [-1e5, 1e5, 1e30]):
        spoilt = values.copy()
        spoilt[: len(codes)] = np.array(codes)[:, None]
        assert np.abs(clipped(spoilt)[0]).max() <= np.abs(values).max()


def test_copies_of_rows_leave_the_verdict():
    x, y = cause_and_effect(np.random.RandomState(0))
    twice = repcause.infer(np.repeat(x, 2, axis=0), np.repeat(y, 2, axis=0))
    np.testing.assert_array_equal(twice.probabilities, repcause.infer(x, y).probabilities)
    assert twice.notes == ("Dropped the copies of other rows: 400 of 800.",)


def test_a_repeated_table_of_counts_comes_back_once():
    table = np.random.RandomState(0).poisson(3, (200, 2))
    thrice = np.tile(table, (3, 1))
    kept = thrice[original_rows(thrice[:, :1], thrice[:, 1:], np.arange(len(thrice)))]
    assert sorted(kept.tolist()) == sorted(table.tolist())


def test_repeats_by_chance_or_of_one_side_are_kept():
    rng = np.random.RandomState(0)
    counts, image = rng.poisson(3, (1000, 1)), np.repeat(rng.randn(200, 3), 5, axis=0)
    for x, y in (
        (counts, rng.poisson(1 + counts)),
        (counts, counts**2),
        (image, rng.rand(1000, 2)),
    ):
        assert len(original_rows(x, y, np.arange(1000))) == 1000


@pytest.mark.parametrize("seed", range(3))
def test_discrete_causes_are_never_decided_wrongly(seed):
    rng = np.random.RandomState(seed)
    counts, treated = rng.poisson(3, 400), rng.rand(400) < 0.5
    for x, y in ((counts, rng.poisson(1 + 2 * counts)), (treated, treated + rng.randn(400))):
        found = repcause.infer(x, y)
        assert found.dependent
        assert any("x takes only" in doubt for doubt in found.doubts)


def test_packed_bits_are_doubted_and_quantised_numbers_are_not():
    rng = np.random.RandomState(0)
    x, y = (side @ rng.randn(4, 64) for side in cause_and_effect(rng))
    packed = np.packbits(x > 0, axis=1)
    for stored in (packed, packed.astype(float), (packed.astype(int) - 128).astype(np.int8)):
        assert "unpackbits" in examine(stored, y).doubts[0]
    quantised = np.round(127 * x / np.abs(x).max(axis=0)).astype(np.int8)
    assert "unpackbits" not in str(examine(quantised, y).doubts)


@pytest.mark.parametrize(("memory", "columns", "noise"), [(1, 1, 0), (1, 4, 3), (0.5, 8, 0)])
def test_series_are_doubted_and_their_dependence_is_still_found(memory, columns, noise):
    rng = np.random.RandomState(0)
    x, y = series(rng, memory, columns) + noise * rng.randn(2, 400, columns)
    for other, dependent in ((y, False), (x + y, True)):
        found = examine(x, other)
        assert found.dependent == dependent
        assert "series in time" in found.doubts[0]


@pytest.mark.parametrize(
    ("columns", "function"),
    [
        (1, lambda x: 1e6 + x),
        (1, lambda x: np.sin(4 * x)),
        (4, lambda x: x[:, :1] * x[:, 1:2]),
        (10, lambda x: x[:, :2] ** 2),
        (80, lambda x: x @ np.random.RandomState(1).randn(80, 300)),
    ],
)
def test_a_fit_explains_nearly_what_can_be_explained_and_no_more(columns, function):
    rng = np.random.RandomState(0)
    x = rng.randn(1000, columns)
    signal = function(x)
    y = signal + 0.5 * signal.std(axis=0) * rng.randn(*signal.shape)
    assert 0.7 < examine(x, y).fits["y"].explained < 0.82  # of 0.8


def with_copies(rng):
    x, y = np.repeat(rng.randn(2, 60, 20), 5, axis=1)
    return x, y + 0.01 * rng.randn(*y.shape)


UNRELATED = INDEPENDENT | {"copies of one side": with_copies}
del UNRELATED["random walks"]


@pytest.mark.parametrize("kind", UNRELATED)
def test_nothing_is_explained_of_an_unrelated_side(kind):
    fits = examine(*UNRELATED[kind](np.random.RandomState(0))).fits
    assert max(fit.explained for fit in fits.values()) < 0.05


def test_a_series_is_not_explained_by_its_neighbours_in_time():
    rng = np.random.RandomState(0)
    explained = [examine(*series(rng, 1, 4)).fits["y"].explained for _ in range(5)]
    assert np.median(explained) < 0.05


def test_sorted_items_are_no_series():
    rng = np.random.RandomState(0)
    x, y = cause_and_effect(rng)
    classes = rng.randint(5, size=400)
    clustered = rng.randn(2, 5, 8)[:, classes] + 0.5 * rng.randn(2, 400, 8)
    scalars = x[:, :1], np.sin(2 * x[:, :1]) + 0.1 * rng.randn(400, 1)
    for pair, key in (((x, y), y[:, 0]), (clustered, classes), (scalars, x[:, 0])):
        found = examine(*(side[np.argsort(key)] for side in pair))
        assert (found.doubts, found.p_value) == ([], examine(*pair).p_value)
