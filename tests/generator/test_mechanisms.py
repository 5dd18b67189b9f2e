from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

from repcause_datasets import synthetic
from repcause_datasets.synthetic import pchip


def parents(count=1, rows=300, dim=3):
    return list(np.random.RandomState(1).standard_normal((count, 1, rows, dim)))


def apply(mechanism, inputs, seed=0):
    return mechanism(np.random.RandomState(seed), inputs)[0]


def misfit(features, effect):
    return np.abs(effect - features @ np.linalg.lstsq(features, effect)[0]).max()


@pytest.mark.parametrize("count", [1, 2])
def test_each_polynomial_family_needs_exactly_its_own_terms(count):
    inputs = parents(count)
    x = np.concatenate(inputs, axis=2)[0]
    squares = np.hstack([x, x**2])
    products = np.column_stack([a * b for a, b in combinations_with_replacement(x.T, 2)])

    assert misfit(x, apply(synthetic.linear, inputs)) < 1e-9
    hadamard = apply(synthetic.hadamard, inputs)
    assert misfit(squares, hadamard) < 1e-9
    assert min(misfit(x, hadamard), misfit(x**2, hadamard)) > 0.5
    for mechanism in (synthetic.bilinear, synthetic.paper_bilinear):
        assert misfit(products, apply(mechanism, inputs)) < 1e-9
        assert misfit(squares, apply(mechanism, inputs)) > 0.5


def test_the_released_hadamard_family_is_linear_and_follows_its_formula():
    x, z = parents(2)
    rng = np.random.RandomState(0)
    a, b = rng.standard_normal((300, 3)), rng.standard_normal((3, 3))
    expected = sum((p[0] @ p[0].T) @ a + p[0] @ b for p in (x, z))
    np.testing.assert_allclose(apply(synthetic.paper_hadamard, [x, z]), expected)
    assert misfit(x[0], apply(synthetic.paper_hadamard, [x])) < 1e-8


@pytest.mark.parametrize("knot_count", [5, 11, 19])
def test_batched_curves_equal_scipy_inside_and_continue_as_stated(knot_count):
    rng = np.random.RandomState(knot_count)
    knots = np.sort(rng.standard_normal((40, knot_count)))
    heights, points = rng.standard_normal((40, knot_count)), 2 * rng.standard_normal((40, 50))
    cubic = pchip(knots, heights, points, straight_ends=False)
    straight = pchip(knots, heights, points, straight_ends=True)
    for task, at in enumerate(points):
        curve = PchipInterpolator(knots[task], heights[task])
        edge = at.clip(knots[task, 0], knots[task, -1])
        np.testing.assert_allclose(cubic[task], curve(at), rtol=1e-7, atol=1e-9)
        np.testing.assert_allclose(
            straight[task], curve(edge) + curve(edge, 1) * (at - edge), atol=1e-7
        )


@pytest.mark.parametrize("mechanism", [synthetic.spline, synthetic.paper_spline])
def test_one_curve_serves_every_coordinate_and_both_parents(mechanism):
    x, z = parents(2)
    np.testing.assert_allclose(apply(mechanism, [x[:, :, ::-1]]), apply(mechanism, [x])[:, ::-1])
    np.testing.assert_allclose(
        apply(mechanism, [x, z]), apply(mechanism, [x]) + apply(mechanism, [z])
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_network_is_piecewise_linear_but_never_linear(seed):
    line = np.linspace(-3, 3, 4001)[None, :, None] * np.ones(3)
    bends = np.abs(np.diff(apply(synthetic.network, [line], seed), 2, axis=0)).max(axis=1)
    assert 0 < np.mean(bends > 1e-9) < 0.1


def test_the_released_network_takes_its_noise_as_an_input():
    same_rows = np.ones((1, 200, 8))
    spread = np.linalg.svd(np.diff(apply(synthetic.paper_network, [same_rows]), axis=0))[1]
    assert spread[0] > 1e-5
    assert spread[-1] < 1e-9 * spread[0]  # additive noise would fill all eight directions


def test_noise_has_one_deviation_a_task_uniform_up_to_a_tenth():
    deviations = synthetic.noise(np.random.RandomState(0), (500, 400, 4)).std(axis=(1, 2))
    np.testing.assert_allclose(
        np.quantile(deviations, [0.1, 0.5, 0.9]), [0.01, 0.05, 0.09], atol=0.008
    )
