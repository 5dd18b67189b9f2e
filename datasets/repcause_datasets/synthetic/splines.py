"""Shape-preserving cubic Hermite (PCHIP) curves, a different one for each task of a batch."""

import numpy as np

from repcause_datasets.tasks import Array


def pchip(knots: Array, heights: Array, points: Array, *, straight_ends: bool) -> Array:
    """Evaluate curve i, through sorted `knots[i]` and `heights[i]`, at all of `points[i]`.

    Beyond its end knots a curve continues its last cubic, or with `straight_ends` its tangent.
    """
    widths = np.diff(knots)
    secants = np.diff(heights) / widths
    slopes = _slopes(widths, secants)
    square = (3 * secants - 2 * slopes[:, :-1] - slopes[:, 1:]) / widths
    cube = (slopes[:, :-1] + slopes[:, 1:] - 2 * secants) / widths**2

    # One piece starts at each knot; one more in front covers the left tail.
    left = np.s_[:, :1]
    tail = np.zeros_like(knots[left])
    start = np.hstack([knots[left], knots])
    coefficients = [
        np.hstack([tail if straight_ends else cube[left], cube, tail]),
        np.hstack([tail if straight_ends else square[left], square, tail]),
        np.hstack([slopes[left], slopes]),
        np.hstack([heights[left], heights]),
    ]
    flat = points.reshape(len(points), -1)
    passed = np.zeros(flat.shape, np.uint8)  # counts the knots to the left of each point
    for knot in (knots if straight_ends else knots[:, :-1]).T:
        passed += flat >= knot[:, None]
    # Its place among the pieces of all curves, as `take` reads an array flat.
    piece = passed + np.arange(len(flat))[:, None] * start.shape[1]

    offset = flat - start.take(piece)
    value = coefficients[0].take(piece)
    for coefficient in coefficients[1:]:
        value *= offset
        value += coefficient.take(piece)
    return value.reshape(points.shape)


def _slopes(widths: Array, secants: Array) -> Array:
    """Fritsch and Butland's slopes: a weighted harmonic mean, and zero at a turning point."""
    before, after = secants[:, :-1], secants[:, 1:]
    weight_before = 2 * widths[:, 1:] + widths[:, :-1]
    weight_after = widths[:, 1:] + 2 * widths[:, :-1]
    inner = np.divide(
        (weight_before + weight_after) * before * after,
        weight_before * after + weight_after * before,
        out=np.zeros_like(before),
        where=before * after > 0,
    )
    first = _end_slope(widths[:, 0], widths[:, 1], secants[:, 0], secants[:, 1])
    last = _end_slope(widths[:, -1], widths[:, -2], secants[:, -1], secants[:, -2])
    return np.column_stack([first, inner, last])


def _end_slope(width: Array, next_width: Array, secant: Array, next_secant: Array) -> Array:
    slope = ((2 * width + next_width) * secant - width * next_secant) / (width + next_width)
    overshoots = (secant * next_secant < 0) & (np.abs(slope) > 3 * np.abs(secant))
    return np.where(slope * secant <= 0, 0.0, np.where(overshoots, 3 * secant, slope))
